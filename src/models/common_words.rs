//! The unit vectors of a model's commonest words: few enough to search quickly and in little memory.

use std::ops::Range;

use super::Artifact;
use crate::math::simd;
use crate::math::statistics::keep_first;
use crate::models::WordId;
use crate::run::error::Result;

const MAX_WORDS: usize = 8000;
const MAX_VALUES: usize = 2_000_000;
/// So many words' vectors stay in the processor's first cache while others are held against them.
const BLOCK_WORDS: usize = 24;

pub struct CommonWords {
    pub words: Vec<String>,
    dim: usize,
    vectors: Vec<f32>,
}

impl CommonWords {
    /// How many of a model's words to take. None if it has no word vectors.
    pub fn limit(model: &Artifact) -> Option<usize> {
        Some(MAX_WORDS.min(MAX_VALUES / model.vectors().ok()?.dim).min(model.vocabulary.len()))
    }

    pub fn of(model: &Artifact, ids: &[WordId]) -> Result<Self> {
        let stored = model.vectors()?;
        let dim = model.dimensions();
        let words =
            ids.iter().map(|&id| Ok(model.vocabulary.word(id)?.into())).collect::<Result<_>>()?;
        let mut vectors = vec![0.0; ids.len() * dim];
        for part in stored.parts(ids.iter().max().map_or(0, |last| last.index() + 1)) {
            let rows = stored.read(part.clone())?;
            for (unit, id) in
                vectors.chunks_exact_mut(dim).zip(ids).filter(|(_, id)| part.contains(&id.index()))
            {
                let vector = &rows[(id.index() - part.start) * dim..][..dim];
                simd::add_scaled(unit, 1.0 / simd::dot(vector, vector).sqrt().max(1e-30), vector);
            }
        }
        Ok(Self { words, dim, vectors })
    }

    /// For each of these words, the indices of the `top` others that are nearest to it, the nearest first.
    pub fn nearest(&self, words: Range<usize>, top: usize) -> Vec<Vec<usize>> {
        let own = &self.vectors[words.start * self.dim..words.end * self.dim];
        let mut cosines = vec![Vec::with_capacity(self.words.len()); words.len()];
        let mut products = Vec::new();
        for block in self.vectors.chunks(BLOCK_WORDS * self.dim) {
            products.clear();
            simd::dots(self.dim, own, block, &mut products);
            cosines
                .iter_mut()
                .zip(products.chunks(block.len() / self.dim))
                .for_each(|(all, more)| all.extend_from_slice(more));
        }
        let rank = |(word, cosines): (usize, Vec<f32>)| {
            let mut others = Vec::from_iter((0..self.words.len()).filter(|&other| other != word));
            let nearer = |a: &usize, b: &usize| cosines[*b].total_cmp(&cosines[*a]).then(a.cmp(b));
            keep_first(&mut others, top, nearer);
            others.shrink_to_fit();
            others
        };
        words.zip(cosines).map(rank).collect()
    }

    pub fn spell(&self, indices: &[usize]) -> Vec<String> {
        indices.iter().map(|&index| self.words[index].clone()).collect()
    }
}
