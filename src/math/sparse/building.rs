//! Writes sparse matrices a block at a time, and tells what they take in memory and on disk.

use std::path::Path;

use super::{Block, Cell, Shape, Sparse};
use crate::run::error::Result;
use crate::store::{Spool, Writer};

impl Sparse {
    /// The memory that a block of a matrix this wide can take.
    pub fn block_memory(columns: usize) -> usize {
        size_of::<Cell>() * (Self::BLOCK_CELLS.max(columns) + Self::BLOCK_ROWS)
    }

    /// What a matrix with so many cells takes in a file.
    pub fn bytes(shape: Shape, cells: usize) -> usize {
        size_of::<Cell>() * cells + size_of::<u64>() * shape.rows
    }

    pub fn path(&self) -> &Path {
        self.cells.container().path()
    }

    pub fn cells(&self) -> usize {
        self.cells.len()
    }

    /// How many rows have a cell.
    pub fn filled_rows(&self) -> Result<usize> {
        let mut filled = 0;
        let mut last = 0;
        self.offsets.scan(0..self.offsets.len(), |ends| {
            filled += ends.iter().filter(|&&end| std::mem::replace(&mut last, end) < end).count();
            Ok(())
        })?;
        Ok(filled)
    }

    pub fn copy_to(&self, out: &mut Writer) -> Result<()> {
        out.copy("cells", &self.cells)?;
        out.copy("row_offsets", &self.offsets)?;
        out.section("shape", &[self.shape.rows as u64, self.shape.columns as u64])
    }
}

/// Some rows on their way to a file.
#[derive(Default)]
pub struct Rows {
    pub cells: Vec<Cell>,
    ends: Vec<usize>,
}

impl Rows {
    pub fn with_capacity(cells: usize) -> Self {
        Self { cells: Vec::with_capacity(cells), ends: Vec::new() }
    }

    pub fn of(block: &Block) -> Self {
        Self { cells: block.cells.to_vec(), ends: block.ranges().map(|row| row.end).collect() }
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

#[cfg(test)]
impl Sparse {
    pub fn from_dense(run: &crate::run::Run, dense: &nalgebra::DMatrix<f32>) -> Self {
        let path = run.scratch.join("matrix");
        let mut out = Writer::temporary(&path, &run.scratch).unwrap();
        let mut rows = Rows::default();
        for row in dense.row_iter() {
            let cells = row.iter().zip(0..).map(|(&value, column)| Cell { column, value });
            rows.cells.extend(cells.filter(|cell| cell.value != 0.0));
            rows.end_row();
        }
        let mut matrix = SparseWriter::new(&mut out, &run.scratch).unwrap();
        matrix.append(&rows).unwrap();
        matrix.finish(dense.ncols()).unwrap();
        out.finish("matrix", &()).unwrap();
        Self::open(&crate::store::Container::open(&path).unwrap()).unwrap()
    }

    pub fn to_dense(&self) -> nalgebra::DMatrix<f32> {
        let mut dense = nalgebra::DMatrix::zeros(self.shape.rows, self.shape.columns);
        for row in 0..self.shape.rows {
            let cells = self.row(row).unwrap();
            assert!(cells.is_sorted_by(|a, b| a.column < b.column));
            cells.iter().for_each(|cell| dense[(row, cell.column as usize)] = cell.value);
        }
        dense
    }
}
