//! Sparse matrices by rows, written a block at a time and read through maps.

use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::span::{self, Span};
use crate::run::error::Result;
use crate::store::{Container, Element, Section, Spool, Window, Writer};

/// Within a row, cells are sorted by column.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Cell {
    pub column: u32,
    pub value: f32,
}

impl Element for Cell {
    const NAME: &'static str = "u32,f32";
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
}

#[derive(Clone)]
pub struct Sparse {
    pub shape: Shape,
    offsets: Section<u64>,
    cells: Section<Cell>,
}

impl Sparse {
    /// The cells in a block of rows, unless one row alone has more.
    pub const BLOCK_CELLS: usize = 1 << 19;
    const BLOCK_ROWS: usize = 1 << 16;

    pub fn open(file: &Container) -> Result<Self> {
        let shape = file.sized::<u64>("shape", 2)?;
        let shape = Shape { rows: shape.at(0)? as usize, columns: shape.at(1)? as usize };
        let offsets = file.sized("row_offsets", shape.rows.saturating_add(1))?;
        Ok(Self { shape, offsets, cells: file.section("cells")? })
    }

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
        let (mut filled, mut last) = (0, 0);
        self.offsets.scan(0..self.offsets.len(), |ends| {
            filled += ends.iter().filter(|&&end| std::mem::replace(&mut last, end) < end).count();
            Ok(())
        })?;
        Ok(filled)
    }

    pub fn spans(&self) -> Result<Vec<Span>> {
        self.spans_of(Self::BLOCK_ROWS)
    }

    pub fn spans_of(&self, max_rows: usize) -> Result<Vec<Span>> {
        Span::cut(&self.offsets, max_rows, Self::BLOCK_CELLS)
    }

    pub fn block(&self, span: &Span) -> Result<Block> {
        let cells = self.cells.window(span.items.clone())?;
        Ok(Block { offsets: span.offsets(&self.offsets)?, cells })
    }

    /// Visits every row in order, through windows.
    pub fn for_each_row(&self, mut visit: impl FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        self.spans()?.iter().try_for_each(|span| self.block(span)?.rows().try_for_each(&mut visit))
    }

    /// One row in place, for queries.
    pub fn row(&self, row: usize) -> Result<&[Cell]> {
        let ends = self.offsets.get(row..row + 2)?;
        self.cells.get(ends[0] as usize..ends[1] as usize)
    }

    pub fn copy_to(&self, out: &mut Writer) -> Result<()> {
        out.copy("cells", &self.cells)?;
        out.copy("row_offsets", &self.offsets)?;
        out.section("shape", &[self.shape.rows as u64, self.shape.columns as u64])
    }
}

/// Some rows of a mapped matrix.
pub struct Block {
    offsets: Window<u64>,
    pub cells: Window<Cell>,
}

impl Block {
    /// Each row's range in `cells`.
    #[inline]
    pub fn ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let first = self.offsets[0] as usize;
        span::ranges(&self.offsets).map(move |row| row.start - first..row.end - first)
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        let cells = &*self.cells;
        self.ranges().map(move |row| &cells[row])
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
        Self::open(&Container::open(&path).unwrap()).unwrap()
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
