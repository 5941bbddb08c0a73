//! The sampling kernel. A token of word w in document d takes topic k with probability
//!
//! p(k) ∝ (n_wk + β) c_k, where c_k = (n_dk + α_k) / (n_k + Vβ),
//!
//! with the token itself taken out of every count. That is n_wk c_k, for the few topics that the word has, and β c_k,
//! whose sum is small and is kept up to date (SparseLDA, Yao et al.). So a draw seldom looks at all topics.
//!
//! Most tokens keep their topic. So that is tested first, and the processor goes on to the next token without waiting
//! for the answer. n_wk is frozen and shared, so a word that a document repeats is moved in a copy of its row.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, f32x8, prelude::*};
use rand::RngExt;

use super::counts::{Counts, Move, MovesByPart, Parts};
use super::draw::{self, ByTopic, OwnRow};
use super::plan::{self, FIRST};
use super::priors::Priors;
use super::rows::{CHUNK, Rows, RowsView};
use super::seeds::Seeds;
use crate::run::random::Stream;

/// How many tokens ahead a word's row is fetched.
const AHEAD: usize = 6;

/// What one task works on.
pub struct Work<'a> {
    pub words: &'a [u32],
    pub topics: &'a mut [u16],
    /// For a piece of a long document, the whole document's frozen counts.
    pub document: Option<&'a [u64]>,
    pub random: Stream,
    /// Room for a move of every token, and how many there are.
    pub moves: &'a mut [Move],
    pub moved: &'a mut usize,
}

/// What all tasks of a batch share. The topics that pad a row have an infinite total, so they are never drawn.
pub struct Frozen<'a> {
    /// The number of topics, which is also the padding.
    topics: u16,
    rows: RowsView<'a>,
    beta: f32,
    alpha: Vec<f32>,
    /// Vβ, and n_k + Vβ
    least_total: f32,
    totals: Vec<f32>,
}

impl<'a> Frozen<'a> {
    /// `heat` multiplies the β beside n_wk, so that words move more freely. In the totals it would starve small topics.
    pub fn new(counts: &'a Counts, Priors { alpha, beta }: &Priors, heat: f64) -> Self {
        let padded = |values: &mut dyn Iterator<Item = f64>, padding| {
            values
                .map(|x| x as f32)
                .chain(std::iter::repeat(padding))
                .take(stride(alpha.len()))
                .collect()
        };
        let smoothing = beta * counts.words as f64;
        Self {
            topics: alpha.len() as u16,
            rows: counts.rows.view(),
            beta: (heat * beta) as f32,
            least_total: smoothing as f32,
            alpha: padded(&mut alpha.iter().copied(), 0.0),
            totals: padded(
                &mut counts.totals().iter().map(|&total| total as f64 + smoothing),
                f32::INFINITY,
            ),
        }
    }
}

/// The length of an array that has a value for each topic, in whole chunks.
fn stride(topics: usize) -> usize {
    CHUNK * Rows::capacity(topics, topics)
}

/// One thread's working arrays.
pub struct Sampler {
    document: Box<Document>,
    sums: Vec<[f32; CHUNK]>,
    copy: OwnRow,
    /// The moves that this sampler made in the last batch that it took part in.
    pub moves_by_part: MovesByPart,
}

impl Sampler {
    pub const MEMORY: usize = 2 * size_of::<Document>();

    pub fn new(topics: usize, parts: &Parts) -> Self {
        let chunks = stride(topics) / CHUNK;
        Self {
            document: bytemuck::zeroed_box(),
            sums: vec![[0.0; CHUNK]; chunks],
            copy: OwnRow::new(chunks),
            moves_by_part: vec![Vec::new(); parts.len()],
        }
    }

    /// Draws a new topic for every token of every task that `next` gives.
    pub fn sample<'a>(
        &mut self,
        frozen: &Frozen,
        parts: &Parts,
        held: Option<&Seeds>,
        next: &(dyn Fn() -> Option<Work<'a>> + Sync),
    ) {
        for moves in &mut self.moves_by_part {
            // Without shrinking, each sampler would keep room for the largest share of a batch that it ever had.
            moves.shrink_to(2 * moves.len());
            moves.clear();
        }
        while let Some(mut work) = next() {
            let before = held.map(|_| work.topics.to_vec());
            self.document.totals[..frozen.totals.len()].copy_from_slice(&frozen.totals);
            dispatch!(Level::new(), simd => for tokens in plan::documents(work.words) {
                self.document.start(simd, frozen, work.document, &work.topics[tokens.clone()]);
                self.sample_document(simd, frozen, &mut work, tokens);
            });
            if let Some((seeds, before)) = held.zip(before) {
                *work.moved = seeds.hold(work.words, &before, work.topics, work.moves);
            }
            parts.distribute(&work.moves[..*work.moved], &mut self.moves_by_part);
        }
    }

