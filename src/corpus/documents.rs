//! Joins a parser to the tokenizer, and cuts the tokens into the documents that the user chose.

use serde::{Deserialize, Serialize};

use crate::formats::corpus::{Chunk, Events, Part};
use crate::formats::encoding;
use crate::formats::files::{Found, How};
use crate::formats::stream::{Content, Stream, Text};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::text::{Packed, Tokenizer, Tokens};

/// What counts as one document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Line,
    Sentence,
    /// The lines between blank lines
    Block,
    File,
}

/// How a corpus is read.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Reading {
    pub document: Option<Unit>,
    pub encoding: Option<String>,
    #[serde(flatten)]
    pub tokenizer: Tokenizer,
}

/// Receives documents. Tokens that come before the first document of a chunk belong to the last
/// document of the chunk before.
pub trait Documents {
    fn document(&mut self, line: u64);

    fn token(&mut self, token: &str, starts_sentence: bool);

    #[inline]
    fn packed(&mut self, token: Packed, starts_sentence: bool) {
        self.token(token.as_str(), starts_sentence);
    }
}

impl Reading {
    pub fn open(&self, stream: Stream) -> Result<Content> {
        let encoding = self.encoding.as_deref().map(encoding::by_label).transpose();
        stream.into_text(encoding.map_err(Error::usage)?)
    }

    /// Opens a file of a corpus, unless it is one to skip: that is entered in the ledger.
    pub fn open_found(&self, file: &Found, ledger: &mut Ledger) -> Result<Option<Text>> {
        let content = match file.how {
            How::Hidden => Content::Binary("a hidden file"),
            How::Named | How::Listed => self.open(Stream::open(&file.path, usize::MAX)?)?,
        };
        if let (Content::Binary(kind), How::Listed | How::Hidden) = (&content, file.how) {
            ledger.skip_file(&file.path, kind);
            return Ok(None);
        }
        content.text(&file.path).map(Some)
    }

    pub fn read(&self, chunk: &Chunk, out: &mut impl Documents) -> Result<Ledger> {
        let mut cutter = Cutter {
            out,
            tokenizer: self.tokenizer,
            unit: self.document.unwrap_or(Unit::Line),
            in_sentence: chunk.continues_sentence(),
            line: 0,
            counts: Ledger::default(),
        };
        let mut ledger = Ledger::default();
        chunk.parse(&mut cutter, &mut ledger)?;
        ledger.merge(cutter.counts);
        Ok(ledger)
    }
}

struct Cutter<'a, D> {
    out: &'a mut D,
    tokenizer: Tokenizer,
    unit: Unit,
    in_sentence: bool,
    line: u64,
    counts: Ledger,
}

impl<D: Documents> Cutter<'_, D> {
    fn document(&mut self, line: u64) {
        self.counts.documents += 1;
        self.out.document(line);
    }

    /// Counts a token, and says whether it starts a sentence.
    #[inline(always)]
    fn count(&mut self) -> bool {
        let starts = !std::mem::replace(&mut self.in_sentence, true);
        self.counts.tokens += 1;
        self.counts.sentences += u64::from(starts);
        if self.unit == Unit::Sentence && starts {
            self.document(self.line);
        }
        starts
    }
}

impl<D: Documents> Events for Cutter<'_, D> {
    fn open(&mut self, part: Part, line: u64) {
        self.in_sentence = false;
        if let (Part::File, Unit::File) | (Part::Block, Unit::Block) | (Part::Line, Unit::Line) =
            (part, self.unit)
        {
            self.document(line);
        }
    }

    fn text(&mut self, text: &str, line: u64) -> Result<()> {
        self.line = line;
        self.tokenizer.tokenize(text, self).map_err(|error| error.line(line))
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
        self.in_sentence = false;
    }
}
