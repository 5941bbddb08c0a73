//! Prefetches, and the small dense kernels.

use fearless_simd::{Level, Simd, dispatch, f32x8, prelude::*};

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is a hint that never faults, and SSE is part of every x86-64.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    // SAFETY: a prefetch is a hint that never faults and changes no register or memory.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// Prefetches a cache line only as far as the second-level cache, which can wait for more lines at
/// once.
#[inline(always)]
#[allow(unsafe_code)]
#[cfg(any(feature = "train", feature = "encoders"))]
pub fn prefetch_far<T>(address: *const T) {
    // SAFETY: as in `prefetch`.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T1);
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(address);
}

/// The dot product. Queries use no fused multiply-add, so a score is the same on every processor.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
        let (a, a_rest) = a.as_chunks::<8>();
        let (b, b_rest) = b.as_chunks::<8>();
        let mut sums = f32x8::splat(simd, 0.0);
        for (a, b) in a.iter().zip(b) {
            sums += f32x8::from_slice(simd, a) * f32x8::from_slice(simd, b);
        }
        let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
        rest.fold(sums.to_array().iter().sum(), |sum: f32, term| sum + term)
    }
    dispatch!(Level::new(), simd => kernel(simd, a, b))
}

/// Appends to `out` the dot product of each of `first`'s rows with each of `second`'s, with the same bits as [`dot`]
/// gives. Two rows meet four at a time, which spares loads and hides the latency of the additions.
pub fn dots(dim: usize, first: &[f32], second: &[f32], out: &mut Vec<f32>) {
    /// The last row stands in for those that are missing.
    #[inline(always)]
    fn rows<const N: usize>(all: &[f32], dim: usize) -> [&[f32]; N] {
        let mut rows = [all; N];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = &all[(index * dim).min(all.len() - dim)..][..dim];
        }
        rows
    }
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "counted loops are unrolled into registers")]
    fn kernel<S: Simd, const M: usize>(simd: S, a: [&[f32]; M], second: &[f32], out: &mut [f32]) {
        let dim = a[0].len();
        let width = second.len() / dim;
        for (four, b) in second.chunks(4 * dim).enumerate() {
            let (len, b) = (b.len() / dim, rows::<4>(b, dim));
            let mut sums = [[f32x8::splat(simd, 0.0); 4]; M];
            for at in (0..dim / 8).map(|chunk| 8 * chunk) {
                for m in 0..M {
                    for n in 0..4 {
                        sums[m][n] += f32x8::from_slice(simd, &a[m][at..at + 8])
                            * f32x8::from_slice(simd, &b[n][at..at + 8]);
                    }
                }
            }
            for m in 0..M {
                let mut totals = [-0.0; 4];
                for lane in 0..8 {
                    (0..4).for_each(|n| totals[n] += sums[m][n][lane]);
                }
                for at in dim / 8 * 8..dim {
                    (0..4).for_each(|n| totals[n] += a[m][at] * b[n][at]);
                }
                (0..len).for_each(|n| out[m * width + 4 * four + n] = totals[n]);
            }
        }
    }
    let width = second.len() / dim;
    let start = out.len();
    out.resize(start + first.len() / dim * width, 0.0);
    let by_twos = first.chunks(2 * dim).zip(out[start..].chunks_mut(2 * width.max(1)));
    dispatch!(Level::new(), simd => for (a, out) in by_twos {
        match a.len() / dim {
            1 => kernel(simd, rows::<1>(a, dim), second, out),
            _ => kernel(simd, rows::<2>(a, dim), second, out),
        }
    });
}

/// `sum += scale * values`
pub fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    #[inline(always)]
    fn kernel(sum: &mut [f32], scale: f32, values: &[f32]) {
        sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
    }
    dispatch!(Level::new(), _simd => kernel(sum, scale, values));
}

