//! The processor's widest vectors, for kernels that do little but multiply and add.
//!
//! fearless_simd takes AVX-512 only from Ice Lake on, since it wants the byte instructions too. These kernels need
//! only the foundation, which Skylake and Cascade Lake have.

use bytemuck::Pod;
use fearless_simd::{Level, Simd, prelude::*};

/// An instruction set that this processor has, with its vectors of floats.
pub trait Wide: Copy {
    /// A vector in memory.
    type Lanes: Pod;
    type Vector: Copy;
    /// For the rest of a kernel's work.
    type Simd: Simd;
    const LANES: usize = size_of::<Self::Lanes>() / size_of::<f32>();

    fn simd(self) -> Self::Simd;
    fn splat(self, value: f32) -> Self::Vector;
    fn load(self, lanes: Self::Lanes) -> Self::Vector;
    fn lanes(self, vector: Self::Vector) -> Self::Lanes;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a * b + c`
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn sum(self, vector: Self::Vector) -> f32;
}

/// Work that is compiled for each instruction set. `run`, and all that it calls, must be `#[inline(always)]`.
pub trait Kernel {
    type Output;

    fn run<W: Wide>(self, wide: W) -> Self::Output;
}

/// Runs a kernel on the widest vectors that there are.
pub fn run<K: Kernel>(kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    {
        if let Some(wide) = avx512::Avx512::detect() {
            return wide.enable(kernel);
        } else if let Some(simd) = Level::new().as_avx2() {
            return Native(simd).enable(kernel);
        }
        Native(Level::new().as_sse2().expect("every x86-64 has SSE2")).enable(kernel)
    }
    #[cfg(target_arch = "aarch64")]
    {
        Native(Level::new().as_neon().expect("every AArch64 has NEON")).enable(kernel)
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    Native(fearless_simd::Fallback::new()).enable(kernel)
}

/// The instruction set that float kernels use here. It is part of their stages' keys.
pub fn path() -> &'static str {
    match Level::new() {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) if avx512::Avx512::detect().is_some() => "avx512f",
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

/// The vectors of one of fearless_simd's levels.
#[derive(Clone, Copy)]
struct Native<S>(S);

impl<S: Simd> Native<S>
where
    Self: Wide,
{
    fn enable<K: Kernel>(self, kernel: K) -> K::Output {
        self.0.vectorize(
            #[inline(always)]
            || kernel.run(self),
        )
    }
}

impl<S: Simd> Wide for Native<S>
where
    <S::f32s as SimdBase<S>>::Array: Pod,
{
    type Lanes = <S::f32s as SimdBase<S>>::Array;
    type Vector = S::f32s;
    type Simd = S;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn splat(self, value: f32) -> S::f32s {
        S::f32s::splat(self.0, value)
    }

    #[inline(always)]
    fn load(self, lanes: Self::Lanes) -> S::f32s {
        S::f32s::load_array(self.0, lanes)
    }

    #[inline(always)]
    fn lanes(self, vector: S::f32s) -> Self::Lanes {
        vector.to_array()
    }

    #[inline(always)]
    fn add(self, a: S::f32s, b: S::f32s) -> S::f32s {
        a + b
    }

    #[inline(always)]
    fn mul_add(self, a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn sum(self, vector: S::f32s) -> f32 {
        vector.reduce_sum()
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512 {
    use std::arch::x86_64::{
        __m512, _mm512_add_ps, _mm512_fmadd_ps, _mm512_reduce_add_ps, _mm512_set1_ps,
    };

    use fearless_simd::{Avx2, Level};

    use super::{Kernel, Wide};

    /// A value exists only on a processor that has AVX-512F.
    #[derive(Clone, Copy)]
    pub struct Avx512(Avx2);

    impl Avx512 {
        pub fn detect() -> Option<Self> {
            let has_it =
                is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vl");
            Level::new().as_avx2().filter(|_| has_it).map(Self)
        }

        pub fn enable<K: Kernel>(self, kernel: K) -> K::Output {
            #[target_feature(
                enable = "avx512f,avx512vl,bmi1,bmi2,cmpxchg16b,lzcnt,movbe,popcnt,xsave"
            )]
            fn enabled<K: Kernel>(wide: Avx512, kernel: K) -> K::Output {
                kernel.run(wide)
            }
            // SAFETY: `self` proves AVX-512F and VL, and its `Avx2` proves the others.
            unsafe { enabled(self, kernel) }
        }
    }

    impl Wide for Avx512 {
        type Lanes = [f32; 16];
        type Vector = __m512;
        type Simd = Avx2;

        #[inline(always)]
        fn simd(self) -> Avx2 {
            self.0
        }

        #[inline(always)]
        fn splat(self, value: f32) -> __m512 {
            // SAFETY: `self` proves AVX-512F.
            unsafe { _mm512_set1_ps(value) }
        }

        #[inline(always)]
        fn load(self, lanes: [f32; 16]) -> __m512 {
            // SAFETY: both are sixteen floats, of which any bits are valid.
            unsafe { std::mem::transmute(lanes) }
        }

        #[inline(always)]
        fn lanes(self, vector: __m512) -> [f32; 16] {
            // SAFETY: as in `load`.
            unsafe { std::mem::transmute(vector) }
        }

        #[inline(always)]
        fn add(self, a: __m512, b: __m512) -> __m512 {
            // SAFETY: `self` proves AVX-512F.
            unsafe { _mm512_add_ps(a, b) }
        }

        #[inline(always)]
        fn mul_add(self, a: __m512, b: __m512, c: __m512) -> __m512 {
            // SAFETY: `self` proves AVX-512F.
            unsafe { _mm512_fmadd_ps(a, b, c) }
        }

        #[inline(always)]
        fn sum(self, vector: __m512) -> f32 {
            // SAFETY: `self` proves AVX-512F.
            unsafe { _mm512_reduce_add_ps(vector) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Σ (a b + a) and the vector of those terms, for as many values as a vector has.
    struct Terms([f32; 16], f32);

    impl Kernel for Terms {
        type Output = (f32, Vec<f32>);

        #[inline(always)]
        fn run<W: Wide>(self, wide: W) -> Self::Output {
            let a = wide.load(bytemuck::cast_slice(&self.0)[0]);
            let terms = wide.add(wide.mul_add(a, wide.splat(self.1), wide.splat(0.0)), a);
            (wide.sum(terms), bytemuck::cast_slice(&[wide.lanes(terms)]).to_vec())
        }
    }

    #[test]
    fn the_widest_vectors_compute_what_plain_floats_do() {
        let values = std::array::from_fn(|lane| (lane * lane) as f32 - 7.0);
        let (sum, terms) = run(Terms(values, 2.0));
        let lanes = match path() {
            "avx512" | "avx512f" => 16,
            "avx2" => 8,
            _ => 4,
        };
        assert_eq!(terms, Vec::from_iter(values[..lanes].iter().map(|value| 3.0 * value)));
        assert_eq!(sum, terms.iter().sum::<f32>());
    }
}
