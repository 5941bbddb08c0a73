//! Small line-based files, such as sentence pairs and word lists, a decoded line at a time.

use std::path::Path;

use super::stream::{Stream, Text};
use crate::run::budget::{ByteSize, MIB};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;

const MAX_LINE: usize = 64 * MIB;

pub struct Lines {
    text: Text,
    buffer: Vec<u8>,
    start: usize,
    ended: bool,
    /// Of the line that was returned last, from 1.
    pub number: u64,
    pub ledger: Ledger,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        let text = Stream::open(path, usize::MAX)?.into_text(None)?.text(path)?;
        let ledger = Ledger::default();
        Ok(Self { text, buffer: Vec::new(), start: 0, ended: false, number: 0, ledger })
    }

    pub fn path(&self) -> &Path {
        &self.text.stream.path
    }

    /// A fault in the line that was returned last.
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::data(problem).file(self.path()).line(self.number)
    }

    /// The next line, without its ending.
    pub fn read(&mut self) -> Result<Option<String>> {
        self.number += 1;
        let len = loop {
            let rest = &self.buffer[self.start..];
            match memchr::memchr(b'\n', rest) {
                Some(at) => break at + 1,
                None if self.ended && rest.is_empty() => return Ok(None),
                None if self.ended => break rest.len(),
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
        let line = self.text.decoding.decode(bytes, self.number, &mut self.ledger);
        Ok(Some(line.trim_end_matches(['\r', '\n']).to_owned()))
    }
}
