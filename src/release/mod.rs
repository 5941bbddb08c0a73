//! Releases: their manifests, atomic publishing, verification, comparison and upkeep.

pub mod diff;
pub mod gc;
mod hold;
mod lock;
pub mod manifest;
mod out;
mod publish;
mod rollback;
pub mod shelf;
mod verify;

pub use hold::Hold;
pub use out::{Out, touch};
pub use publish::Draft;
pub use rollback::rollback;
pub use verify::{Digest, digest, verify};
