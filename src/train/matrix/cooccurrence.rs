//! Words by contexts: how often each common word stands within a window of each word.
//!
//! A task counts as long a stretch of tokens as its memory allows, and spills the rows. Further tasks add them up, each
//! for a run of rows. Counts are integers, so the cuts leave no trace.

use std::ops::Range;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::counter::{self, BAND_CELLS, Counter};
use super::counts::{Counts, CountsIndex, Sizes};
use super::segment;
use super::tally::Tally;
use crate::math::sparse::Shape;
use crate::run::Run;
use crate::run::budget::{Cost, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::run::task::Task;
use crate::store::{Parts, SegmentWriter, Segments, SegmentsList, Writer};
use crate::train::corpus::{Corpus, Outline};

/// A token and its position.
const BYTES_PER_TOKEN: usize = 8;
const MAX_STRETCH: usize = 60_000_000;
/// Bands differ in their work, so there are this many runs of them for each slot.
const MERGES_PER_SLOT: usize = 3;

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

    /// Stretches are never shorter than this, which bounds the number of their files.
    fn min_stretch(corpus: &Outline) -> usize {
        corpus.tokens.div_ceil(256).max(1 << 16)
    }

    /// A worker's memory apart from its stretch.
    fn worker_memory(&self, corpus: &Outline) -> usize {
        let Shape { rows, columns } = self.shape(corpus);
        let of_sizes = 2 * Sizes::memory(columns) + 8 * rows;
        Tally::memory(columns) + of_sizes + segment::HELD_BYTES + 24 * BAND_CELLS.max(columns)
    }

    pub fn cost(&self, corpus: &Outline) -> Cost {
        let shape @ Shape { rows, columns } = self.shape(corpus);
        let per_worker = self.worker_memory(corpus) + BYTES_PER_TOKEN * Self::min_stretch(corpus);
        let need = Need { fixed: 24 * (rows + columns), per_worker };
        let output = Counts::bytes(shape, self.cells(corpus));
        Cost { need, output, temporary: 2 * output }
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
    let demand = run.narrow(settings.cost(outline).need, "to count co-occurrences")?;
    let folder = run.temporary_folder()?;
    run.progress.step("counting", outline.tokens as u64, Measure::Tokens);
    let count = |tokens| CountStretch {
        corpus: corpus.path.clone(),
        settings: *settings,
        tokens,
        folder: folder.path().into(),
    };
    let stretches = settings.stretches(outline, run.hands(demand), demand.memory);
    let stretches = run.all(demand, stretches.into_iter().map(count))?;

    run.progress.step("merging", stretches.iter().map(Segments::bytes).sum(), Measure::Bytes);
    let stretches = SegmentsList::new(&stretches, folder.path())?;
    let columns = settings.shape(outline).columns;
    let parts = Parts::beside(&out)?;
    let bands =
        Vec::from_iter(counter::bands(corpus, settings)?.iter().map(Range::len).enumerate());
    let runs = bands.chunks(bands.len().div_ceil(MERGES_PER_SLOT * run.slots));
    let merges = runs.enumerate().map(|(part, bands)| MergeBands {
        stretches: stretches.clone(),
        bands: bands.into(),
        columns,
        parts: parts.clone(),
        part,
    });
    let mut index = CountsIndex::new(columns);
    run.each(demand, merges, |sizes| {
        index.add_part(sizes);
        Ok(())
    })?;
    run.discard_folder(folder);
    index.finish(out)
}

/// The task of counting the contexts in one stretch of tokens.
#[derive(Serialize, Deserialize)]
pub struct CountStretch {
    corpus: PathBuf,
    settings: Settings,
    tokens: Range<usize>,
    folder: PathBuf,
}

impl Task for CountStretch {
    const KIND: &'static str = "stretch";
    /// A segment for each band of rows.
    type Output = Segments;

    fn run(self, run: &Run) -> Result<Segments> {
        let corpus = Corpus::open(&self.corpus)?;
        let mut file = SegmentWriter::create(&self.folder)?;
        let counter = Counter::new(run, &corpus, &self.settings)?;
        counter.count(self.tokens, |segment| file.push(segment).map(drop))?;
        file.finish()
    }
}

/// The task of adding up all stretches' segments for a run of bands, which makes a part of the matrix.
#[derive(Serialize, Deserialize)]
pub struct MergeBands {
    pub(super) stretches: SegmentsList,
    /// The number of each band, and how many rows it has.
    pub(super) bands: Vec<(usize, usize)>,
    pub(super) columns: usize,
    pub(super) parts: Parts,
    pub(super) part: usize,
}

impl Task for MergeBands {
    const KIND: &'static str = "rows";
    type Output = Sizes;

    fn run(self, run: &Run) -> Result<Sizes> {
        let mut out = self.parts.writer(run, self.part)?;
        out.begin::<u8>("rows")?;
        let mut tally = Tally::new(self.columns);
        let mut sizes = Sizes::new(self.columns);
        let stretches = self.stretches.load()?;
        let mut merged = Vec::new();
        for &(band, rows) in &self.bands {
            run.check()?;
            let advance = |segment: &Vec<u8>| run.progress.advance(segment.len() as u64);
            let segments = stretches.iter().map(|stretch| stretch.load(band).inspect(advance));
            merged.clear();
            segment::merge(&mut tally, rows, segments, |tally| {
                sizes.write_row(&mut merged, tally)
            })?;
            out.append(&merged)?;
        }
        out.finish("counts", &()).map(|()| sizes)
    }
}
