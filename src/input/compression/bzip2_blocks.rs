//! Decodes the blocks of one bzip2 file in parallel.
//!
//! Blocks start at any bit, each with a 48-bit mark. The file is cut at the marks, and each piece
//! is wrapped as a stream of its own. A mark can occur by chance inside a block; that block then
//! fails before it gives a byte, and is tried again joined to the next piece.

use std::collections::VecDeque;
use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{Receiver, sync_channel};

use super::BlockRange;
use crate::run::budget::MIB;

/// The memory for each block in flight: its decoder, its input and its output.
pub const BLOCK_MEMORY: usize = 8 * MIB;
const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
const MARK_BITS: usize = 48;
/// No block of 900 kB comes near this when compressed.
const MAX_PIECE: usize = 4 * MIB;
/// How many of the following pieces a block that fails is joined to, before the file counts as corrupt.
const MAX_JOINS: usize = 2;

/// A run of bits, the first of them the highest of the first byte.
#[derive(Clone, Default)]
struct Bits {
    bytes: Vec<u8>,
    len: usize,
}

impl Bits {
    /// Appends the bits `start..start + len` of `source`.
    fn push(&mut self, source: &[u8], start: usize, len: usize) {
        let byte = |at: usize| {
            let pair = [source[at / 8], source.get(at / 8 + 1).copied().unwrap_or(0)];
            (u16::from_be_bytes(pair) << (at % 8) >> 8) as u8
        };
        let bytes = (start..start + len).step_by(8).map(byte);
        match self.len % 8 {
            0 => self.bytes.extend(bytes),
            used => {
                for byte in bytes {
                    if let Some(last) = self.bytes.last_mut() {
                        *last |= byte >> used;
                    }
                    self.bytes.push(byte << (8 - used));
                }
            }
        }
        self.len += len;
        self.bytes.truncate(self.len.div_ceil(8));
        let spare = 8 * self.bytes.len() - self.len;
        if let Some(last) = self.bytes.last_mut() {
            *last &= 0xff << spare;
        }
    }

    fn is_end(&self) -> bool {
        self.bytes.starts_with(&END_MARK.to_be_bytes()[2..])
    }

    /// The checksum that follows either mark.
    fn checksum(&self) -> io::Result<[u8; 4]> {
        let bytes = self.bytes.get(6..10).filter(|_| self.len >= MARK_BITS + 32);
        bytes.and_then(|bytes| bytes.try_into().ok()).ok_or(ErrorKind::UnexpectedEof.into())
    }

    /// A stream of this one block, whose checksum is then the stream's too.
    fn wrapped(&self) -> Vec<u8> {
        let mut stream = Self { bytes: [b"BZh9", &self.bytes[..]].concat(), len: 32 + self.len };
        stream.push(&END_MARK.to_be_bytes(), 16, MARK_BITS);
        stream.push(&self.checksum().unwrap_or_default(), 0, 32);
        stream.bytes
    }
}

/// Cuts a file into pieces that each start with a mark.
struct Splitter<R> {
    input: R,
    buffer: Vec<u8>,
    /// The bit at which the next piece starts.
    start: usize,
    /// The same bit, counted from the start of the input.
    position: u64,
    ended: bool,
    /// Whether a byte can be the last but one whole byte of a mark.
    is_likely: [bool; 256],
}

impl<R: Read> Splitter<R> {
    /// The first piece starts at the bit `start` of the first byte.
    fn new(input: R, start: usize) -> Self {
        let mut is_likely = [false; 256];
        for mark in [BLOCK_MARK, END_MARK] {
            for shift in 0..8 {
                is_likely[usize::from((mark << shift >> 16) as u8)] = true;
            }
        }
        Self { input, buffer: Vec::new(), start, position: start as u64, ended: false, is_likely }
    }

    fn next(&mut self) -> io::Result<Option<Bits>> {
        self.buffer.drain(..self.buffer.len().min(self.start / 8));
        self.start %= 8;
        let mut searched = 8;
        let end = loop {
            if let Some(mark) = self.find_mark(searched) {
                break mark;
            } else if self.ended {
                break 8 * self.buffer.len();
            } else if self.buffer.len() > MAX_PIECE {
                return Err(io::Error::other("a block never ends"));
            }
            searched = searched.max(self.buffer.len());
            self.ended = self.input.by_ref().take(1 << 16).read_to_end(&mut self.buffer)? == 0;
        };
        let mut piece = Bits::default();
        piece.push(&self.buffer, self.start, end.saturating_sub(self.start));
        self.start = end;
        self.position += piece.len as u64;
        Ok((piece.len > 0).then_some(piece))
    }

