//! How much each word counts when word vectors are summed into a text's vector.

use serde::{Deserialize, Serialize};

use crate::corpus::Corpus;
use crate::run::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    FoldIn,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Composition {
    pub weighting: Weighting,
    pub sif_a: f64,
}

impl Composition {
    /// What each word's vector is multiplied by, given the vectors' lengths.
    pub fn weights(self, corpus: &Corpus, norms: &[f32]) -> Result<Vec<f32>> {
        let tokens = corpus.statistics.tokens_read as f64;
        let sif = |&count: &u64| (self.sif_a / (self.sif_a + count as f64 / tokens)) as f32;
        let idf =
            |&df: &u64| libm::log((corpus.statistics.documents + 1) as f64 / df as f64) as f32;
        let mut weights = match self.weighting {
            Weighting::Sif => corpus.vocabulary.counts.load()?.iter().map(sif).collect(),
            Weighting::Idf => corpus.vocabulary.documents.load()?.iter().map(idf).collect(),
            Weighting::Uniform => vec![1.0; norms.len()],
            Weighting::Sum | Weighting::FoldIn => return Ok(vec![1.0; norms.len()]),
        };
        for (weight, &norm) in weights.iter_mut().zip(norms) {
            *weight = if norm > 0.0 { *weight / norm } else { 0.0 };
        }
        Ok(weights)
    }
}
