//! The releases or the candidates in an output folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use crate::run::error::{IoContext, Result};

pub const RELEASES: &str = "releases";
pub const CANDIDATES: &str = "candidates";

pub struct Shelved {
    pub folder: PathBuf,
    pub manifest: Manifest,
}

/// What a folder holds, by name. One that is not there holds nothing.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(folder).cannot("read", folder)?.map(|entry| Ok(entry?.path()));
    let mut paths: Vec<_> = paths.collect::<std::io::Result<_>>().cannot("read", folder)?;
    paths.sort();
    Ok(paths)
}

/// The releases in a folder, the oldest first. Links, copies under another name and other folders are
/// the user's own, and are left out.
pub fn list(shelf: &Path) -> Result<Vec<Shelved>> {
    let read = |folder: PathBuf| {
        let manifest = Manifest::read(&folder).ok()?;
        let is_ours = folder.file_name()? == &*manifest.release && !folder.is_symlink();
        is_ours.then_some(Shelved { folder, manifest })
    };
    Ok(entries(shelf)?.into_iter().filter_map(read).collect())
}
