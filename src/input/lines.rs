//! Small line-based files, such as sentence pairs and word lists, a decoded line at a time.

use std::path::Path;

use super::encoding;
use super::stream::{Allowance, Stream, Text};
use crate::run::budget::{ByteSize, MIB};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;

const MAX_LINE: usize = 64 * MIB;

pub struct Lines {
    text: Text,
    buffer: Vec<u8>,
    /// Where the unread bytes start in `buffer`.
    start: usize,
    ended: bool,
    /// The number of the line that was returned last, from 1.
    pub number: u64,
    next_number: u64,
    pub ledger: Ledger,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(Stream::open(path, Allowance::ONE_THREAD)?)
    }

    pub fn new(stream: Stream) -> Result<Self> {
        let path = stream.path.clone();
        stream.into_text(None)?.text(&path).map(Self::of_text)
    }

    pub fn of_text(text: Text) -> Self {
        Self {
            text,
            buffer: Vec::new(),
            start: 0,
            ended: false,
            number: 0,
            next_number: 1,
            ledger: Ledger::default(),
        }
    }

    /// Whether the input is live, and has no line to read for now.
    pub fn is_silent(&self) -> bool {
        memchr::memchr(b'\n', &self.buffer[self.start..]).is_none() && self.text.stream.is_silent()
    }

    pub fn path(&self) -> &Path {
        &self.text.stream.path
    }

    /// The error for a fault in the line that was returned last.
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::data(problem).file(self.path()).line(self.number)
    }

    /// The start of the text, and whether that is all of it. Ask before reading.
    pub fn head(&self) -> (String, bool) {
        self.text.head()
    }

    /// The next line, without its ending.
    pub fn read(&mut self) -> Result<Option<String>> {
        let line = self.read_record(line_len)?;
        Ok(line.map(|line| line.trim_end_matches(['\r', '\n']).to_owned()))
    }

    /// The next record of any number of lines. `measure` gets the unread bytes and whether they
    /// are all, and gives the length of the record that they start with if it can tell.
    pub fn read_record(
        &mut self,
        measure: impl FnMut(&[u8], bool) -> Option<usize>,
    ) -> Result<Option<String>> {
        self.read_record_or_fault(measure)?.transpose()
    }

    /// Like [`Self::read_record`], but a record that does not decode is the inner error, after which the next one
    /// can be read.
    pub fn read_record_or_fault(
        &mut self,
        mut measure: impl FnMut(&[u8], bool) -> Option<usize>,
    ) -> Result<Option<Result<String>>> {
        self.number = self.next_number;
        let len = loop {
            let rest = &self.buffer[self.start..];
            match measure(rest, self.ended) {
                Some(len) => break len,
                None if self.ended => return Ok(None),
                None if rest.len() >= MAX_LINE => {
                    let problem = format!("the line is longer than {}", ByteSize(MAX_LINE as u64));
                    return Err(self.error(problem).remedy("check that this is the right file"));
                }
                None => {
                    self.buffer.drain(..std::mem::take(&mut self.start));
                    let len = (2 * self.buffer.len()).clamp(64 << 10, MAX_LINE);
                    self.ended = self.text.stream.fill(&mut self.buffer, len)?;
                }
            }
        };
        let bytes = &self.buffer[self.start..][..len];
        self.start += len;
        self.next_number += memchr::memchr_iter(b'\n', bytes).count().max(1) as u64;
        let text = self.text.decoding.decode(bytes);
        if encoding::is_marked(&text) {
            return Ok(Some(Err(encoding::undecodable().at(self.path(), self.number))));
        }
        Ok(Some(Ok(text.into_owned())))
    }
}

/// The length of the line that `bytes` starts with, if it is whole.
pub fn line_len(bytes: &[u8], is_all: bool) -> Option<usize> {
    let ended = memchr::memchr(b'\n', bytes).map(|at| at + 1);
    ended.or((is_all && !bytes.is_empty()).then_some(bytes.len()))
}
