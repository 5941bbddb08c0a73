//! The matrix as the passes read it: weighted, in blocks of rows, and in the layout that suits it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::kernel::{self, Panel, RowBlock};
use super::source::Source;
use super::tiles::{self, Item, TILE_ROWS};
use super::tree;
use crate::math::span::Span;
use crate::math::sparse::{Shape, Sparse};
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::run::task::Task;
use crate::store::{SegmentWriter, Segments, Shared};
use crate::train::matrix::{Tally, weighted};

/// Rows with this many cells on average are quicker in tiles.
const LONG_ROW: usize = 64;
/// The most rows in a block that is no tile.
pub const BLOCK_ROWS: usize = 1 << 13;
/// A stripe has at most about this many cells for each column, which keeps the rounding of f32 in check.
const STRIPE_CELLS_PER_COLUMN: usize = 192;
/// With the nine panels of the usual width, so many stripes keep 64 cores at work. A matrix with too few cells for
/// each column has two, since adding them up would take longer than computing them.
const MIN_STRIPES: usize = 8;
const MIN_CELLS_PER_COLUMN: usize = 16;
const MAX_RUNS: usize = 1024;

/// How many stripes of rows a pass adds up. It follows from the matrix's size alone.
pub fn stripes(cells: usize, columns: usize) -> usize {
    let least = if cells >= MIN_STRIPES * MIN_CELLS_PER_COLUMN * columns { MIN_STRIPES } else { 2 };
    cells.div_ceil(STRIPE_CELLS_PER_COLUMN * columns.max(1)).next_power_of_two().max(least)
}

/// The most bytes that one block can take.
pub fn block_memory(columns: usize) -> usize {
    Sparse::block_memory(columns) + columns * size_of::<Item>()
}

/// The memory to lay out a matrix.
pub fn need(shape: Shape) -> Need {
    let of_norms = 8 * (MAX_RUNS.ilog2() as usize + 2) * shape.columns;
    Need { fixed: 0, per_worker: weighted::need(shape).least() + of_norms }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Block {
    file: Segments,
    /// The number of its segment. A block that is no tile has its rows' ends in the next.
    segment: usize,
    is_tile: bool,
    pub rows: usize,
    pub items: usize,
}

impl Block {
    /// `sums += blockᵀ * (block * q)`. `space` is room to work in.
    pub fn add_gram(&self, q: Panel, space: &mut Vec<f32>, sums: &mut [f32]) -> Result<()> {
        if self.is_tile {
            let items = self.file.map(self.segment)?;
            kernel::multiply(&items, q, self.zeros(q, space));
            kernel::multiply_transposed(&items, q.width, space, sums);
            return Ok(());
        }
        self.with_rows(|rows| kernel::add_gram(rows, q, sums))
    }

    /// `product = block * q`
    pub fn multiply(&self, q: Panel, product: &mut Vec<f32>) -> Result<()> {
        let product = self.zeros(q, product);
        if self.is_tile {
            kernel::multiply(&self.file.map(self.segment)?, q, product);
            return Ok(());
        }
        self.with_rows(|rows| kernel::multiply_rows(rows, q, product))
    }

    fn zeros<'a>(&self, q: Panel, space: &'a mut Vec<f32>) -> &'a mut [f32] {
        space.clear();
        space.resize(self.rows * q.width, 0.0);
        space
    }

    fn with_rows(&self, work: impl FnOnce(RowBlock)) -> Result<()> {
        let cells = self.file.map(self.segment)?;
        work(RowBlock { cells: &cells, ends: &self.file.map(self.segment + 1)? });
        Ok(())
    }
}

pub struct Operand {
    pub stripes: Vec<Vec<Block>>,
    pub items: usize,
    /// The squared length of each column.
    pub weights: Vec<f64>,
}

