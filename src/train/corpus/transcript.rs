//! Documents as text: what `tokens` shows and `embed` reads.

use serde_json::{Map, Value};

use super::applicable::FileTraits;
use super::documents::{Documents, Place, Reading, Unit};
use crate::input::corpus::{Chunk, Label, Limits, Part};
use crate::input::files::Found;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::text::Packed;

/// A document comes as a start, any number of runs of tokens, and an end.
pub enum Piece<'a> {
    Start(Heading),
    /// To be joined to the run before as it is.
    Tokens(&'a str),
    End,
    /// The input's writer may be waiting for the answers so far.
    Pause,
}

#[derive(Default)]
pub struct Heading {
    /// The user's field, the format's own id, or else the document's position among all, from 1.
    pub id: String,
    pub fields: Map<String, Value>,
    /// The line of a record that could not be read, and why.
    pub fault: Option<(u64, String)>,
}

/// How to read, and what to put between sentences. Within one, tokens are a space apart.
#[derive(Clone, Copy)]
pub struct Transcriber<'a> {
    pub reading: &'a Reading,
    pub sentence_break: u8,
    /// With one, the receiver may use rayon.
    pub workers: usize,
}

struct Transcript {
    sentence_break: u8,
    /// Every token with a separator before it.
    text: Vec<u8>,
    starts: Vec<Start>,
}

#[derive(Default)]
struct Start {
    at: usize,
    id: Option<String>,
    /// Few documents have more.
    more: Option<Box<More>>,
}

#[derive(Default)]
struct More {
    label: Label,
    fault: Option<(u64, String)>,
}

impl Transcript {
    #[inline]
    fn separate(&mut self, starts_sentence: bool) {
        self.text.push(if starts_sentence { self.sentence_break } else { b' ' });
    }

    fn more(&mut self) -> Option<&mut More> {
        Some(self.starts.last_mut()?.more.get_or_insert_default())
    }
}

impl Documents for Transcript {
    fn document(&mut self, _: Place, id: Option<&str>) {
        self.starts.push(Start { at: self.text.len(), id: id.map(str::to_owned), more: None });
    }

    fn label(&mut self, label: Label) {
        self.more().into_iter().zip([label]).for_each(|(more, label)| more.label = label);
    }

    fn bad_record(&mut self, line: u64, why: &str) {
        self.more().into_iter().for_each(|more| more.fault = Some((line, why.into())));
    }

    fn token(&mut self, token: &str, starts_sentence: bool) {
        self.separate(starts_sentence);
        self.text.extend_from_slice(token.as_bytes());
    }

    #[inline]
    fn packed(&mut self, token: Packed, starts_sentence: bool) {
        self.separate(starts_sentence);
        token.append_to(&mut self.text);
    }
}

/// Joins the chunks' transcripts.
struct TranscriptJoiner<F> {
    take: F,
    documents: u64,
    has_ids: bool,
    /// Whether the open document has had a token. None if none is open, or if it is filtered.
    open: Option<bool>,
}

impl<F: FnMut(Piece) -> Result<()>> TranscriptJoiner<F> {
    fn tell(&mut self, transcript: Transcript) -> Result<()> {
        let text = simdutf8::basic::from_utf8(&transcript.text).expect("tokens are text");
        let mut from = 0;
        for Start { at, id, more } in transcript.starts {
            self.tokens(&text[std::mem::replace(&mut from, at)..at])?;
            self.end()?;
            self.documents += 1;
            let More { label, fault } = more.map_or_else(More::default, |more| *more);
            if !label.is_filtered {
                let position =
                    || if self.has_ids { String::new() } else { self.documents.to_string() };
                let id = label.id.or(id).unwrap_or_else(position);
                (self.take)(Piece::Start(Heading { id, fields: label.fields, fault }))?;
                self.open = Some(false);
            }
        }
        self.tokens(&text[from..])
    }

    fn tokens(&mut self, run: &str) -> Result<()> {
        let Some(has_tokens) = self.open.as_mut().filter(|_| !run.is_empty()) else {
            return Ok(());
        };
        (self.take)(Piece::Tokens(&run[usize::from(!std::mem::replace(has_tokens, true))..]))
    }

    fn end(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), |_| (self.take)(Piece::End))
    }
}

impl Transcriber<'_> {
    /// Reads the files in order.
    pub fn read(
        self,
        run: &Run,
        files: &[Found],
        take: impl FnMut(Piece) -> Result<()> + Send,
    ) -> Result<Ledger> {
        let has_ids = self.reading.options.labelling.id.is_some();
        let mut ledger = Ledger::default();
        let mut joiner = TranscriptJoiner { take, documents: 0, has_ids, open: None };
        let mut traits = FileTraits::default();
        for (at, file) in files.iter().enumerate() {
            let Some(chunks) =
                self.reading.open(file, Limits::unbounded(run.threads), &mut ledger)?
            else {
                continue;
            };
            let path = chunks.path.clone();
            traits.add(FileTraits::of(&chunks));
            // This check can come before any output, unless the last file is skipped.
            if at + 1 == files.len() {
                traits.check(&self.reading.options).map_err(|error| error.file(&path))?;
            }
            let transcribe = |_: &mut (), chunk: Chunk| {
                let mut transcript = Transcript {
                    sentence_break: self.sentence_break,
                    text: Vec::new(),
                    starts: Vec::new(),
                };
                let account = self.reading.read(&chunk, &mut transcript)?;
                Ok((transcript, account, chunk.pause.map(|ended| self.is_whole(&chunk, ended))))
            };
            run.ordered(
                self.workers,
                chunks,
                || Ok(()),
                transcribe,
                |(transcript, account, pause)| {
                    ledger.merge(account.in_file(&path));
                    joiner.tell(transcript)?;
                    if pause == Some(true) {
                        joiner.end()?;
                    }
                    pause.map_or(Ok(()), |_| (joiner.take)(Piece::Pause))
                },
            )?;
        }
        if ledger.files > 0 {
            traits.check(&self.reading.options)?;
        }
        joiner.end().map(|()| ledger)
    }

    /// Whether the chunk's last document is, given the part that has ended.
    fn is_whole(self, chunk: &Chunk, ended: Option<Part>) -> bool {
        chunk.origins().last().zip(ended).is_some_and(|(origin, ended)| {
            match self.reading.unit(origin) {
                Unit::Line | Unit::Sentence => true,
                Unit::Block => ended == Part::Block,
                Unit::File => false,
            }
        })
    }
}
