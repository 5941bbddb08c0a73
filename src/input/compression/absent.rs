//! Stands in for `decoders` without the `readers` feature.

use std::io;

use super::{Allowance, BlockRange, Bytes, Compressed};
use crate::input::features::needs_readers;

pub fn bzip2(_: Compressed, _: Allowance) -> io::Result<Bytes> {
    Err(io::Error::other(needs_readers("a bzip2 stream")))
}

pub fn bzip2_range(input: Compressed, _: BlockRange, allowance: Allowance) -> io::Result<Bytes> {
    bzip2(input, allowance)
}

pub fn find_bzip2_block(_: impl io::Read) -> Option<(u64, Vec<u8>)> {
    None
}

pub fn xz(_: Compressed, _: Allowance) -> io::Result<Bytes> {
    Err(io::Error::other(needs_readers("an xz stream")))
}

pub fn zstd(_: Compressed, _: Allowance) -> io::Result<Bytes> {
    Err(io::Error::other(needs_readers("a zstd stream")))
}
