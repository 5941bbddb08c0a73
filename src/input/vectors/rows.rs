//! Rows of a key and its numbers, as text or as little-endian floats.

use std::borrow::Cow;

use encoding_rs::Encoding;

use super::Format;
use crate::input::encoding::{self, Decoding};
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub format: Format,
    pub dim: usize,
    pub(super) decoding: Decoding,
    /// The encoding of a binary file's keys, if the user names one.
    pub(super) encoding: Option<&'static Encoding>,
}

pub struct Batch {
    pub(super) bytes: Vec<u8>,
    /// The line of its first row.
    pub(super) line: u64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Rows {
    /// The keys, each with its line, or in a binary file with its row's number from 1.
    pub keys: Vec<(Box<str>, u64)>,
    pub values: Vec<f32>,
    pub ledger: Ledger,
}

/// The size of a run of whole rows.
#[derive(Default)]
pub(super) struct Cut {
    pub bytes: usize,
    pub rows: u64,
    pub lines: u64,
}

/// A line's fields from the last to the first, each with where it starts.
pub(super) fn fields(line: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut rest = line;
    let is_gap = u8::is_ascii_whitespace;
    std::iter::from_fn(move || {
        let end = rest.iter().rposition(|byte| !is_gap(byte))? + 1;
        let start = rest[..end].iter().rposition(is_gap).map_or(0, |gap| gap + 1);
        rest = &rest[..start];
        Some((start, &line[start..end]))
    })
}

pub(super) fn number(field: &[u8]) -> Option<f32> {
    fast_float2::parse(field).ok()
}

impl Layout {
    fn is_binary(&self) -> bool {
        self.format == Format::Word2vecBinary
    }

    pub(super) fn error(&self, line: u64, problem: impl std::fmt::Display) -> Error {
        let error = if self.is_binary() {
            Error::data(format!("row {line}: {problem}"))
        } else {
            Error::data(problem.to_string()).line(line)
        };
        error.remedy(format!(
            "a row is a key and {} numbers; mend it, or download the file again",
            self.dim
        ))
    }

    /// The length of the row, or of the blank line, that `bytes` starts with.
    fn row_len(&self, bytes: &[u8], is_all: bool) -> Option<usize> {
        if self.is_binary() {
            let len = memchr::memchr(b' ', bytes)? + 1 + 4 * self.dim;
            return (len <= bytes.len()).then_some(len);
        }
        let line = memchr::memchr(b'\n', bytes).map(|end| end + 1);
        line.or((is_all && !bytes.is_empty()).then_some(bytes.len()))
    }

    fn is_blank(&self, row: &[u8]) -> bool {
        !self.is_binary() && row.trim_ascii_start().is_empty()
    }

    /// The whole rows that `bytes` starts with, up to `most` of them.
    pub(super) fn cut(&self, bytes: &[u8], most: u64, is_all: bool) -> Cut {
        let mut cut = Cut::default();
        while let Some(len) = self.row_len(&bytes[cut.bytes..], is_all).filter(|_| cut.rows < most)
        {
            cut.rows += u64::from(!self.is_blank(&bytes[cut.bytes..][..len]));
            cut.bytes += len;
            cut.lines += 1;
        }
        cut
    }

    pub fn parse(&self, batch: &Batch) -> Result<Rows> {
        let mut rows = Rows::default();
        let mut rest = &batch.bytes[..];
        let mut line = batch.line;
        rows.values.reserve(rest.len() / 4);
        while let Some(len) = self.row_len(rest, true) {
            let (row, later) = rest.split_at(len);
            rest = later;
            if !self.is_blank(row) {
                self.parse_row(row, line, &mut rows)?;
            }
            line += 1;
        }
        Ok(rows)
    }

    fn parse_row(&self, row: &[u8], line: u64, rows: &mut Rows) -> Result<()> {
        let first = rows.values.len();
        let key = if self.is_binary() {
            let (key, values) = row.split_at(row.len() - 4 * self.dim);
            rows.values.extend(values.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)));
            key[..key.len() - 1].trim_ascii_start()
        } else {
            rows.values.resize(first + self.dim, 0.0);
            split_text(row, &mut rows.values[first..])
                .map_err(|problem| self.error(line, problem))?
        };
        // Squares must not overflow either.
        let is_usable = |value: &f32| value.abs() < 1e15;
        if !rows.values[first..].iter().fold(true, |all, value| all & is_usable(value)) {
            let value = rows.values[first..].iter().find(|value| !is_usable(value));
            return Err(self
                .error(line, format_args!("{:e} is not a usable number", value.unwrap_or(&0.0))));
        }
        let key = self.decode(key, line, &mut rows.ledger)?;
        rows.keys.push((key.into(), line));
        Ok(())
    }

    /// Decodes a key. word2vec cuts long keys at a byte, which may be inside a character.
    fn decode<'a>(&self, key: &'a [u8], line: u64, ledger: &mut Ledger) -> Result<Cow<'a, str>> {
        let is_cut = str::from_utf8(key).is_err_and(|error| error.error_len().is_none());
        let key = match self.encoding {
            None if is_cut => {
                ledger.record(Event::RepairedBytes, 1, Some(line), "");
                String::from_utf8_lossy(key)
            }
            None => self.decoding.decode(key),
            encoding => encoding::decode(key, encoding),
        };
        if encoding::is_marked(&key) {
            let remedy = "name the words' `encoding`, such as latin1";
            return Err(self.error(line, encoding::UNDECODABLE).remedy(remedy));
        } else if !key.contains(|c: char| c.is_ascii_control()) {
            return Ok(key);
        }
        ledger.record(Event::ControlsInKeys, 1, Some(line), "");
        Ok(key.replace(|c: char| c.is_ascii_control(), "\u{fffd}").into())
    }
}

/// Fills `values` from the last fields, and returns the rest as the key.
fn split_text<'a>(line: &'a [u8], values: &mut [f32]) -> Result<&'a [u8], String> {
    let mut fields = fields(line);
    let mut key_end = 0;
    let dim = values.len();
    for (found, value) in values.iter_mut().rev().enumerate() {
        let Some((start @ 1.., field)) = fields.next() else {
            return Err(format!("the row has {found} numbers, not {dim}"));
        };
        let shown = || String::from_iter(String::from_utf8_lossy(field).chars().take(40));
        *value = number(field).ok_or_else(|| format!("{:?} is not a number", shown()))?;
        key_end = start - 1;
    }
    // A key of nothing but spaces keeps them.
    let key = &line[..key_end];
    if ends_in_a_value(key, &line[key_end..]) {
        return Err(format!("the row has more than {dim} numbers, or its key ends in one"));
    }
    Ok(Some(key.trim_ascii()).filter(|key| !key.is_empty()).unwrap_or(key))
}

/// Whether the last of a key's several words is written as the row's `values` are. `route 66` is a key
/// unless those are whole numbers of that length too.
fn ends_in_a_value(key: &[u8], values: &[u8]) -> bool {
    let is_whole = |field: &[u8]| field.iter().all(u8::is_ascii_digit);
    let Some((start, last)) = fields(key).next() else { return false };
    let is_like_it = |(_, value): (usize, &[u8])| value.len() >= last.len();
    !key[..start].trim_ascii().is_empty()
        && last.iter().any(u8::is_ascii_digit)
        && number(last).is_some()
        && (!is_whole(last)
            || last == b"0"
            || !values.contains(&b'.') && fields(values).any(is_like_it))
}
