//! What is known of each document beside its tokens: its id, its fields, and the start of its text.
//!
//! This is a pass of its own over a file, so that asking for records leaves the tokens cached.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::documents::{Documents, Place, Reading};
use crate::input::corpus::{Chunk, Label};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::store::{Container, Section, Writer};
use crate::text::{Packed, excerpt};

/// The longest document that a stage can read as it is written.
pub const MAX_WHOLE_TEXT: usize = 8 << 20;

/// One document's record. It is stored tersely, since a document may be a single letter.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    #[serde(rename = "i", skip_serializing_if = "is_default")]
    pub id: Id,
    #[serde(rename = "f", skip_serializing_if = "is_default")]
    pub fields: Map<String, Value>,
    #[serde(rename = "t", skip_serializing_if = "is_default")]
    pub text: String,
    #[serde(rename = "k", skip_serializing_if = "is_default")]
    pub has_tokens: bool,
    /// Whether `text` is the document's tokens, since it did not come as it was written.
    #[serde(rename = "c", skip_serializing_if = "is_default")]
    pub is_cut: bool,
    /// The member of an archive that it is in. It is None if that is the member of the record before.
    #[serde(rename = "m", skip_serializing_if = "is_default")]
    pub member: Option<String>,
    #[serde(rename = "x", skip_serializing_if = "is_default")]
    pub is_filtered: bool,
    #[serde(rename = "b", skip_serializing_if = "is_default")]
    pub is_bad: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Id {
    #[default]
    Position,
    /// Empty for a record that lacks one.
    Given(String),
    /// The id is the name of the document's file, followed by this name of an archive's member.
    File(String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    /// The events that the tokens' own ledger lacks.
    #[serde(flatten)]
    pub ledger: Ledger,
    pub text_fields: Vec<String>,
    /// The bytes of the longest record.
    pub longest: usize,
}

/// The records of one chunk. Only the first and the last can go on in another.
#[derive(Default)]
struct Recorder {
    /// The rest of the record that the chunk before left open, once another has started.
    first: Option<Record>,
    /// The records that start and end in this chunk, as JSON lines.
    lines: Vec<u8>,
    open: Record,
    excerpt: usize,
    /// Whether a record is left out unless it can be read and gets a label.
    needs_label: bool,
    /// Whether the open document's text has come as it was written.
    has_text: bool,
    /// The member of an archive that the open document is in.
    member: Option<Arc<Path>>,
}

impl Record {
    /// Appends to the text, of which a little more than `limit` bytes are kept.
    fn add_text(&mut self, text: &str, separator: &str, limit: usize) {
        let text = text.trim();
        let separator = if self.text.is_empty() { "" } else { separator };
        if !text.is_empty() && self.text.len() <= limit {
            self.text.extend([separator, &text[..text.ceil_char_boundary(limit + 1)]]);
        }
    }
}

impl Documents for Recorder {
    fn document(&mut self, place: Place, id: Option<&str>) {
        let name = || place.member.as_ref().map(|name| name.to_string_lossy().into_owned());
        // The path of a file is no part of what is cached.
        let id = if place.is_file {
            Id::File(name().unwrap_or_default())
        } else {
            id.map_or(Id::Position, |id| Id::Given(id.into()))
        };
        let member = if place.member == self.member { None } else { name() };
        self.member = place.member;
        let next = Record { id, member, is_filtered: self.needs_label, ..Record::default() };
        let closed = std::mem::replace(&mut self.open, next);
        match self.first {
            None => self.first = Some(closed),
            Some(_) => add_line(closed, self.excerpt, &mut self.lines),
        }
        self.has_text = false;
    }

    fn label(&mut self, Label { id, fields, is_filtered }: Label) {
        let open = &mut self.open;
        open.fields = fields;
        open.is_filtered = is_filtered;
        if let Some(id) = id {
            open.id = Id::Given(id);
        }
    }

    fn bad_record(&mut self, _: u64, _: &str) {
        self.open.is_bad = true;
    }

    fn text(&mut self, text: &str) {
        let limit = self.excerpt;
        self.has_text = true;
        self.open.add_text(text, "\n", limit);
    }

    fn token(&mut self, token: &str, starts_sentence: bool) {
        let limit = self.excerpt;
        let has_text = self.has_text;
        self.open.has_tokens = true;
        if !has_text {
            self.open.is_cut = true;
            self.open.add_text(token, if starts_sentence { "\n" } else { " " }, limit);
        }
    }

    #[inline]
    fn packed(&mut self, token: Packed, starts_sentence: bool) {
        if self.has_text {
            self.open.has_tokens = true
        } else {
            self.token(token.as_str(), starts_sentence)
        }
    }
}

/// Writes the records of one file. Each keeps the first `excerpt` bytes of its text.
pub fn write(
    run: &Run,
    workers: usize,
    chunks: impl Iterator<Item = Result<Chunk>> + Send,
    (reading, excerpt): (&Reading, usize),
    mut out: Writer,
) -> Result<()> {
    let needs_label = reading.options.labelling.needs_fields();
    let read = |_: &mut (), chunk: Chunk| {
        let mut recorder = Recorder { excerpt, needs_label, ..Recorder::default() };
        let mut ledger = reading.read(&chunk, &mut recorder)?;
        ledger.events.retain(|event, _| {
            matches!(
                event,
                Event::MissingIds
                    | Event::MissingFields
                    | Event::FilteredRecords
                    | Event::UnorderedValues
                    | Event::MalformedValues
            )
        });
        run.progress.advance(chunk.advance);
        let field = chunk.origins().find_map(|origin| origin.description.fields.first().cloned());
        let Ledger { records, events, named_fields, .. } = ledger;
        Ok((recorder, Ledger { records, events, named_fields, ..Ledger::default() }, field))
    };
    let mut ledger = Ledger::default();
    let mut text_fields = reading.options.text.clone();
    let mut open = None::<Record>;
    let mut longest = 0;
    out.begin::<u8>("records")?;
    let mut close = |open: Option<Record>, later: &[u8]| {
        let mut line = Vec::new();
        if let Some(record) = open {
            add_line(record, excerpt, &mut line);
        }
        let lengths = later.split(|&byte| byte == b'\n').map(<[u8]>::len);
        longest = lengths.fold(longest.max(line.len()), usize::max);
        out.append(&line).and_then(|()| out.append(later))
    };
    let merge = |(Recorder { first, lines, open: last, .. }, chunk_ledger, field): (
        _,
        _,
        Option<String>,
    )| {
        ledger.merge(chunk_ledger);
        if text_fields.is_empty()
            && let Some(field) = field
        {
            text_fields.push(field);
        }
        if let Some(open) = &mut open {
            let rest = first.as_ref().unwrap_or(&last);
            open.add_text(&rest.text, "\n", excerpt);
            open.has_tokens |= rest.has_tokens;
            open.is_cut |= rest.is_cut;
            open.is_bad |= rest.is_bad;
        }
        if first.is_some() { close(open.replace(last), &lines) } else { Ok(()) }
    };
    run.ordered(workers, chunks, || Ok(()), read, merge)?;
    close(open, &[])?;
    out.finish("records", &Summary { ledger, text_fields, longest })
}

pub(super) fn add_line(mut record: Record, limit: usize, lines: &mut Vec<u8>) {
    record.text.truncate(excerpt(&record.text, limit).len());
    serde_json::to_writer(&mut *lines, &record).expect("a record is plain data");
    lines.push(b'\n');
}

/// A file that [`write()`] wrote, and the name of the user's file that it is of.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordFile {
    pub path: PathBuf,
    pub name: String,
}

