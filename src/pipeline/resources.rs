//! Files that a model's own steps read, such as vectors to import: fetched and hashed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::config::Input;
use super::hashes::Hashes;
use crate::release::manifest::InputRecord;
use crate::run::Run;
use crate::run::error::{Error, IoContext, Result};
use crate::run::progress::Measure;

/// What tells that a file has changed since it was hashed.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    pub bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).cannot("open", path)?;
        if !metadata.is_file() {
            let remedy = "save it to a file first; a build reads its input twice";
            return Err(Error::usage("this is not a regular file").file(path).remedy(remedy));
        }
        Ok(Self { bytes: metadata.len(), modified: metadata.modified().ok() })
    }

    pub fn changed(path: &Path) -> Error {
        Error::data("the file changed while it was being read")
            .file(path)
            .remedy("build again once it is complete")
    }
}

pub struct Resource {
    pub path: PathBuf,
    /// By its absolute path, or the address that it came from.
    pub record: InputRecord,
    /// None for an address that has not been downloaded.
    stamp: Option<Stamp>,
}

impl Resource {
    /// Without `fetch`, nothing is downloaded or revalidated.
    pub fn survey(
        run: &Run,
        input: &Input,
        (cache, hashes): (&Path, &Hashes),
        fetch: bool,
    ) -> Result<Self> {
        let (path, name) = match input {
            Input::Local(file) => {
                let absolute = std::path::absolute(&file.path).cannot("find", &file.path)?;
                (file.path.clone(), absolute.display().to_string())
            }
            Input::Remote(remote) => {
                if let Some(why) = fetch.then(|| remote.fetch(run, cache)).transpose()?.flatten() {
                    run.progress
                        .note(&format!("using the earlier download of {}: {why}", remote.name()));
                }
                (remote.path(cache), remote.name())
            }
        };
        let mut record = InputRecord { blake3: name.clone(), path: name, bytes: 0 };
        let stamp = path.exists().then(|| Stamp::of(&path)).transpose()?;
        if let Some(stamp) = stamp {
            run.progress.step("hashing", stamp.bytes, Measure::Bytes);
            (record.bytes, record.blake3) = (stamp.bytes, hashes.blake3(run, &path)?);
        }
        Ok(Self { path, record, stamp })
    }

    /// Calls a download by its address.
    pub fn name_in(&self, error: Error) -> Error {
        if self.record.path.contains("://") {
            error.rename(&self.path, self.record.path.as_ref())
        } else {
            error
        }
    }

    pub fn check_unchanged(&self) -> Result<()> {
        if Stamp::of(&self.path).ok() == self.stamp {
            Ok(())
        } else {
            Err(Stamp::changed(&self.path))
        }
    }
}
