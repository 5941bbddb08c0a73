//! Writes sparse matrices a block at a time, and tells what they take in memory and on disk.

use std::path::Path;

use super::{Cell, Shape, Sparse};
use crate::run::error::Result;
use crate::store::{Spool, Writer};

impl Sparse {
    pub fn cells(&self) -> usize {
        self.cells.len()
    }

    /// The memory that a block of a matrix this wide can take.
    pub fn block_memory(columns: usize) -> usize {
        size_of::<Cell>() * (Self::BLOCK_CELLS.max(columns) + Self::BLOCK_ROWS)
    }

    /// What a matrix with so many cells takes in a file.
    pub fn bytes(shape: Shape, cells: usize) -> usize {
        size_of::<Cell>() * cells + size_of::<u64>() * shape.rows
    }
}

/// Some rows on their way to a file.
#[derive(Default)]
pub struct Rows {
    pub cells: Vec<Cell>,
    /// Where each row ends in `cells`.
    pub ends: Vec<usize>,
}

impl Rows {
    pub fn with_capacity(cells: usize) -> Self {
        Self { cells: Vec::with_capacity(cells), ends: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Cell]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.cells[std::mem::replace(&mut start, end)..end])
    }

    pub fn end_row(&mut self) {
        self.ends.push(self.cells.len());
    }
}

pub struct SparseWriter<'a> {
    out: &'a mut Writer,
    offsets: Spool<u64>,
    pub cells: u64,
}

impl<'a> SparseWriter<'a> {
    pub fn new(out: &'a mut Writer, scratch: &Path) -> Result<Self> {
        out.begin::<Cell>("cells")?;
        let mut offsets = Spool::new(scratch);
        offsets.push(0)?;
        Ok(Self { out, offsets, cells: 0 })
    }

    pub fn append(&mut self, rows: &Rows) -> Result<()> {
        self.offsets
            .extend(&Vec::from_iter(rows.ends.iter().map(|&end| self.cells + end as u64)))?;
        self.cells += rows.cells.len() as u64;
        self.out.append(&rows.cells)
    }

    pub fn finish(self, columns: usize) -> Result<()> {
        let rows = self.offsets.len() - 1;
        self.out.spooled("row_offsets", self.offsets)?;
        self.out.section("shape", &[rows as u64, columns as u64])
    }
}
