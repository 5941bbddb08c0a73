//! Any corpus as CoNLL-U: what `annotate` writes.

use std::fmt::Write;

use super::documents::{Reading, Unit};
use super::wrapped_lines::WrappedLines;
use crate::annotator::{Models, Rewriter};
use crate::input::corpus::{Chunk, Events, Format, Limits, Origin, Part, lines};
use crate::input::files::Found;
use crate::lexicon::wordnet::WordNet;
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::text::Tagged;
use crate::text::conllu::{Sentence, Word};
use crate::text::pos::Pos;
use crate::text::sentences::{self, MAX_SENTENCE};

#[derive(Clone, Copy)]
pub struct Annotating<'a> {
    pub reading: &'a Reading,
    pub models: Models<'a>,
    pub rewriter: &'a Rewriter,
    /// Whether a line of running text may hold several sentences.
    pub splits: bool,
    /// Whether the annotation that CoNLL-U comes with is thrown away.
    pub overwrites: bool,
    /// With WordNet, each word is given its base form and its synsets.
    pub wordnet: Option<WordNet<'a>>,
}

/// A chunk's sentences, still without the numbers that depend on the chunks before.
#[derive(Default)]
struct Draft {
    text: String,
    /// The documents and sentences in order, each with the length of `text` at its end.
    marks: Vec<(Mark, usize)>,
}

enum Mark {
    /// A document starts, perhaps with an id of its own, on this line.
    Document(Option<String>, u64),
    Sentence,
    /// A sentence of CoNLL-U, which has its own ids.
    Given,
}

/// A sentence, with the ids that it has to be given.
pub struct Written<'a> {
    /// The document's id, if this is the first sentence of a document.
    pub document: Option<&'a str>,
    pub id: Option<String>,
    pub lines: &'a str,
}

impl Annotating<'_> {
    /// Reads the files in order. A document without a word is counted, and keeps its position.
    pub fn read(
        self,
        run: &Run,
        files: &[Found],
        mut take: impl FnMut(Written) -> Result<()> + Send,
    ) -> Result<Ledger> {
        let mut ledger = Ledger::default();
        let mut documents = 0;
        let mut id = String::new();
        let mut sentences = 0;
        for file in files {
            let limits = Limits { chunk: MAX_SENTENCE, ..Limits::unbounded(run.threads) };
            let Some(chunks) = self.reading.open(file, limits, &mut ledger)? else { continue };
            let path = chunks.path.clone();
            let mut empty = None;
            let mut empties = Ledger::default();
            let mut count_empty = |line: Option<u64>| {
                if line.is_some() {
                    empties.record(Event::EmptyDocuments, 1, line, "");
                }
            };
            let number = |(draft, chunk_ledger): (Draft, Ledger)| {
                ledger.merge(chunk_ledger.in_file(&path));
                let mut start = 0;
                for (mark, end) in draft.marks {
                    let lines = &draft.text[start..end];
                    start = end;
                    if let Mark::Document(own, line) = mark {
                        count_empty(empty.replace(line));
                        documents += 1;
                        sentences = 0;
                        id = own.unwrap_or_else(|| documents.to_string());
                        continue;
                    }
                    empty = None;
                    sentences += 1;
                    let id = matches!(mark, Mark::Sentence).then_some(&*id);
                    let own = id.map(|_| format!("{documents}-{sentences}"));
                    take(Written { document: id.filter(|_| sentences == 1), id: own, lines })?;
                }
                Ok(())
            };
            run.ordered(run.threads, chunks, || Ok(()), |_, chunk| self.draft(&chunk), number)?;
            count_empty(empty);
            ledger.merge(empties.in_file(&path));
        }
        Ok(ledger)
    }

    fn draft(self, chunk: &Chunk) -> Result<(Draft, Ledger)> {
        let mut drafter = Drafter {
            job: self,
            draft: Draft::default(),
            unit: Unit::Line,
            is_one_sentence: false,
            line: 0,
            wrapped: None,
            pending: String::new(),
            given: Vec::new(),
            ledger: Ledger::default(),
        };
        let ledger = chunk.parse(&mut drafter)?;
        drafter.end_sentence();
        Ok((drafter.draft, ledger))
    }
}

struct Drafter<'a> {
    job: Annotating<'a>,
    draft: Draft,
    unit: Unit,
    /// Whether the format says that the open part is one sentence.
    is_one_sentence: bool,
    line: u64,
    /// The lines of the open block, if they may be wrapped.
    wrapped: Option<WrappedLines>,
    /// Running text that waits for the end of its sentence.
    pending: String,
    /// The words of a tagged corpus that wait for the end of their sentence.
    given: Vec<Word<'static>>,
    ledger: Ledger,
}

