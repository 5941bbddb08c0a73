//! Cuts one file, or one member of an archive, into pieces of whole records.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::detect::detect;
use super::formats::{Detected, Head};
use super::long_records::{RecordGauge, WINDOW};
use super::undecoded::Screen;
use super::{
    Cut, Events, Format, Limits, Options, Origin, Parser, Part, Passage, Source, Start, Together,
    damage, lines, newlines,
};
use crate::input::encoding::{self, Decoding};
use crate::input::pipe::{self, Expected};
use crate::input::stream::{HEAD, Point, Position, Storage, Stream};
use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::text::html;

/// A file that is only looked at is not converted if that takes more memory than this.
const MEMORY_TO_LOOK: usize = 6 * MIB;

/// So many of a chunk's last lines are searched for the end of a sentence.
const LINES_TO_SEARCH: usize = 500;

/// A boundary is looked for in so many bytes.
const BYTES_TO_SEARCH: usize = 128 << 10;

/// A point between two records, from which a file can be read without what comes before.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Boundary {
    point: Point,
    start: Start,
}

/// Whole records of one file or member.
pub struct Piece {
    bytes: Vec<u8>,
    pub newlines: u64,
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
    /// Whether it was taken for plain text from its first line alone.
    is_presumed_plain: bool,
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
        let whole = damage::without_binary(bytes, *line, events.ledger());
        let text = source.decoding.decode(&whole);
        if source.is_presumed_plain {
            let mut first_lines = lines(&text).zip(*line..pipe::MAX_LINES_OF_HEADER as u64);
            first_lines.try_for_each(|(line, number)| pipe::check_for_late_header(line, number))?;
        }
        let passage =
            Passage { text: &text, line: *line, start: *start, is_last: self.next.is_none() };
        if encoding::is_marked(&text) {
            source.parser.parse(passage, &mut Screen::new(passage, events))?;
        } else {
            source.parser.parse(passage, events)?;
        }
        events.end()
    }
}

