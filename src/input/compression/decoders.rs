//! The decoders that come with the `readers` feature.

use std::io;

use liblzma::stream::{CONCATENATED, Stream};

pub use super::bzip2_blocks::find_block as find_bzip2_block;
use super::bzip2_blocks::{BLOCK_MEMORY, ParallelBzip2};
use super::{Allowance, BlockRange, Bytes, Compressed};

/// Decodes several blocks at once, if the allowance has the threads and the memory for that.
pub fn bzip2(input: Compressed, allowance: Allowance) -> io::Result<Bytes> {
    let lanes = lanes(allowance);
    if lanes > 1 {
        return Ok(Box::new(ParallelBzip2::new(input, lanes)?));
    }
    Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(input)))
}

pub fn bzip2_range(
    input: Compressed,
    range: BlockRange,
    allowance: Allowance,
) -> io::Result<Bytes> {
    let lanes = Some(lanes(allowance)).filter(|&lanes| lanes > 1);
    Ok(Box::new(ParallelBzip2::of_range(input, range, lanes.unwrap_or(0))))
}

fn lanes(allowance: Allowance) -> usize {
    allowance.threads.min((allowance.memory / BLOCK_MEMORY).saturating_sub(2))
}

pub fn xz(input: Compressed, allowance: Allowance) -> io::Result<Bytes> {
    let stream = Stream::new_stream_decoder(allowance.memory as u64, CONCATENATED)?;
    Ok(Box::new(liblzma::bufread::XzDecoder::new_stream(input, stream)))
}

pub fn zstd(input: Compressed, allowance: Allowance) -> io::Result<Bytes> {
    let mut decoder = zstd::Decoder::with_buffer(input)?;
    decoder.window_log_max(allowance.memory.ilog2().min(31))?;
    Ok(Box::new(decoder))
}
