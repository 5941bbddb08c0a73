//! Documents as text: what `tokens` shows and `embed` reads.

use super::documents::{Documents, Place, Reading};
use crate::formats::corpus::{Chunk, Limits};
use crate::formats::files::Found;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::text::Packed;

/// A document comes as a start, any number of runs of tokens, and an end.
pub enum Piece<'a> {
    /// With the format's own id, or else the document's position among all, from 1.
    Start(&'a str),
    /// To be joined to the run before as it is.
    Tokens(&'a str),
    End,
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
    starts: Vec<(usize, Option<String>)>,
}

impl Transcript {
    #[inline]
    fn separate(&mut self, starts_sentence: bool) {
        self.text.push(if starts_sentence { self.sentence_break } else { b' ' });
    }
}

impl Documents for Transcript {
    fn document(&mut self, _: Place, id: Option<&str>) {
        self.starts.push((self.text.len(), id.map(|id| id.replace(char::is_control, " "))));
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

impl Transcriber<'_> {
    /// Reads the files in order.
    pub fn read(
        self,
        run: &Run,
        files: &[Found],
        mut take: impl FnMut(Piece) -> Result<()> + Send,
    ) -> Result<Ledger> {
        let (mut ledger, mut documents, mut is_empty) = (Ledger::default(), 0u64, true);
        for file in files {
            let Some(chunks) =
                self.reading.open(file, Limits::unbounded(run.threads), &mut ledger)?
            else {
                continue;
            };
            let path = chunks.path.clone();
            run.ordered(
                self.workers,
                chunks,
                || Ok(()),
                |_, chunk| self.transcribe(&chunk),
                |(transcript, account)| {
                    ledger.merge(account.in_file(&path));
                    let (text, mut from) =
                        (simdutf8::basic::from_utf8(&transcript.text).expect("tokens are text"), 0);
                    for start in transcript.starts.iter().map(Some).chain([None]) {
                        let to = start.map_or(text.len(), |start| start.0);
                        if to > from {
                            take(Piece::Tokens(
                                &text[from + usize::from(std::mem::take(&mut is_empty))..to],
                            ))?;
                        }
                        if let Some((_, id)) = start {
                            if documents > 0 {
                                take(Piece::End)?;
                            }
                            (documents, is_empty, from) = (documents + 1, true, to);
                            take(Piece::Start(id.as_ref().unwrap_or(&documents.to_string())))?;
                        }
                    }
                    Ok(())
                },
            )?;
        }
        if documents > 0 {
            take(Piece::End)?;
        }
        Ok(ledger)
    }

    fn transcribe(self, chunk: &Chunk) -> Result<(Transcript, Ledger)> {
        let mut transcript = Transcript {
            sentence_break: self.sentence_break,
            text: Vec::new(),
            starts: Vec::new(),
        };
        let account = self.reading.read(chunk, &mut transcript)?;
        Ok((transcript, account))
    }
}
