//! How much each word counts when word vectors are summed into a text's vector.

use serde::{Deserialize, Serialize};

use super::Frequency;
use crate::models::Statistics;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Weighting {
    /// Unit vectors times a / (a + p(word)): smooth inverse frequency (Arora, Liang and Ma 2017).
    Sif,
    /// Unit vectors times ln((N + 1) / df), which is above zero even for a word in every document.
    Idf,
    /// Unit vectors.
    Uniform,
    /// The vectors at their own lengths.
    Sum,
    /// For LSA: the text's tf-idf row times V, the textbook way to add a document.
    #[value(skip)]
    FoldIn,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Composition {
    /// How much each word counts in a text's vector. Only an `lsa` model can fold in.
    ///
    /// Default: `idf` for `lsa`, else `sif`
    pub weighting: Weighting,
    /// The constant of the weighting `sif`.
    #[schemars(range(min = 1e-9, max = 1))]
    pub sif_a: f64,
}

impl Default for Composition {
    fn default() -> Self {
        Self { weighting: Weighting::Sif, sif_a: 0.001 }
    }
}

/// How common each word is.
pub enum Frequencies {
    Counted {
        statistics: Statistics,
        counts: Vec<u64>,
        documents: Vec<u64>,
    },
    /// Frequencies are estimated from the order of the words, by the Zipf-Mandelbrot law.
    ByRank,
    /// Nothing is known of frequencies, so all words count as equally common.
    Equal,
}

impl Frequencies {
    fn get(&self, word: usize) -> Frequency {
        match self {
            Self::Counted { statistics, counts, documents } => {
                Frequency::counted(statistics, counts[word], documents[word])
            }
            Self::ByRank => Frequency::by_rank(word),
            Self::Equal => Frequency::by_rank(1000),
        }
    }
}

impl Composition {
    /// What each word's vector is multiplied by, given the vectors' lengths.
    pub fn weights(self, frequencies: &Frequencies, norms: &[f32]) -> Vec<f32> {
        let weight = |(word, &norm): (usize, &f32)| {
            let of_unit_vector = match self.weighting {
                Weighting::Sif => self.sif_a / (self.sif_a + frequencies.get(word).probability),
                Weighting::Idf => frequencies.get(word).idf,
                Weighting::Uniform => 1.0,
                Weighting::Sum | Weighting::FoldIn => return 1.0,
            };
            if norm > 0.0 { of_unit_vector as f32 / norm } else { 0.0 }
        };
        norms.iter().enumerate().map(weight).collect()
    }
}