    #[inline(always)]
    fn sample_document<S: Simd>(
        &mut self,
        simd: S,
        frozen: &Frozen,
        work: &mut Work,
        tokens: Range<usize>,
    ) {
        let Self { document, sums, copy, .. } = self;
        let (document, sums) = (&mut **document, &mut sums[..]);
        let words = work.words;
        let word_at = |at: usize| words[at.min(words.len() - 1)] & !FIRST;
        let mut random = work.random.clone();
        // The word whose row is in `copy`.
        let mut copied = FIRST;
        let mut at = tokens.start;
        while at < tokens.end {
            frozen.rows.prefetch(word_at(at + AHEAD), word_at(at + 2 * AHEAD));
            let (word, from) = (word_at(at), work.topics[at]);
            let row = select_unpredictable(word == copied, copy.row(), frozen.rows.row(word));
            // Here the division overlaps the weighing, behind whose end the compiler would move it.
            let without_token = std::hint::black_box(document.coefficient(from, -1.0, frozen));
            let (lanes, count) = draw::weigh(simd, row, from, &document.coefficients, sums);
            let own = (count as f32 - 1.0 + frozen.beta) * without_token;
            let in_row = lanes.reduce_sum();
            let smoothing = document.coefficient_sum - document.coefficients[usize::from(from)];
            let total = own + in_row + frozen.beta * smoothing;
            // The weights stay as they are for as long as the tokens are alike and stay.
            let target = loop {
                let target = random.random::<f32>() * total - own;
                at += 1;
                if target >= 0.0 || at == tokens.end || words[at] != word || work.topics[at] != from
                {
                    break target;
                }
                frozen.rows.prefetch(word_at(at + AHEAD), word_at(at + 2 * AHEAD));
            };
            if target < 0.0 {
                continue;
            }
            let mut to = frozen.topics;
            if target < in_row {
                let index = draw::find_in_row(lanes, &sums[..row.topics.len()], target);
                to = row.topics.as_flattened()[index];
            }
            let is_in_row = to != frozen.topics;
            if !is_in_row {
                to = document.find_other(simd, from, (target - in_row) / frozen.beta, frozen);
            }
            if words.get(at) == Some(&word) {
                if std::mem::replace(&mut copied, word) != word {
                    copy.copy_from(frozen.rows.row(word));
                }
                if !is_in_row {
                    copy.make_room(to, frozen.topics);
                }
                copy.move_token(simd, from, to);
            }
            document.add(from, -1.0, frozen);
            document.add(to, 1.0, frozen);
            work.topics[at - 1] = to;
            work.moves[*work.moved] = Move { word, from, to };
            *work.moved += 1;
        }
        work.random = random;
    }
}

/// The counts as the current document sees them.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Document {
    /// n_dk
    counts: ByTopic,
    /// n_k + Vβ, with the changes of the task's documents so far.
    totals: ByTopic,
    /// c_k, and their sum.
    coefficients: ByTopic,
    coefficient_sum: f32,
}

impl Document {
    /// Starts on a document with these topics, or on a piece of one that has the counts `whole`.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, frozen: &Frozen, whole: Option<&[u64]>, topics: &[u16]) {
        self.counts[..frozen.alpha.len()].fill(0.0);
        match whole {
            Some(whole) => {
                self.counts.iter_mut().zip(whole).for_each(|(n, &count)| *n = count as f32)
            }
            None => topics.iter().for_each(|&k| self.counts[usize::from(k)] += 1.0),
        }
        let mut sum = f32x8::splat(simd, 0.0);
        for (index, alpha) in frozen.alpha.chunks_exact(CHUNK).enumerate() {
            let own = index * CHUNK..(index + 1) * CHUNK;
            let shares =
                f32x8::from_slice(simd, &self.counts[own.clone()]) + f32x8::from_slice(simd, alpha);
            let chunk = shares / f32x8::from_slice(simd, &self.totals[own.clone()]);
            chunk.store_slice(&mut self.coefficients[own]);
            sum += chunk;
        }
        self.coefficient_sum = sum.reduce_sum();
    }

    /// What c_k would be with so many more of the document's tokens in the topic.
    #[inline(always)]
    fn coefficient(&self, topic: u16, tokens: f32, frozen: &Frozen) -> f32 {
        let k = usize::from(topic);
        (self.counts[k] + tokens + frozen.alpha[k]) / self.total(k, tokens, frozen)
    }

    /// A tiny Vβ is lost in rounding beside n_k, and must come back when a topic is emptied.
    #[inline(always)]
    fn total(&self, k: usize, tokens: f32, frozen: &Frozen) -> f32 {
        let total = self.totals[k] + tokens;
        if total > frozen.least_total { total } else { frozen.least_total }
    }

    #[inline(always)]
    fn add(&mut self, topic: u16, tokens: f32, frozen: &Frozen) {
        let k = usize::from(topic);
        let coefficient = self.coefficient(topic, tokens, frozen);
        self.coefficient_sum +=
            coefficient - std::mem::replace(&mut self.coefficients[k], coefficient);
        self.counts[k] += tokens;
        self.totals[k] = self.total(k, tokens, frozen);
    }

    /// The topic at which the running sum of the coefficients, without that of `own`, passes `rest`.
    #[inline(always)]
    fn find_other<S: Simd>(&mut self, simd: S, own: u16, rest: f32, frozen: &Frozen) -> u16 {
        let kept = std::mem::take(&mut self.coefficients[usize::from(own)]);
        let found = draw::find_in_all(simd, &self.coefficients[..frozen.topics.into()], rest);
        self.coefficients[usize::from(own)] = kept;
        // Only rounding leads past the last topic.
        (found as u16).min(frozen.topics - 1)
    }
}
