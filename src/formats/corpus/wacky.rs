//! WaCky's vertical text: a token a line, within `<text>` and `<s>` lines that are not valid XML.
//!
//! Three columns are word, tag, lemma (ukWaC, deWaC). Six are word, lemma, tag, index, head,
//! relation (PukWaC, WaCkypedia).

use super::{
    Description, Events, Format, Parser, Part, Start, Tagged, attribute, columns, cut_before_line,
    lines,
};
use crate::formats::pos::Pos;
use crate::run::error::Result;

pub struct Wacky {
    is_parsed: bool,
    /// In three columns, the lemma can come before the tag too.
    lemma_first: bool,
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

/// A token can itself be `<`, but it has columns.
fn is_tag(line: &str) -> bool {
    line.starts_with('<') && (is_text(line) || is_sentence(line) || !line.contains('\t'))
}

impl Wacky {
    pub fn is_likely(head: &str) -> bool {
        let tokens = lines(head).take(500).filter(|line| !is_tag(line));
        let vote = |line| {
            if columns::<3>(line).is_some() || columns::<6>(line).is_some() { 1 } else { -1 }
        };
        lines(head).take(500).any(|line| is_text(line) || is_sentence(line))
            && tokens.map(vote).sum::<i32>() > 0
    }

    pub fn new(head: &str) -> Self {
        let (three, six) =
            (lines(head).filter_map(columns::<3>), lines(head).filter_map(columns::<6>));
        let three = Vec::from_iter(three);
        let tags = |column: usize| {
            three.iter().filter(|row| Pos::from_tag(row[column], "").is_some()).count()
        };
        Self {
            is_parsed: six.count() > three.len(),
            lemma_first: tags(2) > 2 * tags(1),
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
        Some(Tagged { word, lemma, tag })
    }
}

impl Parser for Wacky {
    fn describe(&self) -> Description {
        Description::of(Format::Wacky, if self.has_texts { Part::Block } else { Part::Line })
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<(usize, Start)> {
        cut_before_line(bytes, &["<s>\n", "<s>\r\n", "<s ", "<text ", "<text>"])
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
        let (mut in_sentence, mut records) = (false, 0);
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
                events.bad_record(
                    number,
                    &format!("not {} columns: {line}", if self.is_parsed { 6 } else { 3 }),
                );
                continue;
            };
            if !in_sentence {
                events.open(Part::Sentence, number, None);
            }
            in_sentence = self.has_sentences || !matches!(token.tag, "SENT" | "$." | ".");
            events.word(token, number)?;
        }
        events.ledger().records += records;
        Ok(())
    }
}
