//! The models. Each kind answers queries from its artifact through [`Model`].

pub mod annotator;
mod artifact;
mod common_words;
mod embedding;
mod header;
pub mod index;
mod kind;
pub mod lda;
mod memo;
pub mod pmi;
pub mod space;
pub mod tfidf;
mod vectors;
pub mod vocabulary;
pub mod weighting;
mod words;

pub(crate) use artifact::Comparison;
pub use artifact::{Artifact, Neighbor, Topic};
pub use common_words::CommonWords;
pub use embedding::Embedding;
pub use header::{Header, Statistics};
pub use kind::Kind;
pub use vectors::{Precision, VectorWriter, Vectors};
use vocabulary::Vocabulary;
pub use vocabulary::WordId;

use crate::math::sparse::Sparse;
use crate::run::error::Result;
use crate::store::Container;

/// The kind of an artifact that is made of models, and is none itself.
pub const SCORER: &str = "scorer";

/// What a model holds.
#[derive(Clone, Copy)]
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

    fn similarity(&self, a: &Embedding, b: &Embedding) -> f32 {
        a.cosine(b)
    }

    /// The cosine of `word` with every word, by id.
    fn cosines(&self, word: WordId) -> Result<Vec<f32>>;

    fn topics(&self, _top: usize, _vocabulary: &Vocabulary) -> Result<Option<Vec<Topic>>> {
        Ok(None)
    }
}

type Open = fn(&Container, &Header, usize) -> Result<Box<dyn Model>>;

/// Whether an artifact of this kind opens as an [`Artifact`].
pub fn is_model(kind: &str) -> bool {
    KINDS.iter().any(|known| known.0 == kind)
}

pub fn has_vectors(kind: &str) -> bool {
    matches!(kind, "lsa" | "wordspace" | "word2vec" | "import")
}

/// Each kind of artifact, and how to open it given its header and its number of words.
const KINDS: [(&str, Open); 7] = [
    ("lsa", space::open),
    ("wordspace", space::open),
    ("word2vec", space::open),
    ("import", space::open),
    ("lda", lda::open),
    ("tfidf", tfidf::open),
    ("pmi", pmi::open),
];
