//! Trains the averaged perceptron whose weights [`crate::annotator::perceptron`] reads.

use fearless_simd::{Level, dispatch};
use rand::Rng;
use rand::seq::SliceRandom;

use crate::annotator::Settings;
use crate::annotator::perceptron::{LANES, MAX_CLASSES, add_up, best, row_start};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::random::{self, Purpose, Stream};

/// How one perceptron is trained.
#[derive(Clone, Copy)]
pub struct Regime {
    /// The number of weights for a treebank of a million words. It goes by the square root of the
    /// treebank's size.
    pub weights: usize,
    /// The perceptron learns until the right class leads by this much.
    pub margin: i32,
    /// Each feature is left out this many times in 256, so that none is relied on.
    pub dropout: u8,
}

impl Regime {
    fn len(self, words: usize) -> usize {
        self.weights / 1000 * words.clamp(100, 500_000).isqrt() + MAX_CLASSES
    }

    pub fn memory(self, words: usize) -> usize {
        self.len(words) * (size_of::<i16>() + size_of::<i64>() + size_of::<i8>())
    }
}

pub struct Learner {
    regime: Regime,
    weights: Vec<i16>,
    /// Each change times the step at which it was made, from which the averages follow.
    changes: Vec<i64>,
    step: i64,
    /// Where the rows of the features that were scored last start in `weights`.
    row_starts: Vec<usize>,
    random: Stream,
}

impl Learner {
    pub fn new(regime: Regime, words: usize, seed: u64) -> Self {
        let len = regime.len(words);
        let random = random::stream(seed, Purpose::Perceptron, 0, 0);
        let weights = vec![0; len];
        let changes = vec![0; len];
        Self { regime, weights, changes, step: 0, row_starts: Vec::new(), random }
    }

    pub fn score(&mut self, features: &[u64], scores: &mut [i32]) {
        self.step += 1;
        self.row_starts.clear();
        for (template, &feature) in features.iter().enumerate() {
            if (self.random.next_u32() >> 24) as u8 >= self.regime.dropout {
                self.row_starts.push(row_start(template, feature, self.weights.len()));
            }
        }
        dispatch!(Level::new(), _simd => add_up::<_, i32, LANES>(&self.weights, &self.row_starts, scores));
    }

    pub fn is_unsure(&self, right_score: i32, wrong_score: i32) -> bool {
        right_score - wrong_score <= self.regime.margin
    }

    /// Moves the features that were scored last from one class towards another.
    pub fn update(&mut self, right: usize, wrong: usize) {
        if right == wrong {
            return;
        }
        for (class, change) in [(right, 1), (wrong, -1)] {
            for index in self.row_starts.iter().map(|start| start + class) {
                if let Some(weight) = self.weights[index].checked_add(change) {
                    self.weights[index] = weight;
                    self.changes[index] += self.step * i64::from(change);
                }
            }
        }
    }

    /// Learns from the scores of the last features, where the classes among `all` differ in cost.
    pub fn correct(
        &mut self,
        scores: &[i32],
        all: impl Iterator<Item = usize> + Clone,
        is_right: impl Fn(usize) -> bool,
    ) {
        let best_of = |wanted| {
            best(all.clone().filter(|&class| is_right(class) == wanted), |class| scores[class])
        };
        if let Some(right) = best_of(true)
            && let Some(wrong) = best_of(false)
            && self.is_unsure(scores[right], scores[wrong])
        {
            self.update(right, wrong);
        }
    }

    /// The averages over all steps, scaled to fill a byte.
    pub fn finish(self) -> Vec<i8> {
        let sums = self.weights.iter().zip(&self.changes);
        let sums = sums.map(|(&weight, changes)| i64::from(weight) * (self.step + 1) - changes);
        let largest = sums.clone().map(i64::abs).max().unwrap_or(0).max(1) as f64;
        sums.map(|sum| (sum as f64 / largest * 127.0).round() as i8).collect()
    }
}

/// Hands over every example in each epoch, counted from 0, in an order that the seed fixes.
pub fn run_epochs<T>(
    run: &Run,
    examples: &[T],
    settings: Settings,
    learn: &mut dyn FnMut(&T, usize),
) -> Result<()> {
    let mut order = Vec::from_iter(examples);
    for epoch in 0..settings.epochs {
        order.shuffle(&mut random::stream(settings.seed, Purpose::Shuffle, epoch as u64, 0));
        for batch in order.chunks(256) {
            run.check()?;
            for example in batch {
                learn(example, epoch);
            }
            run.progress.advance(batch.len() as u64);
        }
    }
    Ok(())
}
