//! Rows of CSV and TSV, as real files have them.
//!
//! A field that starts with a quote is quoted only if its closing quote ends the field. Otherwise
//! the quote is text, so one stray quote cannot swallow the rows after it.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::numbers::number;

/// Of a row's fields past this many, only the first that is not empty is kept, to show that it is too wide.
const MAX_COLUMNS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    pub delimiter: u8,
    pub quotes: bool,
    /// The number of columns of a TSV file. Such files are often written without quoting, so a quote
    /// that would span a line with that many columns is text too.
    pub tab_columns: Option<usize>,
}

#[derive(Clone)]
pub struct Field {
    range: Range<usize>,
    is_quoted: bool,
}

impl Field {
    /// The field's text without its quoting. `row` is the text that was scanned.
    pub fn text<'a>(&self, row: &'a str) -> Cow<'a, str> {
        let text = &row[self.range.clone()];
        if self.is_quoted && text.contains('"') {
            text.replace("\"\"", "\"").into()
        } else {
            text.into()
        }
    }
}

/// What a quote at the start of a field turns out to be.
enum Quote {
    Closes(usize),
    IsText,
    Unknown,
}

impl Dialect {
    pub const fn new(delimiter: u8) -> Self {
        Self { delimiter, quotes: true, tab_columns: None }
    }

    /// Finds the fields of the row that `bytes` starts with, and returns its length. None if there
    /// is no row, or if more could follow (`!is_all`) and the row's end cannot be told yet.
    pub fn scan(self, bytes: &[u8], is_all: bool, fields: &mut Vec<Field>) -> Option<usize> {
        fields.clear();
        let mut start = bytes.first().map(|_| 0)?;
        loop {
            let quote = match bytes.get(start) {
                Some(b'"') if self.quotes => self.closing_quote(bytes, start, is_all),
                _ => Quote::IsText,
            };
            let from = match quote {
                Quote::Closes(at) => at,
                Quote::IsText => start,
                Quote::Unknown => return None,
            };
            let found = memchr::memchr2(self.delimiter, b'\n', &bytes[from..]).map(|at| from + at);
            let end = found.or(is_all.then_some(bytes.len()))?;
            let is_last = bytes.get(end) != Some(&self.delimiter);
            let field = match quote {
                Quote::Closes(at) => Field { range: start + 1..at, is_quoted: true },
                _ => Field {
                    range: start..end - usize::from(is_last && bytes[start..end].ends_with(b"\r")),
                    is_quoted: false,
                },
            };
            if fields.len() < MAX_COLUMNS + usize::from(!field.range.is_empty()) {
                fields.push(field);
            }
            if is_last {
                return Some(bytes.len().min(end + 1));
            }
            start = end + 1;
        }
    }

    fn closing_quote(self, bytes: &[u8], open: usize, is_all: bool) -> Quote {
        let mut at = open + 1;
        loop {
            let Some(found) = memchr::memchr(b'"', &bytes[at..]) else {
                return if is_all || self.spans_a_row(&bytes[open..]) {
                    Quote::IsText
                } else {
                    Quote::Unknown
                };
            };
            at += found;
            match bytes[at + 1..] {
                [b'"', ..] => at += 2,
                [] | [b'\r'] if !is_all => return Quote::Unknown,
                [] | [b'\r'] | [b'\n', ..] | [b'\r', b'\n', ..] => break,
                [next, ..] if next == self.delimiter => break,
                _ => return Quote::IsText,
            }
        }
        if self.spans_a_row(&bytes[open..at]) { Quote::IsText } else { Quote::Closes(at) }
    }

    fn spans_a_row(self, quoted: &[u8]) -> bool {
        let tabs = |line: &[u8]| memchr::memchr_iter(b'\t', line).count();
        self.tab_columns.is_some_and(|columns| {
            quoted.split(|&b| b == b'\n').skip(1).any(|line| tabs(line) + 1 >= columns)
        })
    }

    /// The whole rows that `text` starts with, each with its length in bytes.
    pub fn rows(
        self,
        mut text: &str,
        is_all: bool,
    ) -> impl Iterator<Item = (Vec<Cow<'_, str>>, usize)> {
        let mut fields = Vec::new();
        std::iter::from_fn(move || {
            let (row, rest) = text.split_at(self.scan(text.as_bytes(), is_all, &mut fields)?);
            text = rest;
            Some((fields.iter().map(|field| field.text(row)).collect(), row.len()))
        })
    }
}

/// The start of a table, from which its layout is told.
pub struct Sample<'a> {
    pub dialect: Dialect,
    pub columns: usize,
    /// The rows above the table, such as a title.
    pub preamble: usize,
    /// The rows with `columns` fields.
    pub rows: Vec<Vec<Cow<'a, str>>>,
    /// The share of the rows below the preamble, blank ones aside, that have `columns` fields.
    pub regularity: f64,
}

impl<'a> Sample<'a> {
    const MAX_PREAMBLE: usize = 10;
    /// The most cells that are sampled. The first 64 KiB cannot hold more, but a head that grew for one
    /// long row could hold millions.
    const MAX_CELLS: usize = 1 << 16;

