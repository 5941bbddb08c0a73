//! For each word, the topics that it has and its count in each.
//!
//! A row is sorted by topic, so it follows from the counts alone, in whatever order they were changed. It has a fixed
//! place, with room for as many topics as the word could have. The free places hold the *padding* topic, which is one
//! past the last. That also stands for a token that has no topic yet, and is in no count.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*, u16x8};

use crate::math::simd::prefetch;
use crate::run::buffer::Buffer;
use crate::run::error::{Error, Result};

/// Rows are read this many topics at a time.
pub const CHUNK: usize = 8;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub topics: &'a [[u16; CHUNK]],
    pub counts: &'a [[i32; CHUNK]],
}

/// A row's first chunk, and how many topics it has.
#[derive(Clone, Copy)]
struct Extent {
    start: u32,
    len: u32,
}

impl Extent {
    #[inline(always)]
    fn chunks(self) -> Range<usize> {
        self.start as usize..self.start as usize + (self.len as usize).div_ceil(CHUNK)
    }
}

pub struct Rows {
    extents: Vec<Extent>,
    topics: Buffer<[u16; CHUNK]>,
    counts: Buffer<[i32; CHUNK]>,
    padding: u16,
}

impl Rows {
    /// The chunks in the place of a word with so many tokens. There is always some padding.
    pub fn capacity(tokens: usize, topics: usize) -> usize {
        tokens.min(topics) / CHUNK + 1
    }

    pub fn memory(words: usize, chunks: usize) -> usize {
        words * size_of::<Extent>() + chunks * CHUNK * (size_of::<u16>() + size_of::<i32>())
    }

    /// Empty rows for words with these numbers of tokens.
    pub fn new(tokens: &[u64], topics: usize) -> Result<Self> {
        let mut chunks = 0;
        let extents = Vec::from_iter(tokens.iter().map(|&tokens| {
            let start = chunks as u32;
            chunks += Self::capacity(tokens as usize, topics);
            Extent { start, len: 0 }
        }));
        if u32::try_from(chunks).is_err() {
            return Err(Error::usage("LDA has no room for so many words and topics")
                .remedy("lower `topics` or `max_words`"));
        }
        let padding = topics as u16;
        let mut topics = Buffer::zeroed(chunks)?;
        topics.fill([padding; CHUNK]);
        Ok(Self { extents, topics, counts: Buffer::zeroed(chunks)?, padding })
    }

    pub fn view(&self) -> RowsView<'_> {
        RowsView { extents: &self.extents, topics: &self.topics, counts: &self.counts }
    }

    /// Splits the rows into runs of words, which follow each other from the first word to the last.
    pub fn split(&mut self, runs: &[Range<u32>]) -> Vec<RowsMut<'_>> {
        let mut extents = &mut self.extents[..];
        let mut topics = &mut *self.topics;
        let mut counts = &mut *self.counts;
        let split = |words: &Range<u32>| {
            let own = extents.split_off_mut(..words.len()).expect("the runs cover the words");
            let first_chunk = own[0].start as usize;
            let len = extents.first().map_or(topics.len(), |it| it.start as usize - first_chunk);
            RowsMut {
                first_word: words.start,
                first_chunk,
                extents: own,
                topics: topics.split_off_mut(..len).expect("the rows are in order"),
                counts: counts.split_off_mut(..len).expect("the rows are in order"),
                padding: self.padding,
            }
        };
        runs.iter().map(split).collect()
    }
}

#[derive(Clone, Copy)]
pub struct RowsView<'a> {
    extents: &'a [Extent],
    topics: &'a [[u16; CHUNK]],
    counts: &'a [[i32; CHUNK]],
}

impl<'a> RowsView<'a> {
    #[inline(always)]
    pub fn row(&self, word: u32) -> Row<'a> {
        let chunks = self.extents[word as usize].chunks();
        Row { topics: &self.topics[chunks.clone()], counts: &self.counts[chunks] }
    }

    /// Fetches one word's row, and the extent of a later one's.
    #[inline(always)]
    pub fn prefetch(&self, word: u32, later: u32) {
        prefetch(self.extents.as_ptr().wrapping_add(later as usize));
        prefetch_row(self.topics, self.counts, self.extents[word as usize], 0);
    }
}

