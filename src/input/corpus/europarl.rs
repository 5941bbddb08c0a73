//! Europarl's source release. It is not XML: a tag is a line of its own, and only a boundary.

use super::{Description, Events, Format, Parser, Part, Start, cut_before_line, lines};
use crate::run::error::Result;

/// The codes that mark a speech as translated. `(UK)` and `(EU)` are not among them.
const LANGUAGES: [&str; 25] = [
    "BG", "CS", "DA", "DE", "EL", "EN", "ES", "ET", "FI", "FR", "GA", "HR", "HU", "IT", "LT", "LV",
    "MT", "NL", "PL", "PT", "RO", "SK", "SL", "SV", "GR",
];
const OPENERS: [&str; 2] = ["<SPEAKER", "<CHAPTER"];

pub struct Europarl;

pub fn is_source(head: &str) -> bool {
    let is_opener =
        |line: &str| OPENERS.iter().any(|tag| line.starts_with(tag)) && line.contains("ID=");
    lines(head).take(50).any(is_opener)
}

/// The line release shows in its split possessives, or else in its marks of languages.
pub fn is_line_release(head: &str) -> bool {
    let possessives =
        head.match_indices("' s ").filter(|(at, _)| head[..*at].ends_with(char::is_alphabetic));
    let is_marked =
        |line: &&str| mark(line).is_some_and(|at| !line[..at].contains(char::is_alphanumeric));
    possessives.count() + lines(head).filter(is_marked).count() >= 3
}

/// Where the first mark of a language is.
fn mark(line: &str) -> Option<usize> {
    let is_mark = |&at: &usize| {
        line.as_bytes().get(at + 3) == Some(&b')')
            && line.get(at + 1..at + 3).is_some_and(|code| LANGUAGES.contains(&code))
    };
    memchr::memchr_iter(b'(', line.as_bytes()).find(is_mark)
}

/// The parts of a line between its marks of languages.
pub fn spoken(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let line = rest.take()?;
        Some(mark(line).map_or(line, |at| {
            rest = Some(&line[at + "(FR)".len()..]);
            &line[..at]
        }))
    })
}

impl Parser for Europarl {
    fn describe(&self) -> Description {
        Description::of(Format::Europarl, Part::Block)
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<(usize, Start)> {
        cut_before_line(bytes, &OPENERS)
    }

    /// A document is a speech, or the title and notes between a chapter's start and its first speech.
    fn parse(&self, text: &str, first_line: u64, _: Start, events: &mut dyn Events) -> Result<()> {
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
            if !std::mem::replace(&mut is_open, true) {
                events.open(Part::Block, number, None);
            }
            events.ledger().records += 1;
            events.open(Part::Line, number, None);
            spoken(line).try_for_each(|text| events.text(text, number))?;
        }
        Ok(())
    }
}
