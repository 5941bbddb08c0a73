//! The models. Each kind answers queries from its artifact through [`Model`] or [`TextModel`].

pub mod annotator;
mod artifact;
#[cfg(feature = "train")]
mod common_words;
pub mod coordinates;
mod embedding;
#[cfg_attr(not(feature = "encoders"), path = "encoder/absent.rs")]
pub mod encoder;
mod foreign_keys;
mod header;
pub mod hybrid;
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
pub use artifact::{Artifact, Neighbor};
#[cfg(feature = "train")]
pub use common_words::CommonWords;
pub use embedding::{Embedded, Embedding, Role};
pub use foreign_keys::ForeignKeys;
pub use header::{Header, Statistics};
pub use kind::Kind;
pub use lda::{Topic, WordOrder};
#[cfg(feature = "train")]
pub use vector_writer::{EncodedVectors, VectorWriter};
#[cfg(feature = "train")]
pub use vectors::Precision;
pub use vectors::Vectors;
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
    Hybrid(&'a hybrid::Hybrid),
    /// The weights of an encoder.
    Network,
}

/// A model that embeds a text by the words of the artifact's vocabulary.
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
}

/// A model that cuts a text in its own way.
pub trait TextModel: Send + Sync {
    fn dimensions(&self) -> usize;

    fn contents(&self) -> Contents<'_> {
        Contents::Network
    }

    /// The texts are cleaned already.
    fn embed(&self, texts: &[&str], role: Role) -> Result<Vec<Embedded>>;

    fn similarity(&self, a: &Embedding, b: &Embedding) -> f32 {
        a.cosine(b)
    }
}

enum AnyModel {
    OfWords(Box<dyn Model>),
    OfTexts(Box<dyn TextModel>),
}

/// Opens a model, given its file, its header and its number of words.
type Open = fn(&Container, &Header, usize) -> Result<AnyModel>;

/// How to open a model of this kind. None for the kinds that are no [`Artifact`].
fn opener(kind: Kind) -> Option<Open> {
    use AnyModel::{OfTexts, OfWords};
    Some(match kind {
        Kind::Lsa | Kind::Wordspace | Kind::Word2vec | Kind::Import | Kind::Distilled => {
            |file, header, words| space::open(file, header, words).map(OfWords)
        }
        Kind::Lda => |file, header, words| lda::open(file, header, words).map(OfWords),
        Kind::Tfidf => |file, header, words| tfidf::open(file, header, words).map(OfWords),
        Kind::Pmi => |file, header, words| pmi::open(file, header, words).map(OfWords),
        Kind::Encoder => |file, header, _| encoder::open(file, header).map(OfTexts),
        Kind::Search => |file, header, _| hybrid::open(file, header).map(OfTexts),
        Kind::Annotator | Kind::Scorer => return None,
    })
}

/// Whether an artifact of this kind opens as an [`Artifact`].
#[cfg(feature = "train")]
pub fn is_model(kind: &str) -> bool {
    Kind::named(kind).and_then(opener).is_some()
}

/// The memory of an encoder's tokenizer, for each byte of its JSON.
#[cfg(feature = "train")]
pub const TOKENIZER_GROWTH: usize = 40;

/// The most memory that it takes to embed or score with an artifact: all but its documents, and what the tokenizers
/// of its encoders grow to when they are loaded.
#[cfg(feature = "train")]
pub fn query_memory(file: &Container) -> Result<usize> {
    let tokenizers = file.bytes_of(|section| section.rsplit('/').next() == Some("tokenizer"))?;
    Ok(file.bytes_of(|section| !section.starts_with("index"))? + TOKENIZER_GROWTH * tokenizers)
}
