//! The output folder: its lock, its `current` link, and the marks of what was rolled back.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::manifest::Manifest;
use super::shelf::{CANDIDATES, RELEASES};
use crate::run::error::{Error, ErrorKind, IoContext, Result};
use crate::store::sync;

const SWEEPS: &str = "sweeps";
const WITHDRAWN: &str = "withdrawn";

pub struct Out {
    pub root: PathBuf,
}

impl Out {
    /// All that a build keeps in the folder, or links to.
    pub const CONTENTS: [&str; 7] =
        ["cache", SWEEPS, RELEASES, CANDIDATES, WITHDRAWN, ".draft", ".lock"];

    pub fn cache(&self) -> PathBuf {
        self.root.join("cache")
    }

    /// Where the results of the sweep of this name go.
    pub fn sweep(&self, name: &OsStr) -> PathBuf {
        self.root.join(SWEEPS).join(name)
    }

    pub fn scratch(&self) -> PathBuf {
        self.cache().join(".scratch")
    }

    /// A dry run makes no folders.
    pub fn scratch_or_temporary(&self) -> PathBuf {
        Some(self.scratch()).filter(|scratch| scratch.is_dir()).unwrap_or_else(std::env::temp_dir)
    }

    pub fn current(&self) -> PathBuf {
        self.root.join("current")
    }

    pub(super) fn current_id(&self) -> Option<String> {
        Some(self.current().read_link().ok()?.file_name()?.to_str()?.to_owned())
    }

    pub(super) fn draft(&self) -> PathBuf {
        self.root.join(".draft")
    }

    /// Keeps other builds out while the files are open, and clears what a killed one left behind.
    /// The system releases the locks with the process, however that ends.
    pub fn lock(&self) -> Result<[File; 2]> {
        fs::create_dir_all(&self.root).cannot("create the folder", &self.root)?;
        let locks = self.take_locks()?;
        fresh_folder(&self.scratch()).map(|()| locks)
    }

    fn take_locks(&self) -> Result<[File; 2]> {
        let (path, cache) = (self.root.join(".lock"), self.cache());
        let busy = |folder: &Path| {
            Error::new(ErrorKind::TryAgain, "another build is using this folder")
                .file(folder)
                .remedy("wait for it to end, or choose another --out")
        };
        let lock = File::options().append(true).create(true).open(&path).cannot("create", &path)?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::Error(cause) => Error::io("lock", &path, cause),
            TryLockError::WouldBlock => busy(&self.root),
        })?;
        if self.current().exists() && !self.current().is_symlink() {
            return Err(Error::usage("this must be a symbolic link to a release")
                .file(self.current())
                .remedy("move it away, or choose another --out"));
        }
        // Output folders may link to one cache. Some file systems cannot lock a folder.
        fs::create_dir_all(&cache).cannot("create the folder", &cache)?;
        let shared = File::open(&cache).cannot("open", &cache)?;
        if let Err(TryLockError::WouldBlock) = shared.try_lock() {
            return Err(busy(&cache));
        }
        Ok([lock, shared])
    }

    /// Only locks, and only a folder that a build has made.
    pub(super) fn lock_existing(&self) -> Result<[File; 2]> {
        if !self.root.join(".lock").exists() && !self.current().is_symlink() {
            return Err(Error::usage("no build has written to this folder")
                .file(&self.root)
                .remedy("name the folder that holds `current`, such as out"));
        }
        self.take_locks()
    }

    /// Switches `current` in one step.
    pub(super) fn make_current(&self, manifest: &Manifest) -> Result<()> {
        let (link, current) = (self.draft().join("current"), self.current());
        fresh_folder(&self.draft())?;
        std::os::unix::fs::symlink(Path::new(RELEASES).join(&manifest.release), &link)
            .cannot("create", &link)?;
        sync(&self.draft())?;
        touch(&current);
        fs::rename(&link, &current).cannot("replace", &current)?;
        sync(&self.root)?;
        fs::remove_dir(self.draft()).cannot("remove", self.draft())?;
        let mark = self.root.join(WITHDRAWN).join(manifest.mark());
        if mark.exists() { fs::remove_file(&mark).cannot("remove", &mark) } else { Ok(()) }
    }

    /// `mark` is a [`Manifest::mark`].
    pub fn is_withdrawn(&self, mark: &str) -> bool {
        self.root.join(WITHDRAWN).join(mark).exists()
    }

    /// The mark outlasts the release.
    pub(super) fn withdraw(&self, manifest: &Manifest) -> Result<()> {
        let folder = self.root.join(WITHDRAWN);
        fs::create_dir_all(&folder).cannot("create the folder", &folder)?;
        let mark = folder.join(manifest.mark());
        fs::write(&mark, format!("{}\n", manifest.release)).cannot("write", &mark)?;
        sync(&folder).and_then(|()| sync(&self.root))
    }

    /// A release goes whole or not at all.
    pub(super) fn remove(&self, release: &Path) -> Result<()> {
        fresh_folder(&self.draft())?;
        fs::rename(release, self.draft().join("removed")).cannot("remove", release)?;
        fs::remove_dir_all(self.draft()).cannot("remove", self.draft())
    }
}

/// Tells `gc` that this was in use until now. Only its owner can.
pub fn touch(path: &Path) {
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

pub(super) fn fresh_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).cannot("remove", folder)?;
    }
    fs::create_dir_all(folder).cannot("create the folder", folder)
}
