//! The windows of a piece of the corpus, with their negatives. They follow from the seed, the epoch
//! and the piece's position alone.

use std::ops::Range;

use rand::Rng;
use rand::seq::SliceRandom;

use super::Settings;
use super::noise::Noise;
use crate::run::error::Result;
use crate::run::random::{self, Purpose, Stream};
use crate::train::corpus::Corpus;

/// The tokens of a piece.
pub const PIECE: usize = 4096;
/// A piece's windows reach this many times `window` tokens into its neighbours.
pub const MARGIN: usize = 8;
/// Fetching a negative's row from memory takes longer than using it, so it serves this many windows.
const USES: usize = 2;
/// The windows that share a negative are this many times `window` apart, so that they have no context in common.
const APART: usize = 3;

/// One word to predict from its context.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    /// The centre, and then its negatives, all different.
    pub outputs: &'a [u32],
    /// The words before the centre, and those after it.
    pub context: [&'a [u32]; 2],
}

impl Window<'_> {
    pub fn inputs(&self) -> impl Iterator<Item = u32> {
        self.context[0].iter().chain(self.context[1]).copied()
    }
}

/// A window as indices into a plan's `words`, and a range of its `outputs`.
struct WindowIndices {
    first: u32,
    centre: u32,
    end: u32,
    outputs: Range<u32>,
}

#[derive(Default)]
pub struct Plan {
    /// The words that subsampling kept.
    words: Vec<u32>,
    outputs: Vec<u32>,
    windows: Vec<WindowIndices>,
}

impl Plan {
    pub fn clear(&mut self) {
        self.words.clear();
        self.outputs.clear();
        self.windows.clear();
    }

    pub fn len(&self) -> usize {
        self.windows.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Window<'_>> {
        let indices = self.windows.get(index)?;
        let [first, centre, end] =
            [indices.first, indices.centre, indices.end].map(|at| at as usize);
        Some(Window {
            outputs: &self.outputs[indices.outputs.start as usize..indices.outputs.end as usize],
            context: [&self.words[first..centre], &self.words[centre + 1..end]],
        })
    }
}

pub struct Planner<'a> {
    corpus: &'a Corpus,
    pub settings: &'a Settings,
    /// Each word's chance to be kept, out of 2³².
    keep: Vec<u32>,
    noise: Noise,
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
        let weights = counts.iter().map(|&count| libm::pow(count as f64, settings.smoothing));
        let noise = Noise::new(weights.collect());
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
        Ok(Self { corpus, settings, keep: counts.iter().map(keep).collect(), noise, documents })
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
        let first_window = plan.len();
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
        self.add_outputs(first_window, &mut random, plan);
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
                outputs: 0..0,
            });
        }
    }

    /// Draws the negatives of the windows from `first_window` on. One that is the centre, or was drawn twice for
    /// one window, is left out.
    fn add_outputs(&self, first_window: usize, random: &mut Stream, plan: &mut Plan) {
        let Settings { window, negatives, .. } = *self.settings;
        let mut drawn = vec![0; APART * window * negatives];
        for windows in plan.windows[first_window..].chunks_mut(USES * APART * window) {
            drawn.fill_with(|| self.noise.draw(random.next_u64()));
            for (indices, negatives) in windows.iter_mut().zip(drawn.chunks(negatives).cycle()) {
                let first = plan.outputs.len();
                plan.outputs.push(plan.words[indices.centre as usize]);
                for &negative in negatives {
                    if !plan.outputs[first..].contains(&negative) {
                        plan.outputs.push(negative);
                    }
                }
                indices.outputs = first as u32..plan.outputs.len() as u32;
            }
        }
    }
}
