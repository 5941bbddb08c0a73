//! Reads one input file, or each member of an archive, into chunks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::detect::{Detected, detect};
use super::{CHUNK, Events, Format, Options, Origin, Parser, Part, Start, newlines, parquet};
use crate::formats::archive::{self, Member, Members};
use crate::formats::encoding::{self, Decoding};
use crate::formats::stream::{Allowance, Content, Position, Stream};
use crate::run::budget::{Budget, ByteSize, MIB};
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};

pub const MAX_RECORD: usize = 64 * MIB;
/// A worker's memory for each byte of a long record of ordinary text.
const EXPANSION: usize = 7;
/// What a member of an archive weighs in a chunk, apart from its text.
const PIECE_BYTES: usize = 512;

/// What reading a file may use.
#[derive(Clone)]
pub struct Limits {
    pub chunk: usize,
    pub allowance: Allowance,
    /// The budget, and how many workers share it, if a long record has to fit in one.
    pub budget: Option<(Budget, usize)>,
    pub scratch: PathBuf,
    /// Of a file that is being appended to, only the whole records in this many bytes are read.
    pub log_bytes: Option<u64>,
}

impl Limits {
    /// Enough for a chunk in which no word occurs twice.
    pub const WORKER_MEMORY: usize = 30 * CHUNK;

    /// For reading outside a build.
    pub fn unbounded(threads: usize) -> Self {
        let allowance = Allowance { memory: usize::MAX, threads };
        Self {
            chunk: CHUNK,
            allowance,
            budget: None,
            scratch: std::env::temp_dir(),
            log_bytes: None,
        }
    }

    /// The next size to try, when no record ends within `len` bytes.
    fn grow(&self, len: usize) -> Result<usize> {
        if len >= MAX_RECORD {
            return Err(Error::data(format!(
                "the record that starts here is longer than {}",
                ByteSize(MAX_RECORD as u64)
            ))
            .remedy("split it, close its quotes or tags, or check `format`"));
        }
        let len = (2 * len).min(MAX_RECORD);
        let need = |(budget, workers): (Budget, usize)| {
            budget.require(workers * len * EXPANSION, "for the long record here")
        };
        self.budget
            .filter(|_| len * EXPANSION > Self::WORKER_MEMORY)
            .map_or(Ok(()), need)
            .map(|()| len)
    }
}

/// Whole records of one file or member.
struct Piece {
    bytes: Vec<u8>,
    line: u64,
    start: Start,
    source: Arc<Source>,
}

/// What all pieces of one file or member share.
struct Source {
    parser: Arc<dyn Parser>,
    decoding: Decoding,
    origin: Origin,
    path: PathBuf,
    /// The text field, if neither the user nor its name made it that.
    chosen: Option<String>,
}

/// A unit of work: part of a large file, or several small members of an archive.
#[derive(Default)]
pub struct Chunk {
    pieces: Vec<Piece>,
    skipped: Ledger,
    /// How many bytes of the file itself were read for this chunk.
    pub advance: u64,
    /// Whether live input is silent after it. If so, the largest part that is known to end with it.
    pub pause: Option<Option<Part>>,
}

impl Chunk {
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.pieces.iter().map(|piece| &piece.source.origin)
    }

    pub fn parse(&self, events: &mut impl Events) -> Result<Ledger> {
        let mut ledger = self.skipped.clone();
        for Piece { bytes, line, start, source } in &self.pieces {
            let mut parse = || {
                events.begin(&source.origin, *start == Start::InSentence)?;
                if *start == Start::File {
                    events.ledger().files += 1;
                    events.open(Part::File, 1, source.path.to_str());
                    source.chosen.iter().for_each(|field| {
                        events.ledger().record(Event::ChosenFields, 1, None, field)
                    });
                }
                events.ledger().bytes += bytes.len() as u64;
                let text = source.decoding.decode(bytes, *line, events.ledger());
                source.parser.parse(&text, *line, *start, events)
            };
            parse().map_err(|error| error.file(&source.path))?;
            let account = std::mem::take(events.ledger());
            ledger.merge(account.in_file(source.origin.member.as_deref().unwrap_or(Path::new(""))));
        }
        Ok(ledger)
    }
}

