//! An averaged perceptron over hashed features, which every part of the annotator uses.
//!
//! A feature is a hash, and its template is its index in the list of features. Together they pick
//! an index in one array, from which the feature's weights for the classes stand side by side. So
//! no feature is stored, scoring is a few vector additions, and all the arithmetic is in integers.

use std::ops::AddAssign;

use fearless_simd::{Level, dispatch};

use crate::math::simd;
use crate::run::error::Result;
use crate::store::lookup::join;
use crate::store::{Container, Section};

pub const MAX_CLASSES: usize = 512;
pub const LANES: usize = 16;

/// The index in an array of `weights` weights at which a feature's row of classes starts.
#[inline(always)]
pub fn row_start(template: usize, feature: u64, weights: usize) -> usize {
    let hash = join(join(feature, template as u64), 0);
    (((hash >> 32) * (weights - MAX_CLASSES) as u64) >> 32) as usize
}

/// Room for the scores of this many classes.
pub fn scores(classes: usize) -> Vec<i32> {
    vec![0; classes.next_multiple_of(2 * LANES)]
}

/// Adds up `WIDTH` classes at a time, in sums of type `S`.
#[inline(always)]
pub fn add_up<W: Copy, S, const WIDTH: usize>(
    weights: &[W],
    row_starts: &[usize],
    scores: &mut [i32],
) where
    S: Copy + Default + From<W> + Into<i32> + AddAssign,
{
    for (part, scores) in scores.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
        let mut sums = [S::default(); WIDTH];
        for start in row_starts {
            let row = &weights[start + part * WIDTH..][..WIDTH];
            sums.iter_mut().zip(row).for_each(|(sum, &weight)| *sum += weight.into());
        }
        *scores = sums.map(Into::into);
    }
}

/// The first of the classes with the highest score.
#[inline(always)]
pub fn best(classes: impl Iterator<Item = usize>, score: impl Fn(usize) -> i32) -> Option<usize> {
    // The score and the class make one number, so that no branch depends on the scores.
    let key = |class: usize| i64::from(score(class)) << 32 | i64::from(!(class as u32));
    classes.map(key).max().map(|key| !(key as u32) as usize)
}

#[derive(Clone, Copy)]
pub struct Weights<'a>(pub &'a [i8]);

impl Weights<'_> {
    pub fn section(file: &Container, name: &str) -> Result<Section<i8>> {
        let weights = file.section(name)?;
        if weights.len() <= MAX_CLASSES {
            return Err(file.damaged(format_args!("`{name}` is too short")));
        }
        Ok(weights)
    }

    #[inline]
    pub fn score<const N: usize>(self, features: &[u64; N], scores: &mut [i32]) {
        let row_starts: [usize; N] =
            std::array::from_fn(|index| row_start(index, features[index], self.0.len()));
        const { assert!(N < 256, "the sums must fit 16 bits") };
        if scores.len() > 2 * LANES {
            // Without this prefetch, the ends of the rows would be waited for after their starts.
            let last = self.0.as_ptr().wrapping_add(scores.len() - 1);
            row_starts.iter().for_each(|&start| simd::prefetch(last.wrapping_add(start)));
        }
        dispatch!(Level::new(), _simd => match scores.len() {
            LANES => add_up::<_, i16, LANES>(self.0, &row_starts, scores),
            _ => add_up::<_, i16, { 2 * LANES }>(self.0, &row_starts, scores),
        });
    }
}
