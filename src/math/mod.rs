//! SIMD kernels, mapped sparse matrices, the randomized SVD and statistics. Nothing here knows text.

pub mod least_squares;
pub mod simd;
pub mod span;
pub mod sparse;
pub mod statistics;
pub mod svd;
mod transpose;
