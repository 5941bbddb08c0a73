//! Corpora. One thread cuts a file into chunks of whole records, and any thread can parse a chunk.
//!
//! The module [`formats`] says how to add a format.

mod chunks;
mod conditions;
mod damage;
mod detect;
mod field;
mod formats;
mod json;
mod kept;
mod labels;
mod limits;
mod long_records;
mod reader;
mod source;
mod undecoded;
mod unreadable;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::chunks::{Chunk, Chunks};
pub use self::conditions::{Condition, DateFormat, DecimalMark, Notation, Period, Verdict};
pub use self::field::{Candidate, Suggestion};
pub use self::formats::{Conllu, Format, JsonLines, JsonRecord, is_object, table_with_header};
pub use self::labels::{Label, Labelling, as_text};
pub use self::limits::Limits;
pub use self::reader::Boundary;
pub use self::reader::{Opened, Pause};
pub use self::source::Source;
pub use self::unreadable::skip_unreadable;
use crate::run::budget::MIB;
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::text::Tagged;

/// The usual size of a chunk. It is fixed, so that no result can depend on the machine.
pub const CHUNK: usize = MIB;

/// What to do with a token or markup past its limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Oversize {
    #[default]
    Refuse,
    /// Count it as a bad record
    Skip,
}

/// The corpus keys that concern the file itself. What is `None` is detected.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub format: Option<Format>,
    pub encoding: Option<String>,
    /// The fields or columns that hold the text.
    #[serde(with = "one_or_several")]
    pub text: Vec<String>,
    /// Whether only the records' ids and fields are wanted. `text` may then name a field of numbers.
    #[serde(skip)]
    pub has_no_text: bool,
    /// The ids, kept fields and filters. They change no token, so they are not among the stored
    /// settings.
    #[serde(skip)]
    pub labelling: Labelling,
    /// Whether the first row of a table names its columns.
    pub header: Option<bool>,
    /// The name or the number of a workbook's sheet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// Globs that choose among the members of an archive.
    pub members: Vec<String>,
    pub oversize: Oversize,
    /// Whether a pipeline is being drafted. What is in doubt is then guessed, and other fields are suggested.
    #[serde(skip)]
    pub guess: bool,
    /// The fields that a model was built from. Without `text`, those that a file has are read.
    #[serde(skip)]
    pub usual_text: Vec<String>,
    /// Whether a bad first line of input that is still coming is only a bad record.
    #[serde(skip)]
    pub goes_on: bool,
    #[serde(skip)]
    pub keeps_together: Together,
}

/// What a chunk of plain text should not end within, since cleaning or unwrapping has to see it whole.
#[derive(Clone, Copy, Debug, Default)]
pub struct Together {
    pub blocks: bool,
    pub markup: bool,
    pub block_quotes: bool,
}

impl Options {
    /// Whether the user names fields, and this file has none.
    pub fn finds_no_fields(&self, origin: &Origin) -> bool {
        (!self.text.is_empty() || self.labelling.needs_fields())
            && origin.description.fields.is_empty()
            && !origin.is_blank
    }

    fn expected_text(&self) -> &[String] {
        if self.text.is_empty() { &self.usual_text } else { &self.text }
    }
}

/// Manifests give no name as null, and a single one without a list around it.
mod one_or_several {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(names: &[String], serializer: S) -> Result<S::Ok, S::Error> {
        match names {
            [] | [_] => names.first().serialize(serializer),
            several => several.serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Names {
            One(Option<String>),
            Several(Vec<String>),
        }
        Ok(match Names::deserialize(source)? {
            Names::One(name) => Vec::from_iter(name),
            Names::Several(names) => names,
        })
    }
}

/// The nested parts of a corpus, of which the user picks one as the document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    File,
    /// The format's own document: a speech, a text, an article, a record.
    Block,
    Line,
    /// A line that the format says is one sentence.
    Sentence,
}

/// What a reader found out about a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    pub format: Format,
    /// The document, unless the user chooses.
    pub natural: Part,
    /// The fields that are read, and then the others that could have been.
    pub fields: Vec<String>,
    pub suggestion: Suggestion,
}

/// Where a run of text comes from.
#[derive(Clone)]
pub struct Origin {
    pub description: Description,
    /// For a member of an archive, its name with a `/` before it.
    pub member: Option<Arc<Path>>,
    /// Whether it has nothing but white space, and so could be of any format.
    pub is_blank: bool,
    /// Whether it comes through a pipe, and is answered as it comes.
    pub is_live: bool,
}

/// Receives what a parser finds.
pub trait Events {
    /// Text from another file or member follows.
    fn begin(&mut self, origin: &Origin, continues_sentence: bool) -> Result<()>;

    /// The text of that file or member has ended, or as much of it as the chunk holds.
    fn end(&mut self) -> Result<()> {
        Ok(())
    }

