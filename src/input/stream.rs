//! An input as a stream of bytes, decompressed, and then as a stream of text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

pub use super::compression::Allowance;
use super::compression::{self, BlockRange, Bytes, Compressed, Compression};
use super::encoding::{self, Decoding};
use super::foreign;
use super::pipe::Pipe;
use crate::run::error::{Error, IoContext, Result};

/// How much of a stream is looked at to tell what it is.
pub const HEAD: usize = 64 << 10;
/// A download that was compressed again in transit has two layers.
const MAX_LAYERS: usize = 3;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How far a file itself has been read.
#[derive(Clone, Default)]
pub struct Position(Arc<AtomicU64>);

impl Position {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Sets the position of a file that is not read from front to back.
    pub fn set(&self, bytes: u64) {
        self.0.store(bytes, Relaxed);
    }
}

/// A way of storing a file that lets its text be read from the middle.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    Plain,
    Bzip2,
}

/// A point in the text of a stored file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Point {
    /// A byte of a plain file, or the bit at which a block of bzip2 starts.
    position: u64,
    /// How many bytes of text come between that and the point.
    pub skipped: usize,
}

impl Point {
    /// A point at or soon after a byte of a file, and the start of the text from there. None if the file is damaged
    /// there, which its reader will report.
    pub fn near(path: &Path, storage: Storage, byte: u64, len: usize) -> Option<(Self, Vec<u8>)> {
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(byte)).ok()?;
        let mut text = Vec::new();
        let position = match storage {
            Storage::Plain => file.take(len as u64).read_to_end(&mut text).map(|_| byte).ok()?,
            Storage::Bzip2 => {
                let bit;
                (bit, text) = compression::find_bzip2_block(file)?;
                text.truncate(len);
                8 * byte + bit
            }
        };
        Some((Self { position, skipped: 0 }, text))
    }
}

pub struct Stream {
    pub path: PathBuf,
    /// The first bytes, which have been taken from `rest`.
    pub head: Vec<u8>,
    /// Whether there is no more than the head.
    pub is_all: bool,
    rest: Bytes,
    /// The least memory that the decoders need.
    pub memory: usize,
    compression: Option<Compression>,
    /// How the file is stored, if that lets these bytes be read from the middle.
    pub storage: Option<Storage>,
    pub position: Position,
    /// Whether these are the bytes of the file at `path`.
    is_file: bool,
    /// The temporary file that the bytes have been copied to.
    copy: Option<File>,
    /// Standard input, if `rest` reads it live and with no decoder between.
    pipe: Option<Pipe>,
}

