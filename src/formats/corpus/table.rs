//! CSV and TSV: a row a document, with its text in one column.

use super::field::{self, Candidate};
use super::{Description, Events, Format, Options, Parser, Part, Start, newlines};
use crate::formats::delimited::{self, Dialect, Sample, is_prose, number};
use crate::run::error::Result;
use crate::run::ledger::Event;

pub struct Table {
    dialect: Dialect,
    columns: usize,
    /// The rows above the header.
    preamble: usize,
    has_header: bool,
    column: usize,
    fields: Vec<String>,
}

/// Whether a file is a table although nothing but its content says so. Prose has commas too, but
/// not the same number on every line below a line of labels, nor without spaces after them.
pub fn is_likely(sample: &Sample) -> bool {
    let is_regular = sample.columns > 1 && sample.rows.len() > 1 && sample.regularity >= 0.9;
    let is_tight =
        sample.rows[0].iter().skip(1).all(|label| !label.is_empty() && !label.starts_with(' '));
    let is_keyed =
        sample.dialect.delimiter == b'\t' && sample.column(0, 0).all(|key| !key.is_empty());
    is_regular && (is_keyed && sample.regularity == 1.0 || is_tight && has_header(sample, false))
}

/// A table that is known to be one has a header if its first row looks like labels. Otherwise some
/// column must also hold something else below them.
fn has_header(sample: &Sample, is_known: bool) -> bool {
    let differs = |column: usize| {
        let mut below = sample.column(column, 1);
        is_prose(below.clone()) && !is_prose(sample.column(column, 0).take(1))
            || below.next().is_some_and(|v| number(v).is_some())
    };
    let is_typed = (0..sample.columns).any(differs);
    sample.starts_with_labels()
        && (is_typed
            || is_known && !(0..sample.columns).any(|c| is_prose(sample.column(c, 0).take(1))))
}

impl Table {
    pub fn new(sample: &Sample, options: &Options) -> Result<Self> {
        let is_named = options.text.as_ref().is_some_and(|name| name.parse::<usize>().is_err());
        let has_header = is_named || has_header(sample, true);
        let candidate = |column: usize| Candidate {
            name: if has_header {
                sample.rows[0][column].trim().to_owned()
            } else {
                (column + 1).to_string()
            },
            values: sample.column(column, has_header.into()).map(str::to_owned).collect(),
        };
        let candidates = Vec::from_iter((0..sample.columns).map(candidate));
        let numbered = options
            .text
            .as_ref()
            .and_then(|name| candidates.get(name.parse::<usize>().ok()?.checked_sub(1)?));
        let options = Options {
            text: numbered.map(|column| column.name.clone()).or(options.text.clone()),
            ..options.clone()
        };
        let (column, fields) = field::choose(&candidates, &options)?;
        Ok(Self {
            dialect: sample.dialect,
            columns: sample.columns,
            preamble: sample.preamble,
            has_header,
            column,
            fields,
        })
    }

    fn rows_to_skip(&self, start: Start) -> usize {
        if start == Start::File { self.preamble + usize::from(self.has_header) } else { 0 }
    }
}

impl Parser for Table {
    fn describe(&self) -> Description {
        let format = if self.dialect.delimiter == b'\t' { Format::Tsv } else { Format::Csv };
        Description { format, natural: Part::Block, fields: self.fields.clone() }
    }

    /// Only a scan from the start can tell a row's end from a newline inside quotes.
    fn cut(&self, bytes: &[u8], start: Start) -> Option<(usize, Start)> {
        let (mut end, mut rows, mut fields) = (0, 0, Vec::new());
        while let Some(len) = self.dialect.scan(&bytes[end..], false, &mut fields) {
            (end, rows) = (end + len, rows + 1);
        }
        (rows > self.rows_to_skip(start)).then_some((end, Start::Record))
    }

    fn parse(
        &self,
        mut text: &str,
        mut next_line: u64,
        start: Start,
        events: &mut dyn Events,
    ) -> Result<()> {
        for (index, (mut row, len)) in self.dialect.rows(text, true).enumerate() {
            let (line, raw) = (next_line, &text[..len]);
            (next_line, text) = (line + newlines(raw.as_bytes()), &text[len..]);
            if index < self.rows_to_skip(start) {
                if index < self.preamble && !delimited::is_blank(&row) {
                    events.ledger().record(Event::TitleRows, 1, Some(line), raw.trim_end());
                }
                continue;
            }
            if raw.trim_matches(['\r', '\n']).is_empty() {
                continue;
            }
            events.record(line, None);
            while row.len() > self.columns && row.pop_if(|field| field.trim().is_empty()).is_some()
            {
            }
            match row.len() == self.columns {
                true => events.paragraphs(&row[self.column], line)?,
                // With one column, a delimiter can only be part of the text.
                false if self.columns == 1 => events.paragraphs(raw, line)?,
                false => events.bad_record(
                    line,
                    &format!("{} fields, not {}: {}", row.len(), self.columns, raw.trim_end()),
                ),
            }
        }
        Ok(())
    }
}

/// Whether the first row has the column that the user named.
pub fn names(sample: &Sample, options: &Options) -> bool {
    sample.rows[0].iter().any(|label| Some(label.trim()) == options.text.as_deref())
}
