//! Gradient descent on pairs of an input and an output vector, a few pairs at a time.
//!
//! The pairs of a step share their negatives, so each load of a negative serves them all. A tile of negatives is
//! scored with all the pairs before any vector changes, and the changes add up.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{Simd, f32x8, prelude::*};
use rand::Rng;

use super::Loss;
use super::classes::Index;
use super::noise::Noise;
use crate::math::simd::prefetch;
use crate::math::wide::{Kernel, Wide};
use crate::run::random::Stream;

/// The pairs of a step.
pub const STEP: usize = 4;
/// Fetching a negative from memory takes longer than using it, so it serves this many steps.
pub const USES: usize = 2;
/// Negatives are taken this many at a time, so that they stay in registers.
pub const TILE: usize = 5;
const LINE_BYTES: usize = 64;

/// An input that should predict an output.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pair {
    pub input: Index,
    pub output: Index,
}

/// σ(z) and ln(1 + eᶻ), to within 10⁻⁴.
#[inline(always)]
pub fn logistic<S: Simd>(simd: S, z: f32x8<S>) -> (f32x8<S>, f32x8<S>) {
    // e^|z| is the 16th power of a short series.
    let one = f32x8::splat(simd, 1.0);
    let x = z.abs().min(16.0) * (1.0 / 16.0);
    let square = x * x;
    let mut power =
        x.mul_add(1.0 / 6.0, 0.5).mul_add(square, x + 1.0) + square * square * (1.0 / 24.0);
    for _ in 0..4 {
        power *= power;
    }
    let least = one / (power + 1.0);
    // ln(1 + e^−|z|) = 2 artanh(s)
    let s = one / power.mul_add(2.0, 1.0);
    let square = s * s;
    let series =
        square.mul_add(2.0 / 7.0, 2.0 / 5.0).mul_add(square, 2.0 / 3.0).mul_add(square, 2.0);
    (z.simd_gt(0.0).select(one - least, least), series.mul_add(s, (z + z.abs()) * 0.5))
}

/// Learns some pairs in order. Their outputs are all of one class.
pub struct Descent<'a> {
    pub pairs: &'a [Pair],
    /// Rows of `stride` floats.
    pub inputs: &'a mut [f32],
    pub outputs: &'a mut [f32],
    pub stride: usize,
    pub noise: &'a Noise,
    pub negatives: usize,
    pub random: Stream,
    /// From the first pair to the last.
    pub rates: Range<f32>,
}

impl Kernel for Descent<'_> {
    type Output = Loss;

    #[inline(always)]
    fn run<W: Wide>(self, wide: W) -> Loss {
        let Self { pairs, noise, mut random, rates, .. } = self;
        let [inputs, outputs] =
            [self.inputs, self.outputs].map(|rows| Table::<W>::new(rows, self.stride));
        let mut draw = |drawn: &mut [Index]| drawn.fill_with(|| noise.draw(random.next_u64()));
        let [mut negatives, mut next_negatives] = [(); 2].map(|()| vec![0; self.negatives]);
        draw(&mut next_negatives);
        let mut sum = 0.0;
        for (number, own) in pairs.chunks(STEP).enumerate() {
            if number % USES == 0 {
                std::mem::swap(&mut negatives, &mut next_negatives);
                draw(&mut next_negatives);
            }
            let share = (number * STEP) as f32 / pairs.len() as f32;
            let pair = |at: usize| pairs[(number * STEP + at).min(pairs.len() - 1)];
            let mut step = Step {
                wide,
                inputs,
                outputs,
                pairs: std::array::from_fn(pair),
                len: own.len(),
                rate: rates.start + (rates.end - rates.start) * share,
                upcoming: [std::ptr::null(); UPCOMING],
            };
            for index in 0..self.negatives.div_ceil(TILE).max(1) {
                let tile = &negatives[index * TILE..];
                for at in 0..STEP {
                    let next = pair(STEP + at);
                    step.upcoming[2 * at] = inputs.address(next.input);
                    step.upcoming[2 * at + 1] = outputs.address(next.output);
                }
                for at in 0..2 {
                    let next = next_negatives.get(index * TILE + 2 * (number % USES) + at);
                    step.upcoming[2 * STEP + at] = outputs.address(next.copied().unwrap_or(0));
                }
                let is_first = index == 0;
                sum += f64::from(match tile.len() {
                    0 => step.take::<0>(tile, is_first),
                    1 => step.take::<1>(tile, is_first),
                    2 => step.take::<2>(tile, is_first),
                    3 => step.take::<3>(tile, is_first),
                    4 => step.take::<4>(tile, is_first),
                    _ => step.take::<TILE>(tile, is_first),
                });
            }
        }
        Loss { sum, examples: pairs.len() as u64 }
    }
}

/// A vector. One step may change it under several names.
type Row<W> = [Cell<<W as Wide>::Lanes>];

#[derive(Clone, Copy)]
struct Table<'a, W: Wide> {
    all: &'a Row<W>,
    len: usize,
}

impl<'a, W: Wide> Table<'a, W> {
    #[inline(always)]
    fn new(rows: &'a mut [f32], stride: usize) -> Self {
        let all = Cell::from_mut(bytemuck::cast_slice_mut(rows)).as_slice_of_cells();
        Self { all, len: stride / W::LANES }
    }

    /// All rows are cut to the same `len`, so that the compiler drops the bounds checks.
    #[inline(always)]
    fn rows<const N: usize>(self, index: impl Fn(usize) -> Index, len: usize) -> [&'a Row<W>; N] {
        let mut rows: [&Row<W>; N] = [&[]; N];
        for (at, row) in rows.iter_mut().enumerate() {
            *row = &self.all[usize::from(index(at)) * len..][..len];
        }
        rows
    }

