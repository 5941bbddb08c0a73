//! SIMD kernels, mapped sparse matrices, least squares and statistics. Nothing here knows text.

pub mod least_squares;
pub mod simd;
pub mod span;
pub mod sparse;
pub mod statistics;
