//! Drops what is no part of a text's own words, before it is cut into tokens.

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// In the order in which they apply.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Cleaning {
    /// What to drop from the text first
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clean: Vec<Rule>,
    /// Drop what this regular expression matches too; may be repeated
    #[arg(long, value_name = "REGEX")]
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

/// `On DATE, NAME wrote:` in four languages. Mail programs wrap it, but it has a year or a time early.
const WROTE: &str = r"^[ \t]*(?:On|Am|Le|El) .*(?:[0-9]{4}|[0-9]:[0-9]|[0-9][./][0-9]+[./][0-9]).*(?:\r?\n)?.*(?:wrote|schrieb.*(?:\r?\n.*>)?|a écrit|escribió)[ \u{a0}]?:[ \t]*$";

static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?is)<!--.*?-->|<![a-z][^<>]*>|<\?xml[^<>]*>|<script[\s>].*?</script>|<style[\s>].*?</style>|<head[\s>].*?</head>",
    )
});
static BLOCKQUOTES: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?is)<blockquote[\s>].*</blockquote>"));
static INLINE_TAGS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i)</?(?:a|b|i|u|em|strong|span|font|code|small|mark|wbr)(?:\s[^<>]*)?/?>")
});
static TAGS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"</?[a-zA-Z][a-zA-Z0-9]*(?::[a-zA-Z]+)?(?:\s[^<>]*)?/?>"));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"(?:{WROTE}\s*)?^[ \t]*>.*")));
static EARLIER_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    let rule = r"^[ \t]*-{2,} ?(?i:original message|ursprüngliche nachricht|original-nachricht|message d'origine|mensaje original) ?-{2,}";
    let header =
        r"^[ \t]*(?:From|Von|De) ?:.*\s+(?:Sent|Date|Gesendet|Datum|Envoyé|Enviado(?: el)?) ?:";
    regex(&format!("{WROTE}|{rule}|{header}"))
});
static ADDRESSES: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?:(?i-u:https?|ftp)://|(?-u:\b)www\.)[^\s<>"]*[^\s<>".,;:!?)]|(?:mailto:)?[\w.+%-]+@[\w-]+(?:\.[\w-]+)+"#,
    )
});

fn replace(text: &mut Cow<str>, pattern: &Regex, with: &str) {
    if let Cow::Owned(changed) = pattern.replace_all(text, with) {
        *text = changed.into();
    }
}

impl Cleaning {
    pub fn is_idle(&self) -> bool {
        self.clean.is_empty() && self.clean_patterns.is_empty()
    }

    #[inline]
    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_idle() { text.into() } else { self.clean(text.into()) }
    }

    fn clean<'a>(&self, mut text: Cow<'a, str>) -> Cow<'a, str> {
        let drops = |rule| self.clean.contains(&rule);
        if drops(Rule::Html) && text.contains(['<', '&']) {
            replace(&mut text, &HIDDEN, " ");
            if drops(Rule::Quotes) {
                replace(&mut text, &BLOCKQUOTES, "\n> \n");
            }
            replace(&mut text, &INLINE_TAGS, "");
            replace(&mut text, &TAGS, "\n");
            text = html_escape::decode_html_entities(&text).into_owned().into();
        }
        if drops(Rule::Quotes) {
            replace(&mut text, &QUOTED, "");
            // A header at the very start is the message's own.
            let mut starts = EARLIER_MESSAGE.find_iter(&text).map(|found| found.start());
            if let Some(start) = starts.find(|&start| !text[..start].trim().is_empty()) {
                text.to_mut().truncate(start);
            }
        }
        if drops(Rule::Addresses) {
            replace(&mut text, &ADDRESSES, " ");
        }
        for Pattern(pattern) in &self.clean_patterns {
            // One that can match nothing must not put spaces inside words.
            let gap = |found: &regex::Captures| if found[0].is_empty() { "" } else { " " };
            if let Cow::Owned(changed) = pattern.replace_all(&text, gap) {
                text = changed.into();
            }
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
        ] {
            assert_eq!(Vec::from_iter(cleaning.apply(text).split_whitespace()).join(" "), expected);
        }
    }
}
