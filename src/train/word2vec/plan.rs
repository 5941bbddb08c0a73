//! The windows of a piece of the corpus. They follow from the seed, the epoch and the piece's position alone.

use std::ops::Range;

use rand::Rng;
use rand::seq::SliceRandom;

use super::Settings;
use crate::run::error::Result;
use crate::run::random::{self, Purpose, Stream};
use crate::train::corpus::Corpus;

/// The tokens of a piece.
pub const PIECE: usize = 4096;
/// A piece's windows reach this many times `window` tokens into its neighbours.
const MARGIN: usize = 8;

/// One word to predict from its context.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    pub centre: u32,
    /// All its words, with the centre at `centre_at`.
    words: &'a [u32],
    centre_at: usize,
}

impl Window<'_> {
    /// The context's words.
    #[inline(always)]
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = u32> {
        (0..self.words.len() - 1).map(|at| self.words[at + usize::from(at >= self.centre_at)])
    }
}

/// A window as indices into a plan's `words`.
struct WindowIndices {
    first: u32,
    centre: u32,
    end: u32,
}

#[derive(Default)]
pub struct Plan {
    /// The words that subsampling kept.
    words: Vec<u32>,
    windows: Vec<WindowIndices>,
}

impl Plan {
    pub fn clear(&mut self) {
        self.words.clear();
        self.windows.clear();
    }

    /// The most that a plan of so many pieces takes. Its lists grow by doubling.
    pub fn memory(pieces: usize, settings: &Settings) -> usize {
        2 * pieces * (PIECE + 2 * MARGIN * settings.window) * (4 + size_of::<WindowIndices>())
    }

    #[inline]
    pub fn windows(&self) -> impl ExactSizeIterator<Item = Window<'_>> {
        self.windows.iter().map(|indices| {
            let [first, centre, end] =
                [indices.first, indices.centre, indices.end].map(|at| at as usize);
            Window {
                centre: self.words[centre],
                words: &self.words[first..end],
                centre_at: centre - first,
            }
        })
    }
}

pub struct Planner<'a> {
    corpus: &'a Corpus,
    settings: &'a Settings,
    /// Each word's chance to be kept, out of 2³².
    keep: Vec<u32>,
    /// For each piece and two more, the first document that starts in or after its margin.
    documents: Vec<usize>,
}

impl<'a> Planner<'a> {
    pub fn new(corpus: &'a Corpus, settings: &'a Settings) -> Result<Self> {
        let counts = corpus.vocabulary.counts.load()?;
        let keep = |&count: &u64| {
            let ratio = settings.sample * corpus.tokens.len() as f64 / count as f64;
            if ratio == 0.0 { u32::MAX } else { ((ratio.sqrt() + ratio) * 2f64.powi(32)) as u32 }
        };
        let mut documents = Vec::new();
        let mut document = 0;
        corpus.offsets.scan(0..corpus.offsets.len(), |starts| {
            for &start in starts {
                documents.resize((start as usize + MARGIN * settings.window) / PIECE + 1, document);
                document += 1;
            }
            Ok(())
        })?;
        documents.resize(corpus.tokens.len().div_ceil(PIECE) + 2, document);
        Ok(Self { corpus, settings, keep: counts.iter().map(keep).collect(), documents })
    }

    /// Every piece, shuffled, so that no part of the corpus is always learned last.
    pub fn pieces(&self, epoch: usize) -> Vec<usize> {
        let mut pieces = Vec::from_iter(0..self.corpus.tokens.len().div_ceil(PIECE));
        pieces.shuffle(&mut random::stream(self.settings.seed, Purpose::Shuffle, epoch as u64, 0));
        pieces
    }

    /// Adds a piece's windows to `plan`, and returns how many tokens it has.
    pub fn add(&self, epoch: usize, piece: usize, plan: &mut Plan) -> Result<u64> {
        let all = self.corpus.tokens.len();
        let margin = MARGIN * self.settings.window;
        let own = piece * PIECE..all.min((piece + 1) * PIECE);
        let reach = own.start.saturating_sub(margin)..all.min(own.end + margin);
        let mut random =
            random::stream(self.settings.seed, Purpose::Windows, epoch as u64, piece as u64);
        let mut starts_document = vec![false; reach.len()];
        self.corpus.offsets.scan(self.documents[piece]..self.documents[piece + 2], |starts| {
            let within = starts.iter().filter(|&&start| start < reach.end as u64);
            within.for_each(|&start| starts_document[start as usize - reach.start] = true);
            Ok(())
        })?;
        let mut document = plan.words.len();
        let mut centres = plan.words.len()..plan.words.len();
        let tokens = self.corpus.tokens.window(reach.clone())?;
        for ((token, at), is_start) in tokens.iter().zip(reach).zip(starts_document) {
            if is_start {
                self.add_windows(document, centres.clone(), &mut random, plan);
                document = plan.words.len();
            }
            let is_kept = random.next_u32() <= self.keep[token.word().index()];
            plan.words.push(token.word().0);
            plan.words.truncate(plan.words.len() - usize::from(!is_kept));
            if at < own.start {
                centres.start = plan.words.len();
            } else if at < own.end {
                centres.end = plan.words.len();
            }
        }
        self.add_windows(document, centres, &mut random, plan);
        Ok(own.len() as u64)
    }

    /// Adds the windows of the document that is the plan's words from `start` on. Only the words among `centres`
    /// get one.
    fn add_windows(
        &self,
        start: usize,
        centres: Range<usize>,
        random: &mut Stream,
        plan: &mut Plan,
    ) {
        let end = plan.words.len();
        if end - start < 2 {
            return;
        }
        for centre in start.max(centres.start)..centres.end {
            let reach = 1 + random.next_u32() as usize % self.settings.window;
            plan.windows.push(WindowIndices {
                first: centre.saturating_sub(reach).max(start) as u32,
                centre: centre as u32,
                end: end.min(centre + reach + 1) as u32,
            });
        }
    }
}