/// Does [`add_scaled`] for each row in turn, and keeps the sums in registers.
pub fn add_rows<T: Copy + Into<f32>>(sum: &mut [f32], rows: &[(f32, &[T])]) {
    #[inline(always)]
    fn blocks<const N: usize, T: Copy + Into<f32>>(
        sum: &mut [f32],
        rows: &[(f32, &[T])],
        mut from: usize,
    ) -> usize {
        while let Some(block) = sum[from..].first_chunk_mut::<N>() {
            let mut sums = *block;
            for (scale, row) in rows {
                let values: &[T; N] =
                    row[from..].first_chunk().expect("rows are as long as the sum");
                (0..N).for_each(|lane| sums[lane] += scale * values[lane].into());
            }
            *block = sums;
            from += N;
        }
        from
    }
    dispatch!(Level::new(), _simd => {
        let from = blocks::<64, T>(sum, rows, 0);
        let from = blocks::<16, T>(sum, rows, from);
        let from = blocks::<4, T>(sum, rows, from);
        blocks::<1, T>(sum, rows, from)
    });
}

/// Replaces positive, normal numbers by their natural logarithms, with the same bits on every processor.
#[cfg(feature = "train")]
pub fn take_logarithms(values: &mut [f32]) {
    use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

    dispatch!(Level::new(), _simd => for value in values {
        // The value is 2ᵉ m with m near 1, and ln m = 2 artanh((m − 1) / (m + 1)).
        let exponent = (value.to_bits() as i32 - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
        let m = f32::from_bits((value.to_bits() as i32 - (exponent << 23)) as u32);
        let s = (m - 1.0) / (m + 1.0);
        let square = s * s;
        let series = [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0].into_iter().fold(2.0 / 9.0, |sum, term| sum * square + term);
        *value = exponent as f32 * LN_2 + (2.0 * s + s * square * series);
    });
}

/// The cosine from a dot product and two lengths; 0 where a vector is zero.
pub fn cosine(dot: f32, lengths: [f32; 2]) -> f32 {
    if lengths.contains(&0.0) { 0.0 } else { (dot / lengths[0] / lengths[1]).clamp(-1.0, 1.0) }
}

/// Scales a vector to length 1, unless it is zero.
pub fn normalize(vector: &mut [f32]) {
    let scale = 1.0 / dot(vector, vector).sqrt().max(1e-30);
    vector.iter_mut().for_each(|value| *value *= scale);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::run::seeded(200))]
        #[test]
        fn rows_added_together_give_the_bits_of_rows_added_in_turn(
            values in prop::collection::vec(-9f32..9., 3..500),
        ) {
            let rows = Vec::from_iter([0.3, -1.7, 2.0].into_iter().zip(values.chunks_exact(values.len() / 3)));
            let [mut together, mut in_turn] = [(); 2].map(|()| vec![0.1; values.len() / 3]);
            super::add_rows(&mut together, &rows);
            rows.iter().for_each(|(scale, row)| super::add_scaled(&mut in_turn, *scale, row));
            prop_assert_eq!(together, in_turn);
        }

        #[test]
        fn dots_give_the_bits_of_dot(values in prop::collection::vec(-9f32..9., 30..300), dim in 1..30usize) {
            let rows = &values[..values.len() / dim * dim];
            let mut found = Vec::new();
            let first = &rows[..rows.len().min(3 * dim)];
            super::dots(dim, first, rows, &mut found);
            let one_by_one = first.chunks(dim).flat_map(|a| rows.chunks(dim).map(|b| super::dot(a, b)));
            prop_assert_eq!(found, Vec::from_iter(one_by_one));
        }

        #[test]
        #[cfg(feature = "train")]
        fn logarithms_are_right_to_the_last_bits(powers in prop::collection::vec(-4f64..4., 1..70)) {
            let values = Vec::from_iter(powers.iter().map(|power| power.powi(3).exp() as f32).chain([1.0]));
            let mut found = values.clone();
            super::take_logarithms(&mut found);
            for (value, found) in values.into_iter().zip(found) {
                let exact = f64::from(value).ln();
                prop_assert!((f64::from(found) - exact).abs() <= 3e-7 * exact.abs(), "{}", value);
            }
        }

        #[test]
        fn dot_agrees_with_a_plain_loop(pairs in prop::collection::vec((-9f32..9., -9f32..9.), 0..70)) {
            let plain: f64 = pairs.iter().map(|&(a, b)| f64::from(a) * f64::from(b)).sum();
            let (a, b): (Vec<f32>, Vec<f32>) = pairs.into_iter().unzip();
            prop_assert!((f64::from(super::dot(&a, &b)) - plain).abs() < 1e-3);
        }
    }
}
