//! Lays the training documents out on disk, and cuts them into tasks and batches.
//!
//! The cuts follow from the documents' lengths alone, so every machine makes the same ones.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rand::RngExt;
use rayon::prelude::*;

use super::following::FirstTopics;
use super::settings::Settings;
use crate::math::span::{self, Span};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::run::random::{self, Purpose};
use crate::store::Scratch;
use crate::train::corpus::{Corpus, Token};

/// A longer document is sampled in pieces, so that it cannot hold up a batch.
pub const PIECE: usize = 2048;
/// A task is closed when it has this many tokens.
const TASK: usize = 256;
/// With this many batches a sweep, frozen counts converge as sequential sampling does.
const BATCHES: usize = 64;
const MAX_BATCH: usize = 1 << 20;
pub const SPAN_TOKENS: usize = 1 << 18;
pub const SPAN_DOCUMENTS: usize = 1 << 15;

/// The warm-up's first sample is an eighth of the documents, but not more than about this many tokens.
const MAX_SAMPLE: usize = 16 << 20;
/// The first sample, twice and four times as many documents, and all.
pub const TIERS: usize = 4;

/// Set on the word of a document's or a piece's first token.
pub const FIRST: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Training,
    HeldOut,
    TooShort,
}

/// What a document is used for. `tokens` is its range in the corpus.
pub fn role(settings: &Settings, tokens: &Range<usize>) -> Role {
    let start = tokens.start as u64;
    let is_held_out = match &settings.held_out_starts {
        Some(starts) => starts.binary_search(&start).is_ok(),
        None => {
            random::stream(settings.seed, Purpose::HeldOut, 0, start).random::<f64>()
                < settings.held_out
        }
    };
    if tokens.len() < settings.min_tokens {
        Role::TooShort
    } else if is_held_out {
        Role::HeldOut
    } else {
        Role::Training
    }
}

/// Shows each document's range, with some mapped tokens for [`Corpus::read_through`].
pub fn for_each_document(
    run: &Run,
    corpus: &Corpus,
    mut visit: impl FnMut(Range<usize>, (usize, &[Token])) -> Result<()>,
) -> Result<()> {
    for span in corpus.offsets.spans(SPAN_DOCUMENTS, SPAN_TOKENS)? {
        run.check()?;
        let from = span.items.start;
        let mapped = corpus.tokens.window(from..span.items.end.min(from + SPAN_TOKENS))?;
        span::ranges(&corpus.offsets.of(&span)?)
            .try_for_each(|document| visit(document, (from, &mapped)))?;
    }
    Ok(())
}

/// Whole documents, or one piece of a long one. Its token indices count from the start of its batch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Task {
    start: u32,
    end: u32,
    /// For a piece, its document's index among the batch's long ones, plus one. Otherwise 0.
    long: u32,
}

