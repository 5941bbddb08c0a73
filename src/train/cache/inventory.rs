//! What a build knows of its input files. Hashes are remembered, so that a file that has not changed is
//! not read for one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use super::snapshot::{Snapshot, Stamp};
use crate::input::checksum::blake3_of_start;
use crate::input::download::Downloads;
use crate::run::Run;
use crate::run::error::{IoContext, Result};
use crate::store::{Container, Writer};

/// The hash of each file, by its path and stamp.
type Hashes = BTreeMap<String, String>;

#[derive(Default)]
pub struct Inventory {
    pub downloads: Downloads,
    /// The hashes that the last build saved.
    earlier: Hashes,
    /// The hashes that this build will save.
    now: Mutex<Hashes>,
    /// Each file is taken once, by its absolute path, so all stages and trials see the same.
    taken: Mutex<BTreeMap<PathBuf, Snapshot>>,
}

fn file(cache: &Path) -> PathBuf {
    cache.join("inputs").join("hashes")
}

impl Inventory {
    /// Starts from the hashes of the last build. If they are lost, the files are read again.
    pub fn load(cache: &Path) -> Self {
        let earlier = Container::open(&file(cache)).and_then(|file| file.json("hashes"));
        Self { earlier: earlier.unwrap_or_default(), ..Self::default() }
    }

    fn now(&self) -> MutexGuard<'_, Hashes> {
        self.now.lock().expect("no worker panicked")
    }

    fn taken(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Snapshot>> {
        self.taken.lock().expect("no worker panicked")
    }

    pub fn snapshot(&self, run: &Run, path: &Path, stamp: Stamp) -> Result<Snapshot> {
        let absolute = std::path::absolute(path).cannot("find", path)?;
        if let Some(snapshot) = self.taken().get(&absolute) {
            run.progress.advance(stamp.bytes);
            return Ok(snapshot.clone());
        }
        let key = format!("{absolute:?} {stamp:?}");
        let known = self.earlier.get(&key).cloned().inspect(|_| run.progress.advance(stamp.bytes));
        let blake3 = known.map_or_else(|| blake3_of_start(run, path, stamp.bytes), Ok)?;
        if stamp.is_settled {
            self.now().insert(key, blake3.clone());
        }
        let mut snapshot = Snapshot { stamp, blake3, is_growing: false };
        snapshot.is_growing = snapshot.has_grown(run, path);
        Ok(self.taken().entry(absolute).or_insert(snapshot).clone())
    }

    /// Marks the files that have grown since they were taken, and says whether `blamed` is one of them.
    pub fn find_logs(&self, run: &Run, blamed: &Path) -> bool {
        let mut taken = self.taken();
        let is_new_log = |path: &Path, it: &Snapshot| !it.is_growing && it.has_grown(run, path);
        let blamed = std::path::absolute(blamed).unwrap_or_default();
        let is_log = taken.get(&blamed).is_some_and(|it| is_new_log(&blamed, it));
        if is_log {
            taken.iter_mut().for_each(|(path, it)| it.is_growing |= is_new_log(path, it));
        }
        is_log
    }

    pub fn save(&self, run: &Run, cache: &Path) -> Result<()> {
        let path = file(cache);
        let now = self.now();
        if *now == self.earlier {
            return Ok(());
        }
        let folder = path.parent().expect("it is in a folder");
        std::fs::create_dir_all(folder).cannot("create the folder", folder)?;
        let mut out = Writer::create(&path, &run.scratch)?;
        out.json("hashes", &*now)?;
        out.finish("hashes", &())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::train::cache::snapshot::CLOCK_TICK;

    #[test]
    fn a_settled_file_is_not_read_again_until_it_changes() {
        let (run, folder) = crate::run::for_test(1, "1G");
        let cache = folder.path();
        let path = folder.path().join("text");
        let hash = |inventory: &Inventory| {
            inventory.snapshot(&run, &path, Stamp::of(&path).unwrap()).unwrap().blake3
        };
        std::fs::write(&path, "one").unwrap();
        std::thread::sleep(CLOCK_TICK + Duration::from_millis(50));
        let first = Inventory::default();
        hash(&first);
        first.save(&run, cache).unwrap();
        let mut second = Inventory::load(cache);
        second.earlier.values_mut().for_each(|hash| *hash = "not read".into());
        assert_eq!(hash(&second), "not read");

        let modified = path.metadata().unwrap().modified().unwrap();
        std::fs::write(&path, "two").unwrap();
        std::fs::File::open(&path).unwrap().set_modified(modified).unwrap();
        second.taken().clear();
        assert_eq!(hash(&second), blake3::hash(b"two").to_string());
        assert_eq!(second.now().len(), 1, "a fresh file is not remembered");
    }
}
