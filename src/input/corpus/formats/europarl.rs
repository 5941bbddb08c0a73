//! Europarl's source release. It is not XML: a tag is a line of its own, and only a boundary.

use std::sync::Arc;

use super::language_marks::spoken;
use super::plain::Plain;
use super::{Detected, Head, Recognition, Spec};
use crate::input::corpus::{
    Cut, Description, Events, Format, Options, Parser, Part, Passage, Start, cut_before_line, lines,
};
use crate::run::error::Result;

pub const SOURCE: Spec = Spec {
    recognition: Some(Recognition { rank: 40, is_likely: is_source }),
    has_ids: false,
    ..Spec::new(open_source)
};

/// The line release has no tags, so the parser of plain text recognizes and reads it.
pub const LINES: Spec = Spec { has_ids: false, has_line_records: true, ..Spec::new(open_lines) };

/// The tags that a chunk may start with.
const OPENERS: [&str; 2] = ["<SPEAKER", "<CHAPTER"];

struct Europarl;

/// Users may call either release `europarl`.
fn open_source(head: &Head, options: &Options) -> Result<Detected> {
    if !is_source(head.text) {
        return open_lines(head, options);
    }
    Ok(Detected::Known(Arc::new(Europarl)))
}

fn open_lines(_: &Head, _: &Options) -> Result<Detected> {
    Ok(Detected::Known(Arc::new(Plain { is_europarl: true })))
}

fn is_source(head: &str) -> bool {
    let is_opener =
        |line: &str| OPENERS.iter().any(|tag| line.starts_with(tag)) && line.contains("ID=");
    lines(head).take(50).any(is_opener)
}

impl Parser for Europarl {
    fn describe(&self) -> Description {
        Description::of(Format::Europarl, Part::Block)
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<Cut> {
        cut_before_line(bytes, &OPENERS)
    }

    /// A document is a speech, or the title and notes between a chapter's start and its first speech.
    fn parse(&self, passage: Passage, events: &mut dyn Events) -> Result<()> {
        let Passage { text, line: first_line, .. } = passage;
        let mut is_open = false;
        for (line, number) in lines(text).zip(first_line..) {
            let is_tag = line.starts_with('<')
                && line[1..].starts_with(|c: char| c == '/' || c.is_ascii_uppercase());
            if line.starts_with("<SPEAKER") {
                events.open(Part::Block, number, None);
                is_open = true;
            } else if line.starts_with("<CHAPTER") {
                is_open = false;
            }
            // Text may follow a paragraph's tag on its line.
            let line = match line.split_once('>') {
                Some(("<P" | "<P " | "</P" | "</P ", rest)) => rest,
                _ if is_tag => continue,
                _ => line,
            };
            if line.trim().is_empty() {
                continue;
            }
            if !is_open {
                events.open(Part::Block, number, None);
                is_open = true;
            }
            events.ledger().records += 1;
            events.open(Part::Line, number, None);
            spoken(line).try_for_each(|text| events.text(text, number))?;
        }
        Ok(())
    }
}
