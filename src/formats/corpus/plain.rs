//! Plain text: a paragraph or a sentence a line, and blank lines between blocks.

use super::{Events, Part};
use crate::run::error::Result;

/// Where in the text a chunk starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    File,
    AfterBlankLine,
    Line,
    /// In a line longer than a chunk, where a sentence is taken to start.
    InLine,
    /// In such a line, between two words of one sentence.
    InSentence,
}

impl Start {
    fn is_in_line(self) -> bool {
        matches!(self, Self::InLine | Self::InSentence)
    }
}

/// Where to end a chunk, and how the next one then starts.
pub fn cut(bytes: &[u8], start: Start) -> (usize, Start) {
    let Some(end) = memchr::memrchr(b'\n', bytes) else { return cut_in_line(bytes) };
    let previous = memchr::memrchr(b'\n', &bytes[..end]);
    let is_whole = previous.is_some() || !start.is_in_line();
    let last = String::from_utf8_lossy(&bytes[previous.map_or(0, |at| at + 1)..end]);
    (end + 1, if is_whole && is_blank(&last) { Start::AfterBlankLine } else { Start::Line })
}

/// A space between two letters can end neither a token nor a sentence, so the tokens are the same
/// as without the cut. Text that has none is cut between tokens as well as bytes can tell.
fn cut_in_line(bytes: &[u8]) -> (usize, Start) {
    let is_letter = |lead: u8| matches!(lead, 0xc3..=0xdf | 0xe0 | 0xe1 | 0xe4..=0xed);
    let is_continuation = |byte: u8| byte & 0xc0 == 0x80;
    let between_words = |&at: &usize| {
        let before = bytes[..at].iter().rev().take(3).find(|&&byte| !is_continuation(byte));
        let sides = [before, bytes.get(at + 1)];
        sides.iter().all(|b| b.is_some_and(|&b| b.is_ascii_alphanumeric() || is_letter(b)))
    };
    if let Some(at) = memchr::memrchr_iter(b' ', bytes).find(between_words) {
        return (at + 1, Start::InSentence);
    }
    let last = |wanted: &dyn Fn(u8) -> bool| (1..bytes.len()).rfind(|&at| wanted(bytes[at]));
    let at = memchr::memmem::rfind(bytes, "。".as_bytes())
        .map(|at| at + "。".len())
        .or_else(|| last(&|b| b.is_ascii() && !b.is_ascii_alphanumeric() && !b"'_.,".contains(&b)))
        .or_else(|| last(&|b| b".,".contains(&b)))
        .or_else(|| last(&|b| !is_continuation(b)));
    (at.unwrap_or(bytes.len()), Start::InLine)
}

fn is_blank(line: &str) -> bool {
    line.chars().all(char::is_whitespace)
}

pub fn parse(text: &str, first_line: u64, start: Start, events: &mut impl Events) -> Result<()> {
    let mut in_block = !matches!(start, Start::File | Start::AfterBlankLine);
    for (line, number) in lines(text).zip(first_line..) {
        if number > first_line || !start.is_in_line() {
            events.open(Part::Line, number);
            let was_in_block = std::mem::replace(&mut in_block, !is_blank(line));
            if in_block && !was_in_block {
                events.open(Part::Block, number);
            }
        }
        events.text(line, number)?;
    }
    Ok(())
}

/// Like `str::split_terminator('\n')`, with a vectorized search.
fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text.as_bytes());
        let (line, rest) = end.map_or((text, ""), |end| (&text[..end], &text[end + 1..]));
        (!std::mem::replace(&mut text, rest).is_empty()).then_some(line)
    })
}