    /// The first bit of the first mark that ends in byte `from` or later, past the piece's own.
    fn find_mark(&self, from: usize) -> Option<usize> {
        let windows = self.buffer.windows(8).enumerate().skip(from - 7);
        windows.filter(|(_, window)| self.is_likely[usize::from(window[5])]).find_map(
            |(at, window)| {
                let bits = u64::from_be_bytes(window.try_into().ok()?);
                let is_mark = |shift: &usize| {
                    matches!(bits >> shift & ((1 << MARK_BITS) - 1), BLOCK_MARK | END_MARK)
                };
                (0..8).rev().find(is_mark).map(|shift| 8 * at + 16 - shift)
            },
        )
    }
}

type Output = Receiver<io::Result<Vec<u8>>>;

/// Decodes a block on a thread of its own. A block of long runs comes in many parts.
fn decode(block: &Bits) -> io::Result<Output> {
    let (sender, output) = sync_channel(1);
    let stream = block.wrapped();
    std::thread::Builder::new().spawn(move || {
        let mut decoder = bzip2::bufread::BzDecoder::new(&stream[..]);
        loop {
            let mut part = Vec::with_capacity(MIB);
            let read = decoder.by_ref().take(MIB as u64).read_to_end(&mut part);
            let is_last = !matches!(read, Ok(MIB));
            if sender.send(read.map(|_| part)).is_err() || is_last {
                break;
            }
        }
    })?;
    Ok(output)
}

/// The bit at which a block starts soon after the start of `input`, and the start of its text. `input` may begin
/// anywhere in a file.
pub fn find_block(input: impl Read) -> Option<(u64, Vec<u8>)> {
    let mut splitter = Splitter::new(input, 0);
    splitter.next().ok()?;
    for _ in 0..=MAX_JOINS {
        let position = splitter.position;
        let bits = splitter.next().ok()??;
        if !bits.is_end()
            && let Ok(Ok(text)) = decode(&bits).ok()?.recv()
        {
            return Some((position, text));
        }
    }
    None
}

/// The bits from one mark to the next.
struct Piece {
    position: u64,
    bits: Bits,
    /// What the block's decoder gives. None for the mark that ends a stream.
    output: Option<Output>,
}

pub struct ParallelBzip2<R> {
    splitter: Splitter<R>,
    /// How many blocks are decoded at once.
    lanes: usize,
    /// Pieces ahead, the blocks among them already being decoded.
    ahead: VecDeque<Piece>,
    output: Option<Output>,
    part: Cursor<Vec<u8>>,
    /// The combined checksum of the present stream's blocks so far, unless the reading began within that stream.
    checksum: Option<u32>,
    /// The block in which the reading ends, and how many bytes of it are wanted.
    last: Option<(u64, usize)>,
    /// How many bytes are still wanted, once that block has begun.
    wanted: Option<usize>,
    /// Whether the last piece ended a stream properly, so that the file may end here.
    is_whole: bool,
}

impl<R: Read> ParallelBzip2<R> {
    /// `input` starts with a bzip2 header.
    pub fn new(mut input: R, lanes: usize) -> io::Result<Self> {
        input.read_exact(&mut [0; 4])?;
        Ok(Self { checksum: Some(0), ..Self::of_range(input, BlockRange::default(), lanes) })
    }

    /// `input` starts with the byte in which a block does. With no lanes, nothing is decoded ahead.
    pub fn of_range(input: R, range: BlockRange, lanes: usize) -> Self {
        Self {
            splitter: Splitter::new(input, range.first_bit),
            lanes,
            ahead: VecDeque::new(),
            output: None,
            part: Cursor::default(),
            checksum: None,
            last: range.last,
            wanted: None,
            is_whole: false,
        }
    }

    fn is_last(&self, position: u64) -> bool {
        self.last.is_some_and(|(last, _)| position >= last)
    }

    fn next_piece(&mut self) -> io::Result<Option<Piece>> {
        while self.ahead.iter().filter(|piece| piece.output.is_some()).count() <= self.lanes
            && self.ahead.len() < 64 + self.lanes
            && !self.ahead.back().is_some_and(|piece| self.is_last(piece.position))
        {
            let position = self.splitter.position;
            let Some(bits) = self.splitter.next()? else { break };
            let output = if bits.is_end() { None } else { Some(decode(&bits)?) };
            self.ahead.push_back(Piece { position, bits, output });
        }
        Ok(self.ahead.pop_front())
    }

