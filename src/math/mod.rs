//! SIMD kernels, mapped sparse matrices, and statistics. Nothing here knows text.

pub mod simd;
pub mod span;
pub mod sparse;
pub mod statistics;
#[cfg(feature = "train")]
pub mod wide;
