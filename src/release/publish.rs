//! The output folder. A release is written aside, synced, renamed, and only then made current.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::manifest::{self, Manifest};
use super::verify::{Digest, digest};
use crate::run::Run;
use crate::run::error::{Error, ErrorKind, IoContext, Result};
use crate::store::Container;

pub struct Out {
    pub root: PathBuf,
}

impl Out {
    /// All that a build keeps in the folder, or links to.
    pub const CONTENTS: [&str; 5] = ["cache", "releases", "candidates", ".draft", ".lock"];

    pub fn cache(&self) -> PathBuf {
        self.root.join("cache")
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

    fn draft(&self) -> PathBuf {
        self.root.join(".draft")
    }

    /// Keeps other builds out while the file is open, and clears what a killed one left behind.
    /// The system releases the lock with the process, however that ends.
    pub fn lock(&self) -> Result<File> {
        fs::create_dir_all(&self.root).cannot("create the folder", &self.root)?;
        let path = self.root.join(".lock");
        let lock = File::options().append(true).create(true).open(&path).cannot("create", &path)?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::Error(cause) => Error::io("lock", &path, cause),
            TryLockError::WouldBlock => {
                Error::new(ErrorKind::TryAgain, "another build is using this folder")
                    .file(&self.root)
                    .remedy("wait for it to end, or choose another --out")
            }
        })?;
        if self.current().exists() && !self.current().is_symlink() {
            return Err(Error::usage("this must be a symbolic link to a release")
                .file(self.current())
                .remedy("move it away, or choose another --out"));
        }
        fresh_folder(&self.scratch())?;
        Ok(lock)
    }
}

fn fresh_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).cannot("remove", folder)?;
    }
    fs::create_dir_all(folder).cannot("create the folder", folder)
}

fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).cannot("sync", path)
}

/// A release that is being written. It is removed unless it is finished.
pub struct Draft<'a> {
    out: &'a Out,
}

impl<'a> Draft<'a> {
    pub fn new(out: &'a Out) -> Result<Self> {
        fresh_folder(&out.draft())?;
        Ok(Self { out })
    }

    /// Copies an artifact in, checking every block. A link would let damage to the cache spread.
    pub fn add(&self, run: &Run, name: &str, artifact: &Container) -> Result<Digest> {
        let path = self.out.draft().join(name);
        let mut copy = File::create(&path).cannot("create", &path)?;
        let digest = digest(artifact, |bytes| {
            run.check()?;
            run.progress.advance(bytes.len() as u64);
            copy.write_all(bytes).cannot("write", &path)
        })?;
        sync(&path)?;
        Ok(digest)
    }

    /// Makes the release current. One that is not `whole` is set aside in `candidates` instead.
    pub fn finish(self, manifest: &mut Manifest, whole: bool) -> Result<PathBuf> {
        let shelf = Path::new(if whole { "releases" } else { "candidates" });
        let (draft, parent) = (self.out.draft(), self.out.root.join(shelf));
        fs::create_dir_all(&parent).cannot("create the folder", &parent)?;
        let time = manifest.created.replace(['-', ':'], "");
        let mut ids = [time.clone()].into_iter().chain((2..).map(|n| format!("{time}-{n:02}")));
        manifest.release = ids.find(|id| !parent.join(id).exists()).expect("the ids never end");

        let path = draft.join(manifest::FILE);
        let json = serde_json::to_string_pretty(manifest).expect("a manifest is plain data");
        fs::write(&path, json + "\n").cannot("write", &path)?;
        let folder = parent.join(&manifest.release);
        sync(&path)?;
        sync(&draft)?;
        fs::rename(&draft, &folder).cannot("create", &folder)?;
        sync(&parent)?;
        if whole {
            fresh_folder(&draft)?;
            let (link, current) = (draft.join("current"), self.out.current());
            std::os::unix::fs::symlink(shelf.join(&manifest.release), &link)
                .cannot("create", &link)?;
            fs::rename(&link, &current).cannot("replace", &current)?;
            sync(&self.out.root)?;
        }
        Ok(folder)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        // If this fails, the next build clears the folder.
        let _ = fs::remove_dir_all(self.out.draft());
    }
}
