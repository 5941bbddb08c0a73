//! CSV and TSV: a row a document, with its text in some columns.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::{Detected, ExtensionRole, Head, Spec, plain};
use crate::input::corpus::conditions::{DecimalMark, Notation};
use crate::input::corpus::field::{self, Candidate, TextFields};
use crate::input::corpus::json::Field;
use crate::input::corpus::labels::Labelling;
use crate::input::corpus::{
    Cut, Description, Events, Format, Options, Parser, Part, Start, newlines,
};
use crate::input::delimited::{self, Dialect, Sample, is_prose};
use crate::run::error::{Error, Result};
use crate::run::ledger::Event;
use crate::text::numbers::number;

pub const CSV: Spec = Spec {
    extensions: &["csv"],
    extension_role: ExtensionRole::Hint,
    is_table: true,
    has_line_records: true,
    ..Spec::new(open)
};
pub const TSV: Spec = Spec { extensions: &["tsv"], ..CSV };

/// What a column of text is usually called.
const USUAL_NAMES: [&str; 8] =
    ["text", "body", "content", "comment", "review", "sentence", "description", "message"];

#[derive(Default)]
struct TableParser {
    dialect: Dialect,
    columns: usize,
    /// The rows above the header.
    preamble: usize,
    header: Option<Vec<String>>,
    /// The columns that are read as the text.
    texts: Vec<usize>,
    /// The names of those columns, and then of the others that hold prose.
    fields: Vec<String>,
    labelling: Labelling,
    /// The column of each field that `labelling` names.
    indices: HashMap<String, usize>,
    /// How the column of each condition writes its numbers and dates.
    notations: HashMap<String, Notation>,
}

/// Reads a text as a table if its content, its name or the user's keys say so, and else as plain text.
/// A table has no mark of its own, so this is also tried on every text that no other format recognizes.
pub fn open(head: &Head, options: &Options) -> Result<Detected> {
    let is_declared = options.format.or(Format::hinted_by(head.path)).is_some();
    let is_expected = is_declared || !options.text.is_empty();
    let delimiters: &[u8] = match options.format {
        Some(Format::Tsv) => b"\t",
        _ if is_expected => b"\t;,|",
        _ => b"\t;,",
    };
    let sample = Sample::best(head.text, head.is_all, delimiters);
    if is_expected && !head.is_all && sample.as_ref().is_none_or(|sample| sample.rows.len() < 2) {
        return Ok(Detected::NeedsMore(Arc::new(TableParser::unseen())));
    }
    match sample {
        Some(sample) if is_likely(&sample) || is_declared || has_named_column(&sample, options) => {
            Ok(Detected::Known(Arc::new(TableParser::new(&sample, options)?)))
        }
        _ => Ok(plain::as_last_resort(head)),
    }
}

/// Whether a file is a table although nothing but its content says so. Prose has commas too, but
/// not the same number on every line below a line of labels, nor without spaces after them.
fn is_likely(sample: &Sample) -> bool {
    let is_regular = sample.columns > 1 && sample.rows.len() > 1 && sample.regularity >= 0.9;
    let is_tight =
        sample.rows[0].iter().skip(1).all(|label| !label.is_empty() && !label.starts_with(' '));
    // As the Leipzig corpora are: a key, a tab and a sentence on every line.
    let is_keyed = sample.dialect.delimiter == b'\t'
        && sample.preamble == 0
        && sample.regularity == 1.0
        && sample.column(0, 0).all(|key| !key.is_empty())
        && (0..sample.columns).any(|column| is_prose(sample.column(column, 0)));
    is_regular && (is_keyed || is_tight && has_header(sample, false))
}

/// A first row is a header if it has a usual name for text, or if it is labels that do not come
/// again below. In a file that may be no table at all, some column must also hold another kind of
/// thing below its label.
fn has_header(sample: &Sample, is_known: bool) -> bool {
    let columns = 0..sample.columns;
    let first = |column: usize| sample.rows[0][column].trim();
    let tops_prose = |column: usize| {
        is_prose(sample.column(column, 1)) && !is_prose([first(column)].into_iter())
    };
    let is_usual = |column: usize| {
        USUAL_NAMES.contains(&first(column).to_lowercase().trim_end_matches('s'))
            && tops_prose(column)
    };
    let differs = |column: usize| {
        tops_prose(column) || sample.column(column, 1).next().and_then(number).is_some()
    };
    let comes_again = |column: usize| {
        sample.rows[1..].iter().any(|row| {
            row[column] == sample.rows[0][column]
                && *row != sample.rows[0]
                && !first(column).is_empty()
        })
    };
    let is_plausible = columns.clone().any(differs)
        || is_known && !columns.clone().any(|column| is_prose([first(column)].into_iter()));
    columns.clone().any(is_usual)
        || sample.starts_with_labels() && !columns.clone().any(comes_again) && is_plausible
}

