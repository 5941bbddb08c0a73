//! Vectors for the tokens that a vocabulary lacks, from their character n-grams.

mod fasttext;
#[cfg(feature = "train")]
mod indexing;
mod similar;

use serde::{Deserialize, Serialize};

pub use self::fasttext::Hashing;
#[cfg(feature = "train")]
pub use self::indexing::{index_cost, write_index};
use self::similar::SimilarWords;
use super::vectors::Precision;
use super::{Vectors, WordId};
use crate::math::simd;
use crate::run::error::Result;
use crate::store::{Container, Section, lookup};

/// What the sections of fastText's n-gram vectors start with.
pub const NGRAM_PREFIX: &str = "ngram_";

/// A token that shares less of its n-grams with any word, perhaps only an ending, counts for less in a text.
const FULL_TRUST: f32 = 0.3;

/// A token that is like no word is weighted as the last few words of the vocabulary are.
const RAREST: usize = 4;

/// The n-grams that an artifact has.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ngrams {
    /// Each n-gram leads to the words that have it, and an unknown word gets the mean of the most similar.
    Index,
    /// Each n-gram has a vector of its own, as fastText trained it.
    Fasttext {
        #[serde(flatten)]
        hashing: Hashing,
        /// Whether a text's words are summed at their own lengths.
        is_summed: bool,
    },
}

pub enum Subwords {
    Index(SimilarWords),
    Fasttext { hashing: Hashing, is_summed: bool, ngrams: Vectors },
}

/// The vector of a token that is not in the vocabulary.
pub struct Guess {
    pub vector: Vec<f32>,
    /// What the vector is multiplied by in a text's vector.
    pub weight: f32,
    /// False for the arbitrary direction of a number or a symbol, which only tells it from other tokens.
    pub has_meaning: bool,
}

impl Subwords {
    pub fn open(
        file: &Container,
        ngrams: Ngrams,
        precision: Precision,
        dim: usize,
    ) -> Result<Self> {
        Ok(match ngrams {
            Ngrams::Index => Self::Index(SimilarWords::open(file)?),
            Ngrams::Fasttext { hashing, .. } if hashing.buckets == 0 => {
                return Err(file.damaged("it has no n-grams"));
            }
            Ngrams::Fasttext { hashing, is_summed } => {
                let ngrams =
                    Vectors::open(file, NGRAM_PREFIX, precision, hashing.buckets as usize, dim)?;
                Self::Fasttext { hashing, is_summed, ngrams }
            }
        })
    }

    /// `vectors` and `weights` are those of the vocabulary.
    pub fn guess(
        &self,
        token: &str,
        vectors: &Vectors,
        weights: &Section<f32>,
    ) -> Result<Option<Guess>> {
        let rarest = (0..weights.len() as u32).rev().take(RAREST).map(WordId);
        let guess = match self {
            Self::Fasttext { hashing, is_summed, ngrams } => {
                let buckets = hashing.buckets_of(token.as_bytes());
                let share = 1.0 / buckets.len() as f32;
                let vector =
                    ngrams.sum(buckets.into_iter().map(|bucket| Ok((WordId(bucket), share))))?;
                let weight = if *is_summed {
                    1.0
                } else {
                    Scale::of(rarest, vectors, weights)?.in_text / length(&vector)
                };
                Guess { vector, weight, has_meaning: true }
            }
            Self::Index(index) if index.is_left_out(token)? => return Ok(None),
            Self::Index(index) if similar::is_spelt_with_letters(token) => {
                let (similar, likeness) = index.of(token)?;
                let at_unit_length = |&(word, share): &(WordId, f32)| {
                    Ok((word, share / vectors.norm(word)?.max(1e-20)))
                };
                let direction = vectors.sum(similar.iter().map(at_unit_length))?;
                let mut scale = Scale::of(similar.iter().map(|&(word, _)| word), vectors, weights)?;
                scale.in_text *= f32::min(likeness / FULL_TRUST, 1.0);
                scale.apply(direction, true)
            }
            Self::Index(_) => Scale::of(rarest, vectors, weights)?
                .apply(direction_by_hash(token, vectors.dim), false),
        };
        Ok((length(&guess.vector) > 0.0).then_some(guess))
    }
}

/// How long a vector is by itself, and once it is weighted in a text.
#[derive(Default)]
struct Scale {
    own: f32,
    in_text: f32,
}

impl Scale {
    /// The greatest lengths of these words. An unknown token is rare, so it counts as much as any of them.
    fn of(
        words: impl Iterator<Item = WordId>,
        vectors: &Vectors,
        weights: &Section<f32>,
    ) -> Result<Self> {
        let mut scale = Self::default();
        for word in words {
            let norm = vectors.norm(word)?;
            scale.own = scale.own.max(norm);
            scale.in_text = scale.in_text.max(norm * weights.at(word.index())?);
        }
        Ok(scale)
    }

    fn apply(self, mut vector: Vec<f32>, has_meaning: bool) -> Guess {
        let factor = self.own / length(&vector).max(1e-30);
        vector.iter_mut().for_each(|value| *value *= factor);
        Guess { vector, weight: self.in_text / self.own, has_meaning }
    }
}

fn length(vector: &[f32]) -> f32 {
    simd::dot(vector, vector).sqrt()
}

/// A direction of the token's own, which is nearly at right angles to any other.
pub fn direction_by_hash(token: &str, dim: usize) -> Vec<f32> {
    let mut state = lookup::hash(token.chars());
    let value = |_| {
        state = lookup::join(state, state >> 29 | 1);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    };
    (0..dim).map(value).collect()
}
