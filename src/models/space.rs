//! Word vectors as a model, whatever made them. A text's vector is a weighted sum of them.

use serde::{Deserialize, Serialize};

use super::tfidf::TfIdf;
use super::vectors::{Precision, Vectors};
use super::{Contents, Embedding, Header, Model, WordId};
use crate::math::simd;
use crate::run::error::Result;
use crate::store::{Container, Section};

/// The words of a text whose rows fit the first cache.
const PREFETCHED: usize = 64;

/// The `model` of the header.
#[derive(Serialize, Deserialize)]
pub struct Parameters {
    pub dim: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub power: Option<f64>,
    pub precision: Precision,
    /// With it, `weights` holds idf and a text is folded in.
    pub fold_in: Option<TfIdf>,
}

struct Space {
    vectors: Vectors,
    weights: Section<f32>,
    /// The weighting of the matrix, and Σ^−power.
    fold_in: Option<(TfIdf, Vec<f32>)>,
}

pub(super) fn open(file: &Container, header: &Header, words: usize) -> Result<Box<dyn Model>> {
    let Parameters { dim, power, precision, fold_in } = header.model(file)?;
    let undo = |scheme| {
        let (sigmas, power) = (file.sized::<f64>("singular_values", dim)?, power.unwrap_or(0.0));
        Ok((scheme, sigmas.all()?.iter().map(|&s| libm::pow(s, -power) as f32).collect()))
    };
    let vectors = Vectors::open(file, precision, words, dim)?;
    let fold_in = fold_in.map(undo).transpose()?;
    Ok(Box::new(Space { vectors, weights: file.sized("weights", words)?, fold_in }))
}

impl Model for Space {
    fn dimensions(&self) -> usize {
        self.vectors.dim
    }

    fn contents(&self) -> Contents<'_> {
        Contents::Vectors(&self.vectors)
    }

    fn embed(&self, words: &[WordId]) -> Result<Embedding> {
        for &word in words.iter().take(PREFETCHED) {
            simd::prefetch(self.weights.address(word.index()));
            self.vectors.prefetch(word);
        }
        let Some((scheme, undo)) = &self.fold_in else {
            let weighted = words.iter().map(|&word| Ok((word, self.weights.at(word.index())?)));
            return self.vectors.sum(weighted).map(Embedding::Dense);
        };
        let row = scheme.row(words, |word| self.weights.at(word as usize))?;
        let sum = self.vectors.sum(row.iter().map(|cell| Ok((WordId(cell.column), cell.value))))?;
        Ok(Embedding::Dense(sum.iter().zip(undo).map(|(x, undo)| x * undo).collect()))
    }

    fn cosines(&self, word: WordId) -> Result<Vec<f32>> {
        self.vectors.cosines(word)
    }
}
