//! Cuts one file, or one member of an archive, into pieces of whole records.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::detect::detect;
use super::formats::{Detected, Head, OpenedRows, RowSource};
use super::long_records::{RecordGauge, WINDOW};
use super::{
    Cut, Events, Format, Limits, Options, Origin, Parser, Part, Start, Together, damage, newlines,
};
use crate::input::encoding::{self, Decoding};
use crate::input::stream::{Content, Stream};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::text::html;

/// Whole records of one file or member.
pub struct Piece {
    bytes: Vec<u8>,
    line: u64,
    start: Start,
    /// How the next piece starts, if there is one.
    next: Option<Start>,
    source: Arc<OpenFile>,
}

/// What all pieces of one file or member share.
struct OpenFile {
    parser: Arc<dyn Parser>,
    decoding: Decoding,
    origin: Origin,
    path: PathBuf,
    /// The field that is read as the text, if it was guessed rather than named by the user or called
    /// `text`.
    guessed_field: Option<String>,
}

impl Piece {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn origin(&self) -> &Origin {
        &self.source.origin
    }

    /// The piece's file, if its last part of this kind goes on in the next piece.
    pub fn ends_within(&self, part: Part) -> Option<&Path> {
        let goes_on = self.next.is_some_and(|next| part == Part::File || next != Start::Record);
        goes_on.then_some(&self.source.path)
    }

    pub fn parse(&self, events: &mut dyn Events) -> Result<Ledger> {
        let OpenFile { origin, path, .. } = &*self.source;
        self.emit(events).map_err(|error| error.file(path))?;
        let ledger = std::mem::take(events.ledger());
        Ok(ledger.in_file(origin.member.as_deref().unwrap_or(Path::new(""))))
    }

    fn emit(&self, events: &mut dyn Events) -> Result<()> {
        let Self { bytes, line, start, source, .. } = self;
        events.begin(&source.origin, *start == Start::InSentence)?;
        if *start == Start::File {
            events.ledger().files += 1;
            events.open(Part::File, 1, source.path.to_str());
            if let Some(field) = &source.guessed_field {
                events.ledger().record(Event::ChosenFields, 1, None, field);
            }
        }
        events.ledger().bytes += bytes.len() as u64;
        let whole = if source.origin.description.is_binary() {
            bytes.into()
        } else {
            damage::without_binary(bytes, *line, events.ledger())
        };
        let text = source.decoding.decode(&whole, *line, events.ledger());
        source.parser.parse(&text, *line, *start, events).map(|()| events.end())
    }
}

enum Input {
    Text(Stream),
    Rows(Box<dyn RowSource>),
}

impl Input {
    /// Appends to `buffer` until it holds `len` bytes, and says whether the input ended first.
    fn fill(&mut self, buffer: &mut Vec<u8>, len: usize) -> Result<bool> {
        match self {
            Self::Text(stream) => stream.fill(buffer, len),
            Self::Rows(rows) => rows.fill(buffer, len),
        }
    }
}

pub struct Reader {
    input: Input,
    source: Arc<OpenFile>,
    keeps_together: Together,
    /// The bytes after the last cut, with which the next piece starts.
    carried: Vec<u8>,
    line: u64,
    /// How the next piece starts, if there is one.
    next: Option<Start>,
}

/// The writer of live input has fallen silent, and may be waiting for answers.
#[derive(Clone, Copy)]
pub struct Pause {
    /// The largest part that is known to have ended before the silence.
    pub ended: Option<Part>,
}

/// A file that can be read, or what it is instead.
pub enum Opened<T> {
    Readable(T),
    Unreadable(&'static str),
}

impl Reader {
    pub fn open(
        stream: Stream,
        member: Option<&str>,
        options: &Options,
        limits: &Limits,
    ) -> Result<Opened<Self>> {
        let path = stream.path.clone();
        let mut is_blank = false;
        let (input, parser, decoding) = if let Some(binary) = Format::binary_reader(&stream.head) {
            let file = stream.into_file(&limits.scratch)?;
            let OpenedRows { rows, parser } = (binary.open)(file, options)?;
            (Input::Rows(rows), parser, Decoding::Utf8)
        } else {
            let given = options
                .encoding
                .as_deref()
                .map(encoding::by_label)
                .transpose()
                .map_err(Error::usage)?;
            let mut text = match stream.into_text(given)? {
                Content::Text(text) => text,
                Content::Binary(kind) => return Ok(Opened::Unreadable(kind)),
            };
            let parser = loop {
                let (head, is_all) = text.head();
                is_blank = is_all && head.trim().is_empty();
                match detect(&Head { text: &head, is_all, path: &path }, options)? {
                    Detected::Known(parser) => break parser,
                    Detected::Foreign(kind) => return Ok(Opened::Unreadable(kind)),
                    Detected::NeedsMore(parser) if limits.only_looks && head.len() > WINDOW => {
                        break parser;
                    }
                    Detected::NeedsMore(_) => {
                        let len =
                            limits.grow(text.stream.head.len()).map_err(|error| error.line(1))?;
                        text.stream.fill_head(len)?;
                    }
                }
            };
            (Input::Text(text.stream), parser, text.decoding)
        };
        let origin = Origin {
            description: parser.describe(),
            member: member.map(|name| Path::new("/").join(name).into()),
            is_blank,
        };
        let guessed_field = origin
            .description
            .fields
            .first()
            .filter(|name| {
                options.text.is_empty() && *name != "text" && !options.usual_text.contains(name)
            })
            .cloned();
        let source = Arc::new(OpenFile { parser, decoding, origin, path, guessed_field });
        Ok(Opened::Readable(Self {
            input,
            source,
            keeps_together: options.keeps_together,
            carried: Vec::new(),
            line: 1,
            next: Some(Start::File),
        }))
    }