enum Input {
    Text(Stream),
    Parquet(Box<parquet::Lines>),
}

/// Cuts one file or member into pieces.
struct Reader {
    input: Input,
    source: Arc<Source>,
    carried: Vec<u8>,
    line: u64,
    /// How the next piece starts, if there is one.
    next: Option<Start>,
}

/// A file that can be read, or what it is instead.
pub enum Opened<T> {
    Readable(T),
    Unreadable(&'static str),
}

impl Reader {
    fn open(
        stream: Stream,
        member: Option<&str>,
        options: &Options,
        limits: &Limits,
    ) -> Result<Opened<Self>> {
        let (path, mut is_blank) = (stream.path.clone(), false);
        let (input, parser, decoding): (_, Arc<dyn Parser>, _) = if parquet::is_likely(&stream.head)
        {
            let (column, rows) = parquet::Lines::open(stream.into_file(&limits.scratch)?, options)?;
            (Input::Parquet(Box::new(column)), rows, Decoding::Utf8)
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
                match detect(&head, is_all, Format::hinted_by(&path), options)? {
                    Detected::Known(parser) => break parser,
                    Detected::Foreign(kind) => return Ok(Opened::Unreadable(kind)),
                    Detected::NeedsMore => {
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
        let chosen = origin
            .description
            .fields
            .first()
            .filter(|name| {
                options.text.is_empty() && *name != "text" && !options.usual_text.contains(name)
            })
            .cloned();
        let source = Arc::new(Source { parser, decoding, origin, path, chosen });
        Ok(Opened::Readable(Self {
            input,
            source,
            carried: Vec::new(),
            line: 1,
            next: Some(Start::File),
        }))
    }

    fn pause(&self) -> Option<Option<Part>> {
        let Input::Text(stream) = &self.input else { return None };
        let has_lines = matches!(
            self.source.origin.description.format,
            Format::Plain | Format::EuroparlLines | Format::Jsonl | Format::Csv | Format::Tsv
        );
        stream.is_silent(Default::default()).then(|| match self.next.filter(|_| has_lines)? {
            Start::Record => Some(Part::Block),
            Start::Line => Some(Part::Line),
            _ => None,
        })
    }

    fn piece(&mut self, limits: &Limits) -> Result<Option<Piece>> {
        let Some(start) = self.next.take() else { return Ok(None) };
        let (mut bytes, mut len) = (std::mem::take(&mut self.carried), limits.chunk);
        loop {
            let ended = match &mut self.input {
                Input::Text(stream) => stream.fill(&mut bytes, len)?,
                Input::Parquet(column) => column.fill(&mut bytes, len)?,
            };
            if ended && limits.log_bytes.is_some() {
                let end = self.source.parser.cut(&bytes, start).filter(|cut| !cut.1.is_in_line());
                bytes.truncate(end.map_or(0, |cut| cut.0));
                break;
            } else if ended {
                break;
            } else if let Some((at, next)) = self.source.parser.cut(&bytes, start) {
                (self.carried, self.next) = (bytes.split_off(at), Some(next));
                break;
            }
            len = limits.grow(bytes.len()).map_err(|error| error.line(self.line))?;
        }
        let line = self.line;
        self.line += newlines(&bytes);
        Ok(Some(Piece { bytes, line, start, source: self.source.clone() }))
    }
}

pub struct Chunks {
    pub path: PathBuf,
    /// What decompressing the file takes.
    pub memory: usize,
    options: Options,
    limits: Limits,
    /// An archive, until its first member is asked for.
    unopened: Option<(archive::Kind, Stream)>,
    members: Option<Members>,
    /// The name of a member that `members` did not choose, until it chooses one.
    unmatched: Option<Option<String>>,
    reader: Option<Reader>,
    position: Position,
    reported: u64,
}

impl Chunks {
    /// Tells the format of a single file at once, so that what is unclear shows before any work.
    pub fn open(stream: Stream, options: &Options, limits: Limits) -> Result<Opened<Self>> {
        let (path, position) = (stream.path.clone(), stream.position.clone());
        let (mut memory, mut unopened, mut reader) = (stream.memory, None, None);
        if let Some(kind) = archive::Kind::detect(&stream.head) {
            // A member may be compressed too.
            (memory, unopened) = (memory + 10 * MIB, Some((kind, stream)));
        } else {
            match Reader::open(stream, None, options, &limits).map_err(|error| error.file(&path))? {
                Opened::Readable(opened) => reader = Some(opened),
                Opened::Unreadable(kind) => return Ok(Opened::Unreadable(kind)),
            }
        }
        let (options, unmatched) = (
            options.clone(),
            unopened.as_ref().map(|_| None).filter(|_| !options.members.is_empty()),
        );
        Ok(Opened::Readable(Self {
            path,
            memory,
            options,
            limits,
            unopened,
            members: None,
            unmatched,
            reader,
            position,
            reported: 0,
        }))
    }

    /// Of a single file.
    pub fn origin(&self) -> Option<&Origin> {
        self.reader.as_ref().map(|reader| &reader.source.origin)
    }

    /// Whether it is a single text, as it is, so that its start can be read without its end.
    pub fn is_bare_text(&self) -> bool {
        self.memory == 0
            && self.reader.as_ref().is_some_and(|it| matches!(it.input, Input::Text(_)))
    }

    fn chunk(&mut self) -> Result<Option<Chunk>> {
        let (mut chunk, mut len) = (Chunk::default(), 0);
        while len < self.limits.chunk / 2 && chunk.pause.is_none() {
            if let Some(reader) = &mut self.reader {
                let piece =
                    reader.piece(&self.limits).map_err(|error| error.file(&reader.source.path))?;
                if let (Input::Parquet(column), None) = (&reader.input, &self.members) {
                    let size = self.path.metadata().map_or(0, |metadata| metadata.len());
                    self.position.set((column.progress() * size as f64) as u64);
                }
                len += piece.as_ref().map_or(0, |piece| piece.bytes.len() + PIECE_BYTES);
                chunk.pause = reader.pause().filter(|_| piece.is_some());
                self.reader.take_if(|_| piece.is_none());
                chunk.pieces.extend(piece);
            } else if !self.next_member(&mut chunk.skipped)? {
                break;
            }
        }
        let position = self.position.get().max(self.reported);
        chunk.advance = position - std::mem::replace(&mut self.reported, position);
        Ok((!chunk.pieces.is_empty() || !chunk.skipped.events.is_empty()).then_some(chunk))
    }

    /// Opens or skips the next member, and says whether there was one.
    fn next_member(&mut self, skipped: &mut Ledger) -> Result<bool> {
        if let Some((kind, stream)) = self.unopened.take() {
            let wanted = archive::chooser(&self.options.members)?;
            self.members = Some(Members::open(kind, stream, wanted, &self.limits.scratch)?);
        }
        match self.members.as_mut().map(Members::next).transpose()?.flatten() {
            Some(Member::Wanted(name, bytes)) => {
                self.unmatched = None;
                let path = self.path.join(name.trim_start_matches('/'));
                let stream = Stream::new(&path, bytes, self.limits.allowance)?;
                match Reader::open(stream, Some(&name), &self.options, &self.limits)
                    .map_err(|error| error.file(&path))?
                {
                    Opened::Readable(reader) => self.reader = Some(reader),
                    Opened::Unreadable(kind) => skipped.skip_file(&Path::new("/").join(name), kind),
                }
            }
            Some(Member::Unwanted(name)) => {
                skipped.record(Event::UnchosenMembers, 1, None, &name);
                self.unmatched.iter_mut().for_each(|example| *example = Some(name.clone()));
            }
            None => {
                self.members = None;
                let Some(example) = self.unmatched.take() else { return Ok(false) };
                let remedy = format!(
                    "a glob must match a member's whole name, such as {:?}",
                    example.unwrap_or_default()
                );
                return Err(Error::usage("`members` matches nothing in this archive")
                    .file(&self.path)
                    .remedy(remedy));
            }
        }
        Ok(true)
    }
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        self.chunk().transpose()
    }
}
