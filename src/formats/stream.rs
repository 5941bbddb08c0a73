//! An input as a stream of bytes, decompressed, and then as a stream of text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs::{Encoding, UTF_8};

use super::compression::{self, Bytes, Compression};
use super::encoding::{self, Decoding};
use crate::run::error::{Error, IoContext, Result};

/// How much of a stream is looked at to tell what it is.
const HEAD: usize = 64 << 10;
/// A download that was compressed again in transit has two layers.
const MAX_LAYERS: usize = 3;

pub struct Stream {
    pub path: PathBuf,
    /// The first bytes, which have been taken from `rest`.
    pub head: Vec<u8>,
    rest: Bytes,
    /// What the decoders hold.
    pub memory: usize,
    compression: Option<Compression>,
    /// How far the file itself has been read.
    position: Arc<AtomicU64>,
}

impl Stream {
    /// Opens a file, or standard input for `-`. A decoder may take `spare` bytes of memory even if
    /// the start of the file asks for less.
    pub fn open(path: &Path, spare: usize) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new(Path::new("standard input"), Box::new(io::stdin()), spare);
        }
        Self::new(path, Box::new(File::open(path).cannot("open", path)?), spare)
    }

    pub fn new(path: &Path, bytes: Bytes, spare: usize) -> Result<Self> {
        let position = Arc::default();
        let rest = Box::new(Counted { bytes, position: Arc::clone(&position) });
        let path = path.to_owned();
        let mut stream = Self { path, head: vec![], rest, memory: 0, compression: None, position };
        stream.fill_head()?;
        for _ in 0..MAX_LAYERS {
            let Some(compression) = Compression::detect(&stream.head) else { break };
            let memory = compression.memory(&stream.head);
            let decoder = compression.decoder(stream.take_all(), memory.max(spare));
            stream.rest = decoder.cannot("decompress", &stream.path)?;
            stream.memory += memory;
            stream.compression = Some(compression);
            stream.fill_head()?;
        }
        Ok(stream)
    }

    pub fn position(&self) -> u64 {
        self.position.load(Relaxed)
    }

    /// Appends to `buffer` until it holds `len` bytes, and says whether the stream ended first.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, len: usize) -> Result<bool> {
        let wanted = len.saturating_sub(buffer.len());
        buffer.reserve_exact(wanted);
        buffer.extend(self.head.drain(..wanted.min(self.head.len())));
        let wanted = len.saturating_sub(buffer.len()) as u64;
        let read = self.rest.by_ref().take(wanted).read_to_end(buffer);
        read.map_err(|cause| self.error(cause))?;
        Ok(buffer.len() < len)
    }

    fn fill_head(&mut self) -> Result<()> {
        let mut head = Vec::new();
        self.fill(&mut head, HEAD)?;
        self.head = head;
        Ok(())
    }

    /// Everything unread, for a decoder to take over.
    fn take_all(&mut self) -> impl BufRead + Send + use<> {
        let rest = std::mem::replace(&mut self.rest, Box::new(io::empty()));
        BufReader::with_capacity(HEAD, Cursor::new(std::mem::take(&mut self.head)).chain(rest))
    }

    fn error(&self, cause: io::Error) -> Error {
        let Some(compression) = self.compression.filter(|_| cause.raw_os_error().is_none()) else {
            return Error::io("read", &self.path, cause);
        };
        let (name, offset) = (compression.name(), self.position());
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
            self.fill_head()?;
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
            self.fill_head()?;
        }
        Ok(Content::Text(Text { stream: self, decoding }))
    }

    /// The newline of a first CRLF may lie just past the head.
    fn first_return_is_last(&self) -> bool {
        memchr::memchr(b'\r', &self.head) == Some(self.head.len() - 1)
    }
}

pub enum Content {
    Text(Text),
    /// Not text, but this.
    Binary(&'static str),
}

impl Content {
    /// The text of a file that was named outright.
    pub fn text(self, path: &Path) -> Result<Text> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Binary(kind) => Err(Error::data(format!("this is {kind}, not text"))
                .file(path)
                .remedy("convert it to plain text, or leave it out")),
        }
    }
}

/// A stream whose lines end in `\n` and whose ASCII bytes are ASCII characters.
pub struct Text {
    pub stream: Stream,
    pub decoding: Decoding,
}

struct Counted {
    bytes: Bytes,
    position: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|&read| _ = self.position.fetch_add(read as u64, Relaxed))
    }
}

/// For files whose lines end in a bare carriage return.
struct ReturnsAsNewlines<R>(R);

impl<R: Read> Read for ReturnsAsNewlines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        buffer[..read].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(read)
    }
}
