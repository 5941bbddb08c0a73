//! The output folder: its lock, its `current` link, and the marks of what was rolled back.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use super::hold::Hold;
use super::lock::Lock;
use super::manifest::Manifest;
use super::shelf::{self, CANDIDATES, RELEASES, Shelved};
use crate::run::error::{Error, IoContext, Result};
use crate::store::{self, sync};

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

    /// The scratch folder or, since a dry run makes no folders, the system's temporary one.
    pub fn scratch_or_temporary(&self) -> PathBuf {
        Some(self.scratch()).filter(|scratch| scratch.is_dir()).unwrap_or_else(std::env::temp_dir)
    }

    pub fn current(&self) -> PathBuf {
        self.root.join("current")
    }

    /// Where the current release has the artifact of this name, if it has one.
    pub fn released(&self, name: &str) -> PathBuf {
        self.current().join(format!("{name}.ssm"))
    }

    pub(super) fn current_id(&self) -> Option<String> {
        Some(self.current().read_link().ok()?.file_name()?.to_str()?.to_owned())
    }

    pub(super) fn draft(&self) -> PathBuf {
        self.root.join(".draft")
    }

    /// Keeps other builds out, and clears what a killed one left behind. See [`Lock::take`] for `cancelled`.
    pub fn lock(&self, cancelled: Arc<AtomicBool>) -> Result<Lock> {
        fs::create_dir_all(&self.root).cannot("create the folder", &self.root)?;
        let lock = self.take_lock(cancelled)?;
        fresh_folder(&self.scratch()).map(|()| lock)
    }

    fn take_lock(&self, cancelled: Arc<AtomicBool>) -> Result<Lock> {
        if self.current().exists() && !self.current().is_symlink() {
            return Err(Error::usage("this must be a symbolic link to a release")
                .file(self.current())
                .remedy("move it away, or choose another --out"));
        }
        Lock::take(&self.root, &self.cache(), cancelled)
    }

    /// Locks a folder that a build has made, without creating or clearing anything.
    pub(super) fn lock_existing(&self) -> Result<Lock> {
        if !self.root.join(".lock").exists() && !self.current().is_symlink() {
            return Err(Error::usage("no build has written to this folder")
                .file(&self.root)
                .remedy("name the folder that holds `current`, such as out"));
        }
        self.take_lock(Arc::default())
    }

    /// Whether this canonical path is of something that a build keeps, in any output folder.
    pub fn is_output(path: &Path) -> bool {
        path.ancestors().any(|it| {
            Self::CONTENTS.iter().any(|name| it.ends_with(name))
                && it.with_file_name(".lock").exists()
                && (it.with_file_name("cache").is_dir()
                    || it.with_file_name("current").is_symlink())
        })
    }

    /// What a build is compared with: the current release or, if its manifest is damaged, the last before it.
    pub fn last_readable(&self) -> Option<Manifest> {
        self.line().next().map(|release| release.manifest)
    }

    /// The current release, and then those before it.
    pub fn line(&self) -> impl Iterator<Item = Shelved> {
        let current = self.current().read_link().ok();
        current.into_iter().flat_map(|folder| self.line_from(self.root.join(folder)))
    }

    /// A release, and then those before it that were not rolled back, the latest first. Those whose manifests cannot be
    /// read are left out.
    pub(super) fn line_from(&self, folder: PathBuf) -> impl Iterator<Item = Shelved> {
        let mut earlier = shelf::entries(&self.root.join(RELEASES)).unwrap_or_default();
        earlier.retain(|other| other.file_name() < folder.file_name());
        let read =
            |folder: PathBuf| Some(Shelved { manifest: Manifest::read(&folder).ok()?, folder });
        let earlier = earlier.into_iter().rev().filter_map(read);
        read(folder).into_iter().chain(earlier.filter(|it| !self.is_withdrawn(&it.manifest.mark())))
    }

    /// Switches `current` in one step.
    pub(super) fn make_current(&self, manifest: &Manifest) -> Result<()> {
        let link = self.draft().join("current");
        let current = self.current();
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

    /// Whether the release with this [`Manifest::mark`] was rolled back.
    pub fn is_withdrawn(&self, mark: &str) -> bool {
        self.root.join(WITHDRAWN).join(mark).exists()
    }

    /// Marks a release as rolled back, and writes its hold. Both outlast the release. `restored` is the
    /// release that takes its place.
    pub(super) fn withdraw(&self, manifest: &Manifest, restored: &Manifest) -> Result<()> {
        let folder = self.root.join(WITHDRAWN);
        fs::create_dir_all(&folder).cannot("create the folder", &folder)?;
        if let Some(hold) = Hold::new(manifest, restored) {
            let json = serde_json::to_vec(&hold).expect("a hold is plain data");
            store::replace(&self.hold_file(&manifest.release), &json)?;
        }
        let mark = folder.join(manifest.mark());
        fs::write(&mark, format!("{}\n", manifest.release)).cannot("write", &mark)?;
        sync(&folder).and_then(|()| sync(&self.root))
    }

    /// Writes the holds of a rollback that left only marks, as one by 0.1.0 did.
    pub fn complete_holds(&self, current: &Manifest) -> Result<()> {
        for folder in shelf::entries(&self.root.join(RELEASES))? {
            let id = folder.file_name().unwrap_or_default().to_string_lossy();
            if *id > *current.release
                && !self.hold_file(&id).exists()
                && let Ok(later) = Manifest::read(&folder)
                && self.is_withdrawn(&later.mark())
            {
                self.withdraw(&later, current)?;
            }
        }
        Ok(())
    }

    fn hold_file(&self, release: &str) -> PathBuf {
        self.root.join(WITHDRAWN).join(format!("{release}.json"))
    }

    /// The holds that are in force, the oldest first.
    pub fn holds(&self) -> Result<Vec<Hold>> {
        let mut files = shelf::entries(&self.root.join(WITHDRAWN))?;
        files.retain(|file| file.extension().is_some_and(|it| it == "json"));
        let read = |file: &PathBuf| {
            let json = fs::read(file).cannot("read", file)?;
            serde_json::from_slice(&json).map_err(|cause| {
                Error::damaged(file, cause).remedy("remove it, which ends this hold")
            })
        };
        files.iter().map(read).collect()
    }

    pub fn lift(&self, hold: &Hold) -> Result<()> {
        let file = self.hold_file(&hold.release);
        fs::remove_file(&file).cannot("remove", &file)
    }

    /// Removes a release whole or not at all. Nothing is created, so that this works on a full disk.
    pub(super) fn remove(&self, release: &Path) -> Result<()> {
        remove_folder(&self.draft())?;
        fs::rename(release, self.draft()).cannot("remove", release)?;
        remove_folder(&self.draft())
    }

    /// Removes what a build that was killed left half written.
    pub(super) fn remove_leftovers(&self) -> Result<()> {
        remove_folder(&self.draft()).and_then(|()| remove_folder(&self.scratch()))
    }
}

/// Tells `gc` that a file or a folder was in use until now. It has no effect unless this user owns it.
pub fn touch(path: &Path) {
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() { fs::remove_dir_all(folder).cannot("remove", folder) } else { Ok(()) }
}

pub(super) fn fresh_folder(folder: &Path) -> Result<()> {
    remove_folder(folder)?;
    fs::create_dir_all(folder).cannot("create the folder", folder)
}
