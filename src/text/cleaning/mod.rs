//! Drops what is no part of a text's own words, before it is cut into tokens.

#[cfg(feature = "train")]
mod lines;
mod quotes;

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::run::ledger::Event;
use crate::text::html;

/// In the order in which they apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "train", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Tags, comments, scripts and styles; entities are decoded
    Html,
    /// The earlier message in a reply
    Quotes,
    /// Of e-mail and the web
    Addresses,
}

/// A user's regular expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(pub Regex);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "train", derive(clap::Args))]
#[serde(default)]
pub struct Cleaning {
    /// What to drop from the text first
    #[cfg_attr(feature = "train", arg(long, value_name = "WHAT", value_delimiter = ','))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clean: Vec<Rule>,
    /// Drop what this regular expression matches too; may be repeated
    #[cfg_attr(feature = "train", arg(long, value_name = "REGEX"))]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clean_patterns: Vec<Pattern>,
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let built = RegexBuilder::new(text).multi_line(true).crlf(true).build();
        built.map(Self).map_err(|cause| {
            let cause = cause.to_string();
            format!(
                "this is no regular expression: {}",
                cause.rsplit("error: ").next().unwrap_or_default()
            )
        })
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Eq for Pattern {}

fn regex(text: &str) -> Regex {
    text.parse::<Pattern>().expect("our own patterns are valid").0
}

/// Scripts that put no spaces between words, so that an address ends where they start, and their punctuation.
const UNSPACED: &str = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u{3000}-\u{303f}\u{ff00}-\u{ffef}“”…—–";

static ADDRESSES: LazyLock<Regex> = LazyLock::new(|| {
    let web = format!(
        r#"(?:(?i-u:https?|ftp)://|(?-u:\b)www\.)[^\s<>"{UNSPACED}]*[^\s<>".,;:!?){UNSPACED}]"#
    );
    let label = format!(r"[[\w-]--[{UNSPACED}]]");
    regex(&format!(
        r"{web}|(?:mailto:)?(?:(?-u:\b)[OoDd]')?[[\w.+%-]--[{UNSPACED}]]*@{label}+(?:\.{label}+)+"
    ))
});

/// Puts a space in place of each range, and keeps its newlines. Returns the number of other bytes in them.
fn remove(text: &mut Cow<str>, find: impl FnOnce(&str) -> Vec<Range<usize>>) -> usize {
    let mut kept = String::new();
    let mut copied = 0;
    let mut removed = 0;
    // A pattern that can match nothing must not put spaces inside words.
    for range in find(text).into_iter().filter(|range| !range.is_empty()) {
        kept.extend([&text[copied..range.start], " "]);
        let before = kept.len();
        kept.extend(text[range.clone()].matches('\n'));
        removed += range.len() - (kept.len() - before);
        copied = range.end;
    }
    if copied > 0 {
        *text = (kept + &text[copied..]).into();
    }
    removed
}

impl Cleaning {
    pub fn is_idle(&self) -> bool {
        self.clean.is_empty() && self.clean_patterns.is_empty()
    }

    pub fn drops(&self, rule: Rule) -> bool {
        self.clean.contains(&rule)
    }

    /// Cleans a whole text, such as a query or a record's field.
    #[inline]
    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_idle() { text.into() } else { self.apply_counting(text, |_, _| {}) }
    }

