//! CoNLL-U: a word a line in ten columns, and a blank line after each sentence.

use std::sync::Arc;

use super::{Detected, Recognition, Spec};
use crate::input::corpus::{
    Cut, Description, Events, Format, Parser, Part, Start, lines, newlines,
};
use crate::run::error::Result;
use crate::text::Tagged;
use crate::text::conllu::{block_len, columns};

pub(super) const SPEC: Spec = Spec {
    recognition: Some(Recognition { rank: 50, is_likely: Conllu::is_likely }),
    extensions: &["conllu"],
    is_tagged: true,
    ..Spec::new(|head, _| Ok(Detected::Known(Arc::new(Conllu::new(head.text)))))
};

pub struct Conllu {
    has_documents: bool,
    /// Whether words come before the first `# newdoc`.
    starts_inside: bool,
}

fn is_new_document(line: &str) -> bool {
    line.strip_prefix('#').is_some_and(|comment| comment.trim_start().starts_with("newdoc"))
}

impl Conllu {
    pub fn is_likely(head: &str) -> bool {
        let mut words = lines(head)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(columns::<10>);
        let is_head = |head: &str| head == "_" || head.parse::<u32>().is_ok();
        words
            .next()
            .flatten()
            .is_some_and(|word| matches!(word[0].split('-').next(), Some("1")) && is_head(word[6]))
    }

    pub fn new(head: &str) -> Self {
        let starts_inside = lines(head)
            .take_while(|line| !is_new_document(line))
            .any(|line| !line.trim().is_empty() && !line.starts_with('#'));
        Self { has_documents: lines(head).any(is_new_document), starts_inside }
    }
}

impl Parser for Conllu {
    fn describe(&self) -> Description {
        Description::of(Format::Conllu, if self.has_documents { Part::Block } else { Part::Line })
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<Cut> {
        let mut ends = memchr::memrchr_iter(b'\n', bytes);
        ends.find(|&at| bytes[..at].ends_with(b"\n") || bytes[..at].ends_with(b"\n\r"))
            .map(|at| Cut::before_record(at + 1))
    }

    fn parse(
        &self,
        text: &str,
        first_line: u64,
        start: Start,
        events: &mut dyn Events,
    ) -> Result<()> {
        if start == Start::File && self.starts_inside {
            events.open(Part::Block, first_line, None);
        }
        let mut rest = text;
        let mut line = first_line;
        while let Some(len) = block_len(rest.as_bytes(), true) {
            let (block, later) = rest.split_at(len);
            rest = later;
            parse_sentence(block, line, events)?;
            line += newlines(block.as_bytes());
        }
        Ok(())
    }
}

fn parse_sentence(block: &str, first_line: u64, events: &mut dyn Events) -> Result<()> {
    let mut is_taken = None;
    let mut id = None;
    for (line, number) in lines(block).zip(first_line..).filter(|(line, _)| !line.trim().is_empty())
    {
        if let Some(comment) = line.strip_prefix('#') {
            let value = comment.split_once('=').map(|(_, value)| value.trim());
            if is_new_document(line) {
                events.open(Part::Block, number, value);
            } else if comment.trim_start().starts_with("sent_id") {
                id = value;
            }
            continue;
        }
        if is_taken.is_none() {
            events.open(Part::Sentence, number, id);
            is_taken = Some(events.takes_conllu(block, first_line)?);
        }
        events.ledger().records += 1;
        match columns::<10>(line) {
            _ if is_taken == Some(true) => {}
            // A range (1-2) repeats the words after it, and an empty node (8.1) was never said.
            Some([index, ..]) if index.contains(['-', '.']) => {}
            Some([_, word, lemma, universal, specific, _, _, _, _, _]) => {
                let lemma = if lemma == "_" { word } else { lemma };
                let tag = if universal == "_" { specific } else { universal };
                events.word(Tagged { word, lemma, tag }, number)?;
            }
            None => events.bad_record(number, line.len(), "not 10 columns"),
        }
    }
    Ok(())
}
