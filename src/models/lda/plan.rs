//! Lays the training documents out on disk, and cuts them into tasks and batches.
//!
//! The cuts follow from the documents' lengths alone, so every machine makes the same ones.

use std::ops::Range;

use rand::RngExt;

use super::Settings;
use crate::corpus::Corpus;
use crate::math::span::{self, Span};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::run::random::{self, Purpose};
use crate::store::Scratch;

/// A longer document is sampled in pieces, so that it cannot hold up a batch.
pub const PIECE: usize = 2048;
/// A task is closed when it has this many tokens.
const TASK: usize = 256;
/// With this many batches a sweep, frozen counts converge as sequential sampling does.
const BATCHES: usize = 128;
const MAX_BATCH: usize = 1 << 20;
pub const SPAN_TOKENS: usize = 1 << 18;
pub const SPAN_DOCUMENTS: usize = 1 << 15;

/// Set on the word of a document's or a piece's first token.
pub const FIRST: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Training,
    HeldOut,
    TooShort,
}

/// `tokens` is the document's range in the corpus.
pub fn role(settings: &Settings, tokens: &Range<usize>) -> Role {
    let mut random = random::stream(settings.seed, Purpose::HeldOut, 0, tokens.start as u64);
    if tokens.len() < settings.min_tokens {
        Role::TooShort
    } else if random.random::<f64>() < settings.held_out {
        Role::HeldOut
    } else {
        Role::Training
    }
}

/// Whole documents, or one piece of a long one.
pub struct Task {
    pub tokens: Range<usize>,
    /// For a piece, its document's number among the long ones.
    pub long: Option<usize>,
}

pub struct Plan {
    /// Sorted within each document or piece, so that a word's row is fetched once.
    pub words: Scratch<u32>,
    pub tasks: Vec<Task>,
    /// Ranges of tasks. The counts are frozen within each.
    pub batches: Vec<Range<usize>>,
    pub tokens: usize,
    pub documents: u64,
    pub long_documents: usize,
}

/// The sizes of a plan, before it is made.
#[derive(Default)]
pub struct Extent {
    pub tokens: usize,
    pub long_documents: usize,
}

impl Extent {
    pub fn of(corpus: &Corpus, settings: &Settings) -> Result<Self> {
        let (mut extent, mut start) = (Self::default(), 0);
        corpus.offsets.scan(1..corpus.offsets.len(), |ends| {
            for &end in ends {
                let document = std::mem::replace(&mut start, end as usize)..end as usize;
                if role(settings, &document) == Role::Training {
                    extent.tokens += document.len();
                    extent.long_documents += usize::from(document.len() > PIECE);
                }
            }
            Ok(())
        })?;
        if extent.tokens == 0 {
            return Err(Error::data("no document is left to train on").remedy(format!(
                "lower `min_tokens` (now {}) or `held_out`",
                settings.min_tokens
            )));
        }
        Ok(extent)
    }

    pub fn batch(&self) -> usize {
        (self.tokens / BATCHES).clamp(1, MAX_BATCH)
    }

    pub fn most_tasks(&self) -> usize {
        self.tokens / TASK.min(self.batch()) + 2 * self.long_documents + 1
    }
}

impl Plan {
    pub fn make(run: &Run, corpus: &Corpus, settings: &Settings) -> Result<Self> {
        let batch = Extent::of(corpus, settings)?.batch();
        let words = Scratch::create(&run.scratch)?;
        let (tasks, batches) = (Vec::new(), Vec::new());
        let mut plan = Self { words, tasks, batches, tokens: 0, documents: 0, long_documents: 0 };
        let mut pending = Vec::new();
        run.progress.step("sorting", corpus.tokens.len() as u64, Measure::Tokens);
        for span in Span::cut(&corpus.offsets, SPAN_DOCUMENTS, SPAN_TOKENS)? {
            let from = span.items.start;
            let mapped = corpus.tokens.window(from..span.items.end.min(from + SPAN_TOKENS))?;
            let offsets = span.offsets(&corpus.offsets)?;
            for document in span::ranges(&offsets).filter(|d| role(settings, d) == Role::Training) {
                let pieces = document.len().div_ceil(PIECE);
                let cut = |piece: usize| document.start + document.len() * piece / pieces;
                for piece in (0..pieces).map(|piece| cut(piece)..cut(piece + 1)) {
                    let start = pending.len();
                    corpus.read_through((from, &mapped), piece, |tokens| {
                        pending.extend(tokens.iter().map(|token| token.word().0));
                    })?;
                    pending[start..].sort_unstable();
                    pending[start] |= FIRST;
                    plan.add(pending.len() - start, pieces > 1, TASK.min(batch));
                    if pending.len() >= SPAN_TOKENS {
                        plan.flush(run, &mut pending)?;
                    }
                }
                plan.documents += 1;
                plan.long_documents += usize::from(pieces > 1);
            }
        }
        plan.flush(run, &mut pending)?;
        plan.cut_batches(batch);
        Ok(plan)
    }

    /// The tokens of a batch.
    pub fn range(&self, batch: &Range<usize>) -> Range<usize> {
        self.tasks[batch.start].tokens.start..self.tasks[batch.end - 1].tokens.end
    }

    fn add(&mut self, len: usize, is_piece: bool, full: usize) {
        let tokens = self.tokens..self.tokens + len;
        self.tokens += len;
        match self.tasks.last_mut() {
            Some(task) if !is_piece && task.long.is_none() && task.tokens.len() < full => {
                task.tokens.end = tokens.end;
            }
            _ => self.tasks.push(Task { tokens, long: is_piece.then_some(self.long_documents) }),
        }
    }

    fn flush(&self, run: &Run, pending: &mut Vec<u32>) -> Result<()> {
        self.words.write(self.tokens - pending.len(), pending)?;
        run.progress.advance(pending.len() as u64);
        pending.clear();
        run.check()
    }

    fn cut_batches(&mut self, full: usize) {
        let mut start = 0;
        for end in 1..=self.tasks.len() {
            if self.range(&(start..end)).len() >= full || end == self.tasks.len() {
                self.batches.push(std::mem::replace(&mut start, end)..end);
            }
        }
    }
}

/// The documents of a task, as ranges of its words.
#[inline]
pub fn documents(words: &[u32]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    words.chunk_by(|_, next| next & FIRST == 0).map(move |document| {
        start += document.len();
        start - document.len()..start
    })
}
