//! Q: a dense matrix with many rows and few columns, in blocks of rows that tasks hand to each other.
//!
//! A block holds its first [`UNIT`] columns for all its rows, then the next, and so on. So a panel's task reads only
//! its own columns.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::kernel::UNIT;
use super::tree;
use crate::run::Run;
use crate::run::buffer::Buffer;
use crate::run::error::Result;
use crate::store::Shared;

/// Dense products take at most so many rows at a time.
pub const LEAF_ROWS: usize = 512;

/// The rows are cut into leaves by position alone, and a block is a run of leaves.
#[derive(Clone, Serialize, Deserialize)]
pub struct Frame {
    /// The size of the whole matrix.
    all_rows: usize,
    pub width: usize,
    pub leaves: Range<usize>,
}

impl Frame {
    pub fn count_leaves(rows: usize) -> usize {
        rows.div_ceil(LEAF_ROWS).next_power_of_two()
    }

    /// The frames of `count` blocks, which is a power of two.
    pub fn cut(all_rows: usize, width: usize, count: usize) -> impl Iterator<Item = Self> {
        let leaves = tree::runs(Self::count_leaves(all_rows), count);
        leaves.map(move |leaves| Self { all_rows, width, leaves })
    }

    fn first_row(&self, leaf: usize) -> usize {
        leaf * self.all_rows / Self::count_leaves(self.all_rows)
    }

    pub fn rows(&self) -> Range<usize> {
        self.first_row(self.leaves.start)..self.first_row(self.leaves.end)
    }

    pub fn rows_of(&self, leaf: usize) -> Range<usize> {
        self.first_row(leaf)..self.first_row(leaf + 1)
    }

    /// Where some rows of the columns from `column` on, as many as a unit has, are in a block.
    fn place(&self, rows: &Range<usize>, column: usize) -> Range<usize> {
        let own = self.rows();
        let start = column * own.len() + (rows.start - own.start) * UNIT;
        start..start + rows.len() * UNIT
    }

    /// Makes a block. `fill` gets each leaf's number, and zeros to overwrite with its rows.
    pub fn fill(
        self,
        run: &Run,
        folder: &Path,
        mut fill: impl FnMut(usize, &mut [f32]) -> Result<()>,
    ) -> Result<TallBlock> {
        let mut data = Buffer::zeroed(self.rows().len() * self.width)?;
        let mut values = Vec::new();
        for leaf in self.leaves.clone() {
            let rows = self.rows_of(leaf);
            values.clear();
            values.resize(rows.len() * self.width, 0.0);
            fill(leaf, &mut values)?;
            for column in (0..self.width).step_by(UNIT) {
                let units = data[self.place(&rows, column)].chunks_exact_mut(UNIT);
                for (unit, row) in units.zip(values.chunks_exact(self.width)) {
                    unit.copy_from_slice(&row[column..][..UNIT]);
                }
            }
        }
        Ok(TallBlock { frame: self, data: Shared::new(run, folder, data)? })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TallBlock {
    pub frame: Frame,
    data: Shared<f32>,
}

impl TallBlock {
    /// Copies some rows and columns into a row-major matrix of their own. The columns are whole units.
    pub fn copy(
        &self,
        rows: &Range<usize>,
        columns: &Range<usize>,
        copy: &mut [f32],
    ) -> Result<()> {
        for column in columns.clone().step_by(UNIT) {
            let units = self.data.read(self.frame.place(rows, column))?;
            for (row, unit) in copy.chunks_exact_mut(columns.len()).zip(units.chunks_exact(UNIT)) {
                row[column - columns.start..][..UNIT].copy_from_slice(unit);
            }
        }
        Ok(())
    }

    /// The rows of one leaf.
    pub fn leaf(&self, leaf: usize) -> Result<Vec<f32>> {
        let rows = self.frame.rows_of(leaf);
        let mut values = vec![0.0; rows.len() * self.frame.width];
        self.copy(&rows, &(0..self.frame.width), &mut values).map(|()| values)
    }
}

/// Some columns of the matrix that has these blocks, as a row-major matrix of their own.
pub fn panel(blocks: &[TallBlock], columns: &Range<usize>) -> Result<Buffer<f32>> {
    let rows = blocks[0].frame.all_rows;
    let mut panel = Buffer::zeroed(rows * columns.len())?;
    copy(blocks, &(0..rows), columns, &mut panel).map(|()| panel)
}

/// Does what [`TallBlock::copy`] does, for rows that may lie in several blocks.
pub fn copy(
    blocks: &[TallBlock],
    rows: &Range<usize>,
    columns: &Range<usize>,
    copy: &mut [f32],
) -> Result<()> {
    for block in blocks {
        let own = block.frame.rows();
        let own = own.start.max(rows.start)..own.end.min(rows.end);
        if !own.is_empty() {
            let place =
                &mut copy[(own.start - rows.start) * columns.len()..][..own.len() * columns.len()];
            block.copy(&own, columns, place)?;
        }
    }
    Ok(())
}
