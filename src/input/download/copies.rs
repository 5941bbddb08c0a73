//! The copies of one remote file in the cache.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::run::error::{IoContext, Result};
use crate::store::{folder_of, sync};

/// What is known of a copy.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Version {
    pub etag: Option<String>,
    pub modified: Option<String>,
    /// Its `Content-Encoding`.
    pub coding: Option<String>,
    /// A hash of the whole address that it came from.
    pub address: String,
    /// Whether it may be incomplete, so that the server's word that the file has not changed is not enough.
    pub is_doubted: bool,
    /// Whether a build has succeeded with it.
    pub is_proven: bool,
}

/// A file, whole or in part, with its version in a file beside it.
pub struct LocalCopy {
    pub path: PathBuf,
}

impl LocalCopy {
    fn version_path(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default();
        self.path.with_file_name(format!(".{}.json", name.display()))
    }

    pub fn version(&self) -> Option<Version> {
        serde_json::from_slice(&fs::read(self.version_path()).ok()?)
            .ok()
            .filter(|_| self.path.exists())
    }

    pub fn set_version(&self, version: &Version) -> Result<()> {
        let path = self.version_path();
        fs::write(&path, serde_json::to_vec(version).expect("a version is plain data"))
            .cannot("write", path)
    }

    pub fn len(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    pub fn forget(&self) {
        // Without its version a copy is never used, so it is no loss if either fails.
        let _ = fs::remove_file(self.version_path());
        let _ = fs::remove_file(&self.path);
    }

    /// Takes the place of another copy, as this version.
    fn replace(&self, other: &Self, version: &Version) -> Result<()> {
        other.forget();
        other.set_version(version)?;
        fs::rename(&self.path, &other.path).cannot("write", &other.path)?;
        self.forget();
        sync(folder_of(&other.path))
    }
}

pub struct Copies {
    /// The copy that builds read.
    pub whole: LocalCopy,
    /// A download that is under way, or that broke.
    pub part: LocalCopy,
    /// The last proven copy, while a newer one has yet to be proven.
    earlier: LocalCopy,
}

impl Copies {
    pub fn of(path: &Path) -> Self {
        let beside = |name: &str| LocalCopy { path: path.with_file_name(name) };
        Self {
            whole: LocalCopy { path: path.to_owned() },
            part: beside("part"),
            earlier: beside("earlier"),
        }
    }

    /// Makes the finished download the copy that builds read.
    pub fn accept(&self, version: &Version) -> Result<()> {
        if let Some(proven) = self.whole.version().filter(|it| it.is_proven) {
            self.whole.replace(&self.earlier, &proven)?;
        }
        self.part.replace(&self.whole, version)
    }

    /// Goes back to the last proven copy, if a later one has come. Says whether there is any copy to read.
    pub fn fall_back(&self) -> Result<bool> {
        if let Some(proven) = self.earlier.version() {
            self.earlier.replace(&self.whole, &proven)?;
        }
        Ok(self.whole.version().is_some())
    }

    /// Notes whether a build has succeeded with the copy, or has found fault with its data.
    pub fn judge(&self, is_good: bool) -> Result<()> {
        let Some(mut version) = self.whole.version() else { return Ok(()) };
        version.is_proven |= is_good;
        version.is_doubted |= !version.is_proven;
        self.whole.set_version(&version)?;
        if is_good {
            self.earlier.forget();
        }
        Ok(())
    }
}
