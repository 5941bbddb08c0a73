//! Tells a text's format from its start, unless the user names it.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::conllu::Conllu;
use super::europarl::{self, Europarl};
use super::jsonl::JsonLines;
use super::mediawiki::MediaWiki;
use super::plain::Plain;
use super::table::{self, TableParser};
use super::wacky::Wacky;
use super::wikiextractor::WikiExtractor;
use super::{Format, Options, Parser};
use crate::input::delimited::Sample;
use crate::input::strays;
use crate::run::error::{Error, Result};

/// The first line that a build logs, as text or as JSON.
static OWN_LOG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\A(\[ *[0-9]+\.[0-9]s\] [^ ]+: |\{"time":"[0-9T:.-]+Z","event":"(begin|note|warning|error)",)"#)
        .expect("the pattern is valid")
});

pub enum Detected {
    Known(Arc<dyn Parser>),
    /// Text that would put markup in the vocabulary if it were read as plain: what it is.
    Foreign(&'static str),
    /// The first record is longer than the head. This parser can only describe the file.
    NeedsMore(Arc<dyn Parser>),
}

impl Format {
    /// The format that a file's name suggests. It only settles what the content leaves open: a
    /// table of one column, or one without a header.
    pub fn hinted_by(path: &Path) -> Option<Self> {
        match &*strays::ending(path) {
            "csv" => Some(Self::Csv),
            "tsv" => Some(Self::Tsv),
            _ => None,
        }
    }
}

/// `head` is the start of the text, or all of it if `is_all`.
pub fn detect(head: &str, is_all: bool, path: &Path, options: &Options) -> Result<Detected> {
    let hint = Format::hinted_by(path);
    if options.format.is_none() && OWN_LOG.is_match(head) {
        return Ok(Detected::Foreign("a log of semspace"));
    } else if is_all
        && options.format != Some(Format::Plain)
        && JsonLines::is_error_answer(head, options)
    {
        return Ok(Detected::Foreign(strays::ERROR_ANSWER));
    }
    let format = options.format.or_else(|| by_content(head));
    if let Some(kind) = is_foreign(head).filter(|_| format.is_none()) {
        return Ok(Detected::Foreign(kind));
    }
    let has_lines =
        |count: usize| is_all || head.trim_start().matches('\n').nth(count - 1).is_some();
    let parser: Arc<dyn Parser> = match format {
        _ if is_all && head.trim().is_empty() => Arc::new(Plain { is_europarl: false }),
        Some(Format::Plain) => Arc::new(Plain { is_europarl: false }),
        Some(Format::EuroparlLines) => Arc::new(Plain { is_europarl: true }),
        Some(Format::Europarl) if !europarl::is_source(head) => {
            Arc::new(Plain { is_europarl: true })
        }
        Some(Format::Europarl) => Arc::new(Europarl),
        Some(Format::Wacky) => Arc::new(Wacky::new(head)),
        Some(Format::Conllu) => Arc::new(Conllu::new(head)),
        Some(Format::Mediawiki) => Arc::new(MediaWiki::new(head)),
        Some(Format::Wikiextractor) if !JsonLines::is_likely(head) => Arc::new(WikiExtractor),
        Some(Format::Jsonl | Format::Wikiextractor) if !has_lines(1) => {
            return Ok(Detected::NeedsMore(Arc::new(JsonLines::unseen(options))));
        }
        Some(Format::Jsonl | Format::Wikiextractor) => match JsonLines::new(head, options) {
            Err(_) if options.goes_on && !is_all => Arc::new(JsonLines::unseen(options)),
            parser => Arc::new(parser?),
        },
        Some(Format::Parquet) => {
            return Err(Error::data("this is not a Parquet file").remedy("leave `format` out"));
        }
        Some(Format::Csv | Format::Tsv) | None => {
            let is_known = format.or(hint).is_some() || !options.text.is_empty();
            let delimiters: &[u8] = match format {
                Some(Format::Tsv) => b"\t",
                _ if is_known => b"\t;,|",
                _ => b"\t;,",
            };
            match Sample::best(head, is_all, delimiters) {
                sample
                    if is_known && !is_all && sample.as_ref().is_none_or(|s| s.rows.len() < 2) =>
                {
                    return Ok(Detected::NeedsMore(Arc::new(TableParser::unseen())));
                }
                Some(sample)
                    if table::is_likely(&sample)
                        || format.or(hint).is_some()
                        || is_known && table::names(&sample, options) =>
                {
                    Arc::new(TableParser::new(&sample, options)?)
                }
                _ if ["jsonl", "ndjson", "parquet"].contains(&&*strays::ending(path)) => {
                    return Ok(Detected::Foreign(strays::NO_RECORDS));
                }
                _ => Arc::new(Plain { is_europarl: europarl::is_line_release(head) }),
            }
        }
    };
    Ok(Detected::Known(parser))
}

fn by_content(head: &str) -> Option<Format> {
    type IsLikely = fn(&str) -> bool;
    let tests: [(IsLikely, Format); 6] = [
        (MediaWiki::is_likely, Format::Mediawiki),
        (Wacky::is_likely, Format::Wacky),
        (WikiExtractor::is_likely, Format::Wikiextractor),
        (europarl::is_source, Format::Europarl),
        (Conllu::is_likely, Format::Conllu),
        (JsonLines::is_likely, Format::Jsonl),
    ];
    tests.into_iter().find(|(test, _)| test(head)).map(|(_, format)| format)
}

fn is_foreign(head: &str) -> Option<&'static str> {
    let start =
        String::from_iter(head.chars().filter(|c| !c.is_whitespace()).take(16)).to_lowercase();
    let kinds = [
        ("<?xml", "XML that is no MediaWiki dump"),
        ("<!doctype", strays::HTML),
        ("<html", strays::HTML),
        ("<head>", strays::HTML),
        ("{\\rtf", "RTF"),
        ("[{\"", "JSON that is not an object a line"),
        ("[\"", "JSON that is not an object a line"),
        ("{\"", "JSON that is not an object a line"),
    ];
    let is_string = |line: &str| serde_json::from_str::<String>(line).is_ok();
    let is_strings = head.contains("\\u") && head.lines().take(20).all(is_string);
    let known = kinds.into_iter().find(|(mark, _)| start.starts_with(mark)).map(|(_, kind)| kind);
    known.or(is_strings.then_some("JSON that is not an object a line"))
}
