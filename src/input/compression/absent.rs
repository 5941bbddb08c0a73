//! Stands in for `decoders` without the `readers` feature.

use std::io;

use super::{Allowance, Bytes, Compressed};
use crate::input::features::needs_readers;

pub fn bzip2(_: Compressed, _: Allowance) -> io::Result<Bytes> {
    Err(io::Error::other(needs_readers("a bzip2 stream")))
}

pub fn xz(_: Compressed, _: Allowance) -> io::Result<Bytes> {
    Err(io::Error::other(needs_readers("an xz stream")))
}

pub fn zstd(_: Compressed, _: Allowance) -> io::Result<Bytes> {
    Err(io::Error::other(needs_readers("a zstd stream")))
}