impl RecordFile {
    pub fn summary(&self) -> Result<Summary> {
        Container::open(&self.path)?.meta()
    }
}

/// The records of these files in order, through windows. An id is a position or is given.
pub fn read(files: &[RecordFile]) -> impl Iterator<Item = Result<Record>> + Send {
    files.iter().flat_map(|file| {
        let mut lines = Lines::open(&file.path).map_err(Some);
        std::iter::from_fn(move || {
            let record = match &mut lines {
                Ok(lines) => lines.next().transpose()?,
                Err(error) => Err(error.take()?),
            };
            Some(record.map(|record| match record.id {
                Id::File(member) => Record { id: Id::Given(file.name.clone() + &member), ..record },
                _ => record,
            }))
        })
    })
}

struct Lines {
    bytes: Section<u8>,
    read: usize,
    buffer: Vec<u8>,
    start: usize,
}

impl Lines {
    fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            bytes: Container::open(path)?.section("records")?,
            read: 0,
            buffer: Vec::new(),
            start: 0,
        })
    }

    fn next(&mut self) -> Result<Option<Record>> {
        loop {
            if let Some(len) = memchr::memchr(b'\n', &self.buffer[self.start..]) {
                let line = &self.buffer[self.start..][..len];
                self.start += len + 1;
                return serde_json::from_slice(line)
                    .map_err(|cause| self.bytes.container().damaged(cause));
            } else if self.read == self.bytes.len() {
                return Ok(None);
            }
            let range = self.read..self.bytes.len().min(self.read + (1 << 20));
            self.buffer.drain(..std::mem::take(&mut self.start));
            self.read = range.end;
            self.buffer.extend_from_slice(&self.bytes.window(range)?);
        }
    }
}

impl Id {
    /// The id as users see it. `position` is the document's index, from 0.
    pub fn text(&self, position: usize) -> Cow<'_, str> {
        match self {
            Self::Position => (position + 1).to_string().into(),
            Self::Given(id) | Self::File(id) => id.into(),
        }
    }
}
