//! gzip, bzip2, xz and zstd, known by their first bytes. Every member of a file is read.

use std::io::{self, BufRead, Read};

use super::bzip2_blocks::{BLOCK_MEMORY, ParallelBzip2};
use super::stream::Allowance;
use crate::run::budget::MIB;

pub type Bytes = Box<dyn Read + Send>;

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
            let start = io::Cursor::new(head[..head.len().min(1024)].to_vec());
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

    pub fn decoder(
        self,
        input: impl BufRead + Send + 'static,
        allowance: Allowance,
    ) -> io::Result<Bytes> {
        let Allowance { memory, threads } = allowance;
        let lanes = threads.min((memory / BLOCK_MEMORY).saturating_sub(2));
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Bzip2 if lanes > 1 => Box::new(ParallelBzip2::new(input, lanes)?),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Xz => {
                use liblzma::stream::{CONCATENATED, Stream};
                let stream = Stream::new_stream_decoder(memory as u64, CONCATENATED)?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(input, stream))
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(memory.ilog2().min(31))?;
                Box::new(decoder)
            }
        })
    }
}

/// Whether a decoder refused a stream for the size of its window.
pub fn is_over_limit(error: &io::Error) -> bool {
    error.to_string().contains("memory")
}