impl TableParser {
    pub fn new(sample: &Sample, options: &Options) -> Result<Self> {
        let is_named = options.text.iter().any(|name| name.parse::<usize>().is_err());
        let has_header = options.header.unwrap_or_else(|| is_named || has_header(sample, true));
        let header =
            has_header.then(|| sample.rows[0].iter().map(|name| name.to_string()).collect());
        let candidate = |column: usize| Candidate {
            name: if has_header {
                sample.rows[0][column].trim().to_owned()
            } else {
                (column + 1).to_string()
            },
            values: sample.column(column, has_header.into()).map(str::to_owned).collect(),
        };
        let candidates = Vec::from_iter((0..sample.columns).map(candidate));
        let numbered = |name: &String| {
            name.parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < sample.columns)
        };
        let text = options
            .text
            .iter()
            .map(|name| numbered(name).map_or(name, |at| &candidates[at].name).clone());
        // A first row that is no header is a record, which an error must not quote.
        let is_truth = |cell: &str| ["true", "false"].contains(&&*cell.trim().to_lowercase());
        let is_record =
            !self::has_header(sample, true) || sample.rows[0].iter().any(|it| is_truth(it));
        let advise = |error: Error| {
            if has_header && is_record {
                error.remedy("the first row seems to be no header; give the column's number")
            } else {
                error
            }
        };
        let TextFields { chosen: texts, names: fields } =
            field::choose(&candidates, &Options { text: text.collect(), ..options.clone() })
                .map_err(advise)?;
        // Labels must not change which rows are records, so they do not make a header.
        let index = |name: &String| {
            let found = numbered(name).map_or_else(
                || field::find(candidates.iter().map(|it| &*it.name), name, "column"),
                Ok,
            );
            let advise = |error: Error| {
                if has_header {
                    advise(error)
                } else {
                    error.remedy("give its number, or set `header = true`")
                }
            };
            Ok((name.clone(), found.map_err(advise)?))
        };
        let labelling = options.labelling.clone();
        let indices: HashMap<_, _> = labelling.names().map(index).collect::<Result<_>>()?;
        let notation = |name: &String| {
            let in_column = || DecimalMark::shown_by(sample.column(indices[name], 0));
            let in_table =
                || DecimalMark::shown_by(sample.rows.iter().flatten().map(|cell| cell.trim()));
            let decimal_mark = labelling.notation.decimal_mark.or_else(in_column).or_else(in_table);
            let doubts_the_point = sample.dialect.delimiter == b';';
            (
                name.clone(),
                Notation { decimal_mark, doubts_the_point, ..labelling.notation.clone() },
            )
        };
        let notations = labelling.conditions.iter().map(|it| notation(&it.field)).collect();
        let Sample { dialect, columns, preamble, .. } = *sample;
        Ok(Self {
            dialect,
            columns,
            preamble,
            header,
            texts,
            fields,
            labelling,
            indices,
            notations,
        })
    }

    /// Stands for a table whose first rows have not been read. It only describes itself.
    pub fn unseen() -> Self {
        Self { fields: vec!["text".into()], ..Self::default() }
    }

    /// The id in a row of the wrong width, if no text comes between it and one end of the row.
    fn id_of_broken<'r>(&self, row: &'r [Cow<str>]) -> Option<&'r str> {
        let index = self.indices[self.labelling.id.as_ref()?];
        let cell = if self.texts.iter().all(|&text| index < text) {
            // The last cell may be cut short.
            row[..row.len() - 1].get(index)
        } else if self.texts.iter().all(|&text| index > text) {
            row.get(index + row.len().checked_sub(self.columns)?)
        } else {
            None
        };
        cell.map(|id| id.trim())
    }

    fn rows_to_skip(&self, start: Start) -> usize {
        if start == Start::File { self.preamble + usize::from(self.header.is_some()) } else { 0 }
    }
}

impl Parser for TableParser {
    fn describe(&self) -> Description {
        let format = if self.dialect.delimiter == b'\t' { Format::Tsv } else { Format::Csv };
        Description { format, natural: Part::Block, fields: self.fields.clone() }
    }

    /// Only a scan from the start can tell a row's end from a newline inside quotes.
    fn cut(&self, bytes: &[u8], start: Start) -> Option<Cut> {
        let mut end = 0;
        let mut rows = 0;
        let mut fields = Vec::new();
        while let Some(len) = self.dialect.scan(&bytes[end..], false, &mut fields) {
            end += len;
            rows += 1;
        }
        (rows > self.rows_to_skip(start)).then_some(Cut::before_record(end))
    }

    fn parse(
        &self,
        mut text: &str,
        mut next_line: u64,
        start: Start,
        events: &mut dyn Events,
    ) -> Result<()> {
        if self.texts.len() > 1 {
            for name in &self.fields {
                events.ledger().note_field(name, true);
            }
        }
        for (index, (mut row, len)) in self.dialect.rows(text, true).enumerate() {
            let line = next_line;
            let raw = &text[..len];
            next_line = line + newlines(raw.as_bytes());
            text = &text[len..];
            // Files that were joined repeat their header.
            let is_header =
                self.header.as_ref().is_some_and(|header| self.columns > 1 && *header == row);
            if index < self.rows_to_skip(start) || is_header {
                if !delimited::is_blank(&row) {
                    events.ledger().record(Event::TitleRows, 1, Some(line), "");
                }
                continue;
            }
            if raw.trim_matches([' ', '\r', '\n']).is_empty() {
                continue;
            }
            while row.len() > self.columns && row.pop_if(|field| field.trim().is_empty()).is_some()
            {
            }
            if row.len() == self.columns {
                events.record(line, None);
                let cell = |name: &str| Field::Cell(&row[self.indices[name]]);
                self.labelling.apply(cell, |name| &self.notations[name], line, events)?;
                self.texts.iter().try_for_each(|&column| events.paragraphs(&row[column], line))?;
            } else if self.columns == 1 {
                // With one column, a delimiter can only be part of the text.
                events.record(line, None);
                self.labelling.apply(
                    |_| Field::Cell(raw),
                    |name| &self.notations[name],
                    line,
                    events,
                )?;
                events.paragraphs(raw, line)?;
            } else {
                events.record(line, self.id_of_broken(&row));
                events.bad_record(
                    line,
                    len,
                    &format!("{} fields, not {}", row.len(), self.columns),
                );
            }
        }
        Ok(())
    }
}

/// Whether the first row has the column that the user named.
fn has_named_column(sample: &Sample, options: &Options) -> bool {
    sample.rows[0].iter().any(|label| options.text.iter().any(|name| name == label.trim()))
}
