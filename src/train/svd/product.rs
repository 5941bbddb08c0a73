//! The passes over the matrix, spread over threads so that no sum depends on how many there are.
//!
//! A task is one panel of columns over one stripe of rows. Stripes are cut by the matrix's size
//! alone, and their partial sums are added in order, which also keeps f32's rounding in check.

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use super::dense::Tall;
use super::kernel::{self, MAX_PANEL, Panel};
use super::tiles::{Item, TILE_ROWS, Tiles};
use crate::math::span::Span;
use crate::math::sparse::Sparse;
use crate::run::Run;
use crate::run::buffer::Buffer;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::Container;

/// A stripe has at most about this many cells for each column, so that adding it up costs little.
const STRIPE_CELLS_PER_COLUMN: usize = 192;
/// The stripes are added up by one extra thread for every so many threads of the run.
const THREADS_PER_ADDER: usize = 6;
/// A thread that adds up a stripe takes this many rows at a time.
const ADDER_ROWS: usize = 1024;
/// Rows with this many cells on average are quicker in tiles.
const LONG_ROW: usize = 64;

pub fn has_long_rows(cells: usize, rows: usize) -> bool {
    cells >= LONG_ROW * rows
}

/// A matrix in the layout that suits it.
pub enum Operand {
    Rows(Sparse, Vec<Span>),
    Tiles(Tiles),
}

impl Operand {
    /// Chooses the layout by the rows' mean length. Tiles are written into `folder`.
    pub fn of(run: &Run, workers: usize, matrix: Sparse, folder: &Path) -> Result<Self> {
        if has_long_rows(matrix.cells(), matrix.filled_rows()?) {
            return Tiles::of(run, workers, &matrix, folder).map(Self::Tiles);
        }
        let spans = matrix.spans()?;
        Ok(Self::Rows(matrix, spans))
    }

    /// Opens some spans of the operand whose [`Self::path`] is `path`.
    pub fn open(path: &Path, spans: Vec<Span>) -> Result<Self> {
        let file = Container::open(path)?;
        match file.kind() {
            Tiles::KIND => Tiles::open(&file, spans).map(Self::Tiles),
            _ => Ok(Self::Rows(Sparse::open(&file)?, spans)),
        }
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Rows(matrix, _) => matrix.path(),
            Self::Tiles(tiles) => tiles.path(),
        }
    }

    pub fn into_tiles(self, run: &Run, workers: usize, folder: &Path) -> Result<Tiles> {
        match self {
            Self::Rows(matrix, _) => Tiles::of(run, workers, &matrix, folder),
            Self::Tiles(tiles) => Ok(tiles),
        }
    }

    pub fn stripes(&self, columns: usize) -> impl Iterator<Item = &[Span]> + Send {
        let len = items(self.spans());
        // An even number of stripes, since the number of panels is often odd.
        let stripes = len.div_ceil(STRIPE_CELLS_PER_COLUMN * columns).max(1).next_multiple_of(2);
        let stripe_len = (len + 1).div_ceil(stripes);
        self.spans().chunk_by(move |a, b| a.items.start / stripe_len == b.items.start / stripe_len)
    }

    pub fn spans(&self) -> &[Span] {
        let (Self::Rows(_, spans) | Self::Tiles(Tiles { spans, .. })) = self;
        spans
    }

    /// Sets `sums` to these spans' part of a panel of AᵀAQ. `space` is a [`workspace`].
    pub fn sum(
        &self,
        run: &Run,
        spans: &[Span],
        q: Panel,
        space: &mut [f32],
        sums: &mut [f32],
    ) -> Result<()> {
        sums.fill(0.0);
        for span in spans {
            run.check()?;
            match self {
                Self::Rows(matrix, _) => kernel::add_gram(&matrix.block(span)?, q, sums),
                Self::Tiles(tiles) => {
                    let items = tiles.items(span)?;
                    let product = multiply(&items, span, q, space);
                    kernel::multiply_transposed(&items, q.width, product, sums);
                }
            }
            run.progress.advance((span.items.len() * q.width / q.stride) as u64);
        }
        Ok(())
    }
}

/// The number of cells or tile items in a matrix with these spans.
pub fn items(spans: &[Span]) -> usize {
    spans.last().map_or(0, |span| span.items.end)
}

/// The bytes that one worker needs, for a pass or for tiling.
pub fn memory(columns: usize, width: usize) -> usize {
    let results =
        usize::max(Tall::memory(columns, MAX_PANEL.min(width)), Tall::memory(TILE_ROWS, width));
    (2 * results + Tiles::memory(columns) + Tall::memory(TILE_ROWS, MAX_PANEL))
        .max(3 * Tiles::memory(columns) + 24 * columns)
}

