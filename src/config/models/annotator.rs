//! The kind `annotator`, and where its resources are found.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use smart_default::SmartDefault;

use super::kind::{Context, ModelKeys};
use crate::annotator::Settings;
use crate::config::field::Text;
use crate::config::files::FileEntry;
use crate::config::keys::PATH;
use crate::config::recipe::Recipe;
use crate::config::table::Table;
use crate::input::files::{Found, How};
use crate::input::wordnet;
use crate::lexicon::spelling;
use crate::run::error::Result;
use crate::train::annotator::stages::{
    DEV, DICTIONARY, SYNSETS, TREEBANK, TrainParser, TrainTagger, WORDNET, WriteAnnotator,
};
use crate::train::cache::Input;

/// Where Linux distributions and Homebrew put them.
const WORDNETS: [&str; 4] = [
    "/usr/share/wordnet",
    "/usr/share/wordnet-3.0",
    "/usr/local/WordNet-3.0",
    "/opt/homebrew/opt/wordnet",
];
const DICTIONARIES: [&str; 3] = [
    "/usr/share/hunspell/en_US.dic",
    "/usr/share/myspell/en_US.dic",
    "/Library/Spelling/en_US.dic",
];

#[derive(Deserialize, JsonSchema)]
pub struct AnnotatorKeys {
    /// The CoNLL-U files or URLs that it learns from. A folder stands for its `*train.conllu`.
    #[schemars(example = &"en_ewt-ud-train.conllu", extend("format" = PATH))]
    treebank: Vec<FileEntry>,
    #[serde(flatten)]
    optional: OptionalKeys,
}

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
struct OptionalKeys {
    /// A treebank to measure it on, for the manifest. A folder stands for its `*dev.conllu`.
    #[schemars(extend("format" = PATH))]
    dev: Option<Vec<FileEntry>>,
    /// How often training passes over the treebank.
    #[default = 15]
    #[schemars(range(min = 1, max = 1000))]
    epochs: usize,
    /// Whether it has a parser. Without one, it trains faster and is about 10 MB smaller.
    #[default = true]
    parser: bool,
    /// The folder, archive or URL of WordNet 3.0 or 3.1. `true` is the system's (`apt install wordnet-base`).
    /// Scorers also use its `data.*` files, if they are there.
    ///
    /// Default: `false`
    #[schemars(extend("format" = PATH))]
    wordnet: Option<Location<FileEntry>>,
    /// A Hunspell `.dic` file beside its `.aff`. `true` is the system's `en_US` (`apt install hunspell-en-us`).
    ///
    /// Default: `false`
    #[schemars(extend("format" = PATH))]
    dictionary: Option<Location<Text>>,
    /// A table such as `{ asap = "as soon as possible" }`, which is laid over the usual English abbreviations.
    /// `""` removes one.
    abbreviations: BTreeMap<String, Text>,
}

/// Where a resource is.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Location<T> {
    OfTheSystem(bool),
    Named(T),
}

impl ModelKeys for AnnotatorKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let table = &context.table;
        let keys = self.optional;
        let treebank = treebank_files(table, TREEBANK, &self.treebank, "train")?;
        let dev =
            keys.dev.as_ref().map(|dev| treebank_files(table, DEV, dev, "dev")).transpose()?;
        let wordnet = keys.wordnet_files(table)?;
        let dictionary = keys.dictionary_files(table)?;

        let settings = Settings { epochs: keys.epochs, seed: context.seed };
        let tagger = TrainTagger { settings, has_wordnet: !wordnet.is_empty() };
        recipe.add(tagger).reading(TREEBANK, &treebank).reading(WORDNET, &wordnet);
        if keys.parser {
            recipe.add(TrainParser(settings)).reading(TREEBANK, &treebank);
        }
        let artifact = WriteAnnotator {
            tagger,
            has_parser: keys.parser,
            has_dictionary: !dictionary.is_empty(),
            abbreviations: keys.abbreviations()?,
        };
        recipe
            .add(artifact)
            .reading(DEV, &dev.unwrap_or_default())
            .reading(DICTIONARY, &dictionary)
            .reading(SYNSETS, &synset_files(&wordnet));
        Ok(())
    }
}

