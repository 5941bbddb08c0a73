//! SIMD kernels, mapped sparse matrices, and statistics. Nothing here knows text.

pub mod simd;
pub mod span;
pub mod sparse;
pub mod statistics;
#[cfg(any(feature = "train", feature = "encoders"))]
#[cfg_attr(not(feature = "train"), allow(dead_code, reason = "an encoder needs only some of it"))]
pub mod wide;
