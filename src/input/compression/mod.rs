//! gzip, bzip2, xz and zstd, known by their first bytes. Every member of a file is read.

#[cfg(feature = "readers")]
mod bzip2_blocks;
#[cfg_attr(not(feature = "readers"), path = "absent.rs")]
mod decoders;

use std::io::{self, BufRead, BufReader, Chain, Cursor, Read};

use flate2::bufread::GzDecoder;

pub use self::decoders::{bzip2_range, find_bzip2_block};
use crate::run::budget::MIB;

pub type Bytes = Box<dyn Read + Send>;

/// A decoder's input: the bytes that were read to tell the compression, and then the rest.
pub type Compressed = BufReader<Chain<Cursor<Vec<u8>>, Bytes>>;

/// What decompression may use beyond its least needs.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub memory: usize,
    pub threads: usize,
}

impl Allowance {
    pub const ONE_THREAD: Self = Self { memory: usize::MAX, threads: 1 };
}

/// Some blocks of a bzip2 file. Bits are counted from the byte in which the first block starts.
#[derive(Clone, Copy, Default)]
#[cfg_attr(not(feature = "readers"), allow(dead_code))]
pub struct BlockRange {
    pub first_bit: usize,
    /// Where the last block starts and how many of its bytes are wanted, unless the range ends with the file.
    pub last: Option<(u64, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Compression {
    pub fn detect(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if [b"1AY&SY", b"\x17rE8P\x90"]
                    .iter()
                    .any(|m| m.iter().zip(rest).all(|(a, b)| a == b)) =>
            {
                Some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
        }
    }

    /// The memory that decoding takes. xz and zstd name their window in their header, and their
    /// decoders refuse at once a window above the limit that they are given.
    pub fn memory(self, head: &[u8]) -> usize {
        let accepts = |limit: usize| {
            let start = Cursor::new(head[..head.len().min(1024)].to_vec());
            let start = BufReader::new(start.chain(Box::new(io::empty()) as Bytes));
            let read = self
                .decoder(start, Allowance { memory: limit, threads: 1 })
                .and_then(|mut decoder| decoder.read(&mut [0]));
            !read.is_err_and(|error| is_over_limit(&error))
        };
        match self {
            Self::Gzip => MIB,
            Self::Bzip2 => 5 * MIB,
            // Later members may need more than the first, so allow what the usual levels take.
            Self::Xz | Self::Zstd => {
                let mut limits = (3..=11).map(|power| (MIB << power) + MIB);
                limits.find(|&limit| accepts(limit)).unwrap_or(9 * MIB)
            }
        }
    }

    pub fn decoder(self, input: Compressed, allowance: Allowance) -> io::Result<Bytes> {
        match self {
            Self::Gzip => Ok(Box::new(Gzip(Some(GzDecoder::new(input))))),
            Self::Bzip2 => decoders::bzip2(input, allowance),
            Self::Xz => decoders::xz(input, allowance),
            Self::Zstd => decoders::zstd(input, allowance),
        }
    }
}

/// The members of a gzip file, which tapes and some archivers pad with zeros. It is None after the last.
struct Gzip(Option<GzDecoder<Compressed>>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let mut input = self.0.take().expect("it was just read").into_inner();
            let mut is_padded = false;
            while let zeros @ 1.. = input.fill_buf()?.iter().take_while(|&&byte| byte == 0).count()
            {
                input.consume(zeros);
                is_padded = true;
            }
            if !input.fill_buf()?.is_empty() {
                // Zeros between members may be what a crash left of one.
                if is_padded {
                    return Err(io::Error::other("zeros come between two members"));
                }
                self.0 = Some(GzDecoder::new(input));
            }
        }
        Ok(0)
    }
}

/// Whether a decoder refused a stream for the size of its window.
pub fn is_over_limit(error: &io::Error) -> bool {
    error.to_string().contains("memory")
}
