//! The values that name files: paths, globs and addresses, sets of pairs, and artifacts.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::field::Text;
use crate::annotator::Annotator;
use crate::input::download::Remote;
use crate::input::encoding;
use crate::input::files::{self, Found, How};
use crate::input::pairs::sets::{LAYOUTS, SetSource};
use crate::run::error::Result;
use crate::train::cache::Input;

pub const WHAT_TO_NAME: &str = "name a file, a folder, a glob or a URL";

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FileEntry {
    Pattern(Text),
    Download {
        /// The file's address.
        #[schemars(example = &"https://…")]
        url: Text,
        /// The publisher's checksum, as in `"sha256:…"`.
        checksum: Option<Text>,
    },
}

impl FileEntry {
    /// The path, the glob or the address, as it was written.
    pub fn text(&self) -> &Text {
        let (Self::Pattern(text) | Self::Download { url: text, .. }) = self;
        text
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Download { .. }) || Remote::is_url(self.text().as_str())
    }

    /// All the files that it stands for.
    pub fn expand(&self) -> Result<Vec<Input>> {
        let text = self.text();
        if !self.is_remote() {
            return Ok(local_files(text)?.into_iter().map(Input::Local).collect());
        }
        let checksum = match self {
            Self::Download { checksum: Some(checksum), .. } => Some(checksum.parse()?),
            _ => None,
        };
        let remote = Remote::new(text.as_str(), checksum).map_err(|problem| text.error(problem))?;
        Ok(vec![Input::Remote(remote.into())])
    }

    pub fn one_file(&self) -> Result<Input> {
        let several = |_| self.text().error("this is more than one file").remedy("name just one");
        let [input] = <[Input; 1]>::try_from(self.expand()?).map_err(several)?;
        Ok(input)
    }
}

fn local_files(text: &Text) -> Result<Vec<Found>> {
    let (pattern, folder) = text.text_and_folder();
    if matches!(pattern, "" | "-") {
        return Err(text.error("a build reads files").remedy(WHAT_TO_NAME));
    }
    files::expand(folder, Path::new(pattern)).map_err(|error| text.locate(error))
}

/// The sets of scored pairs in these files and folders.
pub fn pair_sets(patterns: &[Text]) -> Result<Vec<SetSource>> {
    let mut all = Vec::new();
    for text in patterns {
        if Remote::is_url(text.as_str()) {
            return Err(text.error("pairs are not downloaded").remedy("name a file or a folder"));
        }
        let sets = SetSource::among(local_files(text)?);
        if let Some(missing) = sets.iter().flat_map(SetSource::files).find(|file| !file.exists()) {
            let error = text.error(format_args!("`{}` does not exist", missing.display()));
            return Err(error.remedy(LAYOUTS));
        } else if sets.is_empty() {
            return Err(text.error("there are no pairs here").remedy(LAYOUTS));
        }
        all.extend(sets);
    }
    Ok(all)
}

/// The standard name of the encoding that a key names, if there is such a key.
pub fn encoding_name(label: Option<&Text>) -> Result<Option<String>> {
    let name = |label: &Text| encoding::name_of(label.as_str()).map_err(|cause| label.error(cause));
    label.map(name).transpose()
}

/// An artifact that a corpus or a stage reads.
#[derive(Clone, PartialEq)]
pub enum UsedArtifact {
    /// The artifact of the pipeline's model of this name.
    Model(String),
    File(Found),
}

impl UsedArtifact {
    /// The annotator that `name` stands for. `models` are the names of the pipeline's own annotators.
    pub fn annotator(name: &Text, models: &[String]) -> Result<Self> {
        let written = name.as_str();
        if models.iter().any(|model| model == written) {
            return Ok(Self::Model(written.to_owned()));
        } else if written.ends_with(".ssm") {
            let path = name.path();
            if !path.exists() {
                return Err(name.locate(files::missing(&path)));
            }
            Annotator::open(&path)?;
            return Ok(Self::File(Found { path, how: How::Named }));
        } else if !models.is_empty() {
            return Err(name.not_among(written, models.iter().map(String::as_str)));
        }
        let table = format!("[model.{written}] with kind = \"annotator\" and a `treebank`");
        let error = name.error(format_args!("no annotator is called `{written}`"));
        Err(error.remedy(format!("add {table}, or name an .ssm file")))
    }
}
