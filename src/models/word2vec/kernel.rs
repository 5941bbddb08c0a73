//! One step of gradient descent: an input vector against a few output vectors.

use fearless_simd::{Simd, f32x16, prelude::*};

use crate::math::simd::prefetch;

pub type Row = [[f32; 16]];

/// Outputs are taken this many at a time, so that their sums and gradients stay in registers.
const TILE: usize = 6;

/// σ(z) and ln(1 + eᶻ), tabulated and interpolated to within 10⁻⁴.
pub struct Logistic([[f32; 2]; Self::POINTS + 2]);

impl Logistic {
    const POINTS: usize = 512;
    const LIMIT: f32 = 12.0;
    const PER_UNIT: f32 = Self::POINTS as f32 / (2.0 * Self::LIMIT);

    pub fn new() -> Self {
        Self(std::array::from_fn(|point| {
            let power =
                libm::exp(point as f64 / f64::from(Self::PER_UNIT) - f64::from(Self::LIMIT));
            [(power / (1.0 + power)) as f32, libm::log1p(power) as f32]
        }))
    }

    #[inline(always)]
    pub fn at(&self, z: f32) -> [f32; 2] {
        let within = z.clamp(-Self::LIMIT, Self::LIMIT);
        let place = (within + Self::LIMIT) * Self::PER_UNIT;
        let point = (place as i32).clamp(0, Self::POINTS as i32);
        let (low, high) = (self.0[point as usize], self.0[point as usize + 1]);
        let between =
            |column: usize| low[column] + (place - point as f32) * (high[column] - low[column]);
        [between(0), between(1) + (z - within).max(0.0)]
    }
}

pub struct Descent<'a, S> {
    pub simd: S,
    pub logistic: &'a Logistic,
    pub rate: f32,
    /// Rows that will be needed soon. Each pass over the vectors fetches one on its way.
    pub upcoming: &'a mut Vec<*const [f32; 16]>,
}

impl<S: Simd> Descent<'_, S> {
    /// Moves `input` and the outputs, of which the first is the centre and the rest are negatives.
    /// Returns the loss before the step.
    #[inline(always)]
    pub fn step<R: AsMut<Row>>(&mut self, input: &mut Row, outputs: &mut [R]) -> f32 {
        let mut loss = 0.0;
        for (index, tile) in outputs.chunks_mut(TILE).enumerate() {
            let has_centre = index == 0;
            loss += match tile.len() {
                1 => self.tile::<1, R>(input, tile, has_centre),
                2 => self.tile::<2, R>(input, tile, has_centre),
                3 => self.tile::<3, R>(input, tile, has_centre),
                4 => self.tile::<4, R>(input, tile, has_centre),
                5 => self.tile::<5, R>(input, tile, has_centre),
                _ => self.tile::<TILE, R>(input, tile, has_centre),
            };
        }
        loss
    }

    #[inline(always)]
    fn tile<const N: usize, R: AsMut<Row>>(
        &mut self,
        input: &mut Row,
        outputs: &mut [R],
        has_centre: bool,
    ) -> f32 {
        let (simd, len) = (self.simd, input.len());
        let mut rows: [&mut Row; N] = std::array::from_fn(|_| Default::default());
        for (row, output) in rows.iter_mut().zip(&mut outputs[..N]) {
            *row = &mut output.as_mut()[..len];
        }

        let (mut sums, ahead) = ([f32x16::splat(simd, 0.0); N], self.upcoming.pop());
        let ahead = ahead.unwrap_or(input.as_ptr());
        for at in 0..len {
            prefetch(ahead.wrapping_add(at));
            let x = f32x16::from_slice(simd, &input[at]);
            for (sum, row) in sums.iter_mut().zip(&rows) {
                *sum = f32x16::from_slice(simd, &row[at]).mul_add(x, *sum);
            }
        }

        let (mut gradients, mut loss) = (sums, 0.0);
        for (index, gradient) in gradients.iter_mut().enumerate() {
            let sign = if has_centre && index == 0 { -1.0 } else { 1.0 };
            let [error, own_loss] = self.logistic.at(sign * gradient.reduce_sum());
            *gradient = f32x16::splat(simd, -sign * self.rate * error);
            loss += own_loss;
        }

        let ahead = self.upcoming.pop().unwrap_or(input.as_ptr());
        for at in 0..len {
            prefetch(ahead.wrapping_add(at));
            let x = f32x16::from_slice(simd, &input[at]);
            let mut moved = x;
            for (&gradient, row) in gradients.iter().zip(&mut rows) {
                let output = f32x16::from_slice(simd, &row[at]);
                moved = output.mul_add(gradient, moved);
                x.mul_add(gradient, output).store_slice(&mut row[at]);
            }
            moved.store_slice(&mut input[at]);
        }
        loss
    }
}
