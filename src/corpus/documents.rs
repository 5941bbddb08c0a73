//! Joins a parser to the tokenizer, and cuts the tokens into the documents that the user chose.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::view::View;
use crate::annotator::{Annotator, Models};
use crate::formats::corpus::{
    Chunk, Chunks, Events, Format, Label, Limits, Opened, Options, Origin, Oversize, Part, Tagged,
    lines,
};
use crate::formats::files::{Found, How};
use crate::formats::stream::Stream;
use crate::formats::treebank::Sentence as Annotated;
use crate::run::budget::MIB;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::text::{Packed, Tokens, sentences};

/// A longer sentence of CoNLL-U would take an annotator more than its share of memory.
const MAX_ANNOTATED: usize = MIB;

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
#[derive(Clone, Debug, Default, Serialize)]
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
}

/// Where a document starts.
#[derive(Clone, Default)]
pub struct Place {
    pub member: Option<Arc<Path>>,
    pub line: u64,
}

/// Receives documents. Tokens that come before the first document of a chunk belong to the last
/// document of the chunk before.
pub trait Documents {
    fn document(&mut self, place: Place, id: Option<&str>);

    /// What the open document has beside its text.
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
        let opened = match file.how {
            How::Hidden => Opened::Unreadable("a hidden file"),
            How::Named | How::Listed => {
                let stream = match limits.log_bytes {
                    Some(len) => Stream::open_start(&file.path, len, limits.allowance),
                    None if self.is_query => Stream::open_live(&file.path, limits.allowance),
                    None => Stream::open(&file.path, limits.allowance),
                };
                Chunks::open(stream?, &self.options, limits)?
            }
        };
        match opened {
            Opened::Readable(chunks) => {
                chunks
                    .origin()
                    .map_or(Ok(()), |origin| self.check(origin))
                    .map_err(|error| error.file(&file.path))?;
                Ok(Some(chunks))
            }
            Opened::Unreadable(kind) if file.how == How::Named => {
                Err(Error::data(format!("this is {kind}, which cannot be read as a corpus")).file(&file.path).remedy("convert it to plain text or JSON Lines; `format = \"plain\"` reads markup as it is"))
            }
            Opened::Unreadable(kind) => {
                ledger.skip_file(&file.path, kind);
                Ok(None)
            }
        }
    }

    fn check(&self, origin: &Origin) -> Result<()> {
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
            .remedy("use JSON Lines, CSV, TSV or Parquet, set `format`, or leave those keys out"));
        }
        let is_record = self.unit(origin) == Unit::Block
            || self.unit(origin) == Unit::Line
                && origin.description.format != Format::Wikiextractor;
        if !labelling.is_idle() && !origin.description.fields.is_empty() && !is_record {
            return Err(Error::usage(
                "`id`, `keep`, `where` and `unique` need a record to be a document",
            )
            .remedy("leave `document` out"));
        }
        Ok(())
    }

    /// The document of text from this place.
    pub fn unit(&self, origin: &Origin) -> Unit {
        let natural =
            if origin.description.natural == Part::Line { Unit::Line } else { Unit::Block };
        // Tagged text without documents has no blocks either.
        let is_possible = |&unit: &Unit| unit != Unit::Block || !origin.description.is_tagged();
        self.document.filter(is_possible).unwrap_or(natural)
    }

    pub fn oversize(&self, error: Error, line: u64, ledger: &mut Ledger) -> Result<()> {
        if self.options.oversize == Oversize::Refuse {
            return Err(error
                .line(line)
                .remedy("mend it, or pass over such records with `oversize = \"skip\"`"));
        }
        ledger.record(Event::BadRecords, 1, Some(line), error.problem());
        Ok(())
    }

    pub fn read(&self, chunk: &Chunk, out: &mut impl Documents) -> Result<Ledger> {
        let (place, key, ledger) = Default::default();
        let (unit, sentence, splits) = (Unit::Line, Sentence::Ended, true);
        let models = self.annotator.as_ref().map(Annotator::tagging).transpose()?;
        chunk.parse(&mut Cutter {
            reading: self,
            models,
            out,
            unit,
            sentence,
            splits,
            place,
            key,
            ledger,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sentence {
    /// The next token starts one.
    Ended,
    /// The format has started one, which has no token yet.
    Opened,
    Running,
}

struct Cutter<'a, D> {
    reading: &'a Reading,
    models: Option<Models<'a>>,
    out: &'a mut D,
    unit: Unit,
    sentence: Sentence,
    /// Whether the tokenizer may end a sentence, which it may not if the format gives them.
    splits: bool,
    place: Place,
    key: String,
    ledger: Ledger,
}

impl<D: Documents> Cutter<'_, D> {
    fn document(&mut self, id: Option<&str>) {
        self.ledger.documents += 1;
        self.out.document(self.place.clone(), id);
    }

    fn start_sentence(&mut self, id: Option<&str>) {
        self.ledger.sentences += 1;
        if self.unit == Unit::Sentence {
            self.document(id);
        }
    }

    /// Takes a line of running text.
    fn cleaned(&mut self, text: &str, line: u64) -> Result<()> {
        let view = &self.reading.view;
        self.place.line = line;
        if self.unit != Unit::Sentence {
            self.out.text(text);
        }
        if self.reading.is_query && view.finds_keys_in(text) {
            return view.tokenize(text, self).or_else(|error| self.oversize(error, line));
        }
        let Some(models) = self.models else {
            return view.tokenizer.tokenize(text, self).or_else(|error| self.oversize(error, line));
        };
        for (index, text) in
            sentences::split(view.tokenizer.language, text, self.splits).enumerate()
        {
            if index > 0 {
                Tokens::end_sentence(self);
            }
            self.annotate(models, models.segment(text), line)?;
        }
        Ok(())
    }

    fn annotate<'s>(
        &mut self,
        models: Models<'s>,
        mut sentence: Annotated<'s>,
        line: u64,
    ) -> Result<()> {
        if self.reading.view.needs_tags() {
            models.annotate(&mut sentence.words);
        }
        sentence.words.iter().try_for_each(|word| self.word(word.tagged(), line))
    }

    /// Counts a token, and says whether it starts a sentence.
    #[inline(always)]
    fn count(&mut self) -> bool {
        self.ledger.tokens += 1;
        let sentence = std::mem::replace(&mut self.sentence, Sentence::Running);
        if sentence == Sentence::Ended {
            self.start_sentence(None);
        }
        sentence != Sentence::Running
    }
}

