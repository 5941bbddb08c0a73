//! Makes a bad record of each record that has bytes which did not decode, whatever its format.

use super::{Events, Label, Origin, Part, Passage, newlines};
use crate::input::encoding::{UNDECODABLE, is_marked, marks};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::text::Tagged;

/// Stands between a parser and its events, and holds back the text of such records.
pub struct Screen<'a> {
    events: &'a mut dyn Events,
    /// The numbers of the lines that have a mark, in order.
    marked_lines: Vec<u64>,
    /// The line of the last record that was found bad.
    bad_line: Option<u64>,
}

impl<'a> Screen<'a> {
    pub fn new(passage: Passage, events: &'a mut dyn Events) -> Self {
        let mut marked_lines = Vec::new();
        let mut line = passage.line;
        let mut counted = 0;
        for mark in marks(passage.text) {
            line += newlines(&passage.text.as_bytes()[counted..mark]);
            counted = mark;
            marked_lines.extend(Some(line).filter(|line| marked_lines.last() != Some(line)));
        }
        Self { events, marked_lines, bad_line: None }
    }

    fn has_mark(&self, line: u64) -> bool {
        self.marked_lines.binary_search(&line).is_ok()
    }

    /// Whether a text may pass. A record goes by its first line, but its mark may be on a later one.
    fn passes(&mut self, text: &str, line: u64) -> bool {
        if self.bad_line == Some(line) {
            self.events.ledger().lost_bytes += text.len() as u64;
        } else if self.has_mark(line) || is_marked(text) {
            self.bad_line = Some(line);
            self.events.bad_record(line, text.len(), UNDECODABLE);
        }
        self.bad_line != Some(line)
    }
}

impl Events for Screen<'_> {
    fn begin(&mut self, origin: &Origin, continues_sentence: bool) -> Result<()> {
        self.events.begin(origin, continues_sentence)
    }

    fn open(&mut self, part: Part, line: u64, id: Option<&str>) {
        self.events.open(part, line, id);
    }

    fn text(&mut self, text: &str, line: u64) -> Result<()> {
        if self.passes(text, line) { self.events.text(text, line) } else { Ok(()) }
    }

    fn paragraphs(&mut self, text: &str, line: u64) -> Result<()> {
        if self.passes(text, line) { self.events.paragraphs(text, line) } else { Ok(()) }
    }

    fn end_sentence(&mut self) {
        self.events.end_sentence();
    }

    fn word(&mut self, word: Tagged, line: u64) -> Result<()> {
        if self.passes(word.word, line) { self.events.word(word, line) } else { Ok(()) }
    }

    fn takes_conllu(&mut self, block: &str, line: u64) -> Result<bool> {
        if is_marked(block) { Ok(false) } else { self.events.takes_conllu(block, line) }
    }

    fn ledger(&mut self) -> &mut Ledger {
        self.events.ledger()
    }

    fn oversize(&mut self, error: Error, line: u64) -> Result<()> {
        self.events.oversize(error, line)
    }

    fn label(&mut self, label: Label) {
        self.events.label(label);
    }

    fn bad_record(&mut self, line: u64, bytes: usize, why: &str) {
        self.events.bad_record(line, bytes, if self.has_mark(line) { UNDECODABLE } else { why });
    }
}
