//! Turns the articles of a wiki into events, for the formats that hold such articles.

use super::wikitext::{self, Namespaces};
use crate::input::corpus::{Events, Part, lines};
use crate::run::error::Result;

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

/// Hands on an article that WikiExtractor wrote, less the markup that it left in.
pub fn extracted(text: &str, id: Option<&str>, line: u64, events: &mut dyn Events) -> Result<()> {
    events.open(Part::Block, line, id);
    // Some versions escape the tags that they leave.
    match wikitext::strip(&html_escape::decode_html_entities(text), &Namespaces::default()) {
        Ok(plain) => paragraphs(lines(&without_placeholders(plain)), line, events),
        Err(error) => events.oversize(error, line),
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
