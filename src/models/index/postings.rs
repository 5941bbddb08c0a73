//! For each term, the documents that have it. Weights are rounded up to 16 bits, so their sums bound the scores.

use std::ops::Range;

use crate::math::sparse::Cell;
use crate::run::error::Result;
use crate::store::{Container, Section};

/// A stored weight of so much stands for 1.
const ONE: f32 = u16::MAX as f32;

pub struct Postings {
    offsets: Section<u64>,
    rows: Section<u32>,
    weights: Section<u16>,
}

/// What is left of one term's documents, as a scan goes through the rows.
pub struct Cursor<'a> {
    rows: &'a [u32],
    weights: &'a [u16],
    /// What turns a stored weight into the term's part of a score.
    factor: f32,
}

#[cfg(feature = "train")]
pub fn stored(weight: f32) -> u16 {
    (weight * ONE).ceil() as u16
}

impl Postings {
    pub(super) fn open(file: &Container, terms: usize) -> Result<Self> {
        let rows = file.section("index_posting_rows")?;
        Ok(Self {
            offsets: file.sized("index_posting_offsets", terms + 1)?,
            weights: file.sized("index_posting_weights", rows.len())?,
            rows,
        })
    }

    /// The documents from `first_row` on that have a query's term, whose weight there is `term.value`.
    pub(super) fn cursor(&self, term: Cell, first_row: usize) -> Result<Cursor<'_>> {
        let ends = self.offsets.get(term.column as usize..term.column as usize + 2)?;
        let range = ends[0] as usize..ends[1] as usize;
        let rows = self.rows.get(range.clone())?;
        let passed = rows.partition_point(|&row| (row as usize) < first_row);
        let weights = &self.weights.get(range)?[passed..];
        Ok(Cursor { rows: &rows[passed..], weights, factor: term.value / ONE })
    }
}

impl Cursor<'_> {
    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// The term's weight in the query.
    pub(super) fn weight(&self) -> f32 {
        self.factor * ONE
    }

    /// Each document's row, with the term's part of its score.
    pub(super) fn parts(&self) -> impl Iterator<Item = (usize, f32)> {
        let part = |(&row, &weight): (&u32, &u16)| (row as usize, self.factor * f32::from(weight));
        self.rows.iter().zip(self.weights).map(part)
    }

    /// Adds the term's parts to the `sums` of the next rows, and goes past those.
    #[inline]
    pub(super) fn add(&mut self, rows: Range<usize>, sums: &mut [f32]) {
        let sums = &mut sums[..rows.len()];
        let mut passed = 0;
        for (row, part) in self.parts() {
            let Some(sum) = sums.get_mut(row.wrapping_sub(rows.start)) else { break };
            *sum += part;
            passed += 1;
        }
        self.rows = &self.rows[passed..];
        self.weights = &self.weights[passed..];
    }
}
