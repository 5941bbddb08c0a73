//! Tells a table's separator, its width and the title above it from its first rows.

use super::Dialect;
use crate::run::error::{Error, Result};
use crate::text::numbers::number;

/// The start of a table, from which its layout is told.
pub struct Sample {
    pub dialect: Dialect,
    pub columns: usize,
    /// The rows above the table, such as a title.
    pub preamble: usize,
    /// The rows with `columns` fields.
    pub rows: Vec<Vec<String>>,
    /// The share of the rows below the preamble, blank ones aside, that have `columns` fields.
    pub regularity: f64,
}

impl Sample {
    const MAX_PREAMBLE: usize = 10;
    /// The most cells that are sampled. The first 64 KiB cannot hold more, but a head that grew for one
    /// long row could hold millions.
    const MAX_CELLS: usize = 1 << 16;

    pub fn take(head: &str, is_all: bool, mut dialect: Dialect) -> Option<Self> {
        let first_rows = |dialect: Dialect| {
            let mut cells = 0;
            let has_room = move |(index, row): &(usize, Vec<_>)| {
                cells += row.len();
                cells <= Self::MAX_CELLS || *index < 3
            };
            dialect.rows(head, is_all).enumerate().take_while(has_room).map(|(_, row)| row)
        };
        // The commonest width of a row, and the largest of those that are equally common.
        let commonest = |dialect: Dialect| {
            let rows = first_rows(dialect).filter(|row| !is_blank(row));
            let mut widths = Vec::from_iter(rows.map(|row| row.len()));
            widths.sort_unstable();
            widths.chunk_by(PartialEq::eq).max_by_key(|same| same.len()).map(|same| same[0])
        };
        let columns = commonest(dialect)?;
        dialect.columns = columns;
        dialect.has_stray_quotes = dialect.finds_stray_quotes(head);
        let rows = Vec::from_iter(first_rows(dialect));
        // A spreadsheet pads a title to the width of the table.
        let is_title = |index: usize| {
            let row = &rows[index];
            let is_set_apart = || rows.get(index + 1).is_some_and(|next| is_blank(next));
            row.len() != columns
                || row[0].starts_with("# ")
                || columns > 1 && is_blank(&row[1..])
                || columns > 2 && is_blank(&row[columns - 1..]) && is_set_apart()
        };
        let mut first_indices = 0..rows.len().min(Self::MAX_PREAMBLE);
        let preamble =
            first_indices.find(|&index| !is_blank(&rows[index]) && !is_title(index)).unwrap_or(0);
        let filled = Vec::from_iter(rows.into_iter().skip(preamble).filter(|row| !is_blank(row)));
        let total = filled.len();
        let rows = Vec::from_iter(filled.into_iter().filter(|row| row.len() == columns));
        let regularity = rows.len() as f64 / total as f64;
        (!rows.is_empty()).then_some(Self { dialect, columns, preamble, rows, regularity })
    }

    /// The sample that makes the most regular table of several columns; the first in a tie.
    pub fn best(head: &str, is_all: bool, delimiters: &[u8]) -> Option<Self> {
        let samples = delimiters
            .iter()
            .rev()
            .filter_map(|&delimiter| Self::take(head, is_all, Dialect::new(delimiter)));
        let merit = |sample: &Self| (sample.columns > 1, sample.rows.len(), sample.columns > 2);
        samples.max_by_key(merit)
    }

    /// Refuses a table such as `1, "a, b"`, in which a space has kept a quote from holding its field together.
    pub fn check_quotes(&self) -> Result<()> {
        let is_split = |row: &Vec<String>| {
            let opens = |cell: &String| cell.starts_with(" \"") && cell.matches('"').count() == 1;
            row.iter().skip_while(|cell| !opens(cell)).skip(1).any(|cell| cell.ends_with('"'))
        };
        if self.dialect.delimiter != b'\t' && self.rows.iter().any(is_split) {
            return Err(Error::data(
                "a space comes before the quote that opens a field, so the field falls apart",
            )
            .remedy("remove the spaces after the delimiters"));
        }
        Ok(())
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

pub fn is_blank(row: &[String]) -> bool {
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
