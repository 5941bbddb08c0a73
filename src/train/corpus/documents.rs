//! How a corpus is read, and what counts as a document in it.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::annotator::Annotator;
use crate::input::corpus::{
    Chunks, Label, Limits, Opened, Options, Origin, Oversize, Part, Together, skip_unreadable,
};
use crate::input::files::{Found, How};
use crate::input::stream::Stream;
use crate::input::{foreign, strays};
use crate::models::ForeignKeys;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::text::Packed;
use crate::text::View;
use crate::text::cleaning::Rule;

/// What counts as one document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// A line, a paragraph or a record
    Line,
    Sentence,
    /// The lines between blank lines, or the format's own document
    Block,
    /// A file, or a member of an archive
    File,
}

impl Unit {
    pub fn starts_with(self, part: Part) -> bool {
        matches!(
            (part, self),
            (Part::File, Self::File)
                | (Part::Block, Self::Block)
                | (Part::Line | Part::Sentence, Self::Line)
        )
    }
}

/// How a corpus is read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    pub document: Option<Unit>,
    #[serde(flatten)]
    pub options: Options,
    #[serde(flatten)]
    pub view: View,
    /// Whether text without tags will do for any view: an annotator tags it, or else it gives its words.
    #[serde(skip)]
    pub accepts_untagged: bool,
    /// Whether the text may have keys such as `dog::n`, and its writer may wait for answers.
    #[serde(skip)]
    pub is_query: bool,
    #[serde(skip)]
    pub annotator: Option<Annotator>,
    /// The keys of an imported model, which are found in the text before it is cut.
    #[serde(skip)]
    pub foreign_keys: Option<ForeignKeys>,
}

/// Where a document starts.
#[derive(Clone, Default)]
pub struct Place {
    pub member: Option<Arc<Path>>,
    pub line: u64,
    /// Whether the document is the whole file or member.
    pub is_file: bool,
}

/// Receives documents. Tokens that come before the first document of a chunk belong to the last
/// document of the chunk before.
pub trait Documents {
    fn document(&mut self, place: Place, id: Option<&str>);

    /// Gives the id and the fields of the open document.
    fn label(&mut self, _label: Label) {}

    /// The open document could not be read, or not all of it.
    fn bad_record(&mut self, _line: u64, _why: &str) {}

    /// A line of the open document after cleaning, before its tokens. Tagged text and single sentences have none.
    fn text(&mut self, _text: &str) {}

    fn token(&mut self, token: &str, starts_sentence: bool);

    #[inline]
    fn packed(&mut self, token: Packed, starts_sentence: bool) {
        self.token(token.as_str(), starts_sentence);
    }
}

impl Reading {
    /// Opens a file of a corpus, unless it is one to skip: that is entered in the ledger.
    pub fn open(
        &self,
        file: &Found,
        limits: Limits,
        ledger: &mut Ledger,
    ) -> Result<Option<Chunks>> {
        if let How::Stray(stray) = file.how {
            ledger.skip_file(&file.path, stray.describe());
            return Ok(None);
        }
        let stream = match limits.log_bytes {
            Some(len) => Stream::open_start(&file.path, len, limits.allowance),
            None if self.is_query && self.document != Some(Unit::File) => {
                Stream::open_live(&file.path, limits.allowance)
            }
            None => Stream::open(&file.path, limits.allowance),
        };
        let stream = stream?;
        let keeps_together = self.keeps_together(stream.is_live());
        let options = Options { keeps_together, ..self.options.clone() };
        let chunks = match Chunks::open(stream, &options, limits)? {
            Opened::Readable(chunks) => chunks,
            Opened::Unreadable(kind) if file.how == How::Named && kind != strays::ERROR_ANSWER => {
                return Err(foreign::refusal(kind).file(&file.path));
            }
            Opened::Unreadable(kind) => {
                skip_unreadable(&file.path, kind, ledger);
                return Ok(None);
            }
        };
        match chunks.origin() {
            Some(origin) if file.how == How::Listed && options.finds_no_fields(origin) => {
                ledger.skip_file(&file.path, strays::NO_FIELDS);
                Ok(None)
            }
            Some(origin) => {
                self.check(origin).map(|()| Some(chunks)).map_err(|it| it.file(&file.path))
            }
            None => Ok(Some(chunks)),
        }
    }

    /// Whether the wrapped lines of plain text are joined. A line that is a document, or that has to be answered
    /// before the next one comes, stays alone.
    pub(super) fn unwraps_lines(&self, is_live: bool) -> bool {
        self.view.tokenizer.unwraps()
            && match self.document {
                Some(Unit::Block | Unit::File) => true,
                Some(Unit::Sentence) => !is_live,
                Some(Unit::Line) | None => false,
            }
    }

    fn keeps_together(&self, is_live: bool) -> Together {
        let cleaning = &self.view.cleaning;
        Together {
            blocks: self.unwraps_lines(is_live)
                || cleaning.spans_lines() && self.document == Some(Unit::Block),
            markup: cleaning.drops(Rule::Html),
            block_quotes: cleaning.drops(Rule::Quotes),
        }
    }

    /// A worker's memory for each byte of a long record: the record itself, its text, and its tokens.
    pub fn expansion(&self) -> usize {
        if self.view.cleaning.is_idle() { 6 } else { 9 }
    }

    pub(super) fn check(&self, origin: &Origin) -> Result<()> {
        if self.view.needs_tags() && !origin.description.is_tagged() && !self.accepts_untagged {
            return Err(Error::usage(
                "this file has no lemmas or parts of speech, which `token` and `pos` need",
            )
            .remedy(
                "name an `annotator`, use a WaCky or CoNLL-U corpus, or leave those keys out",
            ));
        }
        let labelling = &self.options.labelling;
        if labelling.needs_fields() && origin.description.fields.is_empty() && !origin.is_blank {
            return Err(Error::usage(
                "this file has no fields, which `id`, `keep` and `where` need",
            )
            .remedy("use a format of records, such as CSV or JSON Lines, set `format`, or leave those keys out"));
        }
        let is_record = self.unit(origin) == Unit::Block
            || self.unit(origin) == Unit::File && origin.description.natural == Part::File
            || self.unit(origin) == Unit::Line && !origin.description.splits_records();
        if !labelling.is_idle() && !origin.description.fields.is_empty() && !is_record {
            return Err(Error::usage(
                "`id`, `keep`, `where` and `unique` need a record to be a document",
            )
            .remedy("leave `document` out"));
        }
        Ok(())
    }

    /// What counts as a document in the text of this file or member.
    pub fn unit(&self, origin: &Origin) -> Unit {
        let natural = match origin.description.natural {
            Part::File => Unit::File,
            Part::Block => Unit::Block,
            Part::Line | Part::Sentence => Unit::Line,
        };
        // Tagged text without documents has no blocks either.
        let is_possible = |&unit: &Unit| unit != Unit::Block || !origin.description.is_tagged();
        self.document.filter(is_possible).unwrap_or(natural)
    }

    /// Refuses something that is past a limit, or counts it if the user chose to skip such things.
    pub fn oversize(&self, error: Error, line: u64, ledger: &mut Ledger) -> Result<()> {
        if self.options.oversize == Oversize::Refuse {
            return Err(error
                .line(line)
                .remedy("mend it, or pass over such records with `oversize = \"skip\"`"));
        }
        ledger.record(Event::BadRecords, 1, Some(line), error.problem());
        Ok(())
    }
}