impl Stream {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, allowance: Allowance) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new(Path::new("standard input"), Box::new(io::stdin()), allowance);
        }
        let stream = Self::new(path, Box::new(File::open(path).cannot("open", path)?), allowance)?;
        Ok(Self { is_file: stream.compression.is_none() && path.is_file(), ..stream })
    }

    /// Opens the first `len` bytes of a file.
    pub fn open_start(path: &Path, len: u64, allowance: Allowance) -> Result<Self> {
        Self::new(path, Box::new(File::open(path).cannot("open", path)?.take(len)), allowance)
    }

    /// Opens the text of a file between two points. None stands for its start, or its end.
    pub fn open_between(
        path: &Path,
        storage: Storage,
        [from, to]: [Option<Point>; 2],
        allowance: Allowance,
    ) -> Result<Self> {
        const BZIP2_HEADER_BITS: u64 = 32;
        let first = if storage == Storage::Plain { 0 } else { BZIP2_HEADER_BITS };
        let Point { position, skipped } = from.unwrap_or(Point { position: first, skipped: 0 });
        let byte = if storage == Storage::Plain { position } else { position / 8 };
        let mut file = File::open(path).cannot("open", path)?;
        file.seek(SeekFrom::Start(byte)).cannot("read", path)?;
        let end =
            to.filter(|_| storage == Storage::Plain).map(|to| to.position + to.skipped as u64);
        let mut stream = Self::unread(path, Box::new(file.take(end.unwrap_or(u64::MAX) - byte)));
        stream.position.set(byte);
        if storage == Storage::Bzip2 {
            let last = to.map(|to| (to.position - 8 * byte, to.skipped));
            let blocks = BlockRange { first_bit: (position % 8) as usize, last };
            stream.compression = Some(Compression::Bzip2);
            stream.rest = compression::bzip2_range(stream.take_all(), blocks, allowance)
                .map_err(|cause| stream.error(cause))?;
        }
        stream.fill_head(skipped + HEAD)?;
        let has_mark = from.is_none() && stream.head.starts_with(BYTE_ORDER_MARK);
        let skipped = if has_mark { BYTE_ORDER_MARK.len() } else { skipped };
        stream.head.drain(..skipped.min(stream.head.len()));
        Ok(stream)
    }

    /// Like [`Self::open`], but a pipe on standard input is read live. Its head is then its first line alone, however
    /// much has come, so that nothing that is told from the head depends on the writer's timing.
    pub fn open_live(path: &Path, allowance: Allowance) -> Result<Self> {
        let is_redirected = || File::from(io::stdin().as_fd().try_clone_to_owned()?).metadata();
        if path != Path::new("-") || is_redirected().is_ok_and(|input| input.is_file()) {
            return Self::open(path, allowance);
        }
        let path = Path::new("standard input");
        let pipe = Pipe::of_standard_input().cannot("read", path)?;
        let mut stream = Self { pipe: Some(pipe.clone()), ..Self::unread(path, Box::new(pipe)) };
        stream.add_line_to_head()?;
        if stream.head.iter().any(foreign::is_control)
            || Compression::detect(&stream.head).is_some()
        {
            stream.fill_head(HEAD)?;
        }
        stream.decompressed(allowance)
    }

    pub fn new(path: &Path, bytes: Bytes, allowance: Allowance) -> Result<Self> {
        let mut stream = Self { storage: Some(Storage::Plain), ..Self::unread(path, bytes) };
        stream.fill_head(HEAD)?;
        stream.decompressed(allowance)
    }

    /// A stream of bytes that are not compressed. Its head is empty until it is filled.
    pub fn unread(path: &Path, bytes: Bytes) -> Self {
        let position = Position::default();
        Self {
            path: path.to_owned(),
            head: Vec::new(),
            is_all: false,
            rest: Box::new(Counted { bytes, position: position.clone() }),
            memory: 0,
            compression: None,
            storage: None,
            position,
            is_file: false,
            copy: None,
            pipe: None,
        }
    }

    fn decompressed(mut self, allowance: Allowance) -> Result<Self> {
        for _ in 0..MAX_LAYERS {
            let Some(compression) = Compression::detect(&self.head) else { break };
            let memory = compression.memory(&self.head);
            let allowance = Allowance { memory: memory.max(allowance.memory), ..allowance };
            let is_only_bzip2 = self.compression.is_none() && compression == Compression::Bzip2;
            self.storage = self.storage.and(is_only_bzip2.then_some(Storage::Bzip2));
            self.compression = Some(compression);
            self.rest = compression
                .decoder(self.take_all(), allowance)
                .map_err(|cause| self.error(cause).file(&self.path))?;
            self.memory += memory;
            self.fill_head(HEAD)?;
        }
        Ok(self)
    }

    pub fn is_live(&self) -> bool {
        self.pipe.is_some()
    }

    /// Whether the input is live, and has nothing to read for now.
    pub fn is_silent(&self) -> bool {
        self.head.is_empty() && self.pipe.as_ref().is_some_and(Pipe::is_silent)
    }

    /// Appends to `buffer` until it holds `len` bytes, and says whether the stream ended first. Live input
    /// stops sooner, if it has given the end of a line and is silent.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, len: usize) -> Result<bool> {
        let wanted = len.saturating_sub(buffer.len());
        let mut checked = buffer.len();
        let mut has_line = false;
        buffer.reserve_exact(if self.is_all { wanted.min(self.head.len()) } else { wanted });
        buffer.extend(self.head.drain(..wanted.min(self.head.len())));
        // A head that grew for a long record must not stay beside its copy.
        self.head.shrink_to(HEAD);
        while self.is_live() && buffer.len() < len {
            has_line |= buffer[checked..].contains(&b'\n');
            checked = buffer.len();
            if has_line && self.is_silent() {
                return Ok(false);
            }
            buffer.resize(len.min(checked + HEAD), 0);
            let read = self.rest.read(&mut buffer[checked..]).map_err(|cause| self.error(cause))?;
            buffer.truncate(checked + read);
            if read == 0 {
                return Ok(true);
            }
        }
        let wanted = len.saturating_sub(buffer.len()) as u64;
        let read = self.rest.by_ref().take(wanted).read_to_end(buffer);
        read.map_err(|cause| self.error(cause))?;
        Ok(buffer.len() < len)
    }

    /// Reads until the head holds `len` bytes, or the stream ends.
    pub fn fill_head(&mut self, len: usize) -> Result<()> {
        let wanted = len.saturating_sub(self.head.len());
        self.head.reserve_exact(wanted);
        let read = self.rest.by_ref().take(wanted as u64).read_to_end(&mut self.head);
        read.map_err(|cause| self.error(cause))?;
        self.is_all = self.head.len() < len;
        Ok(())
    }

    /// Fills the head, and goes on until it holds a whole line.
    pub fn fill_head_with_a_line(&mut self) -> Result<()> {
        self.fill_head(HEAD)?;
        while !self.is_all && !self.head.contains(&b'\n') {
            self.fill_head(2 * self.head.len())?;
        }
        Ok(())
    }

    /// Adds the next line of live input to a head that is not yet full, and says whether it did.
    pub fn add_line_to_head(&mut self) -> Result<bool> {
        let room = HEAD.saturating_sub(self.head.len());
        let Some(pipe) = self.pipe.as_ref().filter(|_| room > 0 && !self.is_all) else {
            return Ok(false);
        };
        let read = pipe.lock().by_ref().take(room as u64).read_until(b'\n', &mut self.head);
        let read = read.cannot("read", &self.path)?;
        self.is_all = read == 0 || read < room && !self.head.ends_with(b"\n");
        Ok(true)
    }

    /// The bytes as a file, for formats that are read out of order. What is not a plain file is copied
    /// to the folder `scratch`, once. The head stays, but the stream cannot be read on.
    pub fn as_file(&mut self, scratch: &Path) -> Result<File> {
        if self.is_file {
            return File::open(&self.path).cannot("open", &self.path);
        }
        let action = "write a temporary file";
        if self.copy.is_none() {
            let mut copy = tempfile::tempfile_in(scratch).cannot(action, scratch)?;
            let head = self.head.clone();
            let mut part = Vec::new();
            let mut ended = false;
            while !ended {
                ended = self.fill(&mut part, HEAD)?;
                copy.write_all(&part).cannot(action, scratch)?;
                part.clear();
            }
            self.head = head;
            self.copy = Some(copy);
        }
        let mut copy =
            self.copy.as_ref().expect("it was made").try_clone().cannot(action, scratch)?;
        copy.rewind().cannot(action, scratch)?;
        Ok(copy)
    }

    /// The size of the stream, if that is known without reading it.
    pub fn known_len(&self) -> Option<u64> {
        let of_file = || Some(self.path.metadata().ok().filter(|_| self.is_file)?.len());
        self.is_all.then_some(self.head.len() as u64).or_else(of_file)
    }

    /// Everything unread, for a decoder to take over.
    fn take_all(&mut self) -> Compressed {
        self.pipe = None;
        let rest = std::mem::replace(&mut self.rest, Box::new(io::empty()));
        BufReader::with_capacity(HEAD, Cursor::new(std::mem::take(&mut self.head)).chain(rest))
    }

    fn error(&self, cause: io::Error) -> Error {
        // The archive that this stream comes from, or a missing decoder, may have said what is wrong already.
        let cause = match cause.downcast::<Error>() {
            Ok(error) => return error,
            Err(cause) => cause,
        };
        let Some(compression) = self.compression.filter(|_| cause.raw_os_error().is_none()) else {
            return Error::io("read", &self.path, cause);
        };
        let name = compression.name();
        let offset = self.position.get();
        let error = if compression::is_over_limit(&cause) {
            Error::usage(format!(
                "a {name} stream near offset {offset} has a larger window than fits"
            ))
            .remedy("raise --memory, or compress the file again at a lower level")
        } else {
            let problem = match cause.kind() {
                io::ErrorKind::UnexpectedEof => "is cut short at",
                _ => "is corrupt at or shortly before",
            };
            Error::data(format!("the {name} stream {problem} byte offset {offset} ({cause})"))
                .remedy("download or copy the file again")
        };
        error.file(&self.path)
    }

    /// Starts to read the stream as text. Its encoding is that of its byte order mark, or else the given one, or
    /// else the one that XML declares, or else UTF-8.
    pub fn into_text(mut self, given: Option<&'static Encoding>) -> Result<Content> {
        let marked = Encoding::for_bom(&self.head).map(|(encoding, _)| encoding);
        let encoding = marked.or(given).or_else(|| encoding::declared_by_xml(&self.head));
        let mut decoding = Decoding::Utf8;
        // Other encodings would change the signature of a binary file.
        let is_signed =
            foreign::binary_kind(&self.head).is_some_and(|it| it != foreign::BINARY_DATA);
        if encoding.is_some_and(|it| it != UTF_8) && (marked.is_some() || !is_signed) {
            let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
            builder.encoding(encoding).strip_bom(true);
            self.rest = Box::new(builder.build(self.take_all()));
            self.is_file = false;
            self.storage = None;
            self.fill_head(HEAD)?;
            decoding = Decoding::Transcoded;
        }
        if let Some(kind) = foreign::binary_kind(&self.head) {
            return Ok(Content::Binary(kind));
        }
        if self.head.starts_with(BYTE_ORDER_MARK) {
            self.head.drain(..BYTE_ORDER_MARK.len());
        }
        if self.head.contains(&b'\r') && !self.head.contains(&b'\n') && !self.first_return_is_last()
        {
            self.rest = Box::new(ReturnsAsNewlines(self.take_all()));
            self.storage = None;
            self.fill_head(HEAD)?;
        }
        Ok(Content::Text(Text { stream: self, decoding }))
    }

    /// Whether the head ends with its first carriage return, whose newline may then lie just past it.
    fn first_return_is_last(&self) -> bool {
        memchr::memchr(b'\r', &self.head) == Some(self.head.len() - 1)
    }
}

