//! The matrix as the passes read it: weighted, in blocks of rows, and in the layout that suits it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::kernel::{Panel, RowBlock, Term};
use super::sample;
use super::source::Source;
use super::tiles::{ColumnRun, TILE_ROWS, Tile, Tiler};
use super::tree;
use crate::math::span::Span;
use crate::math::sparse::{Rows, Shape, Sparse};
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::buffer::Buffer;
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
    Sparse::block_memory(columns) + (columns + Sparse::BLOCK_CELLS / 4) * size_of::<ColumnRun>()
}

/// The memory to lay out a matrix.
pub fn need(shape: Shape) -> Need {
    let of_norms = 8 * (MAX_RUNS.ilog2() as usize + 2) * shape.columns;
    Need {
        fixed: 0,
        per_worker: weighted::need(shape).least() + block_memory(shape.columns) + of_norms,
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Block {
    file: Segments,
    /// The number of its segment. The next has a tile's runs, or else the rows' ends.
    segment: usize,
    is_tile: bool,
    /// Its first row in the whole matrix.
    pub first_row: usize,
    pub rows: usize,
    pub items: usize,
}

impl Block {
    /// `sums += blockᵀ * (block * q)`. `space` is room for the product in the middle.
    pub fn add_gram(&self, q: Panel, space: &mut [f32], sums: &mut [f32]) -> Result<()> {
        if !self.is_tile {
            return self.with_rows(|rows| Term::Gram(rows).add_to(sums, q));
        }
        let product = self.zeros(q, space);
        self.with_tile(|tile| {
            Term::Tile(tile).add_to(product, q);
            Term::TransposedTile(tile).add_to(sums, Panel { data: product, ..q });
        })
    }

    /// `sums += blockᵀ * left`, where `left` has a row for each of the block's.
    pub fn add_transposed(&self, left: Panel, sums: &mut [f32]) -> Result<()> {
        match self.is_tile {
            true => self.with_tile(|tile| Term::TransposedTile(tile).add_to(sums, left)),
            false => self.with_rows(|rows| Term::TransposedRows(rows).add_to(sums, left)),
        }
    }

    /// `block * q`, in `space`.
    pub fn multiply<'a>(&self, q: Panel, space: &'a mut [f32]) -> Result<&'a [f32]> {
        let product = self.zeros(q, space);
        match self.is_tile {
            true => self.with_tile(|tile| Term::Tile(tile).add_to(product, q))?,
            false => self.with_rows(|rows| Term::Rows(rows).add_to(product, q))?,
        }
        Ok(product)
    }

    /// Room for any block's product with a panel so wide.
    pub fn space(width: usize) -> Result<Buffer<f32>> {
        Buffer::on_huge_pages(BLOCK_ROWS * width)
    }

    fn zeros<'a>(&self, q: Panel, space: &'a mut [f32]) -> &'a mut [f32] {
        let product = &mut space[..self.rows * q.width];
        product.fill(0.0);
        product
    }

    fn with_tile(&self, work: impl FnOnce(Tile)) -> Result<()> {
        self.with_segments(|items, runs| work(Tile { items, runs }))
    }

    fn with_rows(&self, work: impl FnOnce(RowBlock)) -> Result<()> {
        self.with_segments(|cells, ends| work(RowBlock { cells, ends }))
    }

    fn with_segments<A: Pod, B: Pod>(&self, work: impl FnOnce(&[A], &[B])) -> Result<()> {
        let both = self.file.map(self.segment..=self.segment + 1)?;
        let (first, second) = both.split_at(self.items * size_of::<A>());
        work(bytemuck::cast_slice(first), bytemuck::cast_slice(second));
        Ok(())
    }
}

/// Blocks in equal shares of their cells.
pub struct Stripes {
    pub blocks: Vec<Vec<Block>>,
    pub items: usize,
}

impl Stripes {
    fn new(blocks: Vec<Block>, count: usize) -> Self {
        let items: usize = blocks.iter().map(|block| block.items).sum();
        let mut stripes = vec![Vec::new(); count];
        let mut start = 0;
        let mut first_row = 0;
        for mut block in blocks {
            block.first_row = first_row;
            first_row += block.rows;
            let stripe = (start + block.items / 2) * count / (items + 1);
            start += block.items;
            stripes[stripe].push(block);
        }
        Self { blocks: stripes, items }
    }
}

