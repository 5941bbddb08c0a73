//! WikiExtractor's output, as `<doc>` blocks or as JSON lines, less the markup that it leaves in.

use super::wikitext::{self, Namespaces};
use super::{
    Description, Events, Format, Parser, Part, Start, attribute, cut_before_line, lines, mediawiki,
    newlines,
};
use crate::run::error::{Error, Result};

pub struct WikiExtractor;

impl WikiExtractor {
    pub fn is_likely(head: &str) -> bool {
        head.trim_start().starts_with("<doc ")
    }
}

impl Parser for WikiExtractor {
    fn describe(&self) -> Description {
        Description::of(Format::Wikiextractor, Part::Block)
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<(usize, Start)> {
        cut_before_line(bytes, &["<doc "])
    }

    fn parse(
        &self,
        mut text: &str,
        mut line: u64,
        _: Start,
        events: &mut dyn Events,
    ) -> Result<()> {
        while !text.is_empty() {
            let (block, rest) = text.split_at(text.find("\n<doc ").map_or(text.len(), |at| at + 1));
            let (tag, body) = block.split_once('\n').unwrap_or((block, ""));
            if !block.trim().is_empty() {
                events.ledger().records += 1;
                match (
                    tag.trim_start().starts_with("<doc "),
                    body.trim_end().strip_suffix("</doc>"),
                ) {
                    (true, Some(body)) => article(body, attribute(tag, "id"), line, events)?,
                    (true, None) => {
                        return Err(Error::data("this <doc> has no </doc>")
                            .line(line)
                            .remedy("extract the file again"));
                    }
                    (false, _) => events.bad_record(line, block.len(), "text outside any <doc>"),
                }
            }
            (text, line) = (rest, line + newlines(block.as_bytes()));
        }
        Ok(())
    }
}

pub fn article(text: &str, id: Option<&str>, line: u64, events: &mut dyn Events) -> Result<()> {
    events.open(Part::Block, line, id);
    // Some versions escape the tags that they leave.
    match wikitext::strip(&html_escape::decode_html_entities(text), &Namespaces::default()) {
        Ok(plain) => mediawiki::article(lines(&without_placeholders(plain)), line, events),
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
