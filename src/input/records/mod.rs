//! Files whose records are converted before they are parsed: to JSON Lines, or to CSV if they are a sheet's rows.
//!
//! So ids, fields, `where`, the ledger and pairs are written once, for those two formats. A converter is a function
//! that writes to a [`Sink`]. It runs on a thread of its own, a little ahead of whoever reads.

pub mod html;
pub mod json_list;
mod sink;

#[cfg(feature = "readers")]
pub mod arrow;
#[cfg(feature = "readers")]
mod columns;
#[cfg(feature = "readers")]
pub mod docx;
#[cfg(feature = "readers")]
pub mod mail;
#[cfg(feature = "readers")]
pub mod markdown;
#[cfg(feature = "readers")]
pub mod ods;
#[cfg(feature = "readers")]
pub mod parquet;
#[cfg(feature = "readers")]
mod sheets;
#[cfg(feature = "readers")]
pub mod warc;
#[cfg(feature = "readers")]
pub mod xlsx;
#[cfg(feature = "readers")]
mod xml;

use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

pub use self::sink::{Remark, Sink};
use super::stream::{Position, Stream};
use crate::run::budget::{ByteSize, MIB};
use crate::run::error::{Error, Result};

pub const MAX_RECORD: usize = 64 * MIB;
/// The memory that a record takes for each of its bytes: as it came, decoded, as text, and as JSON.
const EXPANSION: usize = 4;
/// Memory is set aside for a record of this size, unless the file is smaller.
const USUAL_RECORD: usize = 4 * MIB;

/// What a converter is asked for.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "readers"), allow(dead_code))]
pub struct Request {
    /// The fields that the user names as the text.
    pub text: Vec<String>,
    /// The fields that are the text if the user names none, and if they are there.
    pub usual_text: Vec<String>,
    /// The fields that the user names for other purposes.
    pub labels: Vec<String>,
    /// Whether all fields are wanted, since it is not known yet which matter.
    pub wants_all: bool,
    pub sheet: Option<String>,
    /// Whether the first of several sheets will do.
    pub guesses_sheet: bool,
    pub encoding: Option<&'static Encoding>,
    /// The most memory that the converter may use.
    pub memory: usize,
    pub scratch: PathBuf,
}

type Write = Box<dyn FnOnce(&mut Sink) -> Result<()> + Send>;

/// A file that is ready to be converted. Little of it has been read.
pub struct Conversion {
    /// The least memory that converting takes.
    memory: usize,
    /// The sheet that was taken as a guess.
    pub sheet: Option<String>,
    write: Write,
}

impl Conversion {
    fn new(memory: usize, write: impl FnOnce(&mut Sink) -> Result<()> + Send + 'static) -> Self {
        Self { memory: memory + MIB, sheet: None, write: Box::new(write) }
    }

    /// The converted text, which is made only once it is read. `position` is that of the file.
    pub fn into_stream(self, path: &Path, position: Position, request: &Request) -> Stream {
        let Self { memory, write, .. } = self;
        let allowed = request.memory;
        let write = move |sink: &mut Sink| check_memory(memory, allowed).and_then(|()| write(sink));
        let mut stream = Stream::unread(path, sink::in_background(path, position, write));
        stream.memory = memory;
        stream
    }
}

fn check_memory(needed: usize, allowed: usize) -> Result<()> {
    if needed <= allowed {
        return Ok(());
    }
    let needed = ByteSize(needed as u64);
    Err(Error::usage(format!("the memory budget is too small, since reading this takes {needed}"))
        .remedy("raise --memory by twice that for each thread, or lower --threads"))
}

/// The memory to set aside for a file whose records are held one at a time.
fn memory_for_records(stream: &Stream) -> usize {
    stream.memory
        + EXPANSION * stream.known_len().map_or(USUAL_RECORD, |len| USUAL_RECORD.min(len as usize))
}

impl Request {
    /// The length of the longest record that may be held.
    fn longest_record(&self) -> usize {
        MAX_RECORD.min(self.memory / EXPANSION)
    }

    /// Refuses a record of this length if it passes the limit or the budget.
    fn check_record(&self, len: usize) -> Result<()> {
        if len > MAX_RECORD {
            let limit = ByteSize(MAX_RECORD as u64);
            return Err(Error::data(format!("the record here is longer than {limit}"))
                .remedy("split it, or leave it out"));
        }
        check_memory(EXPANSION * len, self.memory)
    }

    /// Reads what is one record to its end.
    fn read_record(&self, bytes: impl Read) -> Result<Vec<u8>> {
        let mut record = Vec::new();
        let read = bytes.take(self.longest_record() as u64 + 1).read_to_end(&mut record);
        read.map_err(|cause| cause.downcast().unwrap_or_else(|cause| broken("file", cause)))?;
        self.check_record(record.len()).map(|()| record)
    }
}

/// A file that is one record, which `convert` gets as text.
fn whole_text(
    stream: Stream,
    request: &Request,
    declared: fn(&[u8]) -> Option<&'static Encoding>,
    convert: fn(&str) -> serde_json::Value,
) -> Conversion {
    let request = request.clone();
    let len = stream.known_len().map_or(0, |len| MAX_RECORD.min(len as usize));
    Conversion::new(memory_for_records(&stream).max(EXPANSION * len), move |sink| {
        let bytes = request.read_record(stream)?;
        let text = super::encoding::decode(&bytes, request.encoding.or_else(|| declared(&bytes)));
        sink.record(&convert(&if text.contains('\n') {
            text
        } else {
            text.replace('\r', "\n").into()
        }))
    })
}

/// The error for a file that its library cannot read. `kind` is as in "Parquet file".
fn broken(kind: &str, cause: impl std::fmt::Display) -> Error {
    Error::data(format!("the {kind} is cut short or corrupt ({cause})"))
        .remedy("copy or save it again")
}

/// The fields that the folders above a file give to all its rows, as `lang=en/` does.
pub fn partitions(path: &Path) -> Vec<(String, String)> {
    let decoded =
        |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let folders =
        path.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
    folders.map(|(name, value)| (decoded(name), decoded(value))).collect()
}
