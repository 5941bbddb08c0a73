//! An input as a stream of bytes, decompressed, and then as a stream of text.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};

pub use super::compression::Allowance;
use super::compression::{self, Bytes, Compressed, Compression};
use super::encoding::{self, Decoding};
use super::pipe::{PATIENCE, Pipe, is_lone_header};
use crate::run::error::{Error, IoContext, Result};

/// How much of a stream is looked at to tell what it is.
const HEAD: usize = 64 << 10;
/// A download that was compressed again in transit has two layers.
const MAX_LAYERS: usize = 3;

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

pub struct Stream {
    pub path: PathBuf,
    /// The first bytes, which have been taken from `rest`.
    pub head: Vec<u8>,
    /// Whether there is no more than the head.
    is_all: bool,
    rest: Bytes,
    /// The least memory that the decoders need.
    pub memory: usize,
    compression: Option<Compression>,
    pub position: Position,
    /// Whether these are the bytes of the file at `path`.
    is_file: bool,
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

    /// Like [`Self::open`], but standard input gives the lines that it has when its writer is silent.
    pub fn open_live(path: &Path, allowance: Allowance) -> Result<Self> {
        if path != Path::new("-") {
            return Self::open(path, allowance);
        }
        let path = Path::new("standard input");
        let pipe = Pipe::of_standard_input().cannot("read", path)?;
        Self::start(path, Box::new(pipe.clone()), Some(pipe), allowance)
    }

    pub fn new(path: &Path, bytes: Bytes, allowance: Allowance) -> Result<Self> {
        Self::start(path, bytes, None, allowance)
    }

    fn start(path: &Path, bytes: Bytes, pipe: Option<Pipe>, allowance: Allowance) -> Result<Self> {
        let path = path.to_owned();
        let position = Position::default();
        let head = Vec::new();
        let rest = Box::new(Counted { bytes, position: position.clone() });
        let mut stream = Self {
            path,
            head,
            is_all: false,
            rest,
            memory: 0,
            compression: None,
            position,
            is_file: false,
            pipe,
        };
        stream.fill_head(HEAD)?;
        for _ in 0..MAX_LAYERS {
            let Some(compression) = Compression::detect(&stream.head) else { break };
            let memory = compression.memory(&stream.head);
            let allowance = Allowance { memory: memory.max(allowance.memory), ..allowance };
            stream.compression = Some(compression);
            stream.rest = compression
                .decoder(stream.take_all(), allowance)
                .map_err(|cause| stream.error(cause).file(&stream.path))?;
            stream.memory += memory;
            stream.fill_head(HEAD)?;
        }
        Ok(stream)
    }

    /// Whether live input has nothing to read, after this long.
    pub fn is_silent(&self, wait: Duration) -> bool {
        self.head.is_empty() && self.pipe.as_ref().is_some_and(|pipe| pipe.is_silent(wait))
    }

    /// Appends to `buffer` until it holds `len` bytes, and says whether the stream ended first. Live input
    /// stops sooner, if it has given the end of a line and is silent.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, len: usize) -> Result<bool> {
        self.fill_within(buffer, len, Duration::ZERO)
    }

    fn fill_within(&mut self, buffer: &mut Vec<u8>, len: usize, wait: Duration) -> Result<bool> {
        let wanted = len.saturating_sub(buffer.len());
        let mut checked = buffer.len();
        let mut has_line = false;
        buffer.reserve_exact(if self.is_all { wanted.min(self.head.len()) } else { wanted });
        buffer.extend(self.head.drain(..wanted.min(self.head.len())));
        // A head that grew for a long record must not stay beside its copy.
        self.head.shrink_to(HEAD);
        while self.pipe.is_some() && buffer.len() < len {
            has_line |= buffer[checked..].contains(&b'\n');
            checked = buffer.len();
            if has_line && self.is_silent(wait) {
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

    pub fn fill_head(&mut self, len: usize) -> Result<()> {
        let mut head = std::mem::take(&mut self.head);
        self.is_all = self.fill_within(&mut head, len, PATIENCE)?;
        if self.pipe.is_some() && !self.is_all && is_lone_header(&head) {
            self.is_all = self.fill_within(&mut head, len, PATIENCE)?;
        }
        self.head = head;
        Ok(())
    }

    /// The bytes as a file, for formats that are read out of order. What is not a plain file is copied
    /// to the folder `scratch`.
    pub fn into_file(mut self, scratch: &Path) -> Result<File> {
        if self.is_file {
            return File::open(&self.path).cannot("open", &self.path);
        }
        let mut file = tempfile::tempfile_in(scratch).cannot("create a temporary file", scratch)?;
        let mut part = Vec::new();
        loop {
            let ended = self.fill(&mut part, HEAD)?;
            file.write_all(&part).cannot("write a temporary file", scratch)?;
            part.clear();
            if ended {
                return Ok(file);
            }
        }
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

    /// Starts to read the stream as text, in the given encoding or else the one that it has.
    pub fn into_text(mut self, given: Option<&'static Encoding>) -> Result<Content> {
        let mut decoding = if given.is_some() { Decoding::Utf8 } else { Decoding::Detected };
        if let Some(other) = given.or_else(|| encoding::utf16(&self.head)).filter(|&e| e != UTF_8) {
            let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
            builder.encoding(Some(other)).bom_override(true).strip_bom(true);
            self.rest = Box::new(builder.build(self.take_all()));
            self.fill_head(HEAD)?;
            decoding = Decoding::Transcoded;
        }
        if let Some(kind) = encoding::binary_kind(&self.head) {
            return Ok(Content::Binary(kind));
        }
        if decoding == Decoding::Detected {
            encoding::check_detectable(&self.head).map_err(|error| error.file(&self.path))?;
        }
        if self.head.starts_with("\u{feff}".as_bytes()) {
            self.head.drain(..3);
        }
        if self.head.contains(&b'\r') && !self.head.contains(&b'\n') && !self.first_return_is_last()
        {
            self.rest = Box::new(ReturnsAsNewlines(self.take_all()));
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
            Self::Binary(kind) => Err(Error::data(format!("this is {kind}, not text"))
                .file(path)
                .remedy("name a text file, which may be compressed")),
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
        (self.decoding.decode(&head[..end], 1, &mut Default::default()).into_owned(), *is_all)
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