    pub fn take(head: &'a str, is_all: bool, mut dialect: Dialect) -> Option<Self> {
        let first_rows = |dialect: Dialect| {
            let mut cells = 0;
            let has_room = move |(index, row): &(usize, Vec<_>)| {
                cells += row.len();
                cells <= Self::MAX_CELLS || *index < 3
            };
            let rows = dialect.rows(head, is_all).map(|(row, _)| row);
            rows.enumerate().take_while(has_room).map(|(_, row)| row)
        };
        // The commonest width of a row, and the largest of those that are equally common.
        let commonest = |dialect: Dialect| {
            let rows = first_rows(dialect).filter(|row| !is_blank(row));
            let mut widths = Vec::from_iter(rows.map(|row| row.len()));
            widths.sort_unstable();
            widths.chunk_by(PartialEq::eq).max_by_key(|same| same.len()).map(|same| same[0])
        };
        let columns = commonest(dialect)?;
        if dialect.delimiter == b'\t' && columns > 1 {
            dialect.tab_columns = Some(columns);
        }
        let rows = Vec::from_iter(first_rows(dialect));
        // A spreadsheet pads a title to the width of the table.
        let is_title = |row: &[Cow<str>]| {
            row.len() != columns || row[0].starts_with("# ") || (columns > 1 && is_blank(&row[1..]))
        };
        let preamble = rows
            .iter()
            .take(Self::MAX_PREAMBLE)
            .position(|row| !is_blank(row) && !is_title(row))
            .unwrap_or(0);
        let filled = Vec::from_iter(rows.into_iter().skip(preamble).filter(|row| !is_blank(row)));
        let total = filled.len();
        let rows = Vec::from_iter(filled.into_iter().filter(|row| row.len() == columns));
        let regularity = rows.len() as f64 / total as f64;
        (!rows.is_empty()).then_some(Self { dialect, columns, preamble, rows, regularity })
    }

    /// The sample that makes the most regular table of several columns; the first in a tie.
    pub fn best(head: &'a str, is_all: bool, delimiters: &[u8]) -> Option<Self> {
        let samples = delimiters
            .iter()
            .rev()
            .filter_map(|&delimiter| Self::take(head, is_all, Dialect::new(delimiter)));
        let merit = |sample: &Self| (sample.columns > 1, sample.rows.len(), sample.columns > 2);
        samples.max_by_key(merit)
    }

    pub fn column(&self, column: usize, skip: usize) -> impl Iterator<Item = &str> + Clone {
        self.rows.iter().skip(skip).map(move |row| row[column].trim())
    }

    /// Whether the first row could name the columns: short labels, and no number or sentence.
    pub fn starts_with_labels(&self) -> bool {
        let is_label = |field: &str| {
            field.len() <= 64
                && field.split(' ').count() <= 5
                && number(field).is_none()
                && !field.ends_with(['.', '!', '?'])
        };
        self.rows[0].iter().all(|field| is_label(field.trim()))
    }
}

pub fn is_blank(row: &[Cow<str>]) -> bool {
    row.iter().all(|field| field.trim().is_empty())
}

/// Whether at least half of the values that are not blank are running text.
pub fn is_prose<'a>(values: impl Iterator<Item = &'a str>) -> bool {
    let is_word = |part: &&str| part.chars().any(char::is_alphabetic) && !part.contains(['@', '/']);
    let is_text = |value: &str| {
        value.split_whitespace().filter(is_word).nth(1).is_some()
            || value.chars().any(|c| c >= '\u{3000}')
    };
    values
        .filter(|value| !value.trim().is_empty())
        .map(|value| if is_text(value) { 1 } else { -1 })
        .reduce(|a, b| a + b)
        .is_some_and(|votes| votes >= 0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rows(dialect: Dialect, text: &str) -> Vec<Vec<String>> {
        dialect
            .rows(text, true)
            .map(|(row, _)| row.into_iter().map(String::from).collect())
            .collect()
    }

    #[test]
    fn a_stray_quote_is_text() {
        assert_eq!(
            rows(Dialect::new(b','), "\"a,b\nc,\"d\" e\r\n"),
            [["\"a", "b"], ["c", "\"d\" e"]]
        );
        let tabs = Dialect { tab_columns: Some(2), ..Dialect::new(b'\t') };
        assert_eq!(
            rows(tabs, "1\t\"a\n2\tb\"\n3\t\"c\nd\""),
            [["1", "\"a"], ["2", "b\""], ["3", "c\nd"]]
        );
    }

    proptest! {
        #![proptest_config(crate::run::seeded(500))]
        #[test]
        fn quoted_fields_come_back(table in prop::collection::vec(prop::collection::vec("[a;\"\r\n é]{0,6}", 1..4), 1..5)) {
            let quote = |field: &String| format!("\"{}\"", field.replace('"', "\"\""));
            let text = String::from_iter(table.iter().map(|row| Vec::from_iter(row.iter().map(quote)).join(";") + "\r\n"));
            prop_assert_eq!(rows(Dialect::new(b';'), &text), table);
        }
    }
}