    /// Moves on to the next block, and says whether there is one.
    fn next_block(&mut self) -> io::Result<bool> {
        loop {
            match self.next_piece()? {
                None if self.is_whole => return Ok(false),
                None => return Err(ErrorKind::UnexpectedEof.into()),
                Some(Piece { bits, output: None, .. }) => self.end_stream(&bits)?,
                Some(Piece { position, bits, output: Some(output) }) => {
                    self.wanted = self.last.filter(|_| self.is_last(position)).map(|last| last.1);
                    return self.start_block(bits, output).map(|()| true);
                }
            }
        }
    }

    fn start_block(&mut self, mut block: Bits, mut output: Output) -> io::Result<()> {
        self.is_whole = false;
        for _ in 0..=MAX_JOINS {
            if let Ok(Ok(part)) = output.recv() {
                let own = u32::from_be_bytes(block.checksum()?);
                self.checksum = self.checksum.map(|so_far| so_far.rotate_left(1) ^ own);
                self.part = Cursor::new(part);
                self.output = Some(output);
                return Ok(());
            }
            let Some(Piece { bits: next, .. }) = self.next_piece()? else { break };
            block.push(&next.bytes, 0, next.len);
            output = decode(&block)?;
        }
        Err(io::Error::other("a block cannot be decoded"))
    }

    /// After the checksum comes padding to a whole byte, and then the end or another header.
    fn end_stream(&mut self, end: &Bits) -> io::Result<()> {
        let header = if self.ahead.is_empty() { 0 } else { 32 };
        let stated = u32::from_be_bytes(end.checksum()?);
        let is_right = self.checksum.replace(0).is_none_or(|found| found == stated);
        self.is_whole = is_right && (header..header + 8).contains(&(end.len - MARK_BITS - 32));
        if self.is_whole { Ok(()) } else { Err(io::Error::other("the end of a stream is wrong")) }
    }
}

impl<R: Read> Read for ParallelBzip2<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let room = buffer.len().min(self.wanted.unwrap_or(usize::MAX));
            let read = self.part.read(&mut buffer[..room])?;
            self.wanted = self.wanted.map(|wanted| wanted - read);
            if read > 0 || room == 0 {
                return Ok(read);
            }
            match self.output.as_ref().and_then(|output| output.recv().ok()) {
                Some(part) => self.part = Cursor::new(part?),
                None if self.next_block()? => {}
                None => return Ok(0),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn compress(bytes: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast())
            .read_to_end(&mut packed)
            .unwrap();
        packed
    }

    fn decompress(packed: &[u8]) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        ParallelBzip2::new(packed, 2)?.read_to_end(&mut bytes).map(|_| bytes)
    }

    fn noise(len: usize, alphabet: &[u8]) -> Vec<u8> {
        let mut random = crate::run::random::Stream::seed_from_u64(len as u64);
        let mut bytes =
            Vec::from_iter((0..len).map(|_| alphabet[random.random_range(0..alphabet.len())]));
        bytes.dedup();
        bytes
    }

    #[test]
    fn many_blocks_long_runs_and_many_streams_come_back_whole() {
        let parts =
            [noise(1_200_000, b"abcdefgh \n"), vec![], vec![b'x'; 3 * MIB], b"end".to_vec()];
        assert!(
            decompress(&parts.each_ref().map(|part| compress(part)).concat()).unwrap()
                == parts.concat()
        );
    }

    #[test]
    fn a_mark_inside_a_block_is_passed_over() {
        // A block lists the bytes that it uses as a bitmap, and these make the bitmap spell a mark.
        for mark in [BLOCK_MARK, END_MARK] {
            let alphabet = Vec::from_iter((0..48u8).filter(|bit| mark >> (47 - bit) & 1 == 1));
            let bytes = noise(300_000, &alphabet);
            assert!(decompress(&compress(&bytes)).unwrap() == bytes);
        }
    }

    proptest! {
        #![proptest_config(crate::run::seeded(300))]
        #[test]
        fn damage_is_an_error_or_harmless(len in 0..400usize, at: prop::sample::Index, bit in 0..8u8, is_cut: bool) {
            let bytes = noise(len, b"abc ");
            let first = compress(&bytes);
            let mut packed = first.repeat(2);
            let at = 4 + at.index(packed.len() - 4);
            if is_cut { packed.truncate(at) } else { packed[at] ^= 1 << bit }
            let expected = bytes.repeat(if is_cut && at == first.len() { 1 } else { 2 });
            prop_assert!(decompress(&packed).ok().is_none_or(|found| found == expected));
        }
    }
}
