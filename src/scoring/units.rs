//! The vectors of a text's tokens in one model, and tables with a cell for each two tokens.

use std::ops::{Index, IndexMut};

use fearless_simd::{Level, dispatch};

use crate::math::simd;
use crate::models::{Vectors, WordId};
use crate::run::error::Result;

#[derive(Clone)]
pub struct Grid<T> {
    pub shape: [usize; 2],
    cells: Vec<T>,
}

impl<T> Grid<T> {
    pub fn new(shape: [usize; 2], mut cell: impl FnMut([usize; 2]) -> T) -> Self {
        let mut cells = Vec::with_capacity(shape[0] * shape[1]);
        for row in 0..shape[0] {
            cells.extend((0..shape[1]).map(|column| cell([row, column])));
        }
        Self { shape, cells }
    }

    /// The cells that have token `index` of one side.
    pub fn line(&self, side: usize, index: usize) -> impl Iterator<Item = [usize; 2]> + use<T> {
        (0..self.shape[1 - side])
            .map(move |other| if side == 0 { [index, other] } else { [other, index] })
    }
}

pub fn cell_indices([rows, columns]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| [row, column]))
}

impl<T> Index<[usize; 2]> for Grid<T> {
    type Output = T;

    fn index(&self, [row, column]: [usize; 2]) -> &T {
        &self.cells[row * self.shape[1] + column]
    }
}

impl<T> IndexMut<[usize; 2]> for Grid<T> {
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut T {
        &mut self.cells[row * self.shape[1] + column]
    }
}

/// A unit vector for each token, with its own length. Both are zero for a word without a vector.
pub struct Units {
    dim: usize,
    values: Vec<f32>,
    pub lengths: Vec<f32>,
}

impl Units {
    /// `guess` gives a vector for the token at an index, whose word is not in the vocabulary.
    pub fn new(
        vectors: &Vectors,
        words: &[Option<WordId>],
        guess: impl Fn(usize) -> Result<Option<Vec<f32>>>,
    ) -> Result<Self> {
        let dim = vectors.dim;
        let mut values = vec![0.0; words.len() * vectors.dim];
        words.iter().flatten().for_each(|&word| vectors.prefetch(word));
        let fill = |(index, row): (usize, &mut [f32])| {
            if let Some(word) = words[index] {
                return vectors.add_unit(word, row);
            }
            let Some(vector) = guess(index)? else { return Ok(0.0) };
            let length = simd::dot(&vector, &vector).sqrt();
            simd::add_scaled(row, 1.0 / length.max(1e-30), &vector);
            Ok(length)
        };
        let lengths = values.chunks_exact_mut(dim).enumerate().map(fill);
        Ok(Self { dim, lengths: lengths.collect::<Result<_>>()?, values })
    }

    /// The same tokens' directions as seen from `centre`.
    pub fn around(&self, centre: &[f32]) -> Self {
        let mut values = self.values.clone();
        dispatch!(Level::new(), _simd => {
            let rows = values.chunks_exact_mut(self.dim).zip(&self.lengths);
            for (row, _) in rows.filter(|&(_, &length)| length > 0.0) {
                row.iter_mut().zip(centre).for_each(|(value, centre)| *value -= centre);
                let scale = 1.0 / simd::dot(row, row).sqrt().max(1e-6);
                row.iter_mut().for_each(|value| *value *= scale);
            }
        });
        Self { dim: self.dim, values, lengths: self.lengths.clone() }
    }

    fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.dim..][..self.dim]
    }

    /// The cosine of one token of this text and one of another. None if either word is unknown.
    pub fn cosine(&self, other: &Self, [own, theirs]: [usize; 2]) -> Option<f32> {
        let is_known = self.lengths[own] > 0.0 && other.lengths[theirs] > 0.0;
        is_known.then(|| simd::dot(self.row(own), other.row(theirs)).clamp(-1.0, 1.0))
    }

    /// The [`Self::cosine`] of each two tokens, or 0.
    pub fn cosines(&self, other: &Self) -> Grid<f32> {
        let shape = [self.lengths.len(), other.lengths.len()];
        let mut cells = Vec::with_capacity(shape[0] * shape[1]);
        simd::dots(self.dim, &self.values, &other.values, &mut cells);
        cells.iter_mut().for_each(|cell| *cell = cell.clamp(-1.0, 1.0));
        Grid { shape, cells }
    }

    pub fn sum(&self, weight: impl Fn(usize) -> f32) -> Vec<f32> {
        let mut sum = vec![0.0; self.dim];
        let rows = (0..self.lengths.len()).map(|index| (weight(index), self.row(index)));
        simd::add_rows(&mut sum, &Vec::from_iter(rows));
        sum
    }
}

/// The cosine of the two texts' weighted sums of unit vectors. `weight` takes a side and a token's
/// index.
pub fn cosine_of_sums(units: &[Units; 2], weight: impl Fn(usize, usize) -> f32) -> f64 {
    let [a, b] = [0, 1].map(|side| units[side].sum(|index| weight(side, index)));
    simd::cosine(simd::dot(&a, &b), [&a, &b].map(|sum| simd::dot(sum, sum).sqrt())).into()
}
