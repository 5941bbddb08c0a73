//! The PMI matrix itself as a model: a word's vector is its row, and a text's is a weighted sum.

use super::{Contents, Embedding, Header, Model};
use crate::math::simd;
use crate::math::sparse::{Cell, Sparse};
use crate::models::WordId;
use crate::run::error::Result;
use crate::store::{Container, Section};

struct Matrix {
    matrix: Sparse,
    norms: Section<f32>,
    weights: Section<f32>,
}

pub(super) fn open(file: &Container, _: &Header, words: usize) -> Result<Box<dyn Model>> {
    let matrix = Sparse::open(file)?;
    if matrix.shape.columns > 2 * words {
        return Err(file.damaged("the matrix has more contexts than its words can make"));
    }
    Ok(Box::new(Matrix {
        matrix,
        norms: file.sized("norms", words)?,
        weights: file.sized("weights", words)?,
    }))
}

impl Matrix {
    fn add_row(&self, sum: &mut [f32], word: WordId, weight: f32) -> Result<()> {
        for cell in self.matrix.row(word.index())? {
            let outside = || self.norms.container().damaged("a column is out of range");
            *sum.get_mut(cell.column as usize).ok_or_else(outside)? += weight * cell.value;
        }
        Ok(())
    }
}

impl Model for Matrix {
    fn dimensions(&self) -> usize {
        self.matrix.shape.columns
    }

    fn contents(&self) -> Contents<'_> {
        Contents::WordsByContexts(&self.matrix)
    }

    fn embed(&self, words: &[WordId]) -> Result<Embedding> {
        let mut sum = vec![0.0; self.dimensions()];
        words
            .iter()
            .try_for_each(|&word| self.add_row(&mut sum, word, self.weights.at(word.index())?))?;
        let cells = sum.into_iter().zip(0..).map(|(value, column)| Cell { column, value });
        Ok(Embedding::from_cells(cells.filter(|cell| cell.value != 0.0)))
    }

    fn cosines(&self, word: WordId) -> Result<Vec<f32>> {
        let mut query = vec![0.0; self.dimensions()];
        let norms = self.norms.all()?;
        self.add_row(&mut query, word, 1.0)?;
        let product = |cell: &Cell| cell.value * query.get(cell.column as usize).unwrap_or(&0.0);
        let cosine = |(other, &norm)| {
            let dot = self.matrix.row(other)?.iter().map(product).sum();
            Ok(simd::cosine(dot, [norms[word.index()], norm]))
        };
        norms.iter().enumerate().map(cosine).collect()
    }
}
