//! Cells that come from a spreadsheet, and cells of CSV that stay text in one.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Undoes Excel's escapes for control characters, such as `_x000D_`, which many programs leave in a cell.
pub fn without_escapes(cell: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("_x00([01][0-9A-Fa-f])_").expect("the pattern is valid"));
    if memchr::memchr(b'_', cell.as_bytes()).is_none() {
        return cell.into();
    }
    ESCAPE.replace_all(cell, |escape: &Captures| match &escape[1] {
        "0A" | "0a" => "\n",
        "0D" | "0d" => "\r",
        _ => " ",
    })
}

/// Whether a spreadsheet would take the text for a formula, unless an apostrophe comes first.
pub fn is_formula(text: &str) -> bool {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite) && !text.starts_with('+');
    text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number
}

pub fn csv_cell(text: &str) -> String {
    let guard = if is_formula(text) { "'" } else { "" };
    if text.contains(['"', ',', ';', '\t', '\n', '\r']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}
