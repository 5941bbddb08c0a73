//! Files that a model's own steps read, such as vectors to import: fetched and hashed.

use std::path::{Path, PathBuf};

use super::config::Input;
use super::inventory::Inventory;
use super::snapshot::{Snapshot, Stamp, Watch};
use crate::release::manifest::InputRecord;
use crate::run::Run;
use crate::run::error::{Error, IoContext, Result};
use crate::run::progress::Measure;

pub struct Resource {
    pub path: PathBuf,
    /// By its absolute path, or the address that it came from.
    pub record: InputRecord,
    /// None for an address that has not been downloaded.
    snapshot: Option<Snapshot>,
    /// Why an earlier download has to do, if one has.
    pub staleness: Option<String>,
}

impl Resource {
    /// Without `fetch`, nothing is downloaded or revalidated.
    pub fn survey(
        run: &Run,
        input: &Input,
        (cache, inventory): (&Path, &Inventory),
        fetch: bool,
    ) -> Result<Self> {
        let mut staleness = None;
        let (path, name) = match input {
            Input::Local(file) => {
                let absolute = std::path::absolute(&file.path).cannot("find", &file.path)?;
                (file.path.clone(), absolute.display().to_string())
            }
            Input::Remote(remote) => {
                staleness = fetch.then(|| remote.fetch(run, cache)).transpose()?.flatten();
                (remote.path(cache), remote.name())
            }
        };
        let mut record = InputRecord { blake3: name.clone(), path: name, bytes: 0 };
        let take = |stamp: Stamp| {
            run.progress.step("hashing", stamp.bytes, Measure::Bytes);
            inventory.snapshot(run, &path, stamp)
        };
        let snapshot = path.exists().then(|| Stamp::of(&path).and_then(take)).transpose()?;
        if let Some(Snapshot { stamp, blake3, .. }) = snapshot.clone() {
            (record.bytes, record.blake3) = (stamp.bytes, blake3);
        }
        Ok(Self { path, record, snapshot, staleness })
    }

    /// Calls a download by its address.
    pub fn name_in(&self, error: Error) -> Error {
        if self.record.path.contains("://") {
            error.rename(&self.path, self.record.path.as_ref())
        } else {
            error
        }
    }

    pub fn watch(&self) -> Option<Watch<'_>> {
        self.snapshot.as_ref().map(|snapshot| snapshot.watch(&self.path))
    }
}
