//! The hashes of input files, remembered so that a file that has not changed is not read for one.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::formats::checksum;
use crate::run::Run;
use crate::run::error::{IoContext, Result};
use crate::store::{Container, Writer};

/// A file that changed this lately could change again without its times doing so.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// By a file's path, size, times and inode.
type Known = BTreeMap<String, String>;

#[derive(Default)]
pub struct Hashes {
    earlier: Known,
    now: Mutex<Known>,
}

fn file(cache: &Path) -> PathBuf {
    cache.join("inputs").join("hashes")
}

impl Hashes {
    /// Those of the last build. If they are lost, the files are read again.
    pub fn load(cache: &Path) -> Self {
        let earlier = Container::open(&file(cache)).and_then(|file| file.json("hashes"));
        Self { earlier: earlier.unwrap_or_default(), ..Self::default() }
    }

    pub fn blake3(&self, run: &Run, path: &Path) -> Result<String> {
        let (facts, start) = (path.metadata().cannot("open", path)?, SystemTime::now());
        let times = [facts.mtime(), facts.mtime_nsec(), facts.ctime(), facts.ctime_nsec()];
        let absolute = std::path::absolute(path).cannot("find", path)?;
        let key = format!("{absolute:?} {} {times:?} {}", facts.len(), facts.ino());
        let hash = match self.earlier.get(&key) {
            Some(hash) => {
                run.progress.advance(facts.len());
                hash.clone()
            }
            None => checksum::blake3(run, path)?,
        };
        let changed = Duration::new(facts.ctime().max(0) as u64, facts.ctime_nsec() as u32);
        if UNIX_EPOCH + changed + CLOCK_TICK < start {
            self.now.lock().expect("no worker panicked").insert(key, hash.clone());
        }
        Ok(hash)
    }

    pub fn save(self, run: &Run, cache: &Path) -> Result<()> {
        let (path, now) = (file(cache), self.now.into_inner().expect("no worker panicked"));
        if now == self.earlier {
            return Ok(());
        }
        let folder = path.parent().expect("it is in a folder");
        std::fs::create_dir_all(folder).cannot("create the folder", folder)?;
        let mut out = Writer::create(&path, &run.scratch)?;
        out.json("hashes", &now)?;
        out.finish("hashes", &())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_settled_file_is_not_read_again_until_it_changes() {
        let (run, folder) = crate::run::for_test(1, "1G");
        let (cache, path) = (folder.path(), folder.path().join("text"));
        let remembered = || {
            let hashes = Hashes::default();
            hashes.blake3(&run, &path).unwrap();
            hashes.save(&run, cache).unwrap();
            Hashes::load(cache)
        };
        std::fs::write(&path, "one").unwrap();
        std::thread::sleep(CLOCK_TICK + Duration::from_millis(50));
        let mut hashes = remembered();
        hashes.earlier.values_mut().for_each(|hash| *hash = "not read".into());
        assert_eq!(hashes.blake3(&run, &path).unwrap(), "not read");

        let modified = path.metadata().unwrap().modified().unwrap();
        std::fs::write(&path, "two").unwrap();
        std::fs::File::open(&path).unwrap().set_modified(modified).unwrap();
        assert_eq!(hashes.blake3(&run, &path).unwrap(), blake3::hash(b"two").to_string());
        assert_eq!(hashes.now.into_inner().unwrap().len(), 1, "a fresh file is not remembered");
    }
}
