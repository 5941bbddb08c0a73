//! An input file as it was when a build began.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::input::checksum::blake3_of_start;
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

    /// A writer can restore the time of modification, but not the time of change.
    fn is_same(self, other: Self) -> bool {
        let facts = |it: Self| (it.bytes, it.inode, it.modified, it.changed);
        facts(self) == facts(other)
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
        Stamp::of(path)
            .is_ok_and(|now| now.inode == self.stamp.inode && now.bytes > self.stamp.bytes)
            && self.has_its_hash(run, path)
    }

    /// Starts to watch the file, just before it is read.
    pub fn watch<'a>(&'a self, path: &'a Path) -> Watch<'a> {
        Watch { snapshot: self, path, before: Stamp::of(path).ok() }
    }

    fn has_its_hash(&self, run: &Run, path: &Path) -> bool {
        let run = Run { progress: Arc::new(Silent), ..run.uninterrupted() };
        blake3_of_start(&run, path, self.stamp.bytes).is_ok_and(|hash| hash == self.blake3)
    }
}

/// A file that is being read for the cache.
pub struct Watch<'a> {
    snapshot: &'a Snapshot,
    path: &'a Path,
    before: Option<Stamp>,
}

impl Watch<'_> {
    /// Fails unless all that has been read had the snapshot's hash. The file must not have been touched
    /// during the reading. If it was before, or could have been unseen, it is hashed again.
    pub fn check(&self, run: &Run) -> Result<()> {
        let Self { snapshot, path, before } = self;
        let is_intact = Stamp::of(path).is_ok_and(|now| {
            let is_as_taken = snapshot.stamp.is_settled && now.is_same(snapshot.stamp);
            before.is_some_and(|before| now.is_same(before))
                && (is_as_taken
                    || now.bytes == snapshot.stamp.bytes && snapshot.has_its_hash(run, path))
        });
        if is_intact { Ok(()) } else { Err(changed(path)) }
    }
}

pub fn changed(path: &Path) -> Error {
    Error::data("the file changed while it was being read")
        .file(path)
        .remedy("build again once it is complete")
}