pub struct Reader {
    input: Stream,
    source: Arc<OpenFile>,
    keeps_together: Together,
    /// The bytes after the last cut, with which the next piece starts.
    carried: Vec<u8>,
    line: u64,
    /// How the next piece starts, if there is one.
    next: Option<Start>,
    /// How the text after this reader's starts, if it ends at a boundary.
    after: Option<Start>,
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
        let Source { mut text, converted, sheet } =
            match Source::open(stream, options, limits, Expected::Texts)? {
                Opened::Readable(source) => source,
                Opened::Unreadable(kind) => return Ok(Opened::Unreadable(kind)),
            };
        let stays_unread =
            converted.is_some() && limits.only_looks && text.stream.memory > MEMORY_TO_LOOK;
        if converted.is_some() && !stays_unread {
            text.stream.fill_head(HEAD)?;
        }
        let is_live = text.stream.is_live();
        let (parser, is_blank) = loop {
            let (head, is_all) = text.head();
            let start = Head { text: &head, is_all, is_live, path: &path };
            let detected = match converted {
                Some(format) => (format.spec().open)(
                    &start,
                    &Options { format: Some(format), ..options.clone() },
                ),
                None => detect(&start, options),
            };
            // A name that is not found may be one that did not decode.
            let is_named_oddly = lines(&head).take(3).any(encoding::is_marked);
            let is_blank = is_all && head.trim().is_empty();
            match detected
                .map_err(|error| if is_named_oddly { encoding::undecodable() } else { error })?
            {
                Detected::Known(parser) => break (parser, is_blank),
                Detected::Foreign(kind) => return Ok(Opened::Unreadable(kind)),
                Detected::NeedsMore(parser)
                    if stays_unread || limits.only_looks && head.len() > WINDOW =>
                {
                    break (parser, is_blank);
                }
                Detected::NeedsMore(_) if text.stream.add_line_to_head()? => {}
                Detected::NeedsMore(_) => {
                    let len = limits.grow(text.stream.head.len()).map_err(|error| error.line(1))?;
                    text.stream.fill_head(len)?;
                }
            }
        };
        let mut description = parser.describe();
        description.format = converted.unwrap_or(description.format);
        description.suggestion.sheet = sheet;
        let is_presumed_plain =
            is_live && options.format.is_none() && description.format == Format::Plain;
        let member = member.map(|name| Path::new("/").join(name).into());
        let origin = Origin { description, member, is_blank, is_live };
        let guessed_field = origin
            .description
            .fields
            .first()
            .filter(|name| {
                options.text.is_empty() && *name != "text" && !options.usual_text.contains(name)
            })
            .cloned();
        let source = Arc::new(OpenFile {
            parser,
            decoding: text.decoding,
            origin,
            path,
            guessed_field,
            is_presumed_plain,
        });
        Ok(Opened::Readable(Self {
            input: text.stream,
            source,
            keeps_together: options.keeps_together,
            carried: Vec::new(),
            line: 1,
            next: Some(Start::File),
            after: None,
        }))
    }

    pub fn origin(&self) -> &Origin {
        &self.source.origin
    }

    /// The memory that decompressing or converting the file takes.
    pub fn memory(&self) -> usize {
        self.input.memory
    }

    /// None unless the input is live and silent.
    pub fn pause(&self) -> Option<Pause> {
        let has_lines = self.origin().description.format.spec().has_line_records;
        if !self.input.is_silent() {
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
        let newlines = newlines(&bytes);
        self.line += newlines;
        let next = self.next.or(self.after);
        Ok(Some(Piece { bytes, newlines, line, start, next, source: self.source.clone() }))
    }

    /// How the file is stored, if it has boundaries. Where a table's row, a document of CoNLL-U or markup ends
    /// depends on all that comes before.
    pub fn storage(&self) -> Option<Storage> {
        let format = self.origin().description.format;
        let needs_context =
            format.spec().is_table || format == Format::Conllu || self.keeps_together.markup;
        self.input.storage.filter(|_| !needs_context)
    }

    /// A boundary soon after this byte of the file, if there is one.
    pub fn boundary_near(&self, byte: u64) -> Option<Boundary> {
        let (point, text) = Point::near(&self.source.path, self.storage()?, byte, BYTES_TO_SEARCH)?;
        let line = memchr::memchr(b'\n', &text)? + 1;
        let lines = &text[line..];
        let whole = self.cut_between_wholes(lines, Start::Line);
        let Cut { end, next } = whole.or_else(|| self.source.parser.cut(lines, Start::Line))?;
        let is_free = next == Start::Record || next == Start::Line && !self.keeps_together.blocks;
        let mut boundary = Boundary { point, start: next };
        boundary.point.skipped = line + end;
        is_free.then_some(boundary)
    }

    /// Has a reader that has yet to give a piece read only between two boundaries, and count lines from the first.
    pub fn restrict(&mut self, ends: [Option<Boundary>; 2], limits: &Limits) -> Result<Position> {
        let path = &self.source.path;
        let storage =
            self.storage().ok_or_else(|| Error::data("the file has changed").file(path))?;
        let points = ends.map(|end| Some(end?.point));
        self.input = Stream::open_between(path, storage, points, limits.allowance)?;
        self.next = Some(ends[0].map_or(Start::File, |from| from.start));
        self.after = ends[1].map(|to| to.start);
        Ok(self.input.position.clone())
    }

    /// Reads about a chunk of whole records, and carries the rest over to the next piece.
    fn records(&mut self, start: Start, limits: &Limits) -> Result<Vec<u8>> {
        let mut bytes = std::mem::take(&mut self.carried);
        let mut len = limits.chunk;
        loop {
            let ended = self.input.fill(&mut bytes, len)?;
            if ended && limits.log_bytes.is_some() {
                let end =
                    self.source.parser.cut(&bytes, start).filter(|cut| !cut.next.is_in_line());
                bytes.truncate(end.map_or(0, |cut| cut.end));
                return Ok(bytes);
            } else if ended {
                return Ok(bytes);
            } else if let Some(cut) = self.source.parser.cut(&bytes, start) {
                // Live input that has paused is answered as it stands, unless a block has to be cleaned whole.
                let is_paused = bytes.len() < len;
                let keeps_whole = !is_paused || self.keeps_together.blocks;
                let better =
                    if keeps_whole { self.cut_between_wholes(&bytes, start) } else { None };
                let Cut { end, next } = better.unwrap_or(cut);
                if is_paused && self.keeps_together.blocks && next != Start::Record {
                    continue;
                }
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
        // Most lines end in a letter or a stop, which spares looking at the whole of them.
        let may_be_blank = |&end: &usize| {
            !bytes[..end]
                .strip_suffix(b"\r")
                .unwrap_or(&bytes[..end])
                .last()
                .is_some_and(u8::is_ascii_graphic)
        };
        let mut at_blank_lines = ends().filter(may_be_blank).filter_map(cut);
        if blocks && let Some(cut) = at_blank_lines.find(|cut| cut.next == Start::Record) {
            return Some(cut);
        }
        // A block that is longer than a chunk is cut where a sentence ends, in case its lines are wrapped.
        let ends_sentence = |&end: &usize| {
            let last = bytes[..end].trim_ascii_end().last_chunk::<6>();
            last.is_some_and(|[word @ .., stop]| {
                *stop == b'.' && word.iter().all(u8::is_ascii_lowercase)
            })
        };
        cut(ends().take(LINES_TO_SEARCH).find(ends_sentence).or(ends().next())?)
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