/// Fetches both ends of a row, which for most is all of it. The slices start at the chunk `first`.
#[inline(always)]
fn prefetch_row(topics: &[[u16; CHUNK]], counts: &[[i32; CHUNK]], extent: Extent, first: usize) {
    let start = extent.start as usize - first;
    let last = start + (extent.len as usize).saturating_sub(1) / CHUNK;
    for chunk in [start, last] {
        prefetch(topics.as_ptr().wrapping_add(chunk));
        prefetch(counts.as_ptr().wrapping_add(chunk));
    }
}

/// The rows of a run of words.
pub struct RowsMut<'a> {
    first_word: u32,
    first_chunk: usize,
    extents: &'a mut [Extent],
    topics: &'a mut [[u16; CHUNK]],
    counts: &'a mut [[i32; CHUNK]],
    padding: u16,
}

impl RowsMut<'_> {
    #[inline(always)]
    pub fn prefetch(&self, word: u32) {
        let extent = self.extents[(word - self.first_word) as usize];
        prefetch_row(self.topics, self.counts, extent, self.first_chunk);
    }

    /// Moves one token of a word to another topic.
    #[inline(always)]
    pub fn move_token<S: Simd>(&mut self, simd: S, word: u32, from: u16, to: u16) {
        let extent = &mut self.extents[(word - self.first_word) as usize];
        let mut len = extent.len as usize;
        let chunks = extent.start as usize - self.first_chunk..;
        let topics = &mut self.topics[chunks.clone()];
        let counts = self.counts[chunks].as_flattened_mut();
        // A topic's place is the number of lesser ones.
        let [zero, ones] = [0, u16::MAX].map(|value| u16x8::splat(simd, value));
        let (mut before_from, mut before_to) = (zero, zero);
        for chunk in &topics[..len.div_ceil(CHUNK)] {
            let chunk = u16x8::from_slice(simd, chunk);
            before_from -= chunk.simd_lt(from).select(ones, zero);
            before_to -= chunk.simd_lt(to).select(ones, zero);
        }
        let old = usize::from(before_from.reduce_sum());
        let mut new = usize::from(before_to.reduce_sum());
        let topics = topics.as_flattened_mut();
        if from != self.padding {
            counts[old] -= 1;
            if counts[old] == 0 {
                topics.copy_within(old + 1..=len, old);
                counts.copy_within(old + 1..=len, old);
                len -= 1;
                new -= usize::from(old < new);
            }
        }
        if topics[new] != to {
            topics.copy_within(new..len, new + 1);
            counts.copy_within(new..len, new + 1);
            (topics[new], counts[new]) = (to, 0);
            len += 1;
        }
        counts[new] += 1;
        extent.len = len as u32;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use fearless_simd::{Level, dispatch};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::run::seeded(100))]
        #[test]
        fn rows_stay_sorted_counts_of_their_tokens(
            topics in 1..40u16,
            moves in prop::collection::vec((0..64usize, 0..40u16), 0..600),
        ) {
            let words = [[0; 47].as_slice(), &[1; 16], &[2]].concat();
            let mut assigned = [topics; 64];
            let mut rows = Rows::new(&[47, 16, 1], topics.into()).unwrap();
            for (token, to) in moves {
                let (word, to) = (words[token], to % topics);
                let from = std::mem::replace(&mut assigned[token], to);
                let own = &mut rows.split(&[0..1, 1..3])[usize::from(word > 0)];
                dispatch!(Level::new(), simd => own.move_token(simd, word, from, to));
            }
            for word in 0..3 {
                let mut counts = BTreeMap::new();
                for (_, &topic) in words.iter().zip(&assigned).filter(|&(&it, &topic)| it == word && topic < topics) {
                    *counts.entry(topic).or_insert(0) += 1;
                }
                let mut expected = Vec::from_iter(counts);
                expected.resize(expected.len().next_multiple_of(CHUNK), (topics, 0));
                let row = rows.view().row(word);
                prop_assert_eq!(Vec::from_iter(row.topics.concat().into_iter().zip(row.counts.concat())), expected);
            }
        }
    }
}
