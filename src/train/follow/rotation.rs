//! Turns word vectors into a parent's coordinates, which changes no length and no cosine.
//!
//! The rotation R is the one that brings the commonest words' unit vectors X nearest to the parent's Y: with the SVD
//! XᵀY = UΣVᵀ, it is UVᵀ (orthogonal Procrustes, Schönemann 1966).

use nalgebra::{DMatrix, DVector};

use super::Parent;
use crate::math::simd;
use crate::models::vocabulary::Vocabulary;
use crate::run::budget::MIB;
use crate::run::error::Result;

/// So many words are fitted. The vectors of rarer ones would add mostly noise.
const FITTED_WORDS: usize = 20_000;
/// So many words' products are added up at a time.
const BATCH: usize = 256;

/// A rotation that is being fitted. It takes the vectors in the order of their words.
pub struct RotationFit<'a> {
    parent: &'a Parent,
    vocabulary: &'a Vocabulary,
    /// The words before those that are waiting.
    added: usize,
    waiting: Vec<f32>,
    /// XᵀY
    products: DMatrix<f64>,
}

impl<'a> RotationFit<'a> {
    pub fn memory(dim: usize) -> usize {
        6 * dim * dim * size_of::<f64>() + 4 * BATCH * dim * size_of::<f32>() + 2 * MIB
    }

    /// None if there is no parent with vectors.
    pub fn new(parent: Option<&'a Parent>, vocabulary: &'a Vocabulary, dim: usize) -> Option<Self> {
        let parent = parent.filter(|parent| parent.vectors.is_some())?;
        Some(Self {
            parent,
            vocabulary,
            added: 0,
            waiting: Vec::new(),
            products: DMatrix::zeros(dim, dim),
        })
    }

    /// Whether it has use for another vector.
    pub fn wants_more(&self) -> bool {
        self.added + self.waiting.len() / self.products.nrows() < FITTED_WORDS
    }

    /// Takes the vectors of the next words, end to end.
    pub fn add(&mut self, vectors: &[f32]) -> Result<()> {
        let dim = self.products.nrows();
        for vector in vectors.chunks_exact(dim) {
            if self.wants_more() {
                self.waiting.extend(vector);
            }
            if self.waiting.len() == BATCH * dim {
                self.add_waiting()?;
            }
        }
        Ok(())
    }

    /// A word weighs as the root of its count does.
    fn add_waiting(&mut self) -> Result<()> {
        let dim = self.products.nrows();
        let mut own = std::mem::take(&mut self.waiting);
        let len = own.len() / dim;
        let words = self.added..self.added + len;
        let mut earlier =
            self.parent.rows(&self.parent.ids(self.vocabulary, words.clone())?, dim)?;
        earlier.chunks_exact_mut(dim).for_each(simd::normalize);
        for (vector, &count) in own.chunks_exact_mut(dim).zip(self.vocabulary.counts.get(words)?) {
            simd::normalize(vector);
            vector.iter_mut().for_each(|value| *value *= (count.max(1) as f32).sqrt());
        }
        let [own, earlier] = [own, earlier].map(|rows| DMatrix::from_row_slice(len, dim, &rows));
        let mut products = Vec::new();
        simd::dots(len, earlier.as_slice(), own.as_slice(), &mut products);
        self.products.iter_mut().zip(products).for_each(|(sum, term)| *sum += f64::from(term));
        self.added += len;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Rotation> {
        if !self.waiting.is_empty() {
            self.add_waiting()?;
        }
        let svd = self.products.svd_unordered(true, true);
        let (left, right) = svd.u.zip(svd.v_t).expect("both were asked for");
        Ok(Rotation((left * right).cast()))
    }
}

pub struct Rotation(DMatrix<f32>);

impl Rotation {
    /// Takes vectors end to end. Each one's result is the same, whichever others come with it.
    pub fn turn(&self, vectors: &[f32]) -> Vec<f32> {
        let mut turned = Vec::new();
        simd::dots(self.0.nrows(), vectors, self.0.as_slice(), &mut turned);
        turned
    }

    /// The symmetric matrix that does to a turned vector what these factors of its dimensions did before.
    pub fn turn_scaling(&self, factors: &[f32]) -> Vec<f32> {
        let scaling = DMatrix::from_diagonal(&DVector::from_column_slice(factors));
        (self.0.transpose() * scaling * &self.0).data.into()
    }
}
