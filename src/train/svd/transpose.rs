//! Transposes a matrix. A task sorts each span of its rows by column, and spills it in bands of columns. A band of
//! every spill then makes a span of the transpose.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use sprs::CsMatI;

use super::tiles::TILE_ROWS;
use crate::math::span::{Span, SpanCutter};
use crate::math::sparse::{Cell, Rows, Shape, Sparse};
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::run::task::Task;
use crate::store::{SegmentWriter, Segments};
use crate::train::matrix::Tally;
use crate::train::matrix::stages::Matrix;
use crate::train::matrix::weighted::Weighted;

/// A cell is held as its token, by rows, by columns, and on its way to the file.
const BYTES_PER_CELL: usize = 32;
const MAX_SPAN_CELLS: usize = 1 << 22;

/// A cell of the transpose.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    row: u32,
    cell: Cell,
}

pub fn need(shape: Shape) -> Need {
    let cells = (Sparse::BLOCK_CELLS / 2).max(shape.columns);
    Need { fixed: 0, per_worker: BYTES_PER_CELL * cells + 48 * shape.columns }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Transposed {
    rows: usize,
    columns: usize,
    cells: usize,
    bands: Vec<Span>,
    /// Each has a segment for each band.
    spills: Vec<Segments>,
}

impl Transposed {
    /// `path` is the output of the stage before. The spills go into `folder`.
    pub fn of(run: &Run, matrix: Matrix, path: &Path, folder: &Path) -> Result<Self> {
        let opened = matrix.open(path)?;
        let shape = opened.shape();
        let (cells, _) = opened.size();
        let mut cutter = SpanCutter::new(TILE_ROWS, Sparse::BLOCK_CELLS);
        let mut end = 0;
        for height in opened.heights()? {
            end += height as usize;
            cutter.add_row(end);
        }
        let bands = cutter.finish();
        let demand = run.narrow(need(shape), "to transpose the matrix")?;
        let most = demand.memory.saturating_sub(48 * shape.columns) / BYTES_PER_CELL;
        let len =
            (cells / (2 * run.slots)).min(most).clamp(Sparse::BLOCK_CELLS / 4, MAX_SPAN_CELLS);
        let spans = opened.spans(usize::MAX, len)?;
        run.progress.step(
            "transposing",
            spans.last().map_or(0, |it| it.items.end) as u64,
            Measure::Cells,
        );
        let transpose = |span| Transpose {
            matrix,
            path: path.into(),
            span,
            bands: Cow::Borrowed(&bands),
            folder: folder.into(),
        };
        let spills = run.all(demand, spans.into_iter().map(transpose))?;
        Ok(Self { rows: shape.columns, columns: shape.rows, cells, bands, spills })
    }
}

impl Weighted for Transposed {
    fn shape(&self) -> Shape {
        Shape { rows: self.rows, columns: self.columns }
    }

    fn size(&self) -> (usize, usize) {
        (self.cells, self.rows)
    }

    fn heights(&self) -> Result<Vec<u64>> {
        Ok(vec![self.rows as u64; self.columns])
    }

    /// The bands are small enough for any layout.
    fn spans(&self, _: usize, _: usize) -> Result<Vec<Span>> {
        Ok(self.bands.clone())
    }

    fn rows(&self, span: &Span, _: &mut Tally) -> Result<Rows> {
        let first = span.rows.start;
        let band = self.bands.partition_point(|band| band.rows.start < first);
        let spilled = self.spills.iter().map(|spill| spill.load::<Entry>(band));
        let spilled: Vec<_> = spilled.collect::<Result<_>>()?;
        let mut ends = vec![0; span.rows.len()];
        spilled.iter().flatten().for_each(|entry| ends[entry.row as usize - first] += 1);
        let mut len = 0;
        for end in &mut ends {
            len += std::mem::replace(end, len);
        }
        let mut cells = vec![Cell::zeroed(); len];
        for entry in spilled.iter().flatten() {
            let end = &mut ends[entry.row as usize - first];
            cells[*end] = entry.cell;
            *end += 1;
        }
        Ok(Rows { cells, ends })
    }
}

/// The task of spilling one span of rows.
#[derive(Serialize, Deserialize)]
pub struct Transpose<'a> {
    matrix: Matrix,
    path: PathBuf,
    span: Span,
    bands: Cow<'a, [Span]>,
    folder: PathBuf,
}

impl Task for Transpose<'_> {
    const KIND: &'static str = "transpose";
    type Output = Segments;

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<Segments> {
        let matrix = self.matrix.open(&self.path)?;
        let columns = matrix.shape().columns;
        let rows = matrix.rows(&self.span, &mut Tally::new(columns))?;
        let by_columns = by_columns(rows, columns);
        let mut file = SegmentWriter::create(&self.folder)?;
        for band in self.bands.iter() {
            file.push(&entries(&by_columns, band.rows.clone(), self.span.rows.start))?;
        }
        run.progress.advance(self.span.items.len() as u64);
        file.finish()
    }
}

type Compressed = CsMatI<f32, u32, usize>;

fn by_columns(Rows { cells, ends }: Rows, columns: usize) -> Compressed {
    let (indices, values) = cells.into_iter().map(|cell| (cell.column, cell.value)).unzip();
    let offsets = [&[0], &ends[..]].concat();
    Compressed::new((ends.len(), columns), offsets, indices, values).to_csc()
}

fn entries(by_columns: &Compressed, columns: Range<usize>, first_row: usize) -> Vec<Entry> {
    let mut entries = Vec::new();
    for column in columns {
        let cells = by_columns.outer_view(column).expect("the bands cover the columns");
        entries.extend(cells.iter().map(|(row, &value)| Entry {
            row: column as u32,
            cell: Cell { column: (first_row + row) as u32, value },
        }));
    }
    entries
}

#[cfg(test)]
impl Transposed {
    /// The matrix itself, as if its transpose had been spilled.
    pub fn from_dense(dense: &nalgebra::DMatrix<f32>, folder: &Path) -> Self {
        let mut file = SegmentWriter::create(folder).unwrap();
        let mut bands = Vec::new();
        let mut cells = 0;
        for first in (0..dense.nrows()).step_by(200) {
            let rows = first..dense.nrows().min(first + 200);
            let mut entries = Vec::new();
            for row in rows.clone() {
                let all = (0..dense.ncols())
                    .map(|it| Cell { column: it as u32, value: dense[(row, it)] });
                entries.extend(
                    all.filter(|it| it.value != 0.0).map(|cell| Entry { row: row as u32, cell }),
                );
            }
            file.push(&entries).unwrap();
            bands.push(Span { rows, items: cells..cells + entries.len() });
            cells += entries.len();
        }
        let spills = vec![file.finish().unwrap()];
        Self { rows: dense.nrows(), columns: dense.ncols(), cells, bands, spills }
    }
}
