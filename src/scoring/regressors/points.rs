//! Points in the space of the measures, stored a measure at a time so that one query meets many.

use fearless_simd::{Level, dispatch};

/// Sums of this many points stay in registers.
const BLOCK: usize = 64;
const TILE: usize = 6 * BLOCK;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Points {
    len: usize,
    values: Vec<f32>,
}

impl Points {
    /// `values` has the first coordinate of all `len` points, then the second, and so on.
    pub fn new(len: usize, values: Vec<f32>) -> Self {
        Self { len, values }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[cfg(feature = "train")]
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub fn columns(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.len.max(1))
    }

    pub fn rows(&self, chosen: &[usize]) -> Self {
        let values = self.columns().flat_map(|column| chosen.iter().map(|&index| column[index]));
        Self::new(chosen.len(), values.collect())
    }

    pub fn with_columns(&self, chosen: &[usize]) -> Self {
        let columns = chosen.iter().flat_map(|&index| &self.values[index * self.len..][..self.len]);
        Self::new(self.len, columns.copied().collect())
    }

    pub fn dots(&self, query: &[f32]) -> Vec<f32> {
        dispatch!(Level::new(), _simd => self.sums(query, |a, b| a * b, |sum| sum))
    }

    /// The indices of the `count` nearest points, in ascending order. Among equally near points the
    /// earlier are taken.
    pub fn nearest(&self, query: &[f32], count: usize) -> Vec<usize> {
        let distances =
            dispatch!(Level::new(), _simd => self.sums(query, |a, b| (a - b) * (a - b), |sum| sum));
        // The bits of floats from zero up are in their order.
        let mut ranked = Vec::from_iter(
            distances.iter().map(|distance| distance.to_bits()).zip(0..self.len as u32),
        );
        let (closest, _, _) = ranked.select_nth_unstable(count);
        let mut nearest = Vec::from_iter(closest.iter().map(|&(_, point)| point as usize));
        nearest.sort_unstable();
        nearest
    }

    /// exp(−gamma |point − query|²)
    pub fn gaussians(&self, query: &[f32], gamma: f32) -> Vec<f32> {
        let finish = |sum: f32| exp_of_negative(gamma * sum);
        dispatch!(Level::new(), _simd => self.sums(query, |a, b| (a - b) * (a - b), finish))
    }

    /// For each query, the sum of its [`Self::gaussians`] times `weights`. A run of points meets all
    /// the queries while it is in the first cache.
    pub fn expansions(&self, queries: &[Vec<f32>], gamma: f32, weights: &[f64]) -> Vec<f64> {
        let mut sums = vec![WeightedSum::default(); queries.len()];
        let mut tile = Self::default();
        for (from, weights) in (0..).step_by(TILE).zip(weights.chunks(TILE)) {
            tile.len = weights.len();
            tile.values.clear();
            self.columns()
                .for_each(|column| tile.values.extend_from_slice(&column[from..][..weights.len()]));
            for (sum, query) in sums.iter_mut().zip(queries) {
                sum.add(weights, &tile.gaussians(query, gamma));
            }
        }
        sums.iter().map(WeightedSum::total).collect()
    }

    #[inline(always)]
    fn sums(
        &self,
        query: &[f32],
        term: impl Fn(f32, f32) -> f32,
        finish: impl Fn(f32) -> f32,
    ) -> Vec<f32> {
        let mut all = vec![0.0; self.len];
        let (blocks, rest) = all.as_chunks_mut::<BLOCK>();
        for (index, block) in blocks.iter_mut().enumerate() {
            let mut sums = [0.0; BLOCK];
            for (column, &own) in self.columns().zip(query) {
                let values = &column.as_chunks::<BLOCK>().0[index];
                (0..BLOCK).for_each(|lane| sums[lane] += term(values[lane], own));
            }
            *block = sums;
        }
        for (column, &own) in self.columns().zip(query) {
            let values = column.as_chunks::<BLOCK>().1;
            rest.iter_mut().zip(values).for_each(|(sum, &value)| *sum += term(value, own));
        }
        for sum in &mut all {
            *sum = finish(*sum);
        }
        all
    }
}

/// A running dot product. It keeps eight partial sums, which hides the latency of each addition.
#[derive(Clone, Default)]
pub struct WeightedSum([f64; 8]);

impl WeightedSum {
    pub fn add(&mut self, weights: &[f64], values: &[f32]) -> &Self {
        let (weights, weights_rest) = weights.as_chunks::<8>();
        let (values, values_rest) = values.as_chunks::<8>();
        let mut sums = self.0;
        dispatch!(Level::new(), _simd => for (weights, values) in weights.iter().zip(values) {
            (0..8).for_each(|lane| sums[lane] += weights[lane] * f64::from(values[lane]));
        });
        let rest = weights_rest.iter().zip(values_rest);
        sums.iter_mut().zip(rest).for_each(|(sum, (weight, &x))| *sum += weight * f64::from(x));
        self.0 = sums;
        self
    }

    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }
}

/// exp(−x) for x from 0, in plain arithmetic that vectorizes and is the same on every processor.
#[inline(always)]
fn exp_of_negative(x: f32) -> f32 {
    // Adding this rounds to a whole number, which the low bits then hold.
    const ROUNDER: f32 = (3 << 22) as f32;
    // ln 2, as a part whose small multiples are exact, and the rest.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    // No product of two such values is subnormal, which would be slow.
    let x = if x < 40.0 { -x } else { -40.0 };
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let halvings = rounded - ROUNDER;
    let r = x - halvings * LN_2[0] - halvings * LN_2[1];
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * tail)));
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[cfg(all(test, feature = "train"))]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::run::seeded(50))]
        #[test]
        fn the_kernels_agree_with_plain_loops(
            rows in prop::collection::vec(prop::array::uniform3(-3f32..3.), 1..900),
        ) {
            let points = Points::from_rows(&rows);
            let query = rows[0];
            let weights = Vec::from_iter(rows.iter().map(|row| f64::from(row[0])));
            let whole = WeightedSum::default().add(&weights, &points.gaussians(&query, 0.7)).total();
            prop_assert_eq!(points.expansions(&[query.to_vec()], 0.7, &weights), [whole]);
            let found = points.dots(&query).into_iter().zip(points.gaussians(&query, 0.7));
            for (row, (dot, gaussian)) in rows.iter().zip(found) {
                let pairs = row.iter().zip(query).map(|(&a, b)| (f64::from(a), f64::from(b)));
                let plain = (-0.7 * pairs.clone().map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp();
                prop_assert!((f64::from(gaussian) - plain).abs() < 1e-5 * plain + 1e-17);
                prop_assert!((f64::from(dot) - pairs.map(|(a, b)| a * b).sum::<f64>()).abs() < 1e-5);
            }
        }
    }
}
