//! Checksums of files: those that publishers give, and our own.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use crate::run::Run;
use crate::run::error::{IoContext, Result};
use crate::store::hash_in_ranges;

#[derive(Clone, Copy, Debug)]
pub(super) enum Algorithm {
    Sha256,
    Sha512,
    Sha1,
    Md5,
    Blake3,
}

impl Algorithm {
    /// A digest without a name is taken for the first of these that has its length.
    const ALL: [Self; 5] = [Self::Sha256, Self::Sha512, Self::Sha1, Self::Md5, Self::Blake3];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sha256 => "sha256",
            Self::Sha512 => "sha512",
            Self::Sha1 => "sha1",
            Self::Md5 => "md5",
            Self::Blake3 => "blake3",
        }
    }

    fn hex_digits(self) -> usize {
        match self {
            Self::Sha256 | Self::Blake3 => 64,
            Self::Sha512 => 128,
            Self::Sha1 => 40,
            Self::Md5 => 32,
        }
    }
}

/// The checksum that a download must have. Users write it like `sha256:HEX`.
#[derive(Clone, Debug)]
pub struct Checksum {
    pub(super) algorithm: Algorithm,
    pub(super) hex: String,
}

impl FromStr for Checksum {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let (name, hex) = text.split_once(':').unwrap_or(("", &text));
        let is_hex = hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        let fits = |algorithm: &Algorithm| {
            is_hex && [algorithm.name(), ""].contains(&name) && hex.len() == algorithm.hex_digits()
        };
        let algorithm = Algorithm::ALL
            .into_iter()
            .find(fits)
            .ok_or("expected sha256, sha512, sha1, md5 or blake3, a colon, and the whole digest")?;
        Ok(Self { algorithm, hex: hex.to_owned() })
    }
}

/// The BLAKE3 hash of a file's first `len` bytes.
pub fn blake3_of_start(run: &Run, path: &Path, len: u64) -> Result<String> {
    hash_in_ranges(run, "hash", len, &|run, range, take| read_range(run, path, range, take))
}

/// Hands a range of a file to `take`, a buffer at a time.
pub(super) fn read_range(
    run: &Run,
    path: &Path,
    range: Range<u64>,
    take: &mut dyn FnMut(&[u8]),
) -> Result<()> {
    let mut file = File::open(path).cannot("open", path)?;
    file.seek(SeekFrom::Start(range.start)).cannot("read", path)?;
    let mut file = file.take(range.end - range.start);
    let mut buffer = vec![0; 256 << 10];
    while let len @ 1.. = file.read(&mut buffer).cannot("read", path)? {
        run.check()?;
        take(&buffer[..len]);
        run.progress.advance(len as u64);
    }
    Ok(())
}
