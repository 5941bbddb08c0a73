//! One draw from the weights (n_k + β) c_k: a SIMD pass over all topics that keeps its running
//! sums, and then a search through them without a branch.
//!
//! The topics are laid out as groups of 32. A column is the same index in every group, and the search
//! finds the column first and the group second.

use fearless_simd::{Simd, f32x8, f32x16, i32x16, prelude::*};

/// Rows of topics are padded to a multiple of this.
pub const GROUP: usize = 32;
const VECTORS: usize = GROUP / 8;

/// A count below 2^31.
pub trait Count: Copy + Into<i64> {}
impl Count for u16 {}
impl Count for u32 {}

/// Fills `sums` with the running sum of the weights down each column.
#[inline(always)]
pub fn weigh<S: Simd, C: Count>(
    simd: S,
    row: &[C],
    beta: f32,
    coefficients: &[f32],
    sums: &mut [f32],
) {
    let mut columns = [f32x16::splat(simd, 0.0); GROUP / 16];
    let groups = row.as_chunks::<GROUP>().0.iter().zip(coefficients.as_chunks::<GROUP>().0);
    for ((counts, coefficients), sums) in groups.zip(sums.as_chunks_mut::<GROUP>().0) {
        for (vector, column) in columns.iter_mut().enumerate() {
            let lanes = 16 * vector..16 * vector + 16;
            let counts = &counts[lanes.clone()];
            let counts: f32x16<S> =
                i32x16::from_fn(simd, |lane| counts[lane].into() as i32).to_float();
            *column = (counts + beta)
                .mul_add(f32x16::from_slice(simd, &coefficients[lanes.clone()]), *column);
            column.store_slice(&mut sums[lanes]);
        }
    }
}

/// The column in which `uniform` falls, and how far into it. Columns count lane by lane.
#[inline(always)]
pub fn find_column<S: Simd>(simd: S, sums: &[f32], uniform: f32) -> (usize, f32) {
    let last = sums.last_chunk::<GROUP>().expect("there is a group");
    let [a, b, c, d] = [0, 8, 16, 24].map(|at| &last[at..at + 8]);
    let a = f32x8::from_slice(simd, a);
    let b = f32x8::from_slice(simd, b);
    let c = f32x8::from_slice(simd, c);
    let d = f32x8::from_slice(simd, d);
    let mut ends = (a + b) + (c + d);
    ends += ends.shift_elements_right::<1>(0.0);
    ends += ends.shift_elements_right::<2>(0.0);
    ends += ends.shift_elements_right::<4>(0.0);
    let target = uniform * ends[7];
    let first = ends.shift_elements_right::<1>(0.0);
    let starts = [first, first + a, first + (a + b), first + (a + b) + c];
    let mut passed = 0;
    for start in starts {
        passed = passed << 8 | start.simd_le(target).to_bitmask();
    }
    let index = (passed.count_ones() as usize).wrapping_sub(1);
    let lane = index / VECTORS % 8;
    let vector = index % VECTORS;
    (8 * vector + lane, target - starts[vector][lane])
}

/// The topic at `rest` into `column`, as [`find_column`] gave them. Rounding can, very rarely, give one past the
/// real topics.
#[inline(always)]
pub fn find_topic(sums: &[f32], (column, rest): (usize, f32)) -> usize {
    let groups = sums.as_chunks::<GROUP>().0;
    let rest = rest.to_bits() as i32;
    // The bits of positive floats are in the floats' own order, and compare sooner.
    GROUP * groups.partition_point(|sums| sums[column % GROUP].to_bits() as i32 <= rest) + column
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::run::seeded(300))]
        #[test]
        fn a_draw_agrees_with_a_plain_search(
            cells in prop::collection::vec((0..50u16, 0.01f32..1.0), 1..200),
            uniform in 0f32..1.0,
        ) {
            let (mut row, mut coefficients): (Vec<u16>, Vec<f32>) = cells.iter().copied().unzip();
            let stride = row.len().next_multiple_of(GROUP);
            row.resize(stride, 0);
            coefficients.resize(stride, 0.0);
            let sums = &mut vec![0.0; stride];
            dispatch!(Level::new(), simd => weigh(simd, &row, 0.1, &coefficients, sums));
            let drawn = find_topic(sums, dispatch!(Level::new(), simd => find_column(simd, sums, uniform)));

            let weight = |k: usize| (f64::from(row[k]) + 0.1) * f64::from(coefficients[k]);
            let search_order = |k: usize| (k % 8, k % GROUP / 8, k / GROUP);
            let total: f64 = (0..stride).map(weight).sum();
            let before: f64 = (0..stride).filter(|&k| search_order(k) < search_order(drawn)).map(weight).sum();
            let share = before / total - 1e-5..(before + weight(drawn)) / total + 1e-5;
            prop_assert!(drawn < cells.len() && share.contains(&uniform.into()));
        }
    }
}
