//! What only a build needs to know of an annotator.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Annotator;
use crate::run::budget::MIB;
use crate::run::error::{Error, Result};
use crate::store::{Container, Writer};

/// How the perceptrons are trained.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub epochs: usize,
    pub seed: u64,
}

impl Annotator {
    /// The memory that a thread takes to annotate the longest sentence.
    pub const WORKER_MEMORY: usize = 48 * MIB;

    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path)?;
        Self::within(&file)?.ok_or_else(|| {
            Error::usage(format!("this artifact of kind `{}` has no annotator", file.kind()))
                .file(path)
                .remedy("name a model of kind `annotator`")
        })
    }

    /// Copies all that tags and lemmatizes into another artifact.
    pub fn copy_tagger(&self, out: &mut Writer) -> Result<()> {
        out.copy_all(self.file(), |name| name.starts_with("tagger") || name.starts_with("wordnet"))
    }
}
