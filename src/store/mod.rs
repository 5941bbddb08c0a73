//! The one file container of artifacts and cached stages: versioned, checksummed, aligned, mapped
//! and written atomically. `docs/artifact-format.md` specifies it.

mod layout;
pub mod lookup;
mod map;
mod reader;

#[cfg(feature = "train")]
mod checkpoint;
#[cfg(feature = "train")]
mod destination;
#[cfg(feature = "train")]
mod direct;
#[cfg(feature = "train")]
mod hashing;
#[cfg(feature = "train")]
mod parts;
#[cfg(feature = "train")]
mod scratch;
#[cfg(feature = "train")]
mod segments;
#[cfg(feature = "train")]
mod shared;
#[cfg(feature = "train")]
pub mod varint;
#[cfg(feature = "train")]
mod writer;

pub use layout::Element;
#[cfg(feature = "train")]
pub use layout::VERSION as FORMAT_VERSION;
#[cfg(all(feature = "train", feature = "encoders"))]
pub use map::map;
pub use reader::{Container, Section, Window};
#[cfg(feature = "train")]
pub use {
    checkpoint::Checkpoint,
    destination::{check_destination, folder_of, replace, sync, temporary_file},
    direct::write_direct,
    hashing::hash_in_ranges,
    parts::Parts,
    scratch::{Scratch, Spool},
    segments::{SegmentWriter, Segments, SegmentsList},
    shared::Shared,
    writer::Writer,
};

#[cfg(target_endian = "big")]
compile_error!("artifacts are little-endian and are mapped as they are");

#[cfg(all(test, feature = "train"))]
mod tests;
