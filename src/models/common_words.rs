//! The unit vectors of a model's commonest words: few enough to search quickly and in little memory.

use super::Artifact;
use crate::math::simd;
use crate::math::statistics::keep_first;
use crate::models::WordId;
use crate::run::error::Result;

const MAX_WORDS: usize = 8000;
const MAX_VALUES: usize = 2_000_000;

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

    /// The indices of the `top` other words that are nearest to the word at `index`, the nearest
    /// first.
    pub fn nearest(&self, index: usize, top: usize) -> Vec<usize> {
        let mut cosines = Vec::with_capacity(self.words.len());
        simd::dots(
            self.dim,
            &self.vectors[index * self.dim..][..self.dim],
            &self.vectors,
            &mut cosines,
        );
        let mut others = Vec::from_iter((0..self.words.len()).filter(|&other| other != index));
        let nearer = |a: &usize, b: &usize| cosines[*b].total_cmp(&cosines[*a]).then(a.cmp(b));
        keep_first(&mut others, top, nearer);
        others
    }

    pub fn spell(&self, indices: &[usize]) -> Vec<String> {
        indices.iter().map(|&index| self.words[index].clone()).collect()
    }
}
