//! What the stages of a model with `follow = true` take from its *parent*, the model of its name in the current release.
//!
//! The SVD and the Gibbs sampler go on from the parent, if its [`Course`] allows that. Word vectors are then turned into
//! the parent's coordinates by a [`RotationFit`], however they were trained.

mod course;
mod parent;
mod restoring;
mod rotation;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::course::{Course, drift};
pub use self::parent::Parent;
pub use self::restoring::Restore;
pub use self::rotation::RotationFit;
use crate::models::lda::likeness;
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::train::corpus::Outline;

/// What a chain holds for each document of its parent's, and for each of its own.
const BYTES_PER_EARLIER_DOCUMENT: usize = 24;
const BYTES_PER_DOCUMENT: usize = 12;
/// What the tables between the two vocabularies take.
const BYTES_PER_WORD: usize = 64;

/// The files that a stage of a following model reads beside its own inputs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Following {
    /// The parent's artifact. The first model of a line has none.
    pub parent: Option<PathBuf>,
    /// What the parent's chain has left in the cache, if that is still there.
    pub chain: Option<PathBuf>,
}

impl Following {
    pub fn parent(&self) -> Result<Option<Parent>> {
        self.parent.as_deref().map(Parent::open).transpose()
    }

    /// The memory that the parent takes beside a stage's own, for a model with vectors of this length if it has any.
    pub fn memory(&self, corpus: &Outline, dim: usize) -> Result<usize> {
        let Some(Parent { file, header, vocabulary, vectors }) = self.parent()? else {
            return Ok(0);
        };
        let bytes_of =
            |starts: &[&str]| file.bytes_of(|name| starts.iter().any(|it| name.starts_with(it)));
        let of_words = bytes_of(&["word", "scales", "term_"])?
            + BYTES_PER_WORD * vocabulary.len().max(corpus.words);
        let of_rotation = vectors.map_or(0, |vectors| RotationFit::memory(vectors.dim.max(dim)));
        let Ok(alpha) = file.section::<f64>("alpha") else {
            return Ok(of_words + of_rotation + 2 * MIB);
        };
        // Topics that are trained afresh are mapped beside the parent's, to be matched with them.
        let of_topics = 2 * bytes_of(&["topic"])? + likeness::memory(alpha.len());
        let earlier = self.chain.as_ref().map_or(0, |_| header.corpus.documents as usize);
        let of_documents =
            BYTES_PER_EARLIER_DOCUMENT * earlier + BYTES_PER_DOCUMENT * corpus.documents;
        Ok(of_words + of_topics + of_documents + 2 * MIB)
    }
}
