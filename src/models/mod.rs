//! The models. Each kind answers queries from its artifact through [`Model`].

pub mod annotator;
mod artifact;
#[cfg(feature = "train")]
mod common_words;
mod embedding;
mod foreign_keys;
mod header;
pub mod index;
mod kind;
pub mod lda;
mod memo;
pub mod pmi;
pub mod space;
pub mod subwords;
pub mod tfidf;
#[cfg(feature = "train")]
mod vector_writer;
mod vectors;
pub mod vocabulary;
pub mod weighting;
mod words;

pub(crate) use artifact::Comparison;
pub use artifact::{Artifact, Neighbor, Topic};
#[cfg(feature = "train")]
pub use common_words::CommonWords;
pub use embedding::Embedding;
pub use foreign_keys::ForeignKeys;
pub use header::{Header, Statistics};
pub use kind::Kind;
#[cfg(feature = "train")]
pub use vector_writer::{EncodedVectors, VectorWriter};
#[cfg(feature = "train")]
pub use vectors::Precision;
pub use vectors::Vectors;
use vocabulary::Vocabulary;
pub use vocabulary::WordId;
pub use words::Words;

use crate::math::sparse::Sparse;
use crate::run::error::Result;
use crate::store::Container;

/// What a model holds.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "train"), allow(dead_code, reason = "only exports read some contents"))]
pub enum Contents<'a> {
    Vectors(&'a Vectors),
    DocumentsByWords(&'a Sparse),
    WordsByContexts(&'a Sparse),
    Topics(&'a lda::Topics),
}

trait Model: Send + Sync {
    /// The length of an embedding.
    fn dimensions(&self) -> usize;

    fn contents(&self) -> Contents<'_>;

    fn embed(&self, words: &[WordId]) -> Result<Embedding>;

    /// The vector of a token that the vocabulary lacks.
    fn guess(&self, _token: &str) -> Result<Option<subwords::Guess>> {
        Ok(None)
    }

    /// Embeds the known words, and the others too if they can be guessed. Also returns how many had a vector.
    fn embed_guessing(&self, words: &Words) -> Result<(Embedding, usize)> {
        Ok((self.embed(&words.known)?, words.known.len()))
    }

    fn similarity(&self, a: &Embedding, b: &Embedding) -> f32 {
        a.cosine(b)
    }

    /// The cosine of `word` with every word, by id.
    fn cosines(&self, word: WordId) -> Result<Vec<f32>>;

    fn topics(&self, _top: usize, _vocabulary: &Vocabulary) -> Result<Option<Vec<Topic>>> {
        Ok(None)
    }
}

/// Opens a model, given its file, its header and its number of words.
type Open = fn(&Container, &Header, usize) -> Result<Box<dyn Model>>;

/// How to open a model of this kind. None for the kinds that are no [`Artifact`].
fn opener(kind: Kind) -> Option<Open> {
    match kind {
        Kind::Lsa | Kind::Wordspace | Kind::Word2vec | Kind::Import => Some(space::open),
        Kind::Lda => Some(lda::open),
        Kind::Tfidf => Some(tfidf::open),
        Kind::Pmi => Some(pmi::open),
        Kind::Annotator | Kind::Scorer => None,
    }
}

/// Whether an artifact of this kind opens as an [`Artifact`].
#[cfg(feature = "train")]
pub fn is_model(kind: &str) -> bool {
    Kind::named(kind).and_then(opener).is_some()
}
