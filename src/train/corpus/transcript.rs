//! Documents as text: what `tokens` shows and `embed` reads.

use serde_json::{Map, Value};

use super::applicable::FileTraits;
use super::documents::{Documents, Place, Reading, Unit};
use crate::input::corpus::{Chunk, Label, Limits, Part, Pause};
use crate::input::files::Found;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::text::Packed;

/// A document comes as a start, any number of runs of tokens, and an end.
pub enum Piece<'a> {
    Start(Heading),
    /// A run of tokens, which is to be joined to the run before as it is.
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
    /// Whether a document comes as its cleaned lines in place of its tokens, where it has such lines.
    pub as_written: bool,
    /// How many threads tokenize. If it is one, the receiver may use rayon.
    pub workers: usize,
}

struct Transcript {
    sentence_break: u8,
    as_written: bool,
    /// Whether the open document has come as its lines.
    has_lines: bool,
    /// Every token with a separator before it.
    text: Vec<u8>,
    starts: Vec<Start>,
}

/// Where a document starts in a transcript's text.
#[derive(Default)]
struct Start {
    at: usize,
    id: Option<String>,
    /// Few documents have these, so they are boxed.
    details: Option<Box<Details>>,
}

#[derive(Default)]
struct Details {
    label: Label,
    fault: Option<(u64, String)>,
}

impl Transcript {
    #[inline]
    fn separate(&mut self, starts_sentence: bool) {
        self.text.push(if starts_sentence { self.sentence_break } else { b' ' });
    }

    fn details(&mut self) -> Option<&mut Details> {
        Some(self.starts.last_mut()?.details.get_or_insert_default())
    }
}

impl Documents for Transcript {
    fn document(&mut self, _: Place, id: Option<&str>) {
        self.has_lines = false;
        self.starts.push(Start { at: self.text.len(), id: id.map(str::to_owned), details: None });
    }

    fn label(&mut self, label: Label) {
        if let Some(details) = self.details() {
            details.label = label;
        }
    }

    fn bad_record(&mut self, line: u64, why: &str) {
        if let Some(details) = self.details() {
            details.fault = Some((line, why.into()));
        }
    }

    fn text(&mut self, line: &str) {
        self.has_lines = self.as_written;
        if self.as_written && !line.trim().is_empty() {
            self.text.push(b'\n');
            self.text.extend_from_slice(line.trim().as_bytes());
        }
    }

    fn token(&mut self, token: &str, starts_sentence: bool) {
        if !self.has_lines {
            self.separate(starts_sentence);
            self.text.extend_from_slice(token.as_bytes());
        }
    }

    #[inline]
    fn packed(&mut self, token: Packed, starts_sentence: bool) {
        if !self.has_lines {
            self.separate(starts_sentence);
            token.append_to(&mut self.text);
        }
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
    fn append(&mut self, transcript: Transcript) -> Result<()> {
        let text = simdutf8::basic::from_utf8(&transcript.text).expect("tokens are text");
        let mut from = 0;
        for Start { at, id, details } in transcript.starts {
            self.tokens(&text[from..at])?;
            from = at;
            self.end()?;
            self.documents += 1;
            let Details { label, fault } =
                details.map_or_else(Details::default, |details| *details);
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
        // A document's first token comes without its separator.
        let run = if *has_tokens { run } else { &run[1..] };
        *has_tokens = true;
        (self.take)(Piece::Tokens(run))
    }

    fn end(&mut self) -> Result<()> {
        if self.open.take().is_some() {
            (self.take)(Piece::End)?;
        }
        Ok(())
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
        for (index, file) in files.iter().enumerate() {
            let Some(chunks) =
                self.reading.open(file, Limits::unbounded(run.threads), &mut ledger)?
            else {
                continue;
            };
            let path = chunks.path.clone();
            traits.add(FileTraits::of(&chunks));
            // This check can come before any output, unless the last file is skipped.
            if index + 1 == files.len() {
                traits.check(&self.reading.options).map_err(|error| error.file(&path))?;
            }
            let transcribe = |_: &mut (), chunk: Chunk| {
                let mut transcript = Transcript {
                    sentence_break: self.sentence_break,
                    as_written: self.as_written,
                    has_lines: false,
                    text: Vec::new(),
                    starts: Vec::new(),
                };
                let chunk_ledger = self.reading.read(&chunk, &mut transcript)?;
                Ok((
                    transcript,
                    chunk_ledger,
                    chunk.pause.map(|pause| self.is_whole(&chunk, pause)),
                ))
            };
            run.ordered(
                self.workers,
                chunks,
                || Ok(()),
                transcribe,
                |(transcript, chunk_ledger, pause)| {
                    ledger.merge(chunk_ledger.in_file(&path));
                    joiner.append(transcript)?;
                    if pause == Some(true) {
                        joiner.end()?;
                    }
                    if pause.is_some() {
                        (joiner.take)(Piece::Pause)?;
                    }
                    Ok(())
                },
            )?;
        }
        if ledger.files > 0 {
            traits.check(&self.reading.options)?;
        }
        joiner.end().map(|()| ledger)
    }

    /// Whether the chunk's last document is known to have ended before this pause.
    fn is_whole(self, chunk: &Chunk, pause: Pause) -> bool {
        chunk.origins().last().zip(pause.ended).is_some_and(|(origin, ended)| {
            match self.reading.unit(origin) {
                Unit::Line | Unit::Sentence => true,
                Unit::Block => ended == Part::Block,
                Unit::File => false,
            }
        })
    }
}
