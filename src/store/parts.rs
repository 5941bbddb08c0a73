//! A stage's output in parts: a container for each task that made one, in a folder beside a small index.
//!
//! Parts are not synced, since a damaged one fails its checksums and is made again.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Container, Writer};
use crate::run::Run;
use crate::run::error::{IoContext, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct Parts {
    pub folder: PathBuf,
}

impl Parts {
    pub const EXTENSION: &str = "parts";

    /// The parts of the index that is at this path, or will be.
    pub fn of(index: &Path) -> Self {
        Self { folder: index.with_extension(Self::EXTENSION) }
    }

    /// Makes the folder for the parts of the index that is being written.
    pub fn beside(index: &Writer) -> Result<Self> {
        let parts = Self::of(index.destination());
        parts.create().map(|()| parts)
    }

    pub fn create(&self) -> Result<()> {
        fs::create_dir_all(&self.folder).cannot("create the folder", &self.folder)
    }

    pub fn remove(&self) -> Result<()> {
        match fs::remove_dir_all(&self.folder) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.cannot("remove", &self.folder),
        }
    }

    /// Replaces other parts by these.
    pub fn move_to(&self, others: &Self) -> Result<()> {
        others.remove()?;
        fs::rename(&self.folder, &others.folder).cannot("write", &others.folder)
    }

    pub fn path(&self, number: usize) -> PathBuf {
        self.folder.join(number.to_string())
    }

    /// Where a corpus keeps shards of its own, if it has rewritten those of its files.
    pub fn shards(&self) -> PathBuf {
        self.folder.join("shards")
    }

    pub fn writer(&self, run: &Run, number: usize) -> Result<Writer> {
        Writer::temporary(&self.path(number), &run.scratch)
    }

    pub fn open(&self, number: usize) -> Result<Container> {
        Container::open(&self.path(number))
    }

    /// Enters in an index how many parts it has, and whether it has shards.
    pub fn list(count: usize, index: &mut Writer) -> Result<()> {
        if Self::of(index.destination()).shards().exists() {
            index.begin::<u8>("has_shards")?;
        }
        index.section("parts", &[count as u64])
    }

    /// The number of an index's parts, which is 0 for any other container.
    pub fn count(index: &Container) -> Result<usize> {
        if !index.has("parts") {
            return Ok(0);
        }
        Ok(index.section::<u64>("parts")?.at(0)? as usize)
    }

    pub fn are_all_there(index: &Container) -> bool {
        let parts = Self::of(index.path());
        Self::count(index).is_ok_and(|count| (0..count).all(|number| parts.path(number).exists()))
            && (!index.has("has_shards") || parts.shards().exists())
    }
}
