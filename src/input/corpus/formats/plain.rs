//! Plain text: a paragraph or a sentence a line, and blank lines between blocks.

use std::sync::Arc;

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{Detected, ExtensionRole, Head, Spec, language_marks};
use crate::input::corpus::{
    CHUNK, Cut, Description, Events, Format, Parser, Part, Passage, Start, lines,
};
use crate::input::strays;
use crate::run::error::Result;

pub const SPEC: Spec = Spec {
    extensions: &["txt", "text"],
    has_ids: false,
    has_line_records: true,
    ..Spec::new(|_, _| Ok(Detected::Known(Arc::new(Plain { is_europarl: false }))))
};

/// A text that has no other format is plain, unless its name promises records.
pub fn as_last_resort(head: &Head) -> Detected {
    let named = Format::by_extension(head.path);
    if named.is_some_and(|format| format.spec().extension_role == ExtensionRole::Promise) {
        return Detected::Foreign(strays::NO_RECORDS);
    }
    Detected::Known(Arc::new(Plain { is_europarl: language_marks::is_line_release(head.text) }))
}

/// Europarl's line release is plain text too, with a sentence a line and marks of languages.
pub struct Plain {
    pub is_europarl: bool,
}

impl Parser for Plain {
    fn describe(&self) -> Description {
        Description::of(
            if self.is_europarl { Format::EuroparlLines } else { Format::Plain },
            Part::Line,
        )
    }

    fn cut(&self, bytes: &[u8], start: Start) -> Option<Cut> {
        let Some(end) = memchr::memrchr(b'\n', bytes) else {
            return if self.is_europarl { None } else { cut_in_line(bytes) };
        };
        let previous = memchr::memrchr(b'\n', &bytes[..end]);
        let is_whole = previous.is_some() || !start.is_in_line();
        let last = String::from_utf8_lossy(&bytes[previous.map_or(0, |at| at + 1)..end]);
        let next = if is_whole && is_blank(&last) { Start::Record } else { Start::Line };
        Some(Cut { end: end + 1, next })
    }

    fn parse(&self, passage: Passage, events: &mut dyn Events) -> Result<()> {
        let Passage { text, line: first_line, start, .. } = passage;
        let mut in_block = !matches!(start, Start::File | Start::Record);
        for (line, number) in lines(text).zip(first_line..) {
            if number > first_line || !start.is_in_line() {
                events.ledger().records += 1;
                let was_in_block = std::mem::replace(&mut in_block, !is_blank(line));
                if in_block && !was_in_block {
                    events.open(Part::Block, number, None);
                }
                events.open(
                    if self.is_europarl && in_block { Part::Sentence } else { Part::Line },
                    number,
                    None,
                );
            }
            if self.is_europarl {
                language_marks::spoken(line).try_for_each(|text| events.text(text, number))?;
            } else {
                events.text(line, number)?;
            }
        }
        Ok(())
    }
}

/// Cuts a line that is longer than a chunk. A stop between a long word and a capital surely ends a
/// sentence, and a space between two letters surely does not. At either, the tokens are the same as
/// without the cut. Text that has neither is cut between tokens as well as bytes can tell.
fn cut_in_line(bytes: &[u8]) -> Option<Cut> {
    let ends_sentence = |&at: &usize| {
        let is_long = bytes[..at]
            .last_chunk::<7>()
            .is_some_and(|word| word.iter().all(u8::is_ascii_lowercase));
        is_long && bytes.get(at + 2).is_some_and(u8::is_ascii_uppercase)
    };
    if let Some(at) = memchr::memmem::rfind_iter(bytes, ". ").find(ends_sentence) {
        return Some(Cut { end: at + 2, next: Start::InLine });
    }
    let is_continuation = |byte: u8| byte & 0xc0 == 0x80;
    let is_letter = |c: char| {
        c.is_ascii_digit() || c.general_category_group() == GeneralCategoryGroup::Letter && c != 'ʼ'
    };
    let between_words = |&at: &usize| {
        let before = bytes[at.saturating_sub(4)..at]
            .utf8_chunks()
            .last()
            .filter(|it| it.invalid().is_empty());
        let after = bytes[at + 1..bytes.len().min(at + 5)].utf8_chunks().next();
        before.is_some_and(|it| it.valid().ends_with(is_letter))
            && after.is_some_and(|it| it.valid().starts_with(is_letter))
    };
    if let Some(at) = memchr::memrchr_iter(b' ', bytes).find(between_words) {
        return Some(Cut { end: at + 1, next: Start::InSentence });
    }
    // A short run of text may yet go on to a better place.
    if bytes.len() < CHUNK {
        return None;
    }
    let last = |wanted: &dyn Fn(u8) -> bool| (1..bytes.len()).rfind(|&at| wanted(bytes[at]));
    let at = memchr::memmem::rfind(bytes, "。".as_bytes())
        .map(|at| at + "。".len())
        .or_else(|| last(&|b| b.is_ascii() && !b.is_ascii_alphanumeric() && !b"'_.,".contains(&b)))
        .or_else(|| last(&|b| b".,".contains(&b)))
        .or_else(|| last(&|b| !is_continuation(b)));
    Some(Cut { end: at.unwrap_or(bytes.len()), next: Start::InLine })
}

fn is_blank(line: &str) -> bool {
    line.chars().all(char::is_whitespace)
}
