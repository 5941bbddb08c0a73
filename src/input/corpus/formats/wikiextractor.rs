//! WikiExtractor's output, as `<doc>` blocks or as JSON lines, less the markup that it leaves in.

use std::sync::Arc;

use super::articles::Extracted;
use super::jsonl::{self, JsonLines};
use super::{Detected, Head, Recognition, Spec};
use crate::input::corpus::{
    Cut, Description, Events, Format, Options, Parser, Part, Passage, Start, attribute,
    cut_before_line, newlines,
};
use crate::run::error::{Error, Result};

pub const SPEC: Spec = Spec {
    recognition: Some(Recognition { rank: 30, is_likely }),
    splits_records: true,
    ..Spec::new(open)
};

/// The parser of `<doc>` blocks. [`JsonLines`] recognizes and reads the other form.
struct WikiExtractor;

fn is_likely(head: &str) -> bool {
    head.trim_start().starts_with("<doc ")
}

fn open(head: &Head, options: &Options) -> Result<Detected> {
    if JsonLines::is_likely(head.text) {
        return jsonl::open(head, options);
    }
    Ok(Detected::Known(Arc::new(WikiExtractor)))
}

impl Parser for WikiExtractor {
    fn describe(&self) -> Description {
        Description::of(Format::Wikiextractor, Part::Block)
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<Cut> {
        cut_before_line(bytes, &["<doc "])
    }

    fn parse(&self, passage: Passage, events: &mut dyn Events) -> Result<()> {
        let Passage { mut text, mut line, .. } = passage;
        while !text.is_empty() {
            let (block, rest) = text.split_at(text.find("\n<doc ").map_or(text.len(), |at| at + 1));
            let (tag, body) = block.split_once('\n').unwrap_or((block, ""));
            if !block.trim().is_empty() {
                events.ledger().records += 1;
                match (
                    tag.trim_start().starts_with("<doc "),
                    body.trim_end().strip_suffix("</doc>"),
                ) {
                    (true, Some(body)) => {
                        let title = attribute(tag, "title").unwrap_or_default();
                        Extracted { id: attribute(tag, "id"), title, text: body }
                            .emit(line, events)?;
                    }
                    (true, None) => {
                        return Err(Error::data("this <doc> has no </doc>")
                            .line(line)
                            .remedy("extract the file again"));
                    }
                    (false, _) => events.bad_record(line, block.len(), "text outside any <doc>"),
                }
            }
            text = rest;
            line += newlines(block.as_bytes());
        }
        Ok(())
    }
}
