//! One step of gradient descent: one or two input vectors against a few output vectors.

use fearless_simd::{Simd, f32x16, prelude::*};

use crate::math::simd::prefetch;

pub type Row = [[f32; 16]];

/// Outputs are taken this many at a time, so that their sums and gradients stay in registers.
const TILE: usize = 6;

/// σ(z) and ln(1 + eᶻ), to within 10⁻⁴.
#[inline(always)]
pub fn logistic<S: Simd>(simd: S, z: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    // e^|z| is the 16th power of a short series.
    let one = f32x16::splat(simd, 1.0);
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

pub struct Descent<'a, S> {
    pub simd: S,
    pub rate: f32,
    /// Rows that will be needed soon. Each pass over the vectors fetches one on its way.
    pub upcoming: &'a mut Vec<*const [f32; 16]>,
}

impl<S: Simd> Descent<'_, S> {
    /// Moves the inputs and the outputs, of which the first is the centre and the rest are negatives.
    /// Returns the loss before the step. Two inputs share every load and store of an output.
    #[inline(always)]
    pub fn step<const M: usize, R: AsMut<Row>>(
        &mut self,
        mut inputs: [&mut Row; M],
        outputs: &mut [R],
    ) -> f32 {
        let mut loss = 0.0;
        let inputs = &mut inputs;
        for (index, tile) in outputs.chunks_mut(TILE).enumerate() {
            let has_centre = index == 0;
            loss += match tile.len() {
                1 => self.tile::<M, 1, R>(inputs, tile, has_centre),
                2 => self.tile::<M, 2, R>(inputs, tile, has_centre),
                3 => self.tile::<M, 3, R>(inputs, tile, has_centre),
                4 => self.tile::<M, 4, R>(inputs, tile, has_centre),
                5 => self.tile::<M, 5, R>(inputs, tile, has_centre),
                _ => self.tile::<M, TILE, R>(inputs, tile, has_centre),
            };
        }
        loss
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "counted loops are unrolled into registers")]
    fn tile<const M: usize, const N: usize, R: AsMut<Row>>(
        &mut self,
        inputs: &mut [&mut Row; M],
        outputs: &mut [R],
        has_centre: bool,
    ) -> f32 {
        let simd = self.simd;
        let len = inputs[0].len();
        let width = <S::f32s as SimdBase<S>>::LEN;
        let inputs = cut::<M, _>(inputs, len);
        let outputs = cut::<N, _>(outputs, len);
        let zero = S::f32s::splat(simd, 0.0);

        let mut sums = [[zero; M]; N];
        let mut x = [zero; M];
        let ahead = self.upcoming.pop().unwrap_or(inputs[0].as_ptr());
        for at in 0..len {
            prefetch(ahead.wrapping_add(at));
            for part in 0..16 / width {
                let lanes = part * width..(part + 1) * width;
                for m in 0..M {
                    x[m] = S::f32s::from_slice(simd, &inputs[m][at][lanes.clone()]);
                }
                for n in 0..N {
                    let output = S::f32s::from_slice(simd, &outputs[n][at][lanes.clone()]);
                    for m in 0..M {
                        sums[n][m] = output.mul_add(x[m], sums[n][m]);
                    }
                }
            }
        }

        let mut scores = [0.0; 16];
        for n in 0..N {
            for m in 0..M {
                scores[n * M + m] = sums[n][m].reduce_sum();
            }
        }
        let signs = f32x16::from_fn(simd, |lane| if has_centre && lane < M { -1.0 } else { 1.0 });
        let (errors, losses) = logistic(simd, signs * f32x16::from_slice(simd, &scores));
        let steps = (errors * signs * -self.rate).to_array();
        let mut gradients = sums;
        for n in 0..N {
            for m in 0..M {
                gradients[n][m] = S::f32s::splat(simd, steps[n * M + m]);
            }
        }

        let ahead = self.upcoming.pop().unwrap_or(inputs[0].as_ptr());
        for at in 0..len {
            prefetch(ahead.wrapping_add(at));
            for part in 0..16 / width {
                let lanes = part * width..(part + 1) * width;
                for m in 0..M {
                    x[m] = S::f32s::from_slice(simd, &inputs[m][at][lanes.clone()]);
                }
                let mut moved = x;
                for n in 0..N {
                    let output = &mut outputs[n][at][lanes.clone()];
                    let before = S::f32s::from_slice(simd, output);
                    let mut after = before;
                    for m in 0..M {
                        moved[m] = before.mul_add(gradients[n][m], moved[m]);
                        after = x[m].mul_add(gradients[n][m], after);
                    }
                    after.store_slice(output);
                }
                for m in 0..M {
                    moved[m].store_slice(&mut inputs[m][at][lanes.clone()]);
                }
            }
        }
        (losses * f32x16::from_fn(simd, |lane| f32::from(lane < M * N))).reduce_sum()
    }
}

/// The first `N` rows, each cut to `len`, so that the compiler knows their length and drops the bounds checks.
#[inline(always)]
fn cut<const N: usize, R: AsMut<Row>>(all: &mut [R], len: usize) -> [&mut Row; N] {
    let mut rows: [&mut Row; N] = std::array::from_fn(|_| Default::default());
    for (row, whole) in rows.iter_mut().zip(&mut all[..N]) {
        *row = &mut whole.as_mut()[..len];
    }
    rows
}