pub enum Content {
    Text(Text),
    /// The stream is not text. The string says what it is.
    Binary(&'static str),
}

impl Content {
    /// The text of a file that was named outright.
    pub fn text(self, path: &Path) -> Result<Text> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Binary(kind) => Err(foreign::refusal(kind).file(path)),
        }
    }
}

/// A stream whose lines end in `\n` and whose ASCII bytes are ASCII characters.
pub struct Text {
    pub stream: Stream,
    pub decoding: Decoding,
}

impl Text {
    /// The start of the text, and whether that is all of it. A long head ends with a whole line.
    pub fn head(&self) -> (String, bool) {
        let Stream { head, is_all, .. } = &self.stream;
        let end = memchr::memrchr(b'\n', head).filter(|_| !is_all).map_or(head.len(), |at| at + 1);
        (self.decoding.decode(&head[..end]).into_owned(), *is_all)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.head.is_empty() {
            return self.rest.read(buffer).map_err(|cause| io::Error::other(self.error(cause)));
        }
        let len = self.head.as_slice().read(buffer)?;
        self.head.drain(..len);
        Ok(len)
    }
}

/// Advances a [`Position`] by the bytes that are read.
struct Counted {
    bytes: Bytes,
    position: Position,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&read| _ = self.position.0.fetch_add(read as u64, Relaxed))
    }
}

