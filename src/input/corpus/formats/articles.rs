//! Turns the articles of a wiki into events, for the formats that hold such articles.

use super::wikitext::{self, Namespaces};
use crate::input::corpus::{Events, Part, lines};
use crate::run::error::Result;
use crate::run::ledger::Event;

/// Hands on each paragraph that has a word, as a line.
pub fn paragraphs<'a>(
    paragraphs: impl Iterator<Item = &'a str>,
    line: u64,
    events: &mut dyn Events,
) -> Result<()> {
    paragraphs.filter(|text| text.contains(char::is_alphanumeric)).try_for_each(|text| {
        events.open(Part::Line, line, None);
        events.text(text, line)
    })
}

/// An article as WikiExtractor writes it.
pub struct Extracted<'a> {
    pub id: Option<&'a str>,
    /// Some forms of its output repeat the title as the first line of the text.
    pub title: &'a str,
    pub text: &'a str,
}

impl Extracted<'_> {
    /// Hands on the title and the text, less the markup that was left in. Says whether this is an article at all: a
    /// redirect comes as a title with no text.
    pub fn emit(self, line: u64, events: &mut dyn Events) -> Result<bool> {
        // Some versions escape the tags that they leave.
        let [title, text] = [self.title, self.text.trim()].map(html_escape::decode_html_entities);
        let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
        let body = if first_line.trim() == title { rest } else { &text }.trim();
        let is_redirect = body.is_empty() || body.trim_start_matches('#').starts_with("REDIRECT");
        if is_redirect && !title.is_empty() {
            events.ledger().record(Event::Redirects, 1, Some(line), "");
            return Ok(false);
        }
        events.open(Part::Block, line, self.id);
        match wikitext::strip(body, &Namespaces::default()).map(without_placeholders) {
            Ok(plain) => paragraphs([&*title].into_iter().chain(lines(&plain)), line, events)?,
            Err(error) => events.oversize(error, line)?,
        }
        Ok(true)
    }
}

/// `formula_12` and `codice_3` stand for mathematics and code.
fn without_placeholders(text: String) -> String {
    ["formula_", "codice_"].into_iter().fold(text, |text, prefix| {
        let mut parts = text.split(prefix);
        let mut kept = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
            kept.extend([if rest.len() < part.len() { " " } else { prefix }, rest]);
        }
        kept
    })
}