impl Task {
    pub fn tokens(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn long(&self) -> Option<usize> {
        (self.long as usize).checked_sub(1)
    }
}

/// Tasks within which the counts are frozen.
#[derive(Clone, Default)]
pub struct Batch {
    pub tasks: Range<usize>,
    pub tokens: Range<usize>,
    /// The long documents of which it has pieces. The first and the last may be other batches' too.
    pub long: Range<usize>,
}

pub struct Plan {
    /// Sorted within each document or piece, so that a word's row is fetched once.
    pub words: Scratch<u32>,
    pub tasks: Scratch<Task>,
    pub batches: Vec<Batch>,
    pub tokens: usize,
    pub documents: u64,
    pub long_documents: usize,
    /// How many batches, from the first on, hold each tier's documents.
    pub samples: [usize; TIERS],
    /// The topics that the tokens start with, if they have those from a parent.
    pub first_topics: Option<Scratch<u16>>,
}

/// A batch is closed when it has this many tokens.
pub fn batch_tokens(training_tokens: usize) -> usize {
    (training_tokens / BATCHES).clamp(1, MAX_BATCH)
}

fn training_tokens(corpus: &Corpus, settings: &Settings) -> Result<usize> {
    let mut tokens = 0;
    let mut start = 0;
    corpus.offsets.scan(1..corpus.offsets.len(), |ends| {
        for &end in ends {
            let document = start..end as usize;
            start = document.end;
            if role(settings, &document) == Role::Training {
                tokens += document.len();
            }
        }
        Ok(())
    })?;
    if tokens == 0 {
        return Err(Error::data("no document is left to train on")
            .remedy(format!("lower `min_tokens` (now {}) or `held_out`", settings.min_tokens)));
    }
    Ok(tokens)
}

/// The first tier that has a document.
fn tier(settings: &Settings, training_tokens: usize, document: &Range<usize>) -> usize {
    let mut random = random::stream(settings.seed, Purpose::HeldOut, 1, document.start as u64);
    match settings.warm_up {
        0 => 0,
        _ => {
            let place =
                random.random::<f64>() * (training_tokens as f64 / MAX_SAMPLE as f64).max(8.0);
            (0..TIERS - 1).filter(|tier| place >= f64::from(1 << tier)).count()
        }
    }
}

/// Keeps a word's first, second, fourth, eighth… token. `repeats` is all zeros before and after.
fn damp(words: &mut Vec<u32>, repeats: &mut [u16]) {
    words.retain(|&word| {
        repeats[word as usize] += 1;
        repeats[word as usize].is_power_of_two()
    });
    words.iter().for_each(|&word| repeats[word as usize] = 0);
}

/// A plan that is being made, with its last batch still in memory.
struct Planner<'a> {
    run: &'a Run,
    plan: Plan,
    /// The number of tokens at which a batch is closed.
    full: usize,
    words: Vec<u32>,
    tasks: Vec<Task>,
    long: Range<usize>,
    /// With `damp_repeats`, how often the open document or piece has had each word.
    repeats: Option<Vec<u16>>,
    first_topics: Option<&'a FirstTopics>,
    /// The first topics of the open batch.
    topics: Vec<u16>,
}

impl Plan {
    /// With `first_topics`, the first tier has the documents that are not carried over, and the last has the others.
    pub fn make(
        run: &Run,
        corpus: &Corpus,
        settings: &Settings,
        first_topics: Option<&FirstTopics>,
    ) -> Result<Self> {
        let words = Scratch::create(&run.scratch)?;
        let tasks = Scratch::create(&run.scratch)?;
        let plan = Self {
            words,
            tasks,
            batches: Vec::new(),
            tokens: 0,
            documents: 0,
            long_documents: 0,
            samples: [0; TIERS],
            first_topics: first_topics.map(|_| Scratch::create(&run.scratch)).transpose()?,
        };
        let tokens = training_tokens(corpus, settings)?;
        let full = batch_tokens(tokens);
        let repeats = settings.damp_repeats.then(|| vec![0; corpus.vocabulary.len()]);
        let mut planner = Planner {
            run,
            plan,
            full,
            words: Vec::new(),
            tasks: Vec::new(),
            long: 0..0,
            repeats,
            first_topics,
            topics: Vec::new(),
        };
        run.progress.step("sorting", tokens as u64, Measure::Tokens);
        let spans = corpus.offsets.spans(SPAN_DOCUMENTS, SPAN_TOKENS)?;
        for own in 0..TIERS {
            let is_own = |document: usize, it: &Range<usize>| {
                let tier = match first_topics {
                    Some(first) => usize::from(first.is_carried(document)) * (TIERS - 1),
                    None => tier(settings, tokens, it),
                };
                tier == own && role(settings, it) == Role::Training
            };
            spans.iter().try_for_each(|span| planner.add_documents(corpus, span, is_own))?;
            planner.close_batch()?;
            planner.plan.samples[own..].fill(planner.plan.batches.len());
        }
        Ok(planner.plan)
    }
}

