//! Documents as text, their tokens separated by one space: what `tokens` shows and `embed` reads.

use super::documents::{Documents, Reading};
use crate::formats::corpus::{CHUNK, Chunk, Chunks};
use crate::formats::files::Found;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::text::Packed;

/// A document comes as a start, any number of runs of tokens, and an end.
pub enum Piece<'a> {
    /// With the document's id: its position among all documents, from 1.
    Start(&'a str),
    /// To be joined to the run before as it is.
    Tokens(&'a str),
    End,
}

#[derive(Default)]
struct Transcript {
    /// Every token with a space before it.
    text: Vec<u8>,
    starts: Vec<usize>,
}

impl Documents for Transcript {
    fn document(&mut self, _line: u64) {
        self.starts.push(self.text.len());
    }

    fn token(&mut self, token: &str, _starts_sentence: bool) {
        self.text.push(b' ');
        self.text.extend_from_slice(token.as_bytes());
    }

    #[inline]
    fn packed(&mut self, token: Packed, _starts_sentence: bool) {
        self.text.push(b' ');
        token.append_to(&mut self.text);
    }
}

/// Reads the files in order. With one worker, `take` may use rayon.
pub fn read(
    run: &Run,
    workers: usize,
    files: &[Found],
    reading: &Reading,
    mut take: impl FnMut(Piece) -> Result<()> + Send,
) -> Result<Ledger> {
    let (mut ledger, mut documents, mut is_empty) = (Ledger::default(), 0u64, true);
    for file in files {
        let Some(text) = reading.open_found(file, &mut ledger)? else { continue };
        let path = text.stream.path.clone();
        let transcribe = |_: &mut (), chunk: Chunk| {
            let mut transcript = Transcript::default();
            let account =
                reading.read(&chunk, &mut transcript).map_err(|error| error.file(&path))?;
            let text = String::from_utf8(transcript.text).expect("tokens are text");
            Ok((text, transcript.starts, account))
        };
        run.ordered(
            workers,
            Chunks::new(text, CHUNK),
            || Ok(()),
            transcribe,
            |(text, starts, account)| {
                ledger.merge(account.in_file(&path));
                let mut from = 0;
                for start in starts.into_iter().map(Some).chain([None]) {
                    let to = start.unwrap_or(text.len());
                    if to > from {
                        take(Piece::Tokens(
                            &text[from + usize::from(std::mem::take(&mut is_empty))..to],
                        ))?;
                    }
                    if start.is_some() {
                        if documents > 0 {
                            take(Piece::End)?;
                        }
                        (documents, is_empty, from) = (documents + 1, true, to);
                        take(Piece::Start(&documents.to_string()))?;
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