    #[inline(always)]
    fn address(self, index: Index) -> *const u8 {
        self.all.as_ptr().wrapping_add(usize::from(index) * self.len).cast()
    }
}

/// A step fetches the next one's pairs, and two of the next negatives.
const UPCOMING: usize = 2 * STEP + 2;

/// For the pairs' own outputs and then for each negative, a number for each pair.
type Scores = [[f32; STEP]; TILE + 1];

struct Step<'a, W: Wide> {
    wide: W,
    inputs: Table<'a, W>,
    outputs: Table<'a, W>,
    /// Only the first `len` count.
    pairs: [Pair; STEP],
    len: usize,
    rate: f32,
    upcoming: [*const u8; UPCOMING],
}

#[allow(clippy::needless_range_loop, reason = "counted loops are unrolled into registers")]
impl<W: Wide> Step<'_, W> {
    /// Learns from `N` negatives, and with the first tile from the pairs' own outputs. Returns the loss.
    #[inline(always)]
    fn take<const N: usize>(&self, tile: &[Index], is_first: bool) -> f32 {
        let len = self.inputs.len;
        let inputs = self.inputs.rows::<STEP>(|at| self.pairs[at].input, len);
        let outputs = self.outputs.rows::<STEP>(|at| self.pairs[at].output, len);
        let negatives = self.outputs.rows::<N>(|at| tile[at], len);
        let mut scores = Scores::default();
        self.score::<0, N>(inputs, outputs, negatives, &mut scores);
        self.score::<2, N>(inputs, outputs, negatives, &mut scores);

        // A negative that is a pair's own output is left out.
        let mut signs = Scores::default();
        for at in 0..STEP {
            signs[0][at] = -f32::from(is_first && at < self.len);
            for n in 0..N {
                signs[n + 1][at] = f32::from(at < self.len && tile[n] != self.pairs[at].output);
            }
        }
        let simd = self.wide.simd();
        let mut loss = f32x8::splat(simd, 0.0);
        let all = scores.as_flattened_mut().chunks_exact_mut(8);
        for (scores, signs) in all.zip(signs.as_flattened().chunks_exact(8)) {
            let signs = f32x8::from_slice(simd, signs);
            let (errors, losses) = logistic(simd, signs * f32x8::from_slice(simd, scores));
            (errors * signs * -self.rate).store_slice(scores);
            loss = losses.mul_add(signs.abs(), loss);
        }
        self.descend(inputs, outputs, negatives, &mut scores);
        loss.reduce_sum()
    }

    /// The dot products of two pairs, from the pair `FIRST` on.
    #[inline(always)]
    fn score<const FIRST: usize, const N: usize>(
        &self,
        inputs: [&Row<W>; STEP],
        outputs: [&Row<W>; STEP],
        negatives: [&Row<W>; N],
        scores: &mut Scores,
    ) {
        let wide = self.wide;
        let mut own = [wide.splat(0.0); 2];
        let mut sums = [own; N];
        for at in 0..inputs[0].len() {
            self.fetch::<2>(FIRST, at);
            let x = [wide.load(inputs[FIRST][at].get()), wide.load(inputs[FIRST + 1][at].get())];
            for m in 0..2 {
                own[m] = wide.mul_add(wide.load(outputs[FIRST + m][at].get()), x[m], own[m]);
            }
            for n in 0..N {
                let negative = wide.load(negatives[n][at].get());
                for m in 0..2 {
                    sums[n][m] = wide.mul_add(negative, x[m], sums[n][m]);
                }
            }
        }
        for m in 0..2 {
            scores[0][FIRST + m] = wide.sum(own[m]);
            for n in 0..N {
                scores[n + 1][FIRST + m] = wide.sum(sums[n][m]);
            }
        }
    }

    /// Adds to each vector the others, times the steps between them.
    #[inline(always)]
    fn descend<const N: usize>(
        &self,
        inputs: [&Row<W>; STEP],
        outputs: [&Row<W>; STEP],
        negatives: [&Row<W>; N],
        steps: &mut Scores,
    ) {
        let wide = self.wide;
        // Broadcast from memory each time, the steps take no register. The compiler would spill them as whole vectors.
        let steps = std::hint::black_box(steps);
        for at in 0..inputs[0].len() {
            self.fetch::<6>(4, at);
            let mut x = [wide.splat(0.0); STEP];
            let mut changes = x;
            for m in 0..STEP {
                x[m] = wide.load(inputs[m][at].get());
                let (output, step) = (wide.load(outputs[m][at].get()), wide.splat(steps[0][m]));
                outputs[m][at].set(wide.lanes(wide.mul_add(x[m], step, output)));
                changes[m] = wide.mul_add(output, step, changes[m]);
            }
            for n in 0..N {
                let before = wide.load(negatives[n][at].get());
                let mut after = before;
                for m in 0..STEP {
                    let step = wide.splat(steps[n + 1][m]);
                    changes[m] = wide.mul_add(before, step, changes[m]);
                    after = wide.mul_add(x[m], step, after);
                }
                negatives[n][at].set(wide.lanes(after));
            }
            for m in 0..STEP {
                inputs[m][at].set(wide.lanes(wide.add(wide.load(inputs[m][at].get()), changes[m])));
            }
        }
    }

    /// Called for each vector of a row in turn, it fetches `ROWS` of the upcoming rows from `first` on.
    #[inline(always)]
    fn fetch<const ROWS: usize>(&self, first: usize, at: usize) {
        let per_line = (LINE_BYTES / size_of::<W::Lanes>()).min(2);
        let rows = ROWS / per_line;
        let offset = at * size_of::<W::Lanes>();
        for row in 0..rows {
            prefetch(self.upcoming[first + at % per_line * rows + row].wrapping_add(offset));
        }
    }
}