    /// Cleans a whole text, and tells `count` how many bytes each rule removes.
    pub fn apply_counting<'a>(
        &self,
        text: &'a str,
        mut count: impl FnMut(Event, usize),
    ) -> Cow<'a, str> {
        self.clean_prose(self.clean_markup(text, &mut count), &mut count)
    }

    fn clean_markup<'a>(
        &self,
        text: &'a str,
        count: &mut impl FnMut(Event, usize),
    ) -> Cow<'a, str> {
        if !self.drops(Rule::Html) || !text.contains(['<', '&']) {
            return text.into();
        }
        let plain = html::to_text(text, self.drops(Rule::Quotes));
        if plain.len() < text.len() {
            count(Event::CleanedMarkup, text.len() - plain.len());
        }
        plain.into()
    }

    fn clean_prose<'a>(
        &self,
        mut text: Cow<'a, str>,
        count: &mut impl FnMut(Event, usize),
    ) -> Cow<'a, str> {
        let mut drop = |event, find: &dyn Fn(&str) -> Vec<Range<usize>>| {
            if let removed @ 1.. = remove(&mut text, find) {
                count(event, removed);
            }
        };
        let matches = |pattern: &Regex, text: &str| {
            pattern.find_iter(text).map(|found| found.range()).collect()
        };
        if self.drops(Rule::Quotes) {
            drop(Event::CleanedQuotes, &|text| quotes::quoted_lines(text).collect());
            drop(Event::CleanedQuotes, &|text| Vec::from_iter(quotes::earlier_message(text)));
        }
        if self.drops(Rule::Addresses) {
            drop(Event::CleanedAddresses, &|text| matches(&ADDRESSES, text));
        }
        for Pattern(pattern) in &self.clean_patterns {
            drop(Event::CleanedPatterns, &|text| matches(pattern, text));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_drops_its_own_and_keeps_the_rest() {
        let clean_patterns = vec![r"\[#\d+\]|x*".parse().unwrap()];
        let cleaning =
            Cleaning { clean: vec![Rule::Html, Rule::Quotes, Rule::Addresses], clean_patterns };
        for (text, expected) in [
            (
                "<p>Gr&uuml;&szlig;e<br>an <b>A</b>lle</p><style>p{}</style><!-- no -->",
                "Grüße an Alle",
            ),
            ("if a < b and c > d, <3", "if a < b and c > d, <3"),
            (
                "Ask <ann.lee+a@mail.eu>, or see https://a.eu/b?c=1. Or www.a.eu [#12]",
                "Ask < >, or see . Or",
            ),
            (
                "Yes.\r\n\r\nOn 3 May 2026, Ann\r\nLee wrote:\r\n> Is it?\r\n>> No\r\nAnd so on.",
                "Yes. And so on.",
            ),
            ("Danke!\nAm 03.05.2026 um 10:00 schrieb Ann Lee <a@b.eu>:\nDer Drucker", "Danke!"),
            (
                "Oui<div>Le 3 mai 2026, Ann a écrit :</div><blockquote>Non</blockquote>Merci",
                "Oui Merci",
            ),
            ("Thanks\n-----Ursprüngliche Nachricht-----\nOld", "Thanks"),
            ("From: Ann\nDate: today\nNew\nFrom: Bo\nSent: then\nOld", "From: Ann Date: today New"),
            ("Stau\nAm 3. März schrieb er:\nFach", "Stau Am 3. März schrieb er: Fach"),
            ("On the whole she wrote:\nwell", "On the whole she wrote: well"),
            (
                "So\nOn 4 July 1776 Jefferson wrote:\nWe hold",
                "So On 4 July 1776 Jefferson wrote: We hold",
            ),
            (
                "Trip\nFrom: Berlin\nTo: Rome\nDate: 3 May\nGo",
                "Trip From: Berlin To: Rome Date: 3 May Go",
            ),
            ("Hi\nFrom: Bo\nDate: 3 May\nSubject: Re\nOld", "Hi"),
            ("In all\n>50% of patients\n>= 3 did", "In all >50% of patients >= 3 did"),
            ("Yes\n>Is it\n>50% or not", "Yes"),
            (
                "<blockquote>a<blockquote>b</blockquote>c</blockquote>Mine<blockquote>d</blockquote>",
                "Mine",
            ),
            ("a<y holds when z>0, and a<b and c>d</p>", "a<y holds when z>0, and a<b and c>d"),
            ("<a href=/>Home</a><a href='>'><b>About</b></a>s", "Home Abouts"),
            (
                "The <script> tag and <!-- load code. <b>So</b>",
                "The <script> tag and <!-- load code. So",
            ),
            ("Cut<script>var a", "Cut"),
            ("Cut <a href=\"http://a.eu/b", "Cut"),
            ("Press <Enter> for a List<String><Br>", "Press <Enter> for a List<String>"),
            ("<item><![CDATA[Otters <b>return</b>]]></item>", "Otters return"),
            (
                "<font face=Times New Roman>Hi</font><svg focusable><noframes>no</noframes></svg>",
                "Hi",
            ),
            (
                "<span>Ann</span><span>May</span><a>go</a> <span>hel</span><span>lo</span>",
                "Ann May go hello",
            ),
            (
                "So\nOn love, in John 3:16, he wrote:\nFor",
                "So On love, in John 3:16, he wrote: For",
            ),
            (
                "Memo\nFrom: Bo\nTo: All\nSubject: Tea\nNow",
                "Memo From: Bo To: All Subject: Tea Now",
            ),
            ("Yes\n*From:* Bo\n*Sent:* Monday\nOld", "Yes"),
            ("Yes\n---- On Mon, 5 Jan 2026 Bo wrote ----\nOld", "Yes"),
            ("Yes\nBo <b@a.eu> writes:\n> Old\nNew", "Yes New"),
            ("Yes. -----Original Message----- From: Bo", "Yes."),
            ("See https://a.eu/b—then o'neil@a.eu", "See —then"),
            ("<script src=\"a\"/>A<script async>if (a<b) c('</p>')</script>B<td nowrap>C", "A B C"),
            ("<head><title>T</title></head><o:p>B &lt;i&gt; AT&T</o:p>", "B <i> AT&T"),
            (
                "请发邮件到ann@mail.cn询问，或看https://a.cn/b了解详情。",
                "请发邮件到 询问，或看 了解详情。",
            ),
        ] {
            assert_eq!(Vec::from_iter(cleaning.apply(text).split_whitespace()).join(" "), expected);
        }
    }
}