    pub fn origin(&self) -> &Origin {
        &self.source.origin
    }

    /// The share of the rows that has been read, for a binary file, which is not read from front to
    /// back.
    pub fn share_read(&self) -> Option<f64> {
        if let Input::Rows(rows) = &self.input { Some(rows.progress()) } else { None }
    }

    /// None unless the input is live and silent.
    pub fn pause(&self) -> Option<Pause> {
        let Input::Text(stream) = &self.input else { return None };
        let has_lines = self.origin().description.format.spec().has_line_records;
        if !stream.is_silent(Default::default()) {
            return None;
        }
        let ended = match self.next {
            Some(Start::Record) if has_lines => Some(Part::Block),
            Some(Start::Line) if has_lines => Some(Part::Line),
            _ => None,
        };
        Some(Pause { ended })
    }

    pub fn piece(&mut self, limits: &Limits) -> Result<Option<Piece>> {
        let Some(start) = self.next.take() else { return Ok(None) };
        let bytes = self.records(start, limits).map_err(|error| error.file(&self.source.path))?;
        let line = self.line;
        self.line += newlines(&bytes);
        Ok(Some(Piece { bytes, line, start, next: self.next, source: self.source.clone() }))
    }

    /// Reads about a chunk of whole records, and carries the rest over to the next piece.
    fn records(&mut self, start: Start, limits: &Limits) -> Result<Vec<u8>> {
        let mut bytes = std::mem::take(&mut self.carried);
        let mut len = limits.chunk;
        loop {
            let ended = self.input.fill(&mut bytes, len)?;
            // A row of Parquet comes whole, however long it is.
            if bytes.len() > limits.held {
                limits.grow(limits.held).map_err(|error| error.line(self.line))?;
            }
            if ended && limits.log_bytes.is_some() {
                let end =
                    self.source.parser.cut(&bytes, start).filter(|cut| !cut.next.is_in_line());
                bytes.truncate(end.map_or(0, |cut| cut.end));
                return Ok(bytes);
            } else if ended {
                return Ok(bytes);
            } else if let Some(cut) = self.source.parser.cut(&bytes, start) {
                // Live input that has paused is answered as it stands.
                let better =
                    if bytes.len() >= len { self.cut_between_wholes(&bytes, start) } else { None };
                let Cut { end, next } = better.unwrap_or(cut);
                self.carried = bytes.split_off(end);
                self.next = Some(next);
                return Ok(bytes);
            }
            len = limits.grow(bytes.len()).map_err(|error| error.line(self.line))?;
        }
    }

    /// The last cut in plain text that is within nothing that has to stay together.
    fn cut_between_wholes(&self, bytes: &[u8], start: Start) -> Option<Cut> {
        let Together { blocks, markup, block_quotes } = self.keeps_together;
        if self.origin().description.format != Format::Plain || !blocks && !markup {
            return None;
        }
        let spans =
            if markup { html::spanning_markup(bytes, false, block_quotes) } else { Vec::new() };
        let is_outside = |end: &usize| {
            let next = spans.partition_point(|span| span.end <= *end);
            spans.get(next).is_none_or(|span| span.start > *end)
        };
        let ends = || memchr::memrchr_iter(b'\n', bytes).filter(is_outside);
        let cut = |end: usize| self.source.parser.cut(&bytes[..=end], start);
        if blocks && let Some(cut) = ends().filter_map(cut).find(|cut| cut.next == Start::Record) {
            return Some(cut);
        }
        cut(ends().next()?)
    }

    /// Reads to the end, and returns a length that no record passes.
    pub fn longest_record(mut self, run: &Run) -> Result<usize> {
        // Lines of plain text can be cut anywhere.
        if self.origin().description.format == Format::Plain {
            return Ok(0);
        }
        let mut gauge = RecordGauge::default();
        let mut window = Vec::new();
        loop {
            let ended = self.input.fill(&mut window, WINDOW)?;
            gauge.add(&*self.source.parser, &window);
            window.clear();
            run.check()?;
            if ended {
                return Ok(gauge.longest);
            }
        }
    }
}