impl<D: Documents> Events for Cutter<'_, D> {
    fn begin(&mut self, origin: &Origin, continues_sentence: bool) -> Result<()> {
        (self.unit, self.place.member) = (self.reading.unit(origin), origin.member.clone());
        self.sentence = if continues_sentence { Sentence::Running } else { Sentence::Ended };
        self.reading.check(origin)
    }

    fn open(&mut self, part: Part, line: u64, id: Option<&str>) {
        (self.place.line, self.sentence, self.splits) =
            (line, Sentence::Ended, part != Part::Sentence);
        if self.unit.starts_with(part) {
            self.document(id);
        }
        if part == Part::Sentence {
            self.sentence = Sentence::Opened;
            self.start_sentence(id);
        }
    }

    fn text(&mut self, text: &str, line: u64) -> Result<()> {
        self.cleaned(&self.reading.view.cleaning.apply(text), line)
    }

    fn paragraphs(&mut self, text: &str, line: u64) -> Result<()> {
        lines(&self.reading.view.cleaning.apply(text)).try_for_each(|paragraph| {
            self.sentence = Sentence::Ended;
            self.cleaned(paragraph, line)
        })
    }

    fn label(&mut self, label: Label) {
        self.out.label(label);
    }

    fn bad_record(&mut self, line: u64, why: &str) {
        self.ledger.record(Event::BadRecords, 1, Some(line), why);
        self.out.bad_record(line, why);
    }

    fn end_sentence(&mut self) {
        self.sentence = Sentence::Ended;
    }

    fn word(&mut self, word: Tagged, line: u64) -> Result<()> {
        let (view, mut key) = (&self.reading.view, std::mem::take(&mut self.key));
        let outcome = view.key(&word, &mut key, self);
        self.key = key;
        match outcome {
            Ok(true) => {}
            Ok(false) => self.ledger.record(Event::UnknownTags, 1, Some(line), word.tag),
            Err(error) => return self.oversize(error, line),
        }
        Ok(())
    }

    /// The annotator adds what is missing.
    fn takes_conllu(&mut self, block: &str, line: u64) -> Result<bool> {
        let Some(models) = self.models else { return Ok(false) };
        let too_long = || Err(Error::data("it is longer than 1 MiB"));
        match if block.len() > MAX_ANNOTATED { too_long() } else { Annotated::parse(block, line) } {
            Ok(sentence) => self.annotate(models, sentence, line).map(|()| true),
            Err(why) => {
                self.ledger.record(Event::UnannotatedSentences, 1, Some(line), why.problem());
                Ok(false)
            }
        }
    }

    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    fn oversize(&mut self, error: Error, line: u64) -> Result<()> {
        self.reading.oversize(error, line, &mut self.ledger)
    }
}

impl<D: Documents> Tokens for Cutter<'_, D> {
    fn token(&mut self, token: &str) {
        let starts_sentence = self.count();
        self.out.token(token, starts_sentence);
    }

    #[inline(always)]
    fn packed(&mut self, token: Packed) {
        let starts_sentence = self.count();
        self.out.packed(token, starts_sentence);
    }

    fn end_sentence(&mut self) {
        if self.splits {
            self.sentence = Sentence::Ended;
        }
    }
}