pub fn panels(width: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..width).step_by(MAX_PANEL).map(move |start| start..width.min(start + MAX_PANEL))
}

/// Room for one tile's part of a panel of AQ.
pub fn workspace() -> Result<Buffer<f32>> {
    Buffer::zeroed(TILE_ROWS * MAX_PANEL)
}

fn panel_of<'a>(q: &'a Tall, columns: &Range<usize>) -> Panel<'a> {
    Panel { data: &q.data[columns.start..], width: columns.len(), stride: q.width }
}

/// A tile's rows of AQ.
fn multiply<'a>(items: &[Item], tile: &Span, q: Panel, space: &'a mut [f32]) -> &'a [f32] {
    let product = &mut space[..tile.rows.len() * q.width];
    product.fill(0.0);
    kernel::multiply(items, q, product);
    product
}

/// Z = AᵀAQ + shift Q
pub fn gram(
    run: &Run,
    workers: usize,
    matrix: &Operand,
    q: &Tall,
    shift: f32,
    z: &mut Tall,
) -> Result<()> {
    let columns = q.rows().len();
    let spare = Mutex::new(Vec::new());
    let stripes = matrix.stripes(columns).enumerate();
    let tasks = stripes.flat_map(|stripe| panels(q.width).map(move |panel| Ok((stripe, panel))));
    let partial = |space: &mut Buffer<f32>, ((stripe, spans), panel)| {
        let used = spare.lock().expect("no worker panicked").pop();
        let mut sums = used.map_or_else(|| Buffer::zeroed(columns * MAX_PANEL.min(q.width)), Ok)?;
        matrix.sum(run, spans, panel_of(q, &panel), space, &mut sums)?;
        Ok((stripe, panel, sums))
    };
    run.ordered(workers, tasks, workspace, partial, |(stripe, panel, sums)| {
        add_stripe(run, stripe, panel, &sums, q, shift, z);
        spare.lock().expect("no worker panicked").push(sums);
        Ok(())
    })
}

/// Adds a stripe's sums for a panel to Z, which the first stripe starts from shift Q.
pub fn add_stripe(
    run: &Run,
    stripe: usize,
    panel: Range<usize>,
    sums: &[f32],
    q: &Tall,
    shift: f32,
    z: &mut Tall,
) {
    let width = q.width;
    let blocks = z.data.chunks_mut(ADDER_ROWS * width).zip(q.data.chunks(ADDER_ROWS * width));
    let blocks = Mutex::new(blocks.zip(sums.chunks(ADDER_ROWS * panel.len())));
    let add = || {
        let next = || blocks.lock().expect("no adder panicked").next();
        for ((z, q), sums) in std::iter::from_fn(next) {
            let rows = z.chunks_exact_mut(width).zip(q.chunks_exact(width));
            for ((z, q), sums) in rows.zip(sums.chunks_exact(panel.len())) {
                let z = z[panel.clone()].iter_mut().zip(sums);
                match stripe {
                    0 => z.zip(&q[panel.clone()]).for_each(|((z, sum), q)| *z = sum + shift * q),
                    _ => z.for_each(|(z, sum)| *z += sum),
                }
            }
        }
    };
    // A merge must not wait for rayon, so it starts threads. If one cannot start, the others do its share.
    std::thread::scope(|scope| {
        for _ in 0..run.threads / THREADS_PER_ADDER {
            drop(std::thread::Builder::new().spawn_scoped(scope, add));
        }
        run.spread(add);
    });
}

/// Hands over the first `columns` columns of AV, some rows at a time and in order.
pub fn project(
    run: &Run,
    workers: usize,
    matrix: &Tiles,
    v: &Tall,
    columns: usize,
    mut take: impl FnMut(&[f32]) -> Result<()> + Send,
) -> Result<()> {
    let project = |space: &mut Buffer<f32>, tile: &Span| {
        let items = matrix.items(tile)?;
        let mut rows = vec![0.0; tile.rows.len() * columns];
        for panel in panels(columns.next_multiple_of(kernel::UNIT)) {
            let wanted = panel.start..panel.end.min(columns);
            let product =
                multiply(&items, tile, panel_of(v, &panel), space).chunks_exact(panel.len());
            for (row, part) in rows.chunks_exact_mut(columns).zip(product) {
                row[wanted.clone()].copy_from_slice(&part[..wanted.len()]);
            }
        }
        run.progress.advance(items.len() as u64);
        Ok(rows)
    };
    run.progress.step("projecting", items(&matrix.spans) as u64, Measure::Cells);
    run.ordered(workers, matrix.spans.iter().map(Ok), workspace, project, |rows| take(&rows))
}