/// Turns carriage returns into newlines, for files whose lines end in a bare one.
struct ReturnsAsNewlines<R>(R);

impl<R: Read> Read for ReturnsAsNewlines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        buffer[..read].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(read)
    }
}

#[cfg(all(test, feature = "readers"))]
mod tests {
    use super::*;

    #[test]
    fn the_texts_between_points_of_a_bzip2_file_are_the_whole_text() {
        let text = String::from_iter((0..150_000u64).map(|at| format!("{} ", at * at % 100_003)));
        let mut packed = Vec::new();
        for stream in text.as_bytes().chunks(350_000) {
            bzip2::read::BzEncoder::new(stream, bzip2::Compression::fast())
                .read_to_end(&mut packed)
                .unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("text.bz2");
        let read = |ends: &[Option<Point>], threads| {
            let allowance = Allowance { memory: usize::MAX, threads };
            let mut part = Vec::new();
            let mut stream =
                Stream::open_between(&path, Storage::Bzip2, [ends[0], ends[1]], allowance)?;
            stream.fill(&mut part, text.len()).map(|_| part)
        };
        std::fs::write(&path, &packed).unwrap();
        let point = |cut: usize| {
            let (point, _) =
                Point::near(&path, Storage::Bzip2, (cut * packed.len() / 5) as u64, 9).unwrap();
            Some(Point { skipped: cut * 1000 - 1000, ..point })
        };
        let points = [None, point(1), point(2), point(3), point(4), None];
        for threads in [1, 3] {
            let parts = points.windows(2).flat_map(|ends| read(ends, threads).unwrap());
            assert!(parts.eq(text.bytes()));
        }
        std::fs::write(&path, &packed[..packed.len() - 5000]).unwrap();
        assert_eq!(read(&points[4..], 1).unwrap_err().kind(), crate::ErrorKind::Data);
    }
}
