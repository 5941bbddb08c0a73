//! From wiki markup to the words that a reader of the page sees, in time linear in the text.
//!
//! One pass keeps a stack of open templates and links, and cuts its output back when one closes.
//! A second drops tables line by line. Links keep their text, and pictures their captions.

mod emphasis;
mod links;
mod tags;

use std::ops::Range;

use self::emphasis::Emphasis;
pub use self::links::Namespaces;
use self::tags::Tags;
use crate::input::corpus::lines;
use crate::run::error::{Error, Result};

pub const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Markup {
    Template,
    Link,
    /// The spellings of a word in several variants of a language, as in `-{zh-hans:A;zh-hant:B}-`.
    Variants,
}

/// A template or a link that has yet to close.
struct Open {
    kind: Markup,
    /// The length that the output had when it opened.
    start: usize,
}

struct Stripper<'a> {
    out: String,
    open: Vec<Open>,
    namespaces: &'a Namespaces,
    tags: Tags,
    emphasis: Emphasis,
}

const IS_SPECIAL: [bool; 256] = {
    let mut table = [false; 256];
    let bytes = b"{}[]<'_&:\n";
    let mut at = 0;
    while at < bytes.len() {
        table[bytes[at] as usize] = true;
        at += 1;
    }
    table
};

pub fn strip(mut text: &str, namespaces: &Namespaces) -> Result<String> {
    let mut stripper = Stripper {
        out: String::with_capacity(text.len()),
        open: Vec::new(),
        namespaces,
        tags: Tags::default(),
        emphasis: Emphasis::default(),
    };
    while let Some(at) = text.bytes().position(|byte| IS_SPECIAL[usize::from(byte)]) {
        stripper.out.push_str(&text[..at]);
        text = &text[at + stripper.markup(&text[at..])?..];
    }
    stripper.out.push_str(text);
    stripper.close_links();
    Ok(without_tables(&stripper.without_unclosed_templates()))
}

impl Stripper<'_> {
    /// Deals with what `text` starts with, and returns its length.
    fn markup(&mut self, text: &str) -> Result<usize> {
        let run = |test: fn(&u8) -> bool| text.bytes().take_while(test).count();
        Ok(match text.as_bytes() {
            [b'{', b'{', ..] => self.push(Markup::Template)?,
            [b'[', b'[', ..] => self.push(Markup::Link)?,
            [b'{', next, ..]
                if *next != b'|' && self.out.ends_with('-') && self.is_free(self.out.len() - 1) =>
            {
                self.out.pop();
                self.push(Markup::Variants)? - 1
            }
            [b'}', b'-', ..] if self.close_variants() => 2,
            [b'}', b'}', ..] => {
                if let Some(depth) =
                    self.open.iter().rposition(|open| open.kind == Markup::Template)
                {
                    self.out.truncate(self.open[depth].start);
                    self.open.truncate(depth);
                }
                self.space(2)
            }
            [b']', b']', ..] => {
                self.close_link();
                2
            }
            [b'\n', rest @ ..] => {
                if rest.starts_with(b"\n") {
                    self.close_links();
                }
                self.emphasis = Emphasis::default();
                self.copy(text, 1)
            }
            [b'\'', b'\'', ..] => {
                let len = run(|&byte| byte == b'\'');
                if self.emphasis.leaves_an_apostrophe(len, &self.out, &text[len..]) {
                    self.out.push('\'');
                }
                len
            }
            [b'_', b'_', b'A'..=b'Z', ..] => {
                match run(|&byte| byte == b'_' || byte.is_ascii_uppercase()) {
                    len if text[..len].ends_with("__") => self.space(len),
                    len => self.copy(text, len),
                }
            }
            [b'&', b'n', b'b', b's', b'p', ..] => {
                self.space(5 + usize::from(text[5..].starts_with(';')))
            }
            [b':', b'/', b'/', ..] | [b'[', b'/', b'/', ..] => {
                let floor = self.open.last().map_or(0, |open| open.start);
                let scheme =
                    self.out.bytes().rev().take(6).take_while(u8::is_ascii_alphabetic).count();
                self.out.truncate(
                    floor.max(self.out.len() - if text.starts_with(':') { scheme } else { 0 }),
                );
                self.space(
                    1 + text[1..]
                        .bytes()
                        .take_while(|byte| !b" \t\r\n[]{}|<\"".contains(byte))
                        .count(),
                )
            }
            [b'<', ..] => self.tags.skip(text, &mut self.out),
            _ => self.copy(text, 1),
        })
    }

    fn copy(&mut self, text: &str, len: usize) -> usize {
        self.out.push_str(&text[..len]);
        len
    }

    fn space(&mut self, len: usize) -> usize {
        self.out.push(' ');
        len
    }

    fn push(&mut self, kind: Markup) -> Result<usize> {
        if self.open.len() == MAX_NESTING {
            return Err(Error::data(format!(
                "templates and links are nested more than {MAX_NESTING} deep"
            )));
        }
        self.open.push(Open { kind, start: self.out.len() });
        Ok(2)
    }

    fn close_link(&mut self) -> bool {
        let Some(Open { start, .. }) = self.open.pop_if(|open| open.kind == Markup::Link) else {
            return false;
        };
        let shown = self.namespaces.shown(&self.out[start..]);
        self.out.truncate(start + shown.end);
        self.out.drain(start..start + shown.start);
        true
    }

    /// Keeps the first variant. What only sets a rule for the page, such as `-{H|…}-`, shows nothing.
    fn close_variants(&mut self) -> bool {
        let Some(Open { start, .. }) = self.open.pop_if(|open| open.kind == Markup::Variants)
        else {
            return false;
        };
        let inside = self.out.split_off(start);
        let (flags, variants) = inside.split_once('|').unwrap_or(("", &inside));
        let is_code =
            |code: &str| code.trim().bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        if !flags.contains(['H', 'T', '-']) || flags.len() > 3 {
            let labelled = variants
                .split_once(':')
                .filter(|(code, _)| is_code(code.rsplit("=>").next().unwrap_or(code)));
            self.out.push_str(
                labelled.map_or(variants, |(_, rest)| rest.split(';').next().unwrap_or(rest)),
            );
        }
        true
    }

    /// Whether the output from here on lies within whatever opened last.
    fn is_free(&self, offset: usize) -> bool {
        self.open.last().is_none_or(|open| open.start <= offset)
    }

    /// Neither a link nor variants can outlast their paragraph.
    fn close_links(&mut self) {
        while self.close_link() || self.close_variants() {}
    }

    /// A template that never closes loses its first line. Its other parameters look like a table.
    fn without_unclosed_templates(&self) -> String {
        let mut kept = String::with_capacity(self.out.len());
        let mut from = 0;
        for &Open { start, .. } in self.open.iter().filter(|open| open.kind == Markup::Template) {
            if start >= from {
                let line: Range<usize> =
                    start..self.out[start..].find('\n').map_or(self.out.len(), |len| start + len);
                kept.push_str(&self.out[from..line.start]);
                from = line.end;
            }
        }
        kept + &self.out[from..]
    }
}

