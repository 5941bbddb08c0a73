//! Run-time choice of the instruction set, and the small dense kernels.

use fearless_simd::{Level, Simd, dispatch, f32x8, prelude::*};

/// The instruction set that float kernels use here. It is part of their stages' keys.
#[cfg(feature = "train")]
pub fn path() -> &'static str {
    match Level::new() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "avx2",
        #[cfg(target_arch = "x86_64")]
        Level::Sse2(_) | Level::Sse4_2(_) => "sse",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "neon",
        #[allow(unreachable_patterns)]
        _ => "scalar",
    }
}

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
#[cfg(feature = "train")]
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
        sums.to_array().into_iter().chain(rest).sum()
    }
    dispatch!(Level::new(), simd => kernel(simd, a, b))
}

/// Appends to `out` the dot product of `a` with each row, with the same bits as [`dot`] gives. Four
/// rows at a time hide the latency of their additions.
pub fn dots(a: &[f32], rows: &[f32], out: &mut Vec<f32>) {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, a: &[f32], rows: &[f32]) -> [f32; 4] {
        let last = rows.len() / a.len() - 1;
        let rows = [0, 1, 2, 3]
            .map(|index: usize| rows[index.min(last) * a.len()..][..a.len()].as_chunks::<8>());
        let (a, a_rest) = a.as_chunks::<8>();
        let mut sums = [f32x8::splat(simd, 0.0); 4];
        for (index, a) in a.iter().enumerate() {
            for (sums, (row, _)) in sums.iter_mut().zip(rows) {
                *sums += f32x8::from_slice(simd, a) * f32x8::from_slice(simd, &row[index]);
            }
        }
        let mut totals = [0.0; 4];
        for ((total, sums), (_, rest)) in totals.iter_mut().zip(sums).zip(rows) {
            *total = sums
                .to_array()
                .into_iter()
                .chain(a_rest.iter().zip(rest).map(|(a, b)| a * b))
                .sum();
        }
        totals
    }
    dispatch!(Level::new(), simd => for rows in rows.chunks(4 * a.len()) {
        out.extend_from_slice(&kernel(simd, a, rows)[..rows.len() / a.len()]);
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

/// The cosine from a dot product and two lengths; 0 where a vector is zero.
pub fn cosine(dot: f32, lengths: [f32; 2]) -> f32 {
    if lengths.contains(&0.0) { 0.0 } else { (dot / lengths[0] / lengths[1]).clamp(-1.0, 1.0) }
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
            super::dots(&rows[..dim], rows, &mut found);
            prop_assert_eq!(found, Vec::from_iter(rows.chunks(dim).map(|row| super::dot(&rows[..dim], row))));
        }

        #[test]
        fn dot_agrees_with_a_plain_loop(pairs in prop::collection::vec((-9f32..9., -9f32..9.), 0..70)) {
            let plain: f64 = pairs.iter().map(|&(a, b)| f64::from(a) * f64::from(b)).sum();
            let (a, b): (Vec<f32>, Vec<f32>) = pairs.into_iter().unzip();
            prop_assert!((f64::from(super::dot(&a, &b)) - plain).abs() < 1e-3);
        }
    }
}
