//! The word-topic counts. Rows are dense, and 16 bits wide for every word rare enough for that.

use std::ops::Range;

use rayon::prelude::*;

use super::draw::GROUP;
use crate::math::simd::prefetch;
use crate::models::lda::TopicCount;
use crate::run::Run;
use crate::run::buffer::Buffer;
use crate::run::error::{Error, Result};
use crate::store::Writer;
use crate::train::corpus::{Corpus, Outline};

/// A token that moved between topics.
#[derive(Clone, Copy, Default)]
pub struct Move {
    pub word: u32,
    pub from: u16,
    pub to: u16,
}

pub struct Counts {
    pub stride: usize,
    /// Words are numbered by count, so the ones that need 32 bits come first.
    pub wide_words: usize,
    pub words: usize,
    pub wide: Buffer<u32>,
    pub narrow: Buffer<u16>,
    /// The number of tokens in each topic, and last the number that have no topic yet.
    totals: Vec<u64>,
}

/// The length of a row. It has room for the tokens that have no topic yet, which count as one more.
pub fn stride(topics: usize) -> usize {
    (topics + 1).next_multiple_of(GROUP)
}

fn wide_words(corpus: &Corpus) -> Result<usize> {
    let counts = corpus.vocabulary.counts.load()?;
    if counts.first().is_some_and(|&count| count > i32::MAX as u64) {
        return Err(Error::usage("LDA cannot count a word that occurs more than 2^31 times")
            .remedy("remove the commonest words with `drop_top` or `stop_words`"));
    }
    Ok(counts.partition_point(|&count| count > u16::MAX.into()))
}

impl Counts {
    pub fn memory(corpus: &Outline, topics: usize) -> usize {
        let width = |count: usize| if count > u16::MAX.into() { 4 } else { 2 };
        corpus.sum(width) * stride(topics) + 16 * corpus.words
    }

    /// The most that [`Self::write`] writes: a word has no more counts than it has tokens.
    pub fn stored_bytes(corpus: &Outline, topics: usize) -> usize {
        size_of::<TopicCount>() * corpus.sum(|count| topics.min(count)) + 8 * corpus.words
    }

    pub fn zeroed(corpus: &Corpus, topics: usize) -> Result<Self> {
        let words = corpus.vocabulary.len();
        let wide_words = wide_words(corpus)?;
        let stride = stride(topics);
        let wide = Buffer::zeroed(wide_words * stride)?;
        let narrow = Buffer::zeroed((words - wide_words) * stride)?;
        Ok(Self { stride, wide_words, words, wide, narrow, totals: vec![0; topics + 1] })
    }

    /// The tokens in each topic.
    pub fn totals(&self) -> &[u64] {
        &self.totals[..self.totals.len() - 1]
    }

    /// Counts a token for the first time.
    pub fn add(&mut self, word: u32, topic: u16) {
        let index = word as usize * self.stride + usize::from(topic);
        match index.checked_sub(self.wide_words * self.stride) {
            Some(index) => self.narrow[index] += 1,
            None => self.wide[index] += 1,
        }
        self.totals[usize::from(topic)] += 1;
    }

    /// Applies a batch's moves, each of the `parts` of the words on a thread of its own.
    pub fn apply(&mut self, run: &Run, parts: &Parts, moves: &[&MovesByPart]) {
        let stride = self.stride;
        let wide_words = self.wide_words as u32;
        let topics = self.totals.len();
        let mut wide = &mut *self.wide;
        let mut narrow = &mut *self.narrow;
        let split = |words: &Range<u32>| {
            let wide_len = (words.start..words.end.min(wide_words)).len() * stride;
            let wide = wide.split_off_mut(..wide_len).expect("the parts are in order");
            let narrow = narrow
                .split_off_mut(..words.len() * stride - wide_len)
                .expect("the parts are in order");
            Part { words: words.clone(), stride, wide, narrow }
        };
        let parts = Vec::from_iter(parts.ranges.iter().map(split));
        let changes: Vec<Vec<i64>> = parts
            .into_par_iter()
            .enumerate()
            .map(|(index, part)| {
                run.spread(|| part.apply(moves.iter().map(|by_part| &by_part[index][..]), topics))
            })
            .collect();
        for changes in changes {
            for (total, change) in self.totals.iter_mut().zip(changes) {
                *total = total.wrapping_add_signed(change);
            }
        }
    }

