//! Releases: their manifests, atomic publishing, verification and upkeep.

pub mod gc;
pub mod manifest;
mod out;
mod publish;
mod rollback;
pub mod shelf;
mod verify;

pub use out::{Out, touch};
pub use publish::Draft;
pub use rollback::rollback;
pub use verify::verify;