impl Operand {
    /// The blocks are written into `folder`.
    pub fn lay_out(run: &Run, source: &Source, folder: &Path) -> Result<Self> {
        let matrix = source.open()?;
        let shape = matrix.shape();
        let (cells, filled_rows) = matrix.size();
        let is_tiled = cells >= LONG_ROW * filled_rows;
        let spans = match is_tiled {
            true => matrix.spans(TILE_ROWS, Sparse::BLOCK_CELLS)?,
            false => matrix.spans(BLOCK_ROWS, Sparse::BLOCK_CELLS / 2)?,
        };
        drop(matrix);
        run.progress.step(
            "weighting",
            spans.last().map_or(0, |it| it.items.end) as u64,
            Measure::Cells,
        );
        // The columns' weights are a sum over runs of spans.
        let count =
            (cells / (8 * shape.columns)).min(spans.len()).next_power_of_two().clamp(2, MAX_RUNS);
        let first = |run: usize| run * spans.len() / count;
        let tasks =
            tree::runs(count, (4 * run.slots).next_power_of_two().min(count)).map(|own| LayOut {
                source: Cow::Borrowed(source),
                runs: own.map(|run| spans[first(run)..first(run + 1)].into()).collect(),
                is_tiled,
                folder: folder.into(),
            });
        let tasks = Vec::from_iter(tasks);
        let held = if run.cluster.is_some() { 0 } else { 8 * shape.columns * tasks.len() };
        let need = need(shape);
        let fixed = held.min(run.budget.usable().saturating_sub(need.least()));
        let (blocks, weights): (Vec<_>, Vec<_>) =
            run.all(run.narrow(Need { fixed, ..need }, "for the SVD")?, tasks)?.into_iter().unzip();
        let read =
            |task: usize, spare| Ok(tree::copy(&weights[task].read(0..shape.columns)?, spare));
        let weights = tree::sum(0..weights.len(), read)?;

        let blocks = blocks.concat();
        let items: usize = blocks.iter().map(|block| block.items).sum();
        let mut stripes = vec![Vec::new(); stripes(cells, shape.columns)];
        let mut start = 0;
        for block in blocks {
            let stripe = (start + block.items / 2) * stripes.len() / (items + 1);
            start += block.items;
            stripes[stripe].push(block);
        }
        Ok(Self { stripes, items, weights })
    }
}

/// The task of weighting some spans of the matrix, and writing them as blocks.
#[derive(Serialize, Deserialize)]
pub struct LayOut<'a> {
    source: Cow<'a, Source>,
    runs: Vec<Vec<Span>>,
    is_tiled: bool,
    folder: PathBuf,
}

impl Task for LayOut<'_> {
    const KIND: &'static str = "weigh";
    /// The blocks, and their share of each column's squared length.
    type Output = (Vec<Block>, Shared<f64>);

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<Self::Output> {
        let matrix = self.source.open()?;
        let columns = matrix.shape().columns;
        let mut tally = Tally::new(columns);
        let mut cursors = vec![0; columns];
        let mut file = SegmentWriter::create(&self.folder)?;
        let mut written = Vec::new();
        let weights = tree::sum(0..self.runs.len(), |index, _| {
            let mut weights = vec![0.0; columns];
            for span in &self.runs[index] {
                run.check()?;
                let rows = matrix.rows(span, &mut tally)?;
                for cell in &rows.cells {
                    weights[cell.column as usize] += f64::from(cell.value * cell.value);
                }
                let segment = match self.is_tiled {
                    true => file.push(&tiles::by_columns(&rows, &mut cursors))?,
                    false => file
                        .push(&rows.cells)
                        .and_then(|first| file.push(&rows.ends).and(Ok(first)))?,
                };
                written.push((segment, rows.ends.len(), rows.cells.len()));
                run.progress.advance(span.items.len() as u64);
            }
            Ok(weights)
        })?;
        let file = file.finish()?;
        let is_tile = self.is_tiled;
        let block =
            |(segment, rows, items)| Block { file: file.clone(), segment, is_tile, rows, items };
        Ok((
            written.into_iter().map(block).collect(),
            Shared::copy_of(run, &self.folder, &weights)?,
        ))
    }
}
