//! A unit vector in whole numbers, with a bound on what that loses.
//!
//! For unit vectors q and x, q·x ≤ q̂·x̂ + |x − x̂| + |q − q̂| (1 + |x − x̂|). So a search reads a quarter
//! of the bytes, and needs a document's own vector only if its bound could reach the best so far.

use fearless_simd::{Level, dispatch};

use crate::math::simd;

const LANES: usize = 32;

pub fn width(dim: usize) -> usize {
    dim.next_multiple_of(LANES)
}

pub struct Sketch<T> {
    pub values: Vec<T>,
    pub scale: f32,
    /// The length of the difference between the unit vector and its sketch.
    pub error: f32,
}

/// Rounds a vector's direction to whole numbers up to `largest`. Topic shares are compared by their
/// square roots, which make a unit vector.
fn sketch<T: Copy + Default + Into<f32>>(
    vector: &[f32],
    is_shares: bool,
    largest: f32,
    round: fn(f32) -> T,
) -> Sketch<T> {
    let mut unit = Vec::from_iter(vector.iter().map(|&x| if is_shares { x.sqrt() } else { x }));
    let length = simd::dot(&unit, &unit).sqrt().max(1e-30);
    unit.iter_mut().for_each(|x| *x /= length);
    let scale = unit.iter().fold(1e-30, |most: f32, x| most.max(x.abs())) / largest;
    let mut values = Vec::from_iter(unit.iter().map(|x| round(x / scale + 0.5f32.copysign(*x))));
    unit.iter_mut().zip(&values).for_each(|(x, &kept)| *x -= scale * kept.into());
    values.resize(width(vector.len()), T::default());
    Sketch { values, scale, error: simd::dot(&unit, &unit).sqrt() }
}

#[cfg(feature = "train")]
pub fn of_document(vector: &[f32], is_shares: bool) -> Sketch<i8> {
    sketch(vector, is_shares, 127.0, |x| x as i8)
}

/// Sketches a query as finely as a dot product in 32 bits allows.
pub fn of_query(vector: &[f32], is_shares: bool) -> Sketch<i16> {
    let largest = (i32::MAX as usize / (128 * vector.len())).clamp(2, i16::MAX as usize) - 1;
    sketch(vector, is_shares, largest as f32, |x| x as i16)
}

impl Sketch<i16> {
    /// The most that its dot product with each document can be. `scales` has each one's scale and error.
    pub fn bounds(&self, sketches: &[i8], scales: &[f32], bounds: &mut [f32]) {
        let rows = sketches.chunks_exact(self.values.len()).zip(scales.as_chunks().0);
        dispatch!(Level::new(), _simd => {
            for (bound, (row, [scale, error])) in bounds.iter_mut().zip(rows) {
                *bound = dot(row, &self.values) as f32 * scale * self.scale + error + self.error * (1.0 + error);
            }
        });
    }
}

#[inline(always)]
fn dot(row: &[i8], query: &[i16]) -> i32 {
    row.iter()
        .zip(query)
        .fold(0, |sum: i32, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
}

#[cfg(all(test, feature = "train"))]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::run::seeded(300))]
        #[test]
        fn the_bound_is_above_the_cosine_and_near_it(pairs in prop::collection::vec((-9f32..9., -9f32..9.), 1..700)) {
            let (a, b): (Vec<f32>, Vec<f32>) = pairs.into_iter().unzip();
            for other in [&a, &b] {
                let cosine = simd::dot(&a, other) / (simd::dot(&a, &a) * simd::dot(other, other)).sqrt();
                let document = of_document(other, false);
                let mut bound = [0.0];
                of_query(&a, false).bounds(&document.values, &[document.scale, document.error], &mut bound);
                prop_assert!((cosine - 1e-5..cosine + 0.02).contains(&bound[0]), "{bound:?} for {cosine}");
            }
        }
    }
}
