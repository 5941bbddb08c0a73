//! The bytes of a container: preamble, sections, block checksums, directory, footer.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

pub const MAGIC: [u8; 8] = *b"SEMSPACE";
/// The version that is written. Every earlier one is read too.
pub const VERSION: u32 = 2;
pub const ALIGNMENT: usize = 64;
/// The body, from the first byte of the file, has one CRC-32 for each block of this size.
pub const BLOCK: usize = 64 << 10;

pub fn preamble(version: u32) -> [u8; ALIGNMENT] {
    let mut bytes = [0; ALIGNMENT];
    bytes[..8].copy_from_slice(&MAGIC);
    bytes[8..12].copy_from_slice(&version.to_le_bytes());
    bytes
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Footer {
    pub body_len: u64,
    pub directory_len: u64,
    /// The CRC-32 of the block checksums and the directory.
    pub checksum: u32,
    pub version: u32,
    pub magic: [u8; 8],
}

#[derive(Serialize, Deserialize)]
pub struct Directory {
    pub kind: String,
    pub meta: serde_json::Value,
    pub sections: Vec<SectionEntry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SectionEntry {
    pub name: String,
    #[serde(rename = "type")]
    pub element: String,
    /// Where the section starts, in bytes from the start of the file.
    pub offset: u64,
    /// The number of elements.
    pub count: u64,
}

/// A type that sections can hold.
pub trait Element: Pod + Send + Sync {
    const NAME: &'static str;
}

macro_rules! elements {
    ($($type:ty => $name:literal),*) => {
        $(impl Element for $type {
            const NAME: &'static str = $name;
        })*
    };
}

elements!(u8 => "u8", i8 => "i8", u16 => "u16", u32 => "u32", u64 => "u64", u128 => "u128", half::f16 => "f16", f32 => "f32", f64 => "f64");
