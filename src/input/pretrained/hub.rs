//! Downloads a model from the Hugging Face Hub, or from the mirror that `HF_ENDPOINT` names.

use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::Files;
use crate::input::download::{Downloads, Remote};
use crate::run::Run;
use crate::run::error::{Error, ErrorKind, IoContext, Result};

const ENDPOINT: &str = "https://huggingface.co";

/// Whether a name has the form `OWNER/MODEL`.
pub fn is_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}

/// One revision of a model, whose files are downloaded into a folder as they are asked for.
pub struct Repository<'a> {
    run: &'a Run,
    folder: &'a Path,
    listing: Listing,
    pub files: Files,
}

#[derive(Default, Deserialize)]
struct Listing {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

fn escaped(text: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, KEPT).to_string()
}

impl<'a> Repository<'a> {
    /// `revision` is a branch, a tag or a commit.
    pub fn open(run: &'a Run, name: &str, revision: &str, folder: &'a Path) -> Result<Self> {
        let files = Files { name: name.into(), paths: Default::default() };
        let mut repository = Self { run, folder, listing: Listing::default(), files };
        let listing =
            repository.download(&format!("api/models/{name}/revision/{}", escaped(revision)));
        let path = listing.map_err(|error| match error.kind() {
            ErrorKind::Usage if error.problem().starts_with("the server answered") => error
                .about(format_args!(
                    "there is no folder `{name}`, and the hub gives no such model at `{revision}`"
                ))
                .remedy("check `name` and `revision`; a private or gated model needs HF_TOKEN"),
            _ => error,
        })?;
        let json = std::fs::read(&path).cannot("read", &path)?;
        repository.listing = serde_json::from_slice(&json).map_err(|_| {
            Error::new(
                ErrorKind::Failure,
                format!("the answer about `{name}` is not that of a model hub"),
            )
            .remedy("check HF_ENDPOINT and the proxy, or name a folder that has the model")
        })?;
        Ok(repository)
    }

    pub fn commit(&self) -> &str {
        &self.listing.sha
    }

    /// Adds the files with these names to [`Self::files`].
    pub fn fetch(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        for Sibling { rfilename: name } in
            self.listing.siblings.iter().filter(|it| is_wanted(&it.rfilename))
        {
            let within = Vec::from_iter(name.split('/').map(escaped)).join("/");
            let path = self.download(&format!(
                "{}/resolve/{}/{within}",
                self.files.name,
                escaped(self.commit())
            ))?;
            self.files.paths.insert(name.clone(), path);
        }
        Ok(())
    }

    fn download(&self, address: &str) -> Result<PathBuf> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let endpoint = variable("HF_ENDPOINT").unwrap_or(ENDPOINT.into());
        let remote = Remote::new(&format!("{}/{address}", endpoint.trim_end_matches('/')), None);
        let remote =
            remote.map_err(|problem| Error::usage(format!("the hub cannot be used: {problem}")))?;
        let remote = remote.with_token(variable("HF_TOKEN"));
        let downloads = Downloads::default();
        downloads.fetch(self.run, &remote, self.folder).map_err(|error| match error.kind() {
            ErrorKind::Failure if error.problem().starts_with("the download failed") => error
                .about(format_args!("the hub cannot be reached for `{}`", self.files.name))
                .remedy("check the network, its certificates and HF_ENDPOINT, or name a folder that has the model"),
            _ => error,
        })?;
        Ok(downloads.path(&remote, self.folder))
    }
}
