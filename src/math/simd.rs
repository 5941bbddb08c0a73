//! Run-time choice of the instruction set, and the small dense kernels.

use fearless_simd::{Level, Simd, dispatch, f32x8, prelude::*};

/// The instruction set that float kernels use here. It is part of their stages' keys.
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

/// The dot product. Queries use no fused multiply-add, so a score is the same on every processor.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
        let mut sums = f32x8::splat(simd, 0.0);
        for (a, b) in a.iter().zip(b) {
            sums += f32x8::from_slice(simd, a) * f32x8::from_slice(simd, b);
        }
        let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
        sums.to_array().into_iter().chain(rest).sum()
    }
    dispatch!(Level::new(), simd => kernel(simd, a, b))
}

/// `sum += scale * values`
pub fn add_scaled(sum: &mut [f32], scale: f32, values: &[f32]) {
    #[inline(always)]
    fn kernel(sum: &mut [f32], scale: f32, values: &[f32]) {
        sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
    }
    dispatch!(Level::new(), _simd => kernel(sum, scale, values));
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
        fn dot_agrees_with_a_plain_loop(pairs in prop::collection::vec((-9f32..9., -9f32..9.), 0..70)) {
            let plain: f64 = pairs.iter().map(|&(a, b)| f64::from(a) * f64::from(b)).sum();
            let (a, b): (Vec<f32>, Vec<f32>) = pairs.into_iter().unzip();
            prop_assert!((f64::from(super::dot(&a, &b)) - plain).abs() < 1e-3);
        }
    }
}
