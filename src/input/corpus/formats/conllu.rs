//! CoNLL-U: a word a line in ten columns, and a blank line after each sentence.

use std::sync::Arc;

use super::{Detected, Head, Recognition, Spec};
use crate::input::corpus::{
    Cut, Description, Events, Format, Options, Parser, Part, Passage, Start, lines, newlines,
};
use crate::run::error::{Error, Result};
use crate::text::Tagged;
use crate::text::conllu::{block_len, word_columns};

pub(super) const SPEC: Spec = Spec {
    recognition: Some(Recognition { rank: 50, is_likely: Conllu::is_likely }),
    extensions: &["conllu"],
    is_tagged: true,
    ..Spec::new(open)
};

/// A document runs from one `# newdoc` to the next. Before the first, each sentence is one.
pub struct Conllu;

fn open(head: &Head, _: &Options) -> Result<Detected> {
    let declared = lines(head.text).next().and_then(|line| line.strip_prefix("# global.columns"));
    if declared
        .is_some_and(|names| !names.contains("ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"))
    {
        return Err(Error::data(
            "this CoNLL-U Plus does not start with the ten columns of CoNLL-U",
        )
        .line(1)
        .remedy("convert it to CoNLL-U"));
    }
    Ok(Detected::Known(Arc::new(Conllu)))
}

fn is_new_document(line: &str) -> bool {
    line.strip_prefix('#').is_some_and(|comment| comment.trim_start().starts_with("newdoc"))
}

impl Conllu {
    pub fn is_likely(head: &str) -> bool {
        let mut words =
            lines(head).filter(|line| !line.is_empty() && !line.starts_with('#')).map(word_columns);
        let is_head = |head: &str| head == "_" || head.parse::<u32>().is_ok();
        // A range or an empty node may come before the first word.
        let is_first = |index: &str| index == "0.1" || index.split('-').next() == Some("1");
        head.starts_with("# global.columns")
            || words.next().flatten().is_some_and(|word| is_first(word[0]) && is_head(word[6]))
    }
}

impl Parser for Conllu {
    fn describe(&self) -> Description {
        Description::of(Format::Conllu, Part::Block)
    }

    fn cut(&self, bytes: &[u8], start: Start) -> Option<Cut> {
        let mut ends = memchr::memrchr_iter(b'\n', bytes);
        let end =
            ends.find(|&at| bytes[..at].ends_with(b"\n") || bytes[..at].ends_with(b"\n\r"))? + 1;
        let opens_a_document = |at: usize| {
            let line_start = memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |newline| newline + 1);
            is_new_document(&String::from_utf8_lossy(&bytes[line_start..at + "newdoc".len()]))
        };
        let mut marks = memchr::memmem::find_iter(&bytes[..end], "newdoc").take(1000);
        let is_in_document = start == Start::Line || marks.any(opens_a_document);
        Some(Cut { end, next: if is_in_document { Start::Line } else { Start::Record } })
    }

    fn parse(&self, passage: Passage, events: &mut dyn Events) -> Result<()> {
        let Passage { text: mut rest, mut line, start, .. } = passage;
        let mut is_in_document = start == Start::Line;
        while let Some(len) = block_len(rest.as_bytes(), true) {
            let (block, later) = rest.split_at(len);
            rest = later;
            parse_sentence(block, line, &mut is_in_document, events)?;
            line += newlines(block.as_bytes());
        }
        Ok(())
    }
}

fn parse_sentence(
    block: &str,
    first_line: u64,
    is_in_document: &mut bool,
    events: &mut dyn Events,
) -> Result<()> {
    let mut is_taken = None;
    let mut id = None;
    for (line, number) in lines(block).zip(first_line..).filter(|(line, _)| !line.trim().is_empty())
    {
        if let Some(comment) = line.strip_prefix('#') {
            let value = comment.split_once('=').map(|(_, value)| value.trim());
            if is_new_document(line) {
                events.open(Part::Block, number, value);
                *is_in_document = true;
            } else if comment.trim_start().starts_with("sent_id") {
                id = value;
            }
            continue;
        }
        if is_taken.is_none() {
            if !*is_in_document {
                events.open(Part::Block, number, id);
            }
            events.open(Part::Sentence, number, id);
            is_taken = Some(events.takes_conllu(block, first_line)?);
        }
        events.ledger().records += 1;
        match word_columns(line) {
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
