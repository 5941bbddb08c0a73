//! An averaged perceptron over hashed features, which every part of the annotator uses.
//!
//! A feature is a hash, whose template is its place in the list. It picks a spot in one array, and
//! its weights for the classes stand side by side from there. So no feature is stored, scoring is a
//! few vector additions, and all the arithmetic is in integers.

use std::ops::AddAssign;

use fearless_simd::{Level, dispatch};
use rand::Rng;
use rand::seq::SliceRandom;

use crate::math::simd;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::random::{self, Purpose, Stream};
use crate::store::lookup::join;
use crate::store::{Container, Section};

pub const MAX_CLASSES: usize = 512;
const LANES: usize = 16;

#[inline(always)]
fn place(template: usize, feature: u64, weights: usize) -> usize {
    let hash = join(join(feature, template as u64), 0);
    (((hash >> 32) * (weights - MAX_CLASSES) as u64) >> 32) as usize
}

/// Room for the scores of this many classes.
pub fn scores(classes: usize) -> Vec<i32> {
    vec![0; classes.next_multiple_of(2 * LANES)]
}

/// Adds up `WIDTH` classes at a time, in sums of type `S`.
#[inline(always)]
fn add_up<W: Copy, S, const WIDTH: usize>(weights: &[W], places: &[usize], scores: &mut [i32])
where
    S: Copy + Default + From<W> + Into<i32> + AddAssign,
{
    for (part, scores) in scores.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
        let mut sums = [S::default(); WIDTH];
        for place in places {
            let row = &weights[place + part * WIDTH..][..WIDTH];
            sums.iter_mut().zip(row).for_each(|(sum, &weight)| *sum += weight.into());
        }
        *scores = sums.map(Into::into);
    }
}

/// The first of the classes with the highest score.
#[inline(always)]
pub fn best(classes: impl Iterator<Item = usize>, score: impl Fn(usize) -> i32) -> Option<usize> {
    // One number for both, so that no branch depends on the scores.
    let key = |class: usize| i64::from(score(class)) << 32 | i64::from(!(class as u32));
    classes.map(key).max().map(|key| !(key as u32) as usize)
}

#[derive(Clone, Copy)]
pub struct Weights<'a>(pub &'a [i8]);

impl Weights<'_> {
    pub fn section(file: &Container, name: &str) -> Result<Section<i8>> {
        let weights = file.section(name)?;
        match weights.len() > MAX_CLASSES {
            true => Ok(weights),
            false => Err(file.damaged(format_args!("`{name}` is too short"))),
        }
    }

    #[inline]
    pub fn score<const N: usize>(self, features: &[u64; N], scores: &mut [i32]) {
        let places: [usize; N] = std::array::from_fn(|at| place(at, features[at], self.0.len()));
        const { assert!(N < 256, "the sums must fit 16 bits") };
        if scores.len() > 2 * LANES {
            // Or the ends of the rows would be waited for after their starts.
            let last = self.0.as_ptr().wrapping_add(scores.len() - 1);
            places.iter().for_each(|&place| simd::prefetch(last.wrapping_add(place)));
        }
        dispatch!(Level::new(), _simd => match scores.len() {
            LANES => add_up::<_, i16, LANES>(self.0, &places, scores),
            _ => add_up::<_, i16, { 2 * LANES }>(self.0, &places, scores),
        });
    }
}

/// How one perceptron is trained.
#[derive(Clone, Copy)]
pub struct Regime {
    /// The weights for a treebank of a million words. They go by the square root of its size.
    pub weights: usize,
    /// It learns until the right class leads by this much.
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
    /// Of the features that were scored last.
    places: Vec<usize>,
    random: Stream,
}

impl Learner {
    pub fn new(regime: Regime, words: usize, seed: u64) -> Self {
        let (len, random) = (regime.len(words), random::stream(seed, Purpose::Perceptron, 0, 0));
        let (weights, changes) = (vec![0; len], vec![0; len]);
        Self { regime, weights, changes, step: 0, places: Vec::new(), random }
    }

    pub fn score(&mut self, features: &[u64], scores: &mut [i32]) {
        self.step += 1;
        self.places.clear();
        for (template, &feature) in features.iter().enumerate() {
            if (self.random.next_u32() >> 24) as u8 >= self.regime.dropout {
                self.places.push(place(template, feature, self.weights.len()));
            }
        }
        dispatch!(Level::new(), _simd => add_up::<_, i32, LANES>(&self.weights, &self.places, scores));
    }

    pub fn is_unsure(&self, right_score: i32, wrong_score: i32) -> bool {
        right_score - wrong_score <= self.regime.margin
    }

    /// Moves the features that were scored last from one class towards another.
    pub fn update(&mut self, right: usize, wrong: usize) {
        for (class, change) in [(right, 1), (wrong, -1)].into_iter().filter(|_| right != wrong) {
            for place in self.places.iter().map(|place| place + class) {
                if let Some(weight) = self.weights[place].checked_add(change) {
                    self.weights[place] = weight;
                    self.changes[place] += self.step * i64::from(change);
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
        if let (Some(right), Some(wrong)) = (best_of(true), best_of(false))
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
pub fn train<T>(
    run: &Run,
    examples: &[T],
    (epochs, seed): (usize, u64),
    mut learn: impl FnMut(&T, usize),
) -> Result<()> {
    let mut order = Vec::from_iter(examples);
    for epoch in 0..epochs {
        order.shuffle(&mut random::stream(seed, Purpose::Shuffle, epoch as u64, 0));
        for batch in order.chunks(256) {
            run.check()?;
            batch.iter().for_each(|example| learn(example, epoch));
            run.progress.advance(batch.len() as u64);
        }
    }
    Ok(())
}
