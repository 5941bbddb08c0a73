//! CoNLL-U: a word a line in ten columns, and a blank line after each sentence.

use super::{Description, Events, Format, Parser, Part, Start, Tagged, columns, lines};
use crate::run::error::Result;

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

    fn cut(&self, bytes: &[u8], _: Start) -> Option<(usize, Start)> {
        let mut ends = memchr::memrchr_iter(b'\n', bytes);
        ends.find(|&at| bytes[..at].ends_with(b"\n") || bytes[..at].ends_with(b"\n\r"))
            .map(|at| (at + 1, Start::Record))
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
        let (mut in_sentence, mut id) = (false, None);
        for (line, number) in lines(text).zip(first_line..) {
            if line.trim().is_empty() {
                (in_sentence, id) = (false, None);
                continue;
            }
            if let Some(comment) = line.strip_prefix('#') {
                let value = comment.split_once('=').map(|(_, value)| value.trim());
                if is_new_document(line) {
                    events.open(Part::Block, number, value);
                } else if comment.trim_start().starts_with("sent_id") {
                    id = value;
                }
                continue;
            }
            if !std::mem::replace(&mut in_sentence, true) {
                events.open(Part::Sentence, number, id);
            }
            events.ledger().records += 1;
            match columns::<10>(line) {
                // A range (1-2) repeats the words after it, and an empty node (8.1) was never said.
                Some([index, ..]) if index.contains(['-', '.']) => {}
                Some([_, word, lemma, universal, specific, _, _, _, _, _]) => {
                    let (lemma, tag) = (
                        if lemma == "_" { word } else { lemma },
                        if universal == "_" { specific } else { universal },
                    );
                    events.word(Tagged { word, lemma, tag }, number)?;
                }
                None => events.bad_record(number, &format!("not 10 columns: {line}")),
            }
        }
        Ok(())
    }
}