impl Drafter<'_> {
    fn mark(&mut self, mark: Mark) {
        self.draft.marks.push((mark, self.draft.text.len()));
    }

    fn document(&mut self, id: Option<&str>) {
        self.mark(Mark::Document(id.map(|id| id.replace(char::is_control, " ")), self.line));
    }

    /// Annotates the lines that were held back, with those joined that only wrap.
    fn end_block(&mut self) -> Result<()> {
        let Some(mut wrapped) = self.wrapped.take() else { return Ok(()) };
        let outcome = wrapped.drain(self.job.reading.view.tokenizer.language, |text, line, _| {
            self.line = line;
            self.pending.push_str(text);
            self.end_sentence();
            Ok(())
        });
        self.wrapped = Some(wrapped);
        outcome
    }

    fn add(&mut self, sentence: Sentence, mark: Mark) {
        // The words will borrow their tags from the models, so this binding has a shorter lifetime.
        let mut sentence = sentence;
        let Annotating { models, rewriter, wordnet, .. } = self.job;
        if sentence.words.is_empty() {
            return;
        }
        if self.unit == Unit::Sentence && matches!(mark, Mark::Sentence) {
            self.document(None);
        }
        let original = sentence.text();

        let mut is_rewritten = false;
        if !rewriter.is_idle() {
            models.without_parser().annotate(&mut sentence.words);
            is_rewritten = rewriter.rewrite(&mut sentence);
        }
        models.annotate(&mut sentence.words);
        if let Some(wordnet) = wordnet {
            for word in &mut sentence.words {
                add_synsets(word, wordnet);
            }
        }
        write(&sentence, &original, is_rewritten, &mut self.draft.text)
            .expect("a string takes any text");
        self.mark(mark);
    }
}

fn add_synsets(word: &mut Word, wordnet: WordNet) {
    let Some(pos) = Pos::from_tag(word.tag(), &word.form) else { return };
    let lemma = Some(word.lemma.to_lowercase()).filter(|lemma| wordnet.has(lemma, pos));
    if let Some(base) = lemma.or_else(|| wordnet.base_form(&word.form.to_lowercase(), pos)) {
        let synsets = Vec::from_iter(wordnet.synsets(&base, pos).map(|synset| synset.to_string()));
        word.set_misc("Base", &base);
        word.set_misc("Synsets", &synsets.join(","));
    }
}

fn write(
    sentence: &Sentence,
    original: &str,
    is_rewritten: bool,
    out: &mut String,
) -> std::fmt::Result {
    let is_text = |comment: &str| comment[1..].split('=').next().map(str::trim) == Some("text");
    for comment in &sentence.comments {
        if !(is_rewritten && is_text(comment)) {
            writeln!(out, "{comment}")?;
        }
    }
    if is_rewritten {
        writeln!(out, "# original_text = {original}\n# text = {}", sentence.text())?;
    } else if !sentence.comments.iter().any(|comment| is_text(comment)) {
        writeln!(out, "# text = {original}")?;
    }
    sentence.write_words(out)
}

impl Events for Drafter<'_> {
    fn begin(&mut self, origin: &Origin, _: bool) -> Result<()> {
        self.end_sentence();
        self.unit = self.job.reading.unit(origin);
        let may_wrap = origin.description.format == Format::Plain
            && self.job.splits
            && self.job.reading.unwraps_lines(origin.is_live);
        self.wrapped = may_wrap.then(WrappedLines::default);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        self.end_block()
    }

    fn open(&mut self, part: Part, line: u64, id: Option<&str>) {
        self.end_sentence();
        self.line = line;
        self.is_one_sentence = part == Part::Sentence;
        if self.unit.starts_with(part) {
            self.document(id);
        }
    }

    fn text(&mut self, text: &str, line: u64) -> Result<()> {
        match &mut self.wrapped {
            Some(_) if text.trim_start().is_empty() => self.end_block()?,
            Some(wrapped) => wrapped.push(text, line),
            None => self.pending.extend([text, " "]),
        }
        Ok(())
    }

    fn paragraphs(&mut self, text: &str, line: u64) -> Result<()> {
        let tokenizer = self.job.reading.view.tokenizer;
        let text = if self.job.splits { tokenizer.unwrapped(text.into()) } else { text.into() };
        lines(&text).try_for_each(|paragraph| {
            self.end_sentence();
            self.text(paragraph, line)
        })
    }

    fn end_sentence(&mut self) {
        let text = std::mem::take(&mut self.pending);
        let words = std::mem::take(&mut self.given);
        for text in sentences::split(
            self.job.reading.view.tokenizer.language,
            &text,
            self.job.splits && !self.is_one_sentence,
        ) {
            self.add(self.job.models.segment(text), Mark::Sentence);
        }
        self.add(Sentence { words, ..Sentence::default() }, Mark::Sentence);
    }

    fn word(&mut self, Tagged { word, .. }: Tagged, _: u64) -> Result<()> {
        let word = word.trim();
        if !word.is_empty() {
            self.given.push(Word::new(word.to_owned()));
        }
        Ok(())
    }

    fn takes_conllu(&mut self, block: &str, line: u64) -> Result<bool> {
        let mut sentence = Sentence::parse(block, line)?;
        if self.job.overwrites {
            sentence.clear_annotation();
        }
        self.add(sentence, Mark::Given);
        Ok(true)
    }

    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    fn oversize(&mut self, error: Error, line: u64) -> Result<()> {
        self.job.reading.oversize(error, line, &mut self.ledger)
    }
}