/// Drops the tables. Templates often open or close a table, so stray rows go too, and a heading ends
/// any table.
fn without_tables(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut depth = 0usize;
    for line in lines(text) {
        match line.trim_start_matches([' ', '\t', ':']).as_bytes() {
            [b'{', b'|', ..] => depth += 1,
            [b'|', b'}', ..] => depth = depth.saturating_sub(1),
            [b'|' | b'!', ..] => {}
            start if depth == 0 || start.starts_with(b"==") => {
                depth = 0;
                html_escape::decode_html_entities_to_string(line, &mut kept);
                kept.push('\n');
            }
            _ => {}
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> String {
        let plain =
            strip(text, &Namespaces { file: Some("datei".into()), category: None }).unwrap();
        Vec::from_iter(plain.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()))
            .join(" ")
    }

    #[test]
    fn only_what_a_reader_sees_is_left() {
        for (markup, expected) in [
            ("a {{box|x={{y|[[z]]}}|{{{1}}}}} b", "a b"),
            (
                "[[cat]]s and [[Dog (pet)|dogs]], [[wikt:fur|]] [[Star Wars: Rebels]]",
                "cats and dogs fur Star Wars Rebels",
            ),
            ("[[File:A.jpg|thumb|200px|alt=An x|A [[red|rosy]] apple|left]] b", "A rosy apple b"),
            (
                "[[Datei:A.png|mini|hochkant=2]][[Image:b|thumb]][[Category:Fruit|x]][[fr:Pomme]] a",
                "a",
            ),
            ("a<ref name=\"x\">Cite {{b</ref> b<ref name=y /> c<REF>d</REF ><!-- e -->", "a b c"),
            (
                "H<sub>2</sub>O<br/>is <math>\\frac{{a}}{b}</math> x <y and z> w",
                "H2O is x y and z w",
            ),
            ("'''bold''' caf&eacute;&nbsp;au&#32;lait __NOTOC__", "bold café au lait"),
            (
                "see [https://x.org/a?b=c the site] or http://y.org/z, [//z.org it]",
                "see the site or it",
            ),
            ("a\n{| class=x\n|-\n| b || c\nd\n{|\n|e\n|}\n|}\nf", "a f"),
            ("{{start}}\n|- style=x\n| b\n{|\n| c\n{{end}}\n== Later ==\nd", "Later d"),
            ("a {{cite|url=x\n|title=y\nb [[File:c.jpg|thumb|The d\n\ne <ref>f", "a b The d e f"),
            ("[[Файл:A.jpg|мини|200пкс]][[Файл:B.jpg|справа|Белая выдра]]", "Белая выдра"),
            (
                "l'''Iliade'', the ''Iliad'''s end, anti'''body''' '''A'''s",
                "l Iliade the Iliad s end antibody As",
            ),
            ("-{zh-hans:计算机;zh-hant:電腦}- -{H|zh-cn:a;zh-tw:b}- -{GNU}-", "计算机 GNU"),
            ("<nowiki>{{a</nowiki> b <gallery>\nc.jpg|d\n</gallery>", "a b"),
        ] {
            assert_eq!(words(markup), expected, "{markup}");
        }
    }

    #[test]
    fn nesting_past_the_limit_is_refused() {
        let nested = |depth| strip(&format!("{}x", "{{a".repeat(depth)), &Namespaces::default());
        assert!(nested(MAX_NESTING).is_ok() && nested(MAX_NESTING + 1).is_err());
    }

    /// Any of these would take hours if it were quadratic.
    #[test]
    fn markup_that_never_closes_is_no_trouble() {
        for unit in
            ["<ref>a ", "<b ", "<!-- ", "]] }} ", "{|\n", "__A", "&a", "[[a\n\n", "<math></mat"]
        {
            assert!(
                strip(&format!("{{{{{}", unit.repeat(200_000)), &Namespaces::default()).is_ok(),
                "{unit}"
            );
        }
    }
}
