//! An input file as it was when a build began.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::formats::checksum::blake3_of_start;
use crate::run::Run;
use crate::run::error::{Error, IoContext, Result};
use crate::run::progress::Silent;

/// A file that changed this lately could change again without its times doing so.
pub const CLOCK_TICK: Duration = Duration::from_secs(2);

/// What tells that a file has changed, short of reading it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    inode: u64,
    modified: (i64, i64),
    changed: (i64, i64),
    /// Whether any later change would show in it.
    pub is_settled: bool,
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Self> {
        let facts = path.metadata().cannot("open", path)?;
        if !facts.is_file() {
            let remedy = "save it to a file first; a build reads its input twice";
            return Err(Error::usage("this is not a regular file").file(path).remedy(remedy));
        }
        let changed =
            UNIX_EPOCH + Duration::new(facts.ctime().max(0) as u64, facts.ctime_nsec() as u32);
        Ok(Self {
            bytes: facts.len(),
            inode: facts.ino(),
            modified: (facts.mtime(), facts.mtime_nsec()),
            changed: (facts.ctime(), facts.ctime_nsec()),
            is_settled: changed.elapsed().is_ok_and(|age| age > CLOCK_TICK),
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub stamp: Stamp,
    pub blake3: String,
    /// Whether it has been seen to grow since.
    pub is_growing: bool,
}

impl Snapshot {
    /// Whether the file has been appended to, and not changed in any other way.
    pub fn has_grown(&self, run: &Run, path: &Path) -> bool {
        let (then, run) = (self.stamp, Run { progress: Arc::new(Silent), ..run.uninterrupted() });
        Stamp::of(path).is_ok_and(|now| now.inode == then.inode && now.bytes > then.bytes)
            && blake3_of_start(&run, path, then.bytes).is_ok_and(|hash| hash == self.blake3)
    }

    /// What was made from a file that changed on the way must not be kept under its old hash.
    pub fn check(&self, path: &Path) -> Result<()> {
        let is_same =
            |now: Stamp| (now.bytes, now.modified) == (self.stamp.bytes, self.stamp.modified);
        if Stamp::of(path).is_ok_and(is_same) { Ok(()) } else { Err(changed(path)) }
    }
}

pub fn changed(path: &Path) -> Error {
    Error::data("the file changed while it was being read")
        .file(path)
        .remedy("build again once it is complete")
}
