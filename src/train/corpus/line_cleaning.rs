//! Cleans the lines of a format that gives them one by one, so that what spans lines is found too.
//!
//! The chunk is parsed once to collect its lines, and again to hand the cleaned ones on.

use std::path::Path;
use std::sync::Arc;

use super::documents::{Reading, Unit};
use crate::input::corpus::{Chunk, Events, Format, Origin, Part};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::text::Tagged;

/// Cleans a chunk's lines together. Each text that the parser gives becomes one line of the result, in
/// which `\r` stands for a break. Also returns the ledger of what was removed.
pub fn cleaned_lines(reading: &Reading, chunk: &Chunk) -> Result<(String, Ledger)> {
    let mut collector = Collector {
        reading,
        unit: Unit::Line,
        is_plain: false,
        pending: String::new(),
        numbers: Vec::new(),
        document_starts: Vec::new(),
        cleaned: String::new(),
        member: None,
        last_reply: None,
        removed: Ledger::default(),
        unused: Ledger::default(),
    };
    chunk.parse(&mut collector)?;
    let unfinished = match collector.unit {
        Unit::File => chunk.ends_within(Part::File),
        Unit::Block if chunk.pause.is_none() => chunk.ends_within(Part::Block),
        _ => None,
    };
    if let Some((file, line)) = unfinished.zip(collector.last_reply) {
        return Err(Error::data("`quotes` finds an earlier message in a document of over 1 MiB")
            .at(file, line)
            .remedy("give each message as a file or a record of its own"));
    }
    Ok((collector.cleaned, collector.removed))
}

struct Collector<'a> {
    reading: &'a Reading,
    unit: Unit,
    /// Whether the format is plain text, where an HTML script may hold blank lines. In other formats
    /// markup ends with its article or speech.
    is_plain: bool,
    /// The lines that wait to be cleaned together.
    pending: String,
    /// The numbers of the pending lines in the file.
    numbers: Vec<u64>,
    /// The indices of the pending lines that start a document.
    document_starts: Vec<u32>,
    cleaned: String,
    member: Option<Arc<Path>>,
    /// The first line of the last document, if an earlier message takes up the rest of it.
    last_reply: Option<u64>,
    removed: Ledger,
    /// Takes the parser's own entries, which are dropped since the second parse makes them again.
    unused: Ledger,
}

impl Collector<'_> {
    fn flush(&mut self) {
        let cleaning = &self.reading.view.cleaning;
        let mut removed = Ledger::default();
        self.cleaned += &cleaning.apply_to_lines(
            &self.pending,
            &self.document_starts,
            |event, bytes, index| {
                removed.record(event, bytes as u64, Some(self.numbers[index]), "");
            },
        );
        self.removed.merge(removed.in_file(self.member.as_deref().unwrap_or(Path::new(""))));
        self.pending.clear();
        self.numbers.clear();
        self.document_starts.clear();
    }
}

impl Events for Collector<'_> {
    fn begin(&mut self, origin: &Origin, _: bool) -> Result<()> {
        self.unit = self.reading.unit(origin);
        self.member = origin.member.clone();
        self.is_plain = origin.description.format == Format::Plain;
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        let first = self.document_starts.last().map_or(0, |&index| index as usize);
        let last_document = self.pending.splitn(first + 1, '\n').last().unwrap_or_default();
        let is_reply = self.reading.view.cleaning.drops_what_follows(last_document);
        self.last_reply = self.numbers.get(first).copied().filter(|_| is_reply);
        self.flush();
        Ok(())
    }

    fn open(&mut self, part: Part, _: u64, _: Option<&str>) {
        if part == Part::Block && !self.is_plain {
            self.flush();
        }
        if self.unit.starts_with(part) || self.unit == Unit::Sentence {
            self.document_starts.push(self.numbers.len() as u32);
        }
    }

    fn text(&mut self, text: &str, line: u64) -> Result<()> {
        self.pending.extend([text, "\n"]);
        self.numbers.push(line);
        Ok(())
    }

    /// A record's field is cleaned whole as it comes.
    fn paragraphs(&mut self, _: &str, _: u64) -> Result<()> {
        Ok(())
    }

    fn end_sentence(&mut self) {}

    fn word(&mut self, _: Tagged, _: u64) -> Result<()> {
        Ok(())
    }

    fn ledger(&mut self) -> &mut Ledger {
        &mut self.unused
    }

    fn oversize(&mut self, _: Error, _: u64) -> Result<()> {
        Ok(())
    }
}
