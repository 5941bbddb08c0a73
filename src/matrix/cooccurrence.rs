//! Words by contexts: how often each common word stands within a window of each word.
//!
//! A worker takes as long a stretch of tokens as the budget allows, sorts its positions by word,
//! and counts one word's whole row at a time in a dense array that stays in cache. The stretches'
//! rows are spilled to one file and then added up. Counts are integers, so the cuts leave no trace.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::Serialize;

use super::segment::{self, merge};
use super::tally::Tally;
use crate::corpus::{Corpus, Outline, Token};
use crate::math::simd::prefetch;
use crate::math::sparse::{Rows, Shape, Sparse, SparseWriter};
use crate::run::Run;
use crate::run::budget::{Cost, Need};
use crate::run::buffer::Buffer;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::{Scratch, Writer};

/// A band of rows is merged as a unit, and has at most about this many cells.
const BAND_CELLS: usize = 1 << 18;
/// A token and its position.
const BYTES_PER_TOKEN: usize = 8;
const MAX_STRETCH: usize = 1 << 26;
/// How many positions ahead a token's neighbourhood is fetched.
const AHEAD: usize = 16;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Settings {
    pub window: usize,
    /// How many of the commonest words serve as contexts.
    pub features: usize,
    /// Keeps the sides apart: column 2f is feature f on the left, and 2f + 1 on the right.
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
    fn worker_memory(&self, corpus: &Outline) -> usize {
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
}

pub fn write(run: &Run, corpus: &Corpus, settings: &Settings, out: Writer) -> Result<()> {
    let outline = &corpus.outline;
    let (need, tokens) = (settings.cost(outline).need, outline.tokens);
    let workers = run.workers(need, "to count co-occurrences")?;
    let spare = (run.budget.usable() - need.fixed) / workers - settings.worker_memory(outline);
    let rounds = tokens.div_ceil(workers * (spare / BYTES_PER_TOKEN).min(MAX_STRETCH));
    let stretch = tokens.div_ceil(workers * rounds).max(Settings::min_stretch(outline));
    let columns = settings.shape(outline).columns;
    let (spill, bands) = (Scratch::create(&run.scratch)?, bands(corpus, settings)?);
    let counter = Counter { run, corpus, settings, columns, bands, spill, spilled: 0.into() };
    let tally = || Ok(Tally::new(columns + 1));

    run.progress.step("counting", tokens as u64, Measure::Tokens);
    let stretches =
        (0..tokens).step_by(stretch).map(|start| Ok(start..tokens.min(start + stretch)));
    let mut index = Vec::<Vec<Range<usize>>>::new();
    run.ordered(
        workers,
        stretches,
        tally,
        |tally, s| counter.count(tally, s),
        |segments| {
            index.push(segments);
            Ok(())
        },
    )?;

    run.progress.step("merging", corpus.vocabulary.len() as u64, Measure::Words);
    let merge = |tally: &mut Tally, band: usize| {
        let segments = index.iter().map(|places| {
            let mut segment = Vec::new();
            counter.spill.load(places[band].clone(), &mut segment).map(|()| segment)
        });
        run.progress.advance(counter.bands[band].len() as u64);
        merge(tally, counter.bands[band].len(), segments)
    };
    write_counts(run, columns, out, |take| {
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

/// Cuts the rows into bands by the most cells that each row could have.
fn bands(corpus: &Corpus, settings: &Settings) -> Result<Vec<Range<usize>>> {
    let columns = settings.shape(&corpus.outline).columns;
    let (mut bands, mut cells) = (Vec::<Range<usize>>::new(), 0);
    for (row, &count) in corpus.vocabulary.counts.load()?.iter().enumerate() {
        let most = columns.min(2 * settings.window * count as usize);
        cells += most;
        match bands.last_mut() {
            Some(band) if cells <= BAND_CELLS => band.end = row + 1,
            _ => {
                bands.push(row..row + 1);
                cells = most;
            }
        }
    }
    Ok(bands)
}

struct Counter<'a> {
    run: &'a Run,
    corpus: &'a Corpus,
    settings: &'a Settings,
    /// Also the number of one more column, which takes whatever is not to be counted.
    columns: usize,
    bands: Vec<Range<usize>>,
    spill: Scratch<u8>,
    spilled: AtomicUsize,
}

impl Counter<'_> {
    /// Counts the contexts of the tokens in `stretch`, and returns where each band's segment lies.
    fn count(&self, tally: &mut Tally, stretch: Range<usize>) -> Result<Vec<Range<usize>>> {
        let (window, all) = (self.settings.window, &self.corpus.tokens);
        // Sentence starts stand in where the margins reach past the corpus.
        let mut tokens = Buffer::<Token>::zeroed(stretch.len() + 2 * window)?;
        tokens[window + stretch.len()..].fill(Token::new(crate::corpus::WordId(0), true));
        let mut filled = window.saturating_sub(stretch.start);
        all.scan(
            stretch.start.saturating_sub(window)..all.len().min(stretch.end + window),
            |part| {
                tokens[filled..][..part.len()].copy_from_slice(part);
                filled += part.len();
                Ok(())
            },
        )?;
        let tokens = &*tokens;
        let (positions, ends) =
            sort_by_word(tokens, window..window + stretch.len(), self.corpus.vocabulary.len())?;
        let positions = &*positions;

        let (mut segment, mut done) = (Vec::new(), 0);
        let count_band = |band: &Range<usize>| {
            self.run.check()?;
            let done_before = done;
            segment.clear();
            for &end in &ends[band.clone()] {
                for at in done..end as usize {
                    if let Some(&next) = positions.get(at + AHEAD) {
                        prefetch(tokens.as_ptr().wrapping_add(next as usize - window));
                        prefetch(tokens.as_ptr().wrapping_add(next as usize + window));
                    }
                    let position = positions[at] as usize;
                    self.count_window(tally, &tokens[position - window..=position + window]);
                }
                done = end as usize;
                segment::write_row(&mut segment, tally, self.columns as u32);
            }
            self.run.progress.advance((done - done_before) as u64);
            let start = self.spilled.fetch_add(segment.len(), Relaxed);
            self.spill.write(start, &segment)?;
            Ok(start..start + segment.len())
        };
        self.bands.iter().map(count_band).collect()
    }

    /// Counts the contexts of the middle token, with no branch on what they are.
    #[inline(always)]
    fn count_window(&self, tally: &mut Tally, tokens: &[Token]) {
        let (directional, ignored) = (u32::from(self.settings.directional), self.columns as u32);
        let column = |token: Token, side: u32, is_outside: bool| {
            let column = (token.word().0 << directional | side & directional).min(ignored);
            std::hint::select_unpredictable(is_outside, ignored, column)
        };
        let (left, right) = tokens.split_at(self.settings.window);
        let (mut is_before, mut is_after) = (right[0].starts_sentence(), false);
        for (&left, &right) in left.iter().rev().zip(&right[1..]) {
            tally.add(column(left, 0, is_before), 1);
            is_before |= left.starts_sentence();
            is_after |= right.starts_sentence();
            tally.add(column(right, 1, is_after), 1);
        }
    }
}

/// A counting sort: the positions in `range` grouped by word, and where each word's group ends.
fn sort_by_word(
    tokens: &[Token],
    range: Range<usize>,
    words: usize,
) -> Result<(Buffer<u32>, Vec<u32>)> {
    let mut cursors = vec![0u32; words];
    tokens[range.clone()].iter().for_each(|token| cursors[token.word().index()] += 1);
    let mut start = 0;
    for cursor in &mut cursors {
        start += std::mem::replace(cursor, start);
    }
    let mut buffer = Buffer::zeroed(range.len())?;
    let positions = &mut *buffer;
    for (token, position) in tokens[range.clone()].iter().zip(range.start as u32..) {
        let cursor = &mut cursors[token.word().index()];
        positions[*cursor as usize] = position;
        *cursor += 1;
    }
    Ok((buffer, cursors))
}
