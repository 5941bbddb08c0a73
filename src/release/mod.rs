//! Releases: their manifests, atomic publishing, and verification.

pub mod manifest;
mod publish;
mod verify;

pub use publish::{Draft, Out};
pub use verify::verify;