impl OptionalKeys {
    fn abbreviations(&self) -> Result<BTreeMap<String, String>> {
        let entry = |(short, long): (&String, &Text)| {
            if short.contains(char::is_whitespace) {
                let error = long.error("an abbreviation is one token");
                return Err(error.remedy("leave out the spaces, or the entry"));
            }
            Ok((short.clone(), long.as_str().to_owned()))
        };
        self.abbreviations.iter().map(entry).collect()
    }

    fn wordnet_files(&self, table: &Table) -> Result<Vec<Input>> {
        let folders = match &self.wordnet {
            None | Some(Location::OfTheSystem(false)) => return Ok(Vec::new()),
            Some(Location::OfTheSystem(true)) => WORDNETS.map(PathBuf::from).into(),
            Some(Location::Named(entry)) if entry.is_remote() || entry.text().path().is_file() => {
                return Ok(vec![entry.one_file()?]);
            }
            Some(Location::Named(entry)) => vec![entry.text().path()],
        };
        let folders = folders.into_iter().flat_map(|folder| [folder.clone(), folder.join("dict")]);
        let choices = folders.map(|folder| wordnet::file_names().map(|name| folder.join(name)));
        first_whole(table, WORDNET, choices, wordnet::HOW_TO_GET)
    }

    fn dictionary_files(&self, table: &Table) -> Result<Vec<Input>> {
        let paths = match &self.dictionary {
            None | Some(Location::OfTheSystem(false)) => Vec::new(),
            Some(Location::OfTheSystem(true)) => DICTIONARIES.map(PathBuf::from).into(),
            Some(Location::Named(path)) => vec![path.path()],
        };
        let choices = paths.iter().map(|path| ["aff", "dic"].map(|end| path.with_extension(end)));
        first_whole(table, DICTIONARY, choices, spelling::HOW_TO_GET)
    }
}

/// The files that `key` names. A folder of Universal Dependencies stands for the files of one `part` alone.
fn treebank_files(
    table: &Table,
    key: &str,
    entries: &[FileEntry],
    part: &str,
) -> Result<Vec<Input>> {
    let has_in_its_name = |input: &Input, text: &str| {
        let Input::Local(Found { path, how }) = input else { return true };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        *how == How::Named || *how == How::Listed && name.contains(text)
    };
    let mut all = Vec::new();
    for entry in entries {
        let mut files = entry.expand()?;
        let has_part = |part| files.iter().any(|it| has_in_its_name(it, &format!("{part}.conll")));
        let wanted = if !entry.text().path().is_dir() {
            String::new()
        } else if ["train", "dev", "test"].into_iter().any(has_part) {
            format!("{part}.conll")
        } else {
            ".conll".to_owned()
        };
        files.retain(|file| has_in_its_name(file, &wanted));
        all.extend(files);
    }
    if all.is_empty() {
        let example = format!("en_ewt-ud-{part}.conllu from universaldependencies.org");
        let error = table.error_at(key, "there is no such treebank file here");
        return Err(error.remedy(format!("name a CoNLL-U file, such as {example}")));
    }
    Ok(all)
}

/// The first of `choices` whose files are all there.
fn first_whole<const N: usize>(
    table: &Table,
    key: &str,
    choices: impl Iterator<Item = [PathBuf; N]>,
    how_to_get: &str,
) -> Result<Vec<Input>> {
    let lacking = |files: &[PathBuf; N]| files.iter().filter(|file| !file.is_file()).count();
    let Some(files) = choices.min_by_key(lacking) else { return Ok(Vec::new()) };
    if let Some(missing) = files.iter().find(|file| !file.is_file()) {
        let error = table.error_at(key, format_args!("`{}` does not exist", missing.display()));
        return Err(error.remedy(how_to_get));
    }
    Ok(files.map(Input::named).into())
}

/// WordNet's archive, or the files of synsets beside its indexes if all are there.
fn synset_files(wordnet: &[Input]) -> Vec<Input> {
    let [Input::Local(index), _, ..] = wordnet else { return wordnet.to_vec() };
    let paths = wordnet::data_file_names().map(|name| index.path.with_file_name(name));
    let is_whole = paths.iter().all(|path| path.is_file());
    if is_whole { paths.map(Input::named).into() } else { Vec::new() }
}
