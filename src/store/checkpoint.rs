//! The state of a long stage, saved on a timer and when the build is told to stop.
//!
//! A stage that goes on from its checkpoint writes the bytes that it would have written anyway.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Container, Writer};
use crate::run::Run;
use crate::run::error::Result;

pub struct Checkpoint<'a> {
    run: &'a Run,
    path: PathBuf,
    last: Instant,
}

impl<'a> Checkpoint<'a> {
    pub fn new(run: &'a Run, path: &Path) -> Self {
        Self { run, path: path.to_owned(), last: Instant::now() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the saved state and opens the file with its arrays. None if there is no checkpoint, or
    /// it is damaged.
    pub fn load<T: DeserializeOwned>(&self) -> Option<(T, Container)> {
        let whole = |file: Container| {
            file.verify(|_| Ok(()))?;
            Ok((file.meta()?, file))
        };
        if !self.path.exists() {
            return None;
        }
        let loaded = Container::open(&self.path).and_then(whole);
        if loaded.is_err() {
            self.run.progress.note(&format!("{} is damaged, and is not used", self.path.display()));
        }
        loaded.ok()
    }

    pub fn is_due(&self) -> bool {
        self.run.check().is_err() || self.last.elapsed() >= self.run.checkpoint_every
    }

    /// Yields the next of `items`, and then more of them until a checkpoint is due.
    pub fn until_due<I: Iterator>(&self, items: &mut I) -> impl Iterator<Item = I::Item> {
        let mut is_first = true;
        std::iter::from_fn(move || {
            if !is_first && self.is_due() {
                return None;
            }
            is_first = false;
            items.next()
        })
    }

    /// Replaces the checkpoint, and then fails if the build was told to stop.
    pub fn save(
        &mut self,
        state: &impl Serialize,
        arrays: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        let mut out = Writer::create(&self.path, &self.run.scratch)?;
        arrays(&mut out)?;
        self.save_written(state, out)
    }

    /// Saves as [`Self::save`] does, from arrays that were being written for another file.
    pub fn save_written(&mut self, state: &impl Serialize, out: Writer) -> Result<()> {
        out.redirect(&self.path).finish("checkpoint", state)?;
        self.last = Instant::now();
        self.run.check()
    }

    /// Removes a checkpoint once its stage's output is there. If this fails, `gc` removes the file
    /// in time.
    pub fn discard(path: &Path) {
        let _ = std::fs::remove_file(path);
    }
}
