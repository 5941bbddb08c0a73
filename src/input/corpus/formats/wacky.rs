//! WaCky's vertical text: a token a line, within `<text>` and `<s>` lines that are not valid XML.
//!
//! Three columns are word, tag, lemma (ukWaC, deWaC). Six are word, lemma, tag, index, head,
//! relation (PukWaC, WaCkypedia).

use std::sync::Arc;

use super::{Detected, Recognition, Spec};
use crate::input::corpus::{
    Cut, Description, Events, Format, Parser, Part, Passage, Start, attribute, cut_before_line,
    lines,
};
use crate::run::error::Result;
use crate::text::Tagged;
use crate::text::conllu::columns;
use crate::text::pos::Pos;

pub const SPEC: Spec = Spec {
    recognition: Some(Recognition { rank: 20, is_likely: Wacky::is_likely }),
    extensions: &["vert"],
    is_tagged: true,
    ..Spec::new(|head, _| Ok(Detected::Known(Arc::new(Wacky::new(head.text)))))
};

struct Wacky {
    /// Whether a token has six columns, rather than three.
    is_parsed: bool,
    /// In three columns, the lemma can come before the tag too.
    lemma_first: bool,
    /// Whether the tags are French, where `PRP` is a preposition and not a pronoun.
    is_french: bool,
    has_texts: bool,
    has_sentences: bool,
    /// Whether tokens come before the first `<text>`.
    starts_inside: bool,
}

fn is_text(line: &str) -> bool {
    line.starts_with("<text ") || line.starts_with("<text>")
}

fn is_sentence(line: &str) -> bool {
    line.starts_with("<s>") && !line.contains('\t') || line.starts_with("<s ")
}

/// Whether a line is a tag. A token can itself be `<`, but it has columns.
fn is_tag(line: &str) -> bool {
    line.starts_with('<') && (is_text(line) || is_sentence(line) || !line.contains('\t'))
}

/// Where a file has no `<s>`, these tags end its sentences.
fn is_stop(tag: &str) -> bool {
    matches!(tag, "SENT" | "$." | ".")
}

impl Wacky {
    pub fn is_likely(head: &str) -> bool {
        let tokens = lines(head).take(500).filter(|line| !is_tag(line));
        let vote = |line| {
            if columns::<3>(line).is_some() || columns::<6>(line).is_some() { 1 } else { -1 }
        };
        // A tagger's own output has no tags around it.
        let is_token = |line| {
            columns(line).is_some_and(|[word, tag, _]| {
                !word.contains(' ') && Pos::from_tag(tag, word).is_some()
            })
        };
        let is_bare = lines(head).take(20).filter(|line| is_token(line)).count() * 5
            >= 4 * lines(head).take(20).count().max(4);
        is_bare
            || lines(head).take(500).any(|line| is_text(line) || is_sentence(line))
                && tokens.map(vote).sum::<i32>() > 0
    }

    pub fn new(head: &str) -> Self {
        let three = lines(head).filter_map(columns::<3>);
        let six = lines(head).filter_map(columns::<6>);
        let three = Vec::from_iter(three);
        let tags = |column: usize| {
            three.iter().filter(|row| Pos::from_tag(row[column], "").is_some()).count()
        };
        Self {
            is_parsed: six.count() > three.len(),
            lemma_first: tags(2) > 2 * tags(1),
            is_french: ["\tNOM\t", "\tVER:", "\tDET:", "\tPRO:"]
                .iter()
                .any(|tag| head.contains(tag)),
            has_texts: lines(head).any(is_text),
            has_sentences: lines(head).any(is_sentence),
            starts_inside: lines(head)
                .take_while(|line| !is_text(line))
                .any(|line| line.contains('\t')),
        }
    }

    #[inline]
    fn token<'a>(&self, line: &'a str) -> Option<Tagged<'a>> {
        let [word, lemma, tag] = match (self.is_parsed, self.lemma_first) {
            (true, _) => columns(line).map(|[word, lemma, tag, _, _, _]| [word, lemma, tag])?,
            (_, true) => columns(line)?,
            _ => columns(line).map(|[word, tag, lemma]| [word, lemma, tag])?,
        };
        let lemma = match lemma {
            "" | "<unknown>" | "@card@" | "@ord@" => word,
            // The tagger lists the lemmas that it cannot choose between.
            _ => lemma
                .bytes()
                .position(|byte| byte == b'|')
                .filter(|&at| at > 0)
                .map_or(lemma, |at| &lemma[..at]),
        };
        let tag = if self.is_french && tag == "PRP" { "PRP:" } else { tag };
        Some(Tagged { word, lemma, tag })
    }
}

impl Parser for Wacky {
    fn describe(&self) -> Description {
        Description::of(Format::Wacky, if self.has_texts { Part::Block } else { Part::Line })
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<Cut> {
        let marked = cut_before_line(bytes, &["<s>\n", "<s>\r\n", "<s ", "<text ", "<text>"]);
        let ends_sentence = |line: &[u8]| {
            str::from_utf8(line)
                .ok()
                .filter(|line| !is_tag(line))
                .and_then(|line| self.token(line))
                .is_some_and(|token| is_stop(token.tag))
        };
        let ends = memchr::memrchr_iter(b'\n', bytes);
        let mut lines = ends.clone().zip(ends.skip(1)).take_while(|_| !self.has_sentences);
        marked.or_else(|| {
            lines
                .find(|&(end, start)| ends_sentence(&bytes[start + 1..end]))
                .map(|(end, _)| Cut::before_record(end + 1))
        })
    }

    fn parse(&self, passage: Passage, events: &mut dyn Events) -> Result<()> {
        let Passage { text, line: first_line, start, .. } = passage;
        if start == Start::File && self.starts_inside {
            events.open(Part::Block, first_line, None);
        }
        let mut in_sentence = false;
        let mut records = 0;
        for (line, number) in lines(text).zip(first_line..).filter(|(line, _)| !line.is_empty()) {
            if is_tag(line) {
                if is_text(line) {
                    events.open(Part::Block, number, attribute(line, "id"));
                } else if is_sentence(line) {
                    events.open(Part::Sentence, number, None);
                }
                // `</text>` can come before `</s>`, so it ends nothing.
                in_sentence =
                    is_sentence(line) || in_sentence && !is_text(line) && !line.starts_with("</s>");
                continue;
            }
            records += 1;
            let Some(token) = self.token(line) else {
                let why = if self.is_parsed { "not 6 columns" } else { "not 3 columns" };
                events.bad_record(number, line.len(), why);
                continue;
            };
            if !in_sentence {
                events.open(Part::Sentence, number, None);
            }
            in_sentence = self.has_sentences || !is_stop(token.tag);
            events.word(token, number)?;
        }
        events.ledger().records += records;
        Ok(())
    }
}