    /// A part starts at this line of the file, perhaps with an id of its own.
    fn open(&mut self, part: Part, line: u64, id: Option<&str>);

    /// Running text within one line, which still has to be split into sentences and tokens.
    fn text(&mut self, text: &str, line: u64) -> Result<()>;

    fn end_sentence(&mut self);

    fn word(&mut self, word: Tagged, line: u64) -> Result<()>;

    /// Offers a sentence of CoNLL-U whole, with its comments. If it is not taken, its words follow.
    fn takes_conllu(&mut self, _block: &str, _line: u64) -> Result<bool> {
        Ok(false)
    }

    fn ledger(&mut self) -> &mut Ledger;

    /// Something is past a limit. It is an error, unless the user chose to skip such things.
    fn oversize(&mut self, error: Error, line: u64) -> Result<()>;

    /// Gives the id and the fields of the record that has just started.
    fn label(&mut self, _label: Label) {}

    /// Counts a record that cannot be read. `why` must not quote the record.
    fn bad_record(&mut self, line: u64, bytes: usize, why: &str) {
        self.ledger().bad_record(line, bytes, why);
    }

    /// Text of any number of lines, each of which ends a sentence.
    fn paragraphs(&mut self, text: &str, line: u64) -> Result<()> {
        lines(text).try_for_each(|paragraph| {
            self.end_sentence();
            self.text(paragraph, line)
        })
    }

    /// Starts a row or an object, which is both the format's document and its line.
    fn record(&mut self, line: u64, id: Option<&str>) {
        self.ledger().records += 1;
        self.open(Part::Block, line, id);
        self.open(Part::Line, line, id);
    }
}

/// Where in a file a run of text starts. Only plain text is ever cut inside a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    File,
    /// At a record; in plain text, after a blank line.
    Record,
    /// At a line of plain text within a block, or at a sentence of CoNLL-U within a document.
    Line,
    /// In a line longer than a chunk, where a sentence is taken to start.
    InLine,
    /// In such a line, between two words of one sentence.
    InSentence,
}

impl Start {
    fn is_in_line(self) -> bool {
        matches!(self, Self::InLine | Self::InSentence)
    }
}

/// Where a chunk ends, and how the next one then starts.
#[derive(Clone, Copy)]
pub struct Cut {
    end: usize,
    next: Start,
}

impl Cut {
    fn before_record(end: usize) -> Self {
        Self { end, next: Start::Record }
    }
}

/// Whole records of a file.
#[derive(Clone, Copy)]
pub struct Passage<'a> {
    pub text: &'a str,
    /// The number of the first line of `text`.
    pub line: u64,
    pub start: Start,
    /// Whether the file ends with it.
    pub is_last: bool,
}

/// Cuts the text of one file into whole records, and turns those into [`Events`].
pub trait Parser: Send + Sync {
    fn describe(&self) -> Description;

    /// The last point in `bytes` at which a chunk can end. None if no record ends in them.
    fn cut(&self, bytes: &[u8], start: Start) -> Option<Cut>;

    fn parse(&self, passage: Passage, events: &mut dyn Events) -> Result<()>;
}

impl Description {
    fn of(format: Format, natural: Part) -> Self {
        Self { format, natural, fields: Vec::new(), suggestion: Suggestion::default() }
    }

    pub fn is_tagged(&self) -> bool {
        self.format.spec().is_tagged
    }

    pub fn has_ids(&self) -> bool {
        self.format.spec().has_ids
    }

    pub fn is_table(&self) -> bool {
        self.format.spec().is_table
    }

    pub fn is_binary(&self) -> bool {
        self.format.spec().converter.is_some_and(|converter| !converter.is_text)
    }

    pub fn has_sheets(&self) -> bool {
        self.is_binary() && self.is_table()
    }

    /// Whether a record with fields is handed on as several lines, each of which can be a document.
    pub fn splits_records(&self) -> bool {
        self.format.spec().splits_records
    }
}

/// Cuts before the last line that starts with one of `marks`.
fn cut_before_line(bytes: &[u8], marks: &[&str]) -> Option<Cut> {
    let mut starts = memchr::memrchr_iter(b'\n', bytes).map(|at| at + 1);
    starts
        .find(|&at| marks.iter().any(|mark| bytes[at..].starts_with(mark.as_bytes())))
        .map(Cut::before_record)
}

/// Like `str::lines`, with a vectorized search.
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text.as_bytes());
        let (line, rest) = end.map_or((text, ""), |end| (&text[..end], &text[end + 1..]));
        (!std::mem::replace(&mut text, rest).is_empty())
            .then(|| line.strip_suffix('\r').unwrap_or(line))
    })
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// The value of `name="…"` in a tag.
fn attribute<'a>(tag: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = tag.split_once(&format!(" {name}=\""))?;
    rest.split('"').next()
}
