//! Word vectors in f32, f16 or int8. A word's vector is its stored row times its scale.

use std::ops::Range;

use half::f16;
use half::slice::HalfFloatSliceExt;
use serde::{Deserialize, Serialize};

use crate::math::simd;
use crate::models::WordId;

use crate::run::error::Result;
use crate::store::{Container, Element, Section};

/// How much of the vectors is converted to `f32` at a time.
const PART_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "train", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    #[default]
    F32,
    F16,
    Int8,
}

pub(super) fn widen(row: &[i8], out: &mut [f32]) {
    out.iter_mut().zip(row).for_each(|(out, &x)| *out = x.into());
}

enum Stored {
    F32(Section<f32>),
    F16(Section<f16>),
    Int8(Section<i8>),
}

pub struct Vectors {
    pub dim: usize,
    stored: Stored,
    scales: Section<f32>,
    norms: Section<f32>,
}

impl Vectors {
    /// The names of the sections start with `prefix`.
    pub fn open(
        file: &Container,
        prefix: &str,
        precision: Precision,
        words: usize,
        dim: usize,
    ) -> Result<Self> {
        if dim == 0 {
            return Err(file.damaged("its vectors have no dimensions"));
        }
        let len = words.saturating_mul(dim);
        let stored = match precision {
            Precision::F32 => Stored::F32(file.sized(&format!("{prefix}vectors"), len)?),
            Precision::F16 => Stored::F16(file.sized(&format!("{prefix}vectors"), len)?),
            Precision::Int8 => Stored::Int8(file.sized(&format!("{prefix}vectors"), len)?),
        };
        Ok(Self {
            dim,
            stored,
            scales: file.sized(&format!("{prefix}scales"), words)?,
            norms: file.sized(&format!("{prefix}norms"), words)?,
        })
    }

    /// A word's stored row and its scale. `buffer` holds the row if it has to be converted.
    fn row<'a>(&'a self, word: WordId, buffer: &'a mut [f32]) -> Result<(&'a [f32], f32)> {
        let range = word.index() * self.dim..(word.index() + 1) * self.dim;
        let scale = self.scales.at(word.index())?;
        match &self.stored {
            Stored::F32(rows) => return Ok((rows.get(range)?, scale)),
            Stored::F16(rows) => rows.get(range)?.convert_to_f32_slice(buffer),
            Stored::Int8(rows) => widen(rows.get(range)?, buffer),
        }
        Ok((buffer, scale))
    }

    /// All vectors end to end in the file's map, if they are stored as they are.
    #[cfg(feature = "python")]
    pub fn in_place(&self) -> Result<Option<&[f32]>> {
        match &self.stored {
            Stored::F32(rows) if self.scales.all()?.iter().all(|&scale| scale == 1.0) => {
                rows.all().map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The vectors of these words, end to end, through a window.
    pub fn read(&self, words: Range<usize>) -> Result<Vec<f32>> {
        let range = words.start * self.dim..words.end * self.dim;
        let mut values = vec![0.0; range.len()];
        match &self.stored {
            Stored::F32(rows) => values.copy_from_slice(&rows.window(range)?),
            Stored::F16(rows) => rows.window(range)?.convert_to_f32_slice(&mut values),
            Stored::Int8(rows) => widen(&rows.window(range)?, &mut values),
        }
        for (row, scale) in values.chunks_exact_mut(self.dim).zip(self.scales.get(words)?) {
            row.iter_mut().for_each(|value| *value *= scale);
        }
        Ok(values)
    }

    /// Cuts the first `words` words into ranges whose vectors take about a megabyte each.
    pub fn parts(&self, words: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let step = (PART_BYTES / size_of::<f32>()).div_ceil(self.dim);
        (0..words).step_by(step).map(move |first| first..words.min(first + step))
    }

    /// Asks for a word's scale and the start of its row, so that the loads of several words overlap.
    #[inline]
    pub fn prefetch(&self, word: WordId) {
        let index = word.index() * self.dim;
        let row: *const u8 = match &self.stored {
            Stored::F32(rows) => rows.address(index).cast(),
            Stored::F16(rows) => rows.address(index).cast(),
            Stored::Int8(rows) => rows.address(index).cast(),
        };
        simd::prefetch(self.scales.address(word.index()));
        (0..6).for_each(|line| simd::prefetch(row.wrapping_add(64 * line)));
    }

    pub fn sum(
        &self,
        weighted: impl IntoIterator<Item = Result<(WordId, f32)>>,
    ) -> Result<Vec<f32>> {
        let mut sum = vec![0.0; self.dim];
        self.add(weighted, &mut sum)?;
        Ok(sum)
    }

    fn add(
        &self,
        weighted: impl IntoIterator<Item = Result<(WordId, f32)>>,
        sum: &mut [f32],
    ) -> Result<()> {
        match &self.stored {
            Stored::F32(rows) => return self.add_in_place(rows, weighted, sum),
            Stored::Int8(rows) => return self.add_in_place(rows, weighted, sum),
            Stored::F16(_) => {}
        }
        let mut buffer = vec![0.0; self.dim];
        for term in weighted {
            let (word, weight) = term?;
            let (row, scale) = self.row(word, &mut buffer)?;
            simd::add_scaled(sum, weight * scale, row);
        }
        Ok(())
    }

    /// Adds weighted rows straight from the map. They are gathered a few at a time, so that their
    /// loads overlap.
    fn add_in_place<T: Element + Into<f32>>(
        &self,
        rows: &Section<T>,
        weighted: impl IntoIterator<Item = Result<(WordId, f32)>>,
        sum: &mut [f32],
    ) -> Result<()> {
        let mut gathered = [(0.0, &[][..]); 16];
        let mut len = 0;
        for term in weighted {
            let (word, weight) = term.map(|(word, weight)| (word.index(), weight))?;
            let row = rows.get(word * self.dim..(word + 1) * self.dim)?;
            gathered[len] = (weight * self.scales.at(word)?, row);
            len = (len + 1) % gathered.len();
            if len == 0 {
                simd::add_rows(sum, &gathered);
            }
        }
        simd::add_rows(sum, &gathered[..len]);
        Ok(())
    }

    pub fn norm(&self, word: WordId) -> Result<f32> {
        self.norms.at(word.index())
    }

    /// Adds a word's vector at length 1, unless it is zero, and returns its own length.
    pub fn add_unit(&self, word: WordId, sum: &mut [f32]) -> Result<f32> {
        let norm = self.norms.at(word.index())?;
        let scale = if norm > 0.0 { 1.0 / norm } else { 0.0 };
        self.add([Ok((word, scale))], sum)?;
        Ok(norm)
    }

    pub fn cosines(&self, word: WordId) -> Result<Vec<f32>> {
        self.cosines_with(&self.sum([Ok((word, 1.0))])?, self.norm(word)?)
    }

    /// The cosine of a vector of this length with every word, by id.
    pub fn cosines_with(&self, query: &[f32], length: f32) -> Result<Vec<f32>> {
        let norms = self.norms.all()?;
        let mut buffer = vec![0.0; self.dim];
        let cosine = |(&norm, other)| {
            let (row, scale) = self.row(WordId(other), &mut buffer)?;
            Ok(simd::cosine(scale * simd::dot(query, row), [length, norm]))
        };
        norms.iter().zip(0..).map(cosine).collect()
    }
}