pub struct Operand {
    pub whole: Stripes,
    /// It is empty unless the matrix has very many rows.
    pub sample: Stripes,
    pub is_tiled: bool,
    /// The squared length of each column, and of the longest row.
    pub weights: Vec<f64>,
    pub heaviest_row: f64,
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
                is_sampled: filled_rows >= sample::MIN_ROWS,
                folder: folder.into(),
            });
        let tasks = Vec::from_iter(tasks);
        let held = if run.cluster.is_some() { 0 } else { 8 * shape.columns * tasks.len() };
        let need = need(shape);
        let fixed = held.min(run.budget.usable().saturating_sub(need.least()));
        let laid = run.all(run.narrow(Need { fixed, ..need }, "for the SVD")?, tasks)?;
        let read =
            |task: usize, spare| Ok(tree::copy(&laid[task].weights.read(0..shape.columns)?, spare));
        let weights = tree::sum(0..laid.len(), read)?;
        let heaviest_row = laid.iter().map(|it| it.heaviest_row).fold(0.0, f64::max);
        let (whole, sample): (Vec<_>, Vec<_>) =
            laid.into_iter().map(|it| (it.whole, it.sample)).unzip();
        // Few stripes make a pass over the sample cheaper, and leave few cores idle for long.
        let of_sample = stripes(cells / sample::ONE_IN, 2 * shape.columns);
        Ok(Self {
            whole: Stripes::new(whole.concat(), stripes(cells, shape.columns)),
            sample: Stripes::new(sample.concat(), of_sample),
            is_tiled,
            weights,
            heaviest_row,
        })
    }
}

/// The task of weighting some spans of the matrix, and writing them as blocks.
#[derive(Serialize, Deserialize)]
pub struct LayOut<'a> {
    source: Cow<'a, Source>,
    runs: Vec<Vec<Span>>,
    is_tiled: bool,
    is_sampled: bool,
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct LaidOut {
    whole: Vec<Block>,
    sample: Vec<Block>,
    /// The blocks' share of each column's squared length.
    weights: Shared<f64>,
    heaviest_row: f64,
}

impl Task for LayOut<'_> {
    const KIND: &'static str = "weigh";
    type Output = LaidOut;

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<LaidOut> {
        let matrix = self.source.open()?;
        let columns = matrix.shape().columns;
        let mut tally = Tally::new(columns);
        let mut tiler = self.is_tiled.then(|| Tiler::new(columns));
        let mut file = SegmentWriter::create(&self.folder)?;
        let mut write = |rows: &Rows| -> Result<_> {
            let segment = match tiler.as_mut().map(|tiler| tiler.tile(rows)) {
                Some(tile) => file.push(tile.items).and(file.push(tile.runs))?,
                None => file.push(&rows.cells).and(file.push(&rows.ends))?,
            };
            Ok((segment - 1, rows.ends.len(), rows.cells.len()))
        };
        let (mut whole, mut sample) = (Vec::new(), Vec::new());
        let mut heaviest_row = 0f32;
        let weights = tree::sum(0..self.runs.len(), |index, _| {
            let mut weights = vec![0.0; columns];
            for span in &self.runs[index] {
                run.check()?;
                let rows = matrix.rows(span, &mut tally)?;
                for row in rows.iter() {
                    let mut weight = 0f32;
                    for cell in row {
                        weights[cell.column as usize] += f64::from(cell.value * cell.value);
                        weight += cell.value * cell.value;
                    }
                    heaviest_row = weight.max(heaviest_row);
                }
                whole.push(write(&rows)?);
                if self.is_sampled {
                    sample.push(write(&sample::of(&rows, span.rows.start))?);
                }
                run.progress.advance(span.items.len() as u64);
            }
            Ok(weights)
        })?;
        let file = file.finish()?;
        let is_tile = self.is_tiled;
        let block = |(segment, rows, items)| Block {
            file: file.clone(),
            segment,
            is_tile,
            first_row: 0,
            rows,
            items,
        };
        let [whole, sample] =
            [whole, sample].map(|written| written.into_iter().map(block).collect());
        let weights = Shared::copy_of(run, &self.folder, &weights)?;
        Ok(LaidOut { whole, sample, weights, heaviest_row: heaviest_row.into() })
    }
}
