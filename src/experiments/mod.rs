//! Sweeps: a pipeline built under many settings, which are then ranked.

mod file;
mod grid;
mod sweep;
mod topics;

pub use sweep::Sweep;
