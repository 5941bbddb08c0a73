//! The one file container of artifacts and cached stages: versioned, checksummed, aligned, mapped
//! and written atomically. `docs/artifact-format.md` specifies it.

mod checkpoint;
mod destination;
mod direct;
mod layout;
pub mod lookup;
mod map;
mod reader;
mod scratch;
pub mod varint;
mod writer;

pub use checkpoint::Checkpoint;
pub use destination::{check_destination, folder_of, replace, sync, temporary_file};
pub use direct::write_direct;
pub use layout::Element;
pub use reader::{Container, Section, Window};
pub use scratch::{Scratch, Spool};
pub use writer::Writer;

#[cfg(target_endian = "big")]
compile_error!("artifacts are little-endian and are mapped as they are");

#[cfg(test)]
mod tests;
