//! Files that a model's own stages read, such as vectors to import: fetched and hashed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inventory::Inventory;
use super::snapshot::{Snapshot, Stamp, Watch};
use crate::input::download::Remote;
use crate::input::files::{Found, How};
use crate::run::Run;
use crate::run::error::{Error, IoContext, Result};
use crate::run::progress::Measure;

/// A file as a pipeline names it: on this machine, or by its address.
#[derive(Clone)]
pub enum Input {
    Local(Found),
    Remote(Box<Remote>),
}

impl Input {
    /// A file that was named outright.
    pub fn named(path: impl Into<PathBuf>) -> Self {
        Self::Local(Found { path: path.into(), how: How::Named })
    }

    pub fn as_local(&self) -> Option<&Found> {
        if let Self::Local(file) = self { Some(file) } else { None }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Resource {
    /// What the file is to the stage that reads it, such as `treebank`.
    pub role: String,
    pub path: PathBuf,
    /// Its absolute path, or the address that it came from.
    pub name: String,
    /// None for an address that has not been downloaded.
    snapshot: Option<Snapshot>,
    /// Why an earlier download has to do, if one has.
    pub staleness: Option<String>,
}

impl Resource {
    /// Without `fetch`, nothing is downloaded or revalidated.
    pub fn survey(
        run: &Run,
        role: &str,
        input: &Input,
        cache: &Path,
        inventory: &Inventory,
        fetch: bool,
    ) -> Result<Self> {
        let (path, name) = match input {
            Input::Local(file) => {
                let absolute = std::path::absolute(&file.path).cannot("find", &file.path)?;
                (file.path.clone(), absolute.display().to_string())
            }
            Input::Remote(remote) => (inventory.downloads.path(remote, cache), remote.name()),
        };
        let staleness = match input {
            Input::Remote(remote) if fetch => inventory.downloads.fetch(run, remote, cache)?,
            _ => None,
        };
        let mut snapshot = None;
        if path.exists() {
            let stamp = Stamp::of(&path)?;
            run.progress.step("hashing", stamp.bytes, Measure::Bytes);
            snapshot = Some(inventory.snapshot(run, &path, stamp)?);
        }
        Ok(Self { role: role.to_owned(), path, name, snapshot, staleness })
    }

    pub fn bytes(&self) -> u64 {
        self.snapshot.as_ref().map_or(0, |snapshot| snapshot.stamp.bytes)
    }

    /// The hash of its content. The address stands in for that of a file that has not been downloaded.
    pub fn hash(&self) -> &str {
        self.snapshot.as_ref().map_or(&self.name, |snapshot| &snapshot.blake3)
    }

    /// Has an error call a download by its address, and not by its path in the cache.
    pub fn name_in(&self, error: Error) -> Error {
        if self.name.contains("://") { error.rename(&self.path, self.name.as_ref()) } else { error }
    }

    pub fn watch(&self) -> Option<Watch<'_>> {
        self.snapshot.as_ref().map(|snapshot| snapshot.watch(&self.path))
    }
}
