//! Other tools' word vectors: word2vec's binary and text files, GloVe's, and fastText's `.vec` and `.bin`.
//!
//! One thread cuts a file into batches of whole rows, and any thread can parse a batch.

mod detect;
mod fasttext;
mod rows;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::fasttext::{FastText, is_fasttext};
pub use self::rows::Rows;
use self::rows::{Batch, Layout};
use super::stream::{Position, Stream};
use crate::run::budget::{ByteSize, MIB};
use crate::run::error::{Error, Result};

/// The usual size of a batch.
const BATCH: usize = MIB / 2;
const MAX_DIM: usize = 16_384;
/// Room for the longest key and for the most numbers at their longest.
const MAX_ROW: usize = MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[serde(alias = "word2vec_binary")]
    Word2vecBinary,
    /// Text after a line that gives the shape, as fastText's .vec has too
    #[serde(alias = "word2vec_text", alias = "fasttext")]
    #[value(alias = "fasttext")]
    Word2vecText,
    /// Text without that line
    Glove,
}

/// How to read a file of vectors. What is `None` is detected.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub format: Option<Format>,
    pub encoding: Option<String>,
    /// A glob that chooses one member of an archive.
    pub member: Option<String>,
}

pub struct Reader {
    stream: Stream,
    pub layout: Layout,
    /// The number of rows that the header gives, if there is a header.
    promised: Option<u64>,
    /// The number of rows read so far.
    pub rows: u64,
    /// The line of a text file, or the row of a binary one, that the next batch starts with.
    line: u64,
    pending: Vec<u8>,
    ended: bool,
    /// How far the file or its archive has been read.
    pub position: Position,
    batch_bytes: usize,
}

impl Reader {
    /// The memory that a thread takes to parse a batch, with two more that wait for their turn.
    pub const WORKER_MEMORY: usize = 20 * MIB;

    pub fn new(stream: Stream, options: &Options) -> Result<Self> {
        let path = stream.path.clone();
        let position = stream.position.clone();
        let (stream, layout, promised) =
            detect::start(stream, options).map_err(|e| e.file(path))?;
        let line = 1 + u64::from(layout.format == Format::Word2vecText);
        let pending = Vec::new();
        let batch_bytes = BATCH;
        Ok(Self {
            stream,
            layout,
            promised,
            rows: 0,
            line,
            pending,
            ended: false,
            position,
            batch_bytes,
        })
    }

    pub fn path(&self) -> PathBuf {
        self.stream.path.clone()
    }

    /// The memory that decompression takes.
    pub fn memory(&self) -> usize {
        self.stream.memory
    }

    /// The next rows, up to `most` of them. At the end, their number is held against the header's.
    pub fn batch(&mut self, most: u64) -> Result<Option<Batch>> {
        let mut len = self.batch_bytes;
        let cut = loop {
            if !self.ended {
                self.ended = self.stream.fill(&mut self.pending, len)?;
            }
            let cut = self.layout.cut(&self.pending, most, self.ended);
            if cut.bytes > 0 || self.ended {
                break cut;
            }
            if len >= MAX_ROW {
                let problem = format!("no row ends within {}", ByteSize(MAX_ROW as u64));
                return Err(self.layout.error(self.line, problem).file(self.path()));
            }
            len *= 2;
        };
        if cut.bytes == 0 {
            return self.check_end().map(|()| None);
        }
        let rest = self.pending.split_off(cut.bytes);
        let batch = Batch { bytes: std::mem::replace(&mut self.pending, rest), line: self.line };
        self.rows += cut.rows;
        self.line += cut.lines;
        Ok(Some(batch))
    }

    fn check_end(&self) -> Result<()> {
        let rows = self.rows;
        let has_part = !self.pending.trim_ascii().is_empty();
        let part = if has_part { " and part of another" } else { "" };
        let error = match self.promised {
            Some(promised) if promised != rows || has_part => Error::data(format!(
                "the header promises {promised} rows, but the file has {rows}{part}"
            ))
            .remedy(format!(
                "download or copy it again; if it was edited on purpose, make its first line `{rows} {}`",
                self.layout.dim
            )),
            _ if rows == 0 => detect::no_vectors(),
            _ => return Ok(()),
        };
        Err(error.file(self.path()))
    }
}

#[cfg(test)]
mod tests;
