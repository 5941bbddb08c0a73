//! The counts that all documents share, and how a batch's moves change them.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::rows::{Rows, RowsMut};
use crate::models::lda::TopicCount;
use crate::run::Run;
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
    pub words: usize,
    pub rows: Rows,
    /// The number of tokens in each topic, and last a number of no meaning for those that have no topic yet.
    totals: Vec<u64>,
}

impl Counts {
    pub fn memory(corpus: &Outline, topics: usize) -> usize {
        let chunks = corpus.sum(|count| Rows::capacity(count, topics));
        Rows::memory(corpus.words, chunks) + 16 * corpus.words
    }

    /// The most that [`Self::write`] writes: a word has no more counts than it has tokens.
    pub fn stored_bytes(corpus: &Outline, topics: usize) -> usize {
        size_of::<TopicCount>() * corpus.sum(|count| topics.min(count)) + 8 * corpus.words
    }

    pub fn zeroed(corpus: &Corpus, topics: usize) -> Result<Self> {
        let tokens = corpus.vocabulary.counts.load()?;
        if tokens.first().is_some_and(|&count| count > i32::MAX as u64) {
            return Err(Error::usage("LDA cannot count a word that occurs more than 2^31 times")
                .remedy("remove the commonest words with `drop_top` or `stop_words`"));
        }
        let rows = Rows::new(&tokens, topics)?;
        Ok(Self { words: tokens.len(), rows, totals: vec![0; topics + 1] })
    }

    /// The tokens in each topic.
    pub fn totals(&self) -> &[u64] {
        &self.totals[..self.totals.len() - 1]
    }

    /// Applies a batch's moves, each of the `parts` of the words on a thread of its own.
    pub fn apply(&mut self, run: &Run, parts: &Parts, moves: &[&MovesByPart]) {
        let topics = self.totals.len();
        let apply_part = |(index, rows): (usize, RowsMut)| {
            run.spread(|| apply(rows, moves.iter().map(|by_part| &by_part[index][..]), topics))
        };
        let parts = self.rows.split(&parts.ranges).into_par_iter().enumerate();
        let changes: Vec<Vec<i64>> = parts.map(apply_part).collect();
        for changes in changes {
            for (total, change) in self.totals.iter_mut().zip(changes) {
                *total = total.wrapping_add_signed(change);
            }
        }
    }

    /// Puts a word's counts that are not zero into `cells`.
    pub fn sparse_row(&self, word: usize, cells: &mut Vec<TopicCount>) {
        let row = self.rows.view().row(word as u32);
        let all = row.topics.as_flattened().iter().zip(row.counts.as_flattened());
        cells.clear();
        cells.extend(
            all.take_while(|(_, count)| **count > 0)
                .map(|(&topic, &count)| TopicCount { topic: topic.into(), count: count as u32 }),
        );
    }

    /// Each topic is written under its one of `numbers`, with its `alpha`.
    pub fn write(&self, alpha: &[f64], numbers: &[u16], out: &mut Writer) -> Result<()> {
        let mut offsets = vec![0];
        let mut cells = Vec::new();
        out.begin::<TopicCount>("topic_counts")?;
        for word in 0..self.words {
            self.sparse_row(word, &mut cells);
            cells.iter_mut().for_each(|cell| cell.topic = numbers[cell.topic as usize].into());
            cells.sort_unstable_by_key(|cell| cell.topic);
            out.append(&cells)?;
            offsets.push(offsets[word] + cells.len() as u64);
        }
        out.section("topic_count_offsets", &offsets)?;
        let mut order = Vec::from_iter(0..numbers.len());
        order.sort_unstable_by_key(|&topic| numbers[topic]);
        out.section(
            "topic_totals",
            &Vec::from_iter(order.iter().map(|&topic| self.totals[topic])),
        )?;
        out.section("alpha", &Vec::from_iter(order.iter().map(|&topic| alpha[topic])))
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

/// Applies the moves of some rows' words, and returns what they add to each topic.
fn apply<'m>(
    mut rows: RowsMut,
    moves: impl Iterator<Item = &'m [Move]>,
    topics: usize,
) -> Vec<i64> {
    const AHEAD: usize = 6;
    let mut changes = vec![0; topics];
    dispatch!(Level::new(), simd => for moves in moves {
        for (at, &Move { word, from, to }) in moves.iter().enumerate() {
            if let Some(next) = moves.get(at + AHEAD) {
                rows.prefetch(next.word);
            }
            rows.move_token(simd, word, from, to);
            changes[usize::from(from)] -= 1;
            changes[usize::from(to)] += 1;
        }
    });
    changes
}
