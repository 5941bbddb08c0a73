//! Words by contexts: how often each common word stands within a window of each word.
//!
//! A worker counts as long a stretch of tokens as the budget allows. The stretches' rows are spilled
//! to one file and then added up. Counts are integers, so the cuts leave no trace.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::counter::{BAND_CELLS, Counter};
use super::segment::{self, merge};
use super::stretches;
use super::tally::Tally;
use crate::math::sparse::{Rows, Shape, Sparse, SparseWriter};
use crate::run::Run;
use crate::run::budget::{Cost, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::{Scratch, Writer};
use crate::train::corpus::{Corpus, Outline};

/// A token and its position.
pub(super) const BYTES_PER_TOKEN: usize = 8;
const MAX_STRETCH: usize = 1 << 26;

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How many tokens on each side are a word's context, within a sentence.
    #[default = 3]
    #[schemars(range(min = 1, max = 100))]
    pub window: usize,
    /// How many of the commonest words serve as contexts.
    #[default = 20_000]
    #[schemars(range(min = 1, max = 1 << 30))]
    pub features: usize,
    /// Whether the sides are kept apart: column 2f is then feature f on the left, and 2f + 1 on the right.
    #[default = true]
    pub directional: bool,
}

impl Settings {
    pub fn shape(&self, corpus: &Outline) -> Shape {
        let rows = corpus.words;
        Shape { rows, columns: self.features.min(rows) << usize::from(self.directional) }
    }

    /// About how many cells there are: as if each word drew its contexts by Zipf's law, but for a share that
    /// repeats those that it had.
    pub fn cells(&self, corpus: &Outline) -> usize {
        const FRESH: f64 = 0.55;
        let columns = self.shape(corpus).columns.max(1) as f64;
        corpus.sum(|count| {
            let sure =
                (FRESH * (2 * self.window * count) as f64 / (1.0 + columns.ln())).min(columns);
            (sure * (1.0 + (columns / sure).ln())) as usize
        })
    }

    /// Stretches are never shorter than this, which bounds the index of their segments.
    fn min_stretch(corpus: &Outline) -> usize {
        corpus.tokens.div_ceil(256).max(1 << 16)
    }

    /// A worker's memory apart from its stretch.
    pub(super) fn worker_memory(&self, corpus: &Outline) -> usize {
        let Shape { rows, columns } = self.shape(corpus);
        Tally::memory(columns) + 4 * rows + segment::HELD_BYTES + 32 * BAND_CELLS.max(columns)
    }

    pub fn cost(&self, corpus: &Outline) -> Cost {
        let shape @ Shape { rows, columns } = self.shape(corpus);
        let most = usize::min(rows * columns, 2 * self.window * corpus.tokens);
        let index = 256 * size_of::<Range<usize>>() * (2 * most / BAND_CELLS + 1);
        let per_worker = self.worker_memory(corpus) + BYTES_PER_TOKEN * Self::min_stretch(corpus);
        let need = Need { fixed: 8 * (rows + columns) + index, per_worker };
        let output = Sparse::bytes(shape, self.cells(corpus));
        Cost { need, output, temporary: output }
    }

    /// Stretches that keep `hands` at work equally long, where each has `memory` bytes.
    fn stretches(&self, corpus: &Outline, hands: usize, memory: usize) -> Vec<Range<usize>> {
        let tokens = corpus.tokens;
        let spare = memory - self.worker_memory(corpus);
        let rounds = tokens.div_ceil(hands * (spare / BYTES_PER_TOKEN).min(MAX_STRETCH));
        let len = tokens.div_ceil(hands * rounds).max(Self::min_stretch(corpus));
        (0..tokens).step_by(len).map(|start| start..tokens.min(start + len)).collect()
    }
}

pub fn write(run: &Run, corpus: &Corpus, settings: &Settings, out: Writer) -> Result<()> {
    let outline = &corpus.outline;
    let need = settings.cost(outline).need;
    let tokens = outline.tokens;
    let workers = run.workers(need, "to count co-occurrences")?;
    let memory = run.budget.usable() - need.fixed;
    let counter = Counter::new(run, corpus, settings)?;
    if let Some(workers) = &run.workers {
        let cuts = settings.stretches(outline, workers.cluster.slots()?.len().max(1), memory);
        return stretches::write(run, workers, (corpus, *settings), cuts, out);
    }
    let spill = Scratch::<u8>::create(&run.scratch)?;
    let spilled = AtomicUsize::new(0);
    let keep = |segment: &[u8]| {
        let start = spilled.fetch_add(segment.len(), Relaxed);
        spill.write(start, segment).map(|()| start..start + segment.len())
    };
    let tally = || Ok(counter.tally());
    let mut index = Vec::new();

    run.progress.step("counting", tokens as u64, Measure::Tokens);
    let cuts = settings.stretches(outline, workers, memory / workers).into_iter().map(Ok);
    let count = |tally: &mut Tally, stretch| counter.count(tally, stretch, keep);
    run.ordered(workers, cuts, tally, count, |segments| {
        index.push(segments);
        Ok(())
    })?;

    run.progress.step("merging", corpus.vocabulary.len() as u64, Measure::Words);
    let merge = |tally: &mut Tally, band: usize| {
        let segments = index.iter().map(|places| {
            let mut segment = Vec::new();
            spill.load(places[band].clone(), &mut segment).map(|()| segment)
        });
        run.progress.advance(counter.bands[band].len() as u64);
        merge(tally, counter.bands[band].len(), segments)
    };
    write_counts(run, counter.columns, out, |take| {
        run.ordered(workers, (0..counter.bands.len()).map(Ok), tally, merge, take)
    })
}

/// Writes the rows that `give` hands over, and the sum of each column.
pub(super) fn write_counts(
    run: &Run,
    columns: usize,
    mut out: Writer,
    give: impl FnOnce(&mut (dyn FnMut(Rows) -> Result<()> + Send)) -> Result<()>,
) -> Result<()> {
    let mut sums = vec![0f64; columns];
    let mut matrix = SparseWriter::new(&mut out, &run.scratch)?;
    give(&mut |rows| {
        rows.cells.iter().for_each(|cell| sums[cell.column as usize] += f64::from(cell.value));
        matrix.append(&rows)
    })?;
    matrix.finish(columns)?;
    out.section("column_sums", &sums)?;
    out.finish("matrix", &())
}
