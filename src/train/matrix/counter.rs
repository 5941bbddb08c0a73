//! Counts the contexts in a stretch of tokens. It sorts the positions by word, and counts one word's
//! whole row at a time in a dense array that stays in cache.

use std::ops::Range;

use super::cooccurrence::Settings;
use super::segment;
use super::tally::Tally;
use crate::math::simd::prefetch;
use crate::run::Run;
use crate::run::buffer::Buffer;
use crate::run::error::Result;
use crate::train::corpus::{Corpus, Token};

/// A band of rows is merged as a unit, and has at most about this many cells.
pub const BAND_CELLS: usize = 1 << 18;
/// How many positions ahead a token's neighbourhood is fetched.
const AHEAD: usize = 16;

/// Cuts the rows into bands by the most cells that each row could have.
pub fn bands(corpus: &Corpus, settings: &Settings) -> Result<Vec<Range<usize>>> {
    let columns = settings.shape(&corpus.outline).columns;
    let mut bands = Vec::<Range<usize>>::new();
    let mut cells = 0;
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

pub struct Counter<'a> {
    run: &'a Run,
    corpus: &'a Corpus,
    settings: &'a Settings,
    /// The number of columns. It is also the index of one more, which takes whatever is not to be counted.
    columns: usize,
    bands: Vec<Range<usize>>,
}

impl<'a> Counter<'a> {
    pub fn new(run: &'a Run, corpus: &'a Corpus, settings: &'a Settings) -> Result<Self> {
        let columns = settings.shape(&corpus.outline).columns;
        Ok(Self { run, corpus, settings, columns, bands: bands(corpus, settings)? })
    }

    /// Counts the contexts of the tokens in `stretch`, and gives `keep` each band's segment.
    pub fn count(
        &self,
        stretch: Range<usize>,
        mut keep: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let tally = &mut Tally::new(self.columns + 1);
        let window = self.settings.window;
        let all = &self.corpus.tokens;
        // Sentence starts stand in where the margins reach past the corpus.
        let mut tokens = Buffer::<Token>::zeroed(stretch.len() + 2 * window)?;
        tokens[window + stretch.len()..].fill(Token::new(crate::models::WordId(0), true));
        let mut filled = window.saturating_sub(stretch.start);
        let with_margins =
            stretch.start.saturating_sub(window)..all.len().min(stretch.end + window);
        all.scan(with_margins, |part| {
            tokens[filled..][..part.len()].copy_from_slice(part);
            filled += part.len();
            Ok(())
        })?;
        let tokens = &*tokens;
        let (positions, ends) =
            sort_by_word(tokens, window..window + stretch.len(), self.corpus.vocabulary.len())?;
        let positions = &*positions;

        let mut segment = Vec::new();
        let mut done = 0;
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
                segment::write_row(&mut segment, tally, |column, _| column != self.columns as u32);
            }
            self.run.progress.advance((done - done_before) as u64);
            keep(&segment)
        };
        self.bands.iter().try_for_each(count_band)
    }

    /// Counts the contexts of the middle token, with no branch on what they are.
    #[inline(always)]
    fn count_window(&self, tally: &mut Tally, tokens: &[Token]) {
        let directional = u32::from(self.settings.directional);
        let ignored = self.columns as u32;
        let column = |token: Token, side: u32, is_outside: bool| {
            let column = (token.word().0 << directional | side & directional).min(ignored);
            std::hint::select_unpredictable(is_outside, ignored, column)
        };
        let (left, right) = tokens.split_at(self.settings.window);
        let mut is_before = right[0].starts_sentence();
        let mut is_after = false;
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
