//! A matrix of counts in the cache. Its parts hold runs of rows as [`segment`] writes them, and its index has the sizes
//! of the rows and the columns.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::segment;
use super::tally::Tally;
use crate::math::span::{self, Span};
use crate::math::sparse::{Cell, Shape, Sparse};
use crate::run::error::Result;
use crate::store::{Container, Parts, Section, Writer};

pub struct Counts {
    pub shape: Shape,
    pub cells: usize,
    pub column_sums: Section<u64>,
    /// How many cells each column has.
    pub column_heights: Section<u64>,
    cell_offsets: Section<u64>,
    byte_offsets: Section<u64>,
    /// The first row of each part, and the end.
    part_rows: Vec<u64>,
    parts: Parts,
}

impl Counts {
    /// About what a matrix with so many cells takes on disk.
    pub fn bytes(shape: Shape, cells: usize) -> usize {
        2 * cells + 16 * (shape.rows + shape.columns)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let index = Container::open(path)?;
        let column_sums = index.section("column_sums")?;
        let cell_offsets = index.section("cell_offsets")?;
        let shape = Shape { rows: cell_offsets.len() - 1, columns: column_sums.len() };
        Ok(Self {
            shape,
            cells: cell_offsets.at(shape.rows)? as usize,
            column_sums,
            column_heights: index.section("column_heights")?,
            cell_offsets,
            byte_offsets: index.section("byte_offsets")?,
            part_rows: index.section("part_rows")?.load()?.to_vec(),
            parts: Parts::of(path),
        })
    }

    pub fn spans(&self, max_rows: usize, max_cells: usize) -> Result<Vec<Span>> {
        Span::cut(&self.cell_offsets, max_rows, max_cells)
    }

    /// Visits every row in order, through windows.
    pub fn scan(&self, mut visit: impl FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        let mut spans = self.spans(usize::MAX, Sparse::BLOCK_CELLS)?.into_iter();
        spans.try_for_each(|span| self.for_each_row(span.rows, &mut visit))
    }

    /// Visits the rows of a span.
    pub fn for_each_row(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(&[Cell]) -> Result<()>,
    ) -> Result<()> {
        let mut cells = Vec::new();
        for (number, of_part) in span::ranges(&self.part_rows).enumerate() {
            let own = rows.start.max(of_part.start)..rows.end.min(of_part.end);
            if own.is_empty() {
                continue;
            }
            let first = self.byte_offsets.at(of_part.start)?;
            let byte = |row| self.byte_offsets.at(row).map(|byte| (byte - first) as usize);
            let stored = self.parts.open(number)?.section("rows")?;
            let stored = stored.window(byte(own.start)?..byte(own.end)?)?;
            let mut rest = &*stored;
            for _ in own {
                cells.clear();
                segment::read_row(&mut rest, |column, count| {
                    cells.push(Cell { column, value: count as f32 })
                });
                visit(&cells)?;
            }
        }
        Ok(())
    }
}

/// The sizes of some rows, and their share of each column.
#[derive(Serialize, Deserialize)]
pub struct Sizes {
    /// The cells and the bytes of each row.
    rows: Vec<[u32; 2]>,
    /// The sum and the number of cells of each column.
    columns: Vec<[u64; 2]>,
}

impl Sizes {
    pub fn memory(columns: usize) -> usize {
        16 * columns
    }

    pub fn new(columns: usize) -> Self {
        Self { rows: Vec::new(), columns: vec![[0; 2]; columns] }
    }

    /// Moves the tally's row to the end of `segment`, and enters it here.
    pub fn write_row(&mut self, segment: &mut Vec<u8>, tally: &mut Tally) {
        let start = segment.len();
        let mut cells = 0;
        segment::write_row(segment, tally, |column, count| {
            let [sum, height] = &mut self.columns[column as usize];
            *sum += count;
            *height += 1;
            cells += 1;
            true
        });
        self.rows.push([cells, (segment.len() - start) as u32]);
    }
}

/// The index of a matrix whose parts are being written.
pub struct CountsIndex {
    whole: Sizes,
    part_rows: Vec<u64>,
}

impl CountsIndex {
    pub fn new(columns: usize) -> Self {
        Self { whole: Sizes::new(columns), part_rows: vec![0] }
    }

    pub fn add_part(&mut self, part: Sizes) {
        self.whole.rows.extend(part.rows);
        self.part_rows.push(self.whole.rows.len() as u64);
        let numbers = self.whole.columns.as_flattened_mut().iter_mut();
        numbers.zip(part.columns.as_flattened()).for_each(|(whole, part)| *whole += part);
    }

    pub fn finish(self, mut out: Writer) -> Result<()> {
        for (field, name) in ["cell_offsets", "byte_offsets"].into_iter().enumerate() {
            let mut end = 0;
            let ends = self.whole.rows.iter().map(|row| {
                end += u64::from(row[field]);
                end
            });
            out.section(name, &Vec::from_iter([0].into_iter().chain(ends)))?;
        }
        for (field, name) in ["column_sums", "column_heights"].into_iter().enumerate() {
            out.section(
                name,
                &Vec::from_iter(self.whole.columns.iter().map(|column| column[field])),
            )?;
        }
        out.section("part_rows", &self.part_rows)?;
        Parts::list(self.part_rows.len() - 1, &mut out)?;
        out.finish("counts", &())
    }
}
