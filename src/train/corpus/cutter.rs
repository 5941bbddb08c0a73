//! Joins a parser to the tokenizer, and cuts the tokens into the documents that the user chose.

use std::borrow::Cow;
use std::str::SplitTerminator;

use super::documents::{Documents, Place, Reading, Unit};
use super::line_cleaning::cleaned_lines;
use super::wrapped_lines::WrappedLines;
use crate::annotator::{Annotator, Models};
use crate::input::corpus::{Chunk, Events, Format, Label, Origin, Part, lines};
use crate::run::budget::MIB;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::text::conllu::Sentence as Annotated;
use crate::text::{Packed, Tagged, Tokens, sentences};

/// A longer sentence of CoNLL-U would take an annotator more than its share of memory.
const MAX_ANNOTATED: usize = MIB;

impl Reading {
    /// Parses and tokenizes a chunk, hands its documents to `out`, and returns its ledger.
    pub fn read(&self, chunk: &Chunk, out: &mut impl Documents) -> Result<Ledger> {
        let gives_lines = |origin: &Origin| {
            // Where a pipe's chunks end is a matter of timing, so there a line that is a document is cleaned alone.
            let is_cleaned_alone = origin.is_live && self.unit(origin) != Unit::Block;
            let description = &origin.description;
            !is_cleaned_alone
                && (description.fields.is_empty() && !description.is_tagged()
                    || description.splits_records())
        };
        let is_cleaned_ahead = self.view.cleaning.spans_lines() && chunk.origins().any(gives_lines);
        let ahead = if is_cleaned_ahead { Some(cleaned_lines(self, chunk)?) } else { None };
        let (lines, removed) = ahead.unzip();
        let mut ledger = chunk.parse(&mut Cutter {
            reading: self,
            models: self.annotator.as_ref().map(Annotator::tagging).transpose()?,
            out,
            cleaned_lines: lines.as_deref().map(|lines| lines.split_terminator('\n')),
            wrapped: None,
            unit: Unit::Line,
            sentence: Sentence::Ended,
            splits: true,
            place: Place::default(),
            key: String::new(),
            ledger: Ledger::default(),
        })?;
        ledger.merge(removed.unwrap_or_default());
        Ok(ledger)
    }
}

/// Where the tokens stand within a sentence.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sentence {
    /// The next token starts a sentence.
    Ended,
    /// The format has started a sentence, which has no token yet.
    Opened,
    Running,
}

struct Cutter<'a, D> {
    reading: &'a Reading,
    models: Option<Models<'a>>,
    out: &'a mut D,
    /// What stands for each line that the parser gives, where the lines were cleaned together.
    cleaned_lines: Option<SplitTerminator<'a, char>>,
    /// The lines of the open block, if they may be wrapped.
    wrapped: Option<WrappedLines>,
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

    #[inline]
    fn clean<'t>(&mut self, text: &'t str, line: u64) -> Cow<'t, str> {
        let cleaning = &self.reading.view.cleaning;
        if cleaning.is_idle() {
            return text.into();
        }
        cleaning.apply_counting(text, |event, bytes| {
            self.ledger.record(event, bytes as u64, Some(line), "")
        })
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
        if let Some(keys) = &self.reading.foreign_keys {
            return keys.tokenize(text, self).or_else(|error| self.oversize(error, line));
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
            self.annotate(models, models.segment_under(view.tokenizer.rules, text), line)?;
        }
        Ok(())
    }

    /// Cuts the lines that were held back, with those joined that only wrap.
    fn end_block(&mut self) -> Result<()> {
        let Some(mut wrapped) = self.wrapped.take() else { return Ok(()) };
        let outcome = wrapped.drain(self.reading.view.tokenizer.language, |text, line, follows| {
            if follows {
                self.sentence = Sentence::Ended;
            }
            self.cleaned(text, line)
        });
        self.wrapped = Some(wrapped);
        outcome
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
        self.unit = self.reading.unit(origin);
        self.place.member = origin.member.clone();
        self.place.is_file = self.unit == Unit::File;
        self.sentence = if continues_sentence { Sentence::Running } else { Sentence::Ended };
        let may_wrap = origin.description.format == Format::Plain
            && self.reading.unwraps_lines(origin.is_live);
        self.wrapped = may_wrap.then(WrappedLines::default);
        self.reading.check(origin)
    }

    fn end(&mut self) -> Result<()> {
        self.end_block()
    }

    fn open(&mut self, part: Part, line: u64, id: Option<&str>) {
        // Whether this line starts a sentence is not known until its block has ended.
        if self.wrapped.as_ref().is_some_and(|lines| !lines.is_empty()) {
            return;
        }
        self.place.line = line;
        self.sentence = Sentence::Ended;
        self.splits = part != Part::Sentence;
        if self.unit.starts_with(part) {
            self.document(id);
        }
        if part == Part::Sentence {
            self.sentence = Sentence::Opened;
            self.start_sentence(id);
        }
    }

    fn text(&mut self, text: &str, line: u64) -> Result<()> {
        let text = match self.cleaned_lines.as_mut().and_then(Iterator::next) {
            Some(cleaned) => cleaned.replace('\r', "\n").into(),
            None => self.clean(text, line),
        };
        let Some(wrapped) = &mut self.wrapped else { return self.cleaned(&text, line) };
        if !text.trim_start().is_empty() {
            wrapped.push(&text, line);
            return Ok(());
        }
        self.end_block()?;
        self.cleaned(&text, line)
    }

    fn paragraphs(&mut self, text: &str, line: u64) -> Result<()> {
        let text = self.reading.view.tokenizer.unwrapped(self.clean(text, line));
        lines(&text).try_for_each(|paragraph| {
            self.sentence = Sentence::Ended;
            self.cleaned(paragraph, line)
        })
    }

    fn label(&mut self, label: Label) {
        self.out.label(label);
    }

    fn bad_record(&mut self, line: u64, bytes: usize, why: &str) {
        self.ledger.bad_record(line, bytes, why);
        self.out.bad_record(line, why);
    }

    fn end_sentence(&mut self) {
        self.sentence = Sentence::Ended;
    }

    fn word(&mut self, word: Tagged, line: u64) -> Result<()> {
        let view = &self.reading.view;
        let mut key = std::mem::take(&mut self.key);
        let outcome = view.key(&word, &mut key, self);
        self.key = key;
        match outcome {
            Ok(true) => {}
            Ok(false) => {
                // A column that is out of place holds words, which the ledger must not quote.
                let is_tag = word.tag.len() <= 8 && !word.tag.contains(char::is_lowercase);
                self.ledger.record(
                    Event::UnknownTags,
                    1,
                    Some(line),
                    if is_tag { word.tag } else { "" },
                )
            }
            Err(error) => return self.oversize(error, line),
        }
        Ok(())
    }

    /// Takes the sentence whole if there is an annotator, which then adds what is missing.
    fn takes_conllu(&mut self, block: &str, line: u64) -> Result<bool> {
        let Some(models) = self.models else { return Ok(false) };
        let parsed = if block.len() > MAX_ANNOTATED {
            Err(Error::data("it is longer than 1 MiB"))
        } else {
            Annotated::parse(block, line)
        };
        match parsed {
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
