//! Sparse matrices in compressed rows, read through maps.
//!
//! A file holds each cell's column beside its value, so that a kernel reads one stream. sprs needs
//! the columns and the values in two slices, and so cannot view a mapped matrix. It is used where
//! cells are copied anyway: to transpose a matrix, and to multiply sparse embeddings.

#[cfg(feature = "train")]
mod building;

use bytemuck::{Pod, Zeroable};

#[cfg(feature = "train")]
pub use self::building::{Rows, SparseWriter};
use super::span::{self, Span};
use crate::run::error::Result;
use crate::store::{Container, Element, Section, Window};

/// An entry that is not zero. Within a row, cells are sorted by column.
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
