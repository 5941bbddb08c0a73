//! A matrix whose rows are computed when they are asked for.

use super::Tally;
use crate::math::span::Span;
use crate::math::sparse::{Rows, Shape, Sparse, SparseWriter};
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::Writer;

/// All that it tells before computing rows follows from the data alone, and may be an estimate.
pub trait Weighted: Sync {
    fn shape(&self) -> Shape;

    /// About how many cells it has, and how many rows have one.
    fn size(&self) -> (usize, usize);

    /// The most cells that each column can have.
    fn heights(&self) -> Result<Vec<u64>>;

    /// Cuts the rows into spans. A span has no more cells than items.
    fn spans(&self, max_rows: usize, max_items: usize) -> Result<Vec<Span>>;

    /// `tally` is as wide as the matrix.
    fn rows(&self, span: &Span, tally: &mut Tally) -> Result<Rows>;
}

/// The memory to compute spans of [`Sparse::BLOCK_CELLS`] items.
pub fn need(shape: Shape) -> Need {
    let per_worker = Tally::memory(shape.columns) + 3 * Sparse::block_memory(shape.columns);
    Need { fixed: 24 * shape.columns, per_worker }
}

/// Writes the matrix into an artifact, shows `visit` its rows on the way, and returns the number of its cells.
pub fn write(
    run: &Run,
    matrix: &dyn Weighted,
    out: &mut Writer,
    visit: &mut (dyn FnMut(&Rows) + Send),
) -> Result<u64> {
    let shape = matrix.shape();
    let workers = run.workers(need(shape), "for the matrix")?;
    let spans = matrix.spans(1 << 15, Sparse::BLOCK_CELLS / 2)?;
    run.progress.step(
        "weighting",
        spans.last().map_or(0, |it| it.items.end) as u64,
        Measure::Cells,
    );
    let weigh = |tally: &mut Tally, span: Span| {
        run.progress.advance(span.items.len() as u64);
        matrix.rows(&span, tally)
    };
    let mut writer = SparseWriter::new(out, &run.scratch)?;
    let tally = || Ok(Tally::new(shape.columns));
    run.ordered(workers, spans.into_iter().map(Ok), tally, weigh, |rows| {
        visit(&rows);
        writer.append(&rows)
    })?;
    let cells = writer.cells;
    writer.finish(shape.columns).map(|()| cells)
}
