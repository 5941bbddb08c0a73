//! What a model makes of a text.

use crate::math::simd;
use crate::math::sparse::Cell;

/// A text's vector, or its distribution over topics.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Embedding {
    /// A value for each dimension.
    Dense(Vec<f32>),
    /// The dimensions that are not zero, in ascending order, and their values.
    Sparse(Vec<u32>, Vec<f32>),
}

/// A text's embedding, and how much of the text went into it.
pub struct Embedded {
    pub embedding: Embedding,
    pub tokens: usize,
    /// How many of the tokens have a vector. Without any, the embedding means nothing.
    pub known: usize,
}

impl Embedded {
    /// The direction of a dense embedding, or zeros if nothing of the text is known.
    pub fn into_unit(self) -> Vec<f32> {
        let (Embedding::Dense(mut values) | Embedding::Sparse(_, mut values)) = self.embedding;
        if self.known == 0 {
            values.fill(0.0);
        }
        simd::normalize(&mut values);
        values
    }
}

/// What a text is embedded as. An encoder may have a prompt for each role.
#[derive(Clone, Copy)]
pub enum Role {
    /// It is compared with others of its kind.
    Text,
    Query,
    Document,
}

impl Embedding {
    /// The indices and values of the `top` largest of [`Self::values`], the largest first.
    #[cfg(feature = "train")]
    pub(crate) fn largest(&self, top: usize) -> (Vec<u32>, Vec<f32>) {
        let mut ranked = Vec::from_iter((0..).zip(self.values().iter().copied()));
        ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        ranked.into_iter().take(top).unzip()
    }

    /// All values of a dense embedding, or the non-zero ones of a sparse one.
    pub fn values(&self) -> &[f32] {
        let (Self::Dense(values) | Self::Sparse(_, values)) = self;
        values
    }

    pub(super) fn from_cells(cells: impl IntoIterator<Item = Cell>) -> Self {
        let (indices, values) = cells.into_iter().map(|cell| (cell.column, cell.value)).unzip();
        Self::Sparse(indices, values)
    }

    /// One over the vector's length, or 0 for a vector of zeros.
    pub(crate) fn inverse_length(&self) -> f32 {
        let length = simd::dot(self.values(), self.values()).sqrt();
        if length > 0.0 { 1.0 / length } else { 0.0 }
    }

    /// The cosine of two embeddings, which must come from one model.
    pub(crate) fn cosine(&self, other: &Self) -> f32 {
        let dot = match (self, other) {
            (Self::Sparse(i, a), Self::Sparse(j, b)) => {
                let view =
                    |indices, values| sprs::CsVecViewI::new(u32::MAX as usize, indices, values);
                view(&i[..], &a[..]).dot(view(j, b))
            }
            _ => simd::dot(self.values(), other.values()),
        };
        simd::cosine(dot, [self, other].map(|e| simd::dot(e.values(), e.values()).sqrt()))
    }
}