impl Planner<'_> {
    fn add_documents(
        &mut self,
        corpus: &Corpus,
        span: &Span,
        is_wanted: impl Fn(usize, &Range<usize>) -> bool,
    ) -> Result<()> {
        let offsets = corpus.offsets.of(span)?;
        let documents = span.rows.clone().zip(span::ranges(&offsets));
        let mut documents =
            documents.filter(|(number, document)| is_wanted(*number, document)).peekable();
        if documents.peek().is_none() {
            return Ok(());
        }
        let from = span.items.start;
        let mapped = corpus.tokens.window(from..span.items.end.min(from + SPAN_TOKENS))?;
        let mut words = Vec::new();
        for (number, document) in documents {
            let pieces = document.len().div_ceil(PIECE);
            let cut = |piece: usize| document.start + document.len() * piece / pieces;
            for piece in 0..pieces {
                corpus.read_through((from, &mapped), cut(piece)..cut(piece + 1), |tokens| {
                    words.extend(tokens.iter().map(|token| token.word().0));
                })?;
                if let Some(repeats) = &mut self.repeats {
                    damp(&mut words, repeats);
                }
                let mut topics = Vec::new();
                if let Some(first) = self.first_topics {
                    words.sort_unstable();
                    topics = first.of(number, (piece, pieces), &words)?;
                }
                words[0] |= FIRST;
                self.add(words.len(), pieces > 1)?.append(&mut words);
                self.topics.append(&mut topics);
            }
            self.plan.documents += 1;
            self.plan.long_documents += usize::from(pieces > 1);
        }
        Ok(())
    }

    /// Makes room in a task for a document or a piece, and returns the list that its words go to.
    fn add(&mut self, len: usize, is_piece: bool) -> Result<&mut Vec<u32>> {
        let has_room = |task: &&mut Task| {
            !is_piece && task.long == 0 && task.tokens().len() < TASK.min(self.full)
        };
        if let Some(task) = self.tasks.last_mut().filter(has_room) {
            task.end += len as u32;
            return Ok(&mut self.words);
        }
        if self.words.len() >= self.full {
            self.close_batch()?;
        }
        if is_piece {
            self.long.end = self.plan.long_documents + 1;
        }
        let start = self.words.len() as u32;
        let long = if is_piece { self.long.len() as u32 } else { 0 };
        self.tasks.push(Task { start, end: start + len as u32, long });
        Ok(&mut self.words)
    }

    fn close_batch(&mut self) -> Result<()> {
        let next = self.plan.long_documents;
        let plan = &mut self.plan;
        let run = self.run;
        if self.words.is_empty() {
            return Ok(());
        }
        let sort = |words: &mut [u32]| {
            for piece in words.chunk_by_mut(|_, next| next & FIRST == 0) {
                piece[0] &= !FIRST;
                piece.sort_unstable();
                piece[0] |= FIRST;
            }
        };
        let mut rest = &mut self.words[..];
        let tasks = Vec::from_iter(
            self.tasks.iter().flat_map(|task| rest.split_off_mut(..task.tokens().len())),
        );
        tasks.into_par_iter().for_each(|words| run.spread(|| sort(words)));
        let task = plan.batches.last().map_or(0, |batch| batch.tasks.end);
        let token = plan.tokens;
        plan.tasks.write(task, &self.tasks)?;
        plan.words.write(token, &self.words)?;
        plan.first_topics.iter().try_for_each(|topics| topics.write(token, &self.topics))?;
        plan.tokens += self.words.len();
        let long = std::mem::replace(&mut self.long, next..next);
        plan.batches.push(Batch {
            tasks: task..task + self.tasks.len(),
            tokens: token..plan.tokens,
            long,
        });
        self.run.progress.advance(self.words.len() as u64);
        self.words.clear();
        self.tasks.clear();
        self.topics.clear();
        self.run.check()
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
