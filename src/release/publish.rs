//! A release is written aside, synced, renamed, and only then made current.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::manifest::{self, Manifest};
use super::out::{Out, fresh_folder};
use super::shelf::{self, CANDIDATES, RELEASES};
use super::verify::Digest;
use crate::run::Run;
use crate::run::error::{IoContext, Result};
use crate::store::{Container, hash_in_ranges, sync, write_direct};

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
        let bytes = artifact.bytes();
        File::create(&path).and_then(|copy| copy.set_len(bytes)).cannot("create", &path)?;
        let blake3 = hash_in_ranges(run, "copy", bytes, &|run, range, hash| {
            let copy = File::options().write(true).open(&path).cannot("write", &path)?;
            let mut offset = range.start;
            artifact.verify_range(range.start as usize..range.end as usize, |bytes| {
                run.check()?;
                run.progress.advance(bytes.len() as u64);
                hash(bytes);
                write_direct(&copy, bytes, offset).cannot("write", &path)?;
                offset += bytes.len() as u64;
                Ok(())
            })
        })?;
        sync(&path)?;
        Ok(Digest { file: artifact.path().display().to_string(), bytes, blake3 })
    }

    /// Makes the release current. One that is not good is set aside in `candidates` instead. `report`
    /// renders the release's page, and is not called without the `reports` feature.
    pub fn finish(
        self,
        manifest: &mut Manifest,
        report: impl FnOnce(&Manifest) -> String,
        is_good: bool,
    ) -> Result<PathBuf> {
        let shelf = if is_good { RELEASES } else { CANDIDATES };
        let draft = self.out.draft();
        let parent = self.out.root.join(shelf);
        fs::create_dir_all(&parent).cannot("create the folder", &parent)?;
        let time = manifest.created.replace(['-', ':'], "");
        // Ids give the order of releases, so one that `gc` has freed is not taken again.
        let number = |path: PathBuf| match path.file_name()?.to_str()?.strip_prefix(&time)? {
            "" => Some(1),
            rest => rest.strip_prefix('-')?.parse::<u32>().ok().map(u64::from),
        };
        let last = shelf::entries(&parent)?.into_iter().filter_map(number).max();
        manifest.release = last.map_or(time.clone(), |last| format!("{time}-{:02}", last + 1));

        let json = serde_json::to_string_pretty(manifest).expect("a manifest is plain data");
        write_synced(&draft.join(manifest::FILE), &(json + "\n"))?;
        if cfg!(feature = "reports") {
            write_synced(&draft.join(manifest::REPORT), &report(manifest))?;
        }
        let folder = parent.join(&manifest.release);
        sync(&draft)?;
        fs::rename(&draft, &folder).cannot("create", &folder)?;
        sync(&parent)?;
        if is_good {
            self.out.make_current(manifest)?;
        }
        Ok(folder)
    }
}

fn write_synced(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).cannot("write", path)?;
    sync(path)
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        // If this fails, the next build clears the folder.
        let _ = fs::remove_dir_all(self.out.draft());
    }
}
