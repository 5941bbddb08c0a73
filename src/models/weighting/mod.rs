//! How common a word is, and from that how much it counts in a text.

#[cfg(feature = "train")]
mod composition;

#[cfg(feature = "train")]
pub use self::composition::{Composition, Frequencies, Weighting};
use super::Statistics;

#[derive(Clone, Copy)]
pub struct Frequency {
    pub probability: f64,
    pub idf: f64,
}

impl Frequency {
    pub fn counted(corpus: &Statistics, count: u64, documents: u64) -> Self {
        let idf = libm::log((corpus.documents + 1) as f64 / documents.max(1) as f64);
        Self { probability: count.max(1) as f64 / corpus.tokens_read as f64, idf }
    }

    /// Estimates a frequency from a word's rank, as if documents were sentences of 20 tokens.
    pub fn by_rank(rank: usize) -> Self {
        let probability = 0.1 / (rank as f64 + 2.7);
        Self { probability, idf: libm::log(-1.0 / libm::expm1(-20.0 * probability)) }
    }
}
