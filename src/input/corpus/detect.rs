//! Tells a text's format from its start, unless the user names it.

use std::sync::LazyLock;

use regex::Regex;

use super::formats::{self, Detected, Head};
use super::{Format, Options};
use crate::input::{foreign, strays};
use crate::run::error::Result;

/// The first line that a build logs, as text or as JSON.
static OWN_LOG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\A(\[ *[0-9]+\.[0-9]s\] [^ ]+: |\{"time":"[0-9T:.-]+Z","event":"(begin|note|warning|error)",)"#)
        .expect("the pattern is valid")
});

pub fn detect(head: &Head, options: &Options) -> Result<Detected> {
    if options.format.is_none() && OWN_LOG.is_match(head.text) {
        return Ok(Detected::Foreign("a log of semspace"));
    }
    if head.is_all
        && options.format != Some(Format::Plain)
        && formats::is_error_answer(head.text, options)
    {
        return Ok(Detected::Foreign(strays::ERROR_ANSWER));
    }
    let format = options.format.or_else(|| Format::by_content(head.text));
    if format.is_none()
        && let Some(kind) = foreign::structured_kind(head.text)
    {
        return Ok(Detected::Foreign(kind));
    }
    if head.is_all && head.text.trim().is_empty() {
        return (Format::Plain.spec().open)(head, options);
    }
    match format {
        Some(format) => (format.spec().open)(head, options),
        None => formats::open_table_or_plain(head, options),
    }
}
