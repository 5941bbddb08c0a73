//! The tf-idf matrix itself as a model: a text's vector is the row that it would have.

use serde::{Deserialize, Serialize};

use super::{Contents, Embedding, Header, Model};
use crate::math::simd;
use crate::math::sparse::{Cell, Sparse};
use crate::models::WordId;
use crate::run::error::Result;
use crate::store::{Container, Section};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tf {
    #[default]
    Raw,
    /// 1 + ln(count)
    Log,
    Sqrt,
    Binary,
    /// 0.5 + 0.5 count / (the document's largest count)
    Augmented,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Idf {
    /// 1 + ln((1 + N) / (1 + df))
    #[default]
    Smooth,
    /// ln(N / df)
    Plain,
    /// max(0, ln((N − df) / df))
    Probabilistic,
    /// ln(1 + (N − df + 0.5) / (df + 0.5))^0.75, as a model of kind `search` has it
    Damped,
    None,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Norm {
    #[default]
    L2,
    L1,
    None,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "train", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct TfIdf {
    /// How a word's count in a document is scaled.
    pub tf: Tf,
    /// How a word is weighted by the number of documents that have it.
    pub idf: Idf,
    /// How each document's row is normalized.
    pub norm: Norm,
}

impl TfIdf {
    /// Turns the counts of one document, the cells from `start` on, into weights. Building and
    /// scoring both come through here.
    pub fn weigh(
        self,
        cells: &mut Vec<Cell>,
        start: usize,
        mut idf: impl FnMut(u32) -> Result<f32>,
    ) -> Result<()> {
        let row = &mut cells[start..];
        let largest = match self.tf {
            Tf::Augmented => row.iter().map(|cell| cell.value).fold(0.0, f32::max),
            _ => 1.0,
        };
        for cell in row.iter_mut() {
            let tf = match self.tf {
                Tf::Raw => cell.value,
                Tf::Log => 1.0 + libm::logf(cell.value),
                Tf::Sqrt => cell.value.sqrt(),
                Tf::Binary => 1.0,
                Tf::Augmented => 0.5 + 0.5 * cell.value / largest,
            };
            cell.value = tf * idf(cell.column)?;
        }
        let values = row.iter().map(|cell| f64::from(cell.value));
        let length = match self.norm {
            Norm::L2 => values.map(|value| value * value).sum::<f64>().sqrt(),
            Norm::L1 => values.sum(),
            Norm::None => 1.0,
        };
        let scale = if length > 0.0 { (1.0 / length) as f32 } else { 0.0 };
        row.iter_mut().for_each(|cell| cell.value *= scale);
        if matches!(self.idf, Idf::Plain | Idf::Probabilistic) {
            cells.extract_if(start.., |cell| cell.value == 0.0).for_each(drop);
        }
        Ok(())
    }

    /// The row that a new document would have.
    pub fn row(self, words: &[WordId], idf: impl FnMut(u32) -> Result<f32>) -> Result<Vec<Cell>> {
        let mut words = words.to_vec();
        words.sort_unstable();
        let count = |same: &[WordId]| Cell { column: same[0].0, value: same.len() as f32 };
        let mut row = Vec::from_iter(words.chunk_by(PartialEq::eq).map(count));
        self.weigh(&mut row, 0, idf)?;
        Ok(row)
    }
}

struct Matrix {
    matrix: Sparse,
    scheme: TfIdf,
    idf: Section<f32>,
}

pub(super) fn open(file: &Container, header: &Header, words: usize) -> Result<Box<dyn Model>> {
    let matrix = Sparse::open(file)?;
    let idf = file.sized("idf", words)?;
    Ok(Box::new(Matrix { matrix, scheme: header.model(file)?, idf }))
}

impl Model for Matrix {
    fn dimensions(&self) -> usize {
        self.idf.len()
    }

    fn contents(&self) -> Contents<'_> {
        Contents::DocumentsByWords(&self.matrix)
    }

    fn embed(&self, words: &[WordId]) -> Result<Embedding> {
        self.scheme.row(words, |word| self.idf.at(word as usize)).map(Embedding::from_cells)
    }

    /// A word's vector is its column, so this reads the whole matrix.
    fn cosines(&self, word: WordId) -> Result<Vec<f32>> {
        let mut sums = vec![(0f64, 0f64); self.idf.len()];
        self.matrix.for_each_row(|row| {
            let own = row
                .binary_search_by_key(&word.0, |cell| cell.column)
                .map_or(0.0, |index| row[index].value);
            for cell in row {
                let sum = sums.get_mut(cell.column as usize);
                let (dot, square) =
                    sum.ok_or_else(|| self.idf.container().damaged("a column is out of range"))?;
                *dot += f64::from(own * cell.value);
                *square += f64::from(cell.value * cell.value);
            }
            Ok(())
        })?;
        let (_, own_square) = sums[word.index()];
        let length = own_square.sqrt() as f32;
        Ok(sums
            .iter()
            .map(|&(dot, square)| simd::cosine(dot as f32, [length, square.sqrt() as f32]))
            .collect())
    }
}