    /// Puts a word's counts that are not zero into `cells`.
    pub fn sparse_row(&self, word: usize, cells: &mut Vec<TopicCount>) {
        fn gather<C: Copy + Into<u32>>(row: &[C], cells: &mut Vec<TopicCount>) {
            let all = row
                .iter()
                .zip(0..)
                .map(|(&count, topic)| TopicCount { topic, count: count.into() });
            cells.extend(all.filter(|cell| cell.count > 0));
        }
        cells.clear();
        match word.checked_sub(self.wide_words) {
            Some(row) => gather(&self.narrow[row * self.stride..][..self.stride], cells),
            None => gather(&self.wide[word * self.stride..][..self.stride], cells),
        }
    }

    pub fn write(&self, out: &mut Writer) -> Result<()> {
        let mut offsets = vec![0];
        let mut cells = Vec::new();
        out.begin::<TopicCount>("topic_counts")?;
        for word in 0..self.words {
            self.sparse_row(word, &mut cells);
            out.append(&cells)?;
            offsets.push(offsets[word] + cells.len() as u64);
        }
        out.section("topic_count_offsets", &offsets)?;
        out.section("topic_totals", self.totals())
    }
}

/// Moves, by the part that their word is in.
pub type MovesByPart = Vec<Vec<Move>>;

/// Ranges of words with about as many tokens in each.
pub struct Parts {
    ranges: Vec<Range<u32>>,
    of_word: Vec<u8>,
}

impl Parts {
    pub fn new(corpus: &Corpus, count: usize) -> Result<Self> {
        let share = corpus.tokens.len().div_ceil(count.min(255)) as u64;
        let mut tokens = 0;
        let mut ranges = Vec::<Range<u32>>::new();
        let mut of_word = Vec::new();
        for (&count, word) in corpus.vocabulary.counts.load()?.iter().zip(0..) {
            let is_full = tokens >= share * ranges.len() as u64;
            match ranges.last_mut() {
                Some(range) if !is_full => range.end = word + 1,
                _ => ranges.push(word..word + 1),
            }
            of_word.push((ranges.len() - 1) as u8);
            tokens += count;
        }
        Ok(Self { ranges, of_word })
    }

    /// Adds each move to the list of its word's part.
    pub fn distribute(&self, moves: &[Move], by_part: &mut MovesByPart) {
        moves.iter().for_each(|&change| {
            by_part[usize::from(self.of_word[change.word as usize])].push(change)
        });
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }
}

/// The rows of some words.
struct Part<'a> {
    words: Range<u32>,
    stride: usize,
    wide: &'a mut [u32],
    narrow: &'a mut [u16],
}

impl Part<'_> {
    /// Applies the moves of these words, and returns what they add to each topic.
    fn apply<'m>(self, moves: impl Iterator<Item = &'m [Move]>, topics: usize) -> Vec<i64> {
        const AHEAD: usize = 12;
        let mut changes = vec![0; topics];
        let row = |change: &Move| (change.word - self.words.start) as usize * self.stride;
        for moves in moves {
            for (at, change) in moves.iter().enumerate() {
                if let Some(next) = moves.get(at + AHEAD) {
                    let row = self
                        .narrow
                        .as_ptr()
                        .wrapping_add(row(next).saturating_sub(self.wide.len()));
                    prefetch(row.wrapping_add(next.from.into()));
                    prefetch(row.wrapping_add(next.to.into()));
                }
                let row = row(change);
                let from = usize::from(change.from);
                let to = usize::from(change.to);
                if let Some(row) = row.checked_sub(self.wide.len()) {
                    self.narrow[row + from] -= 1;
                    self.narrow[row + to] += 1;
                } else {
                    self.wide[row + from] -= 1;
                    self.wide[row + to] += 1;
                }
                changes[from] -= 1;
                changes[to] += 1;
            }
        }
        changes
    }
}
