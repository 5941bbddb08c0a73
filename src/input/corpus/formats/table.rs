//! CSV and TSV: a row a document, with its text in some columns.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Detected, ExtensionRole, Head, Spec, plain};
use crate::input::corpus::conditions::{DecimalMark, Notation};
use crate::input::corpus::field::{self, Candidate, Suggestion, TextFields};
use crate::input::corpus::json::Field;
use crate::input::corpus::labels::Labelling;
use crate::input::corpus::{
    Cut, Description, Events, Format, Options, Parser, Part, Passage, Start, newlines,
};
use crate::input::delimited::{Dialect, NEVER_CLOSED, Sample, Scanner, Sequel, is_prose};
use crate::input::spreadsheet::without_escapes;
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

/// The most rows of a pipe that are awaited while it is unclear where the text is.
const LIVE_ROWS: usize = 20;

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
    suggestion: Suggestion,
}

/// Reads a text as a table if its content, its name or the user's keys say so, and else as plain text.
/// A table has no mark of its own, so this is also tried on every text that no other format recognizes.
pub fn open(head: &Head, options: &Options) -> Result<Detected> {
    let is_declared = options.format.or(Format::hinted_by(head.path)).is_some();
    let is_expected = is_declared || !options.text.is_empty();
    let delimiters: &[u8] = match options.format {
        Some(Format::Tsv) => b"\t",
        Some(Format::Xlsx | Format::Ods) => b",",
        _ if is_expected => b"\t;,|",
        _ => b"\t;,",
    };
    let sample = Sample::best(head.text, head.is_all, delimiters);
    let needs_more = || Ok(Detected::NeedsMore(Arc::new(TableParser::unseen())));
    if is_expected && !head.is_all && sample.as_ref().is_none_or(|sample| sample.rows.len() < 2) {
        return needs_more();
    }
    match sample {
        Some(sample) if is_likely(&sample) || is_declared || has_named_column(&sample, options) => {
            match TableParser::new(&sample, options) {
                Err(_) if head.is_live && !head.is_all && sample.rows.len() < LIVE_ROWS => {
                    needs_more()
                }
                parser => Ok(Detected::Known(Arc::new(parser?))),
            }
        }
        _ => Ok(plain::as_last_resort(head)),
    }
}

/// The start of a text, if that is a table with a header. A column of one of these names shows that it is.
pub fn table_with_header(head: &str, is_all: bool, names: &[String]) -> Option<Sample> {
    let is_named =
        |label: &String| names.iter().any(|name| name.eq_ignore_ascii_case(label.trim()));
    Sample::best(head, is_all, b"\t;,").filter(|sample| {
        sample.columns > 1
            && sample.rows[0].iter().any(is_named)
            && sample.rows[0].iter().all(|it| !it.starts_with(' '))
            || is_likely(sample) && has_header(sample, false)
    })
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
        sample.check_quotes()?;
        let is_named = options.text.iter().any(|name| name.parse::<usize>().is_err());
        let has_header = options.header.unwrap_or_else(|| is_named || has_header(sample, true));
        let header = has_header.then(|| sample.rows[0].clone());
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
        let suggests = options.guess && has_header;
        let suggestion = if suggests {
            Suggestion::among(&candidates, &fields[..texts.len()])
        } else {
            Suggestion::default()
        };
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
            suggestion,
        })
    }

    /// Stands for a table whose first rows have not been read. It only describes itself.
    pub fn unseen() -> Self {
        Self { fields: vec!["text".into()], ..Self::default() }
    }

    /// The id in a row of the wrong width, if no text comes between it and one end of the row.
    fn id_of_broken<'r>(&self, row: &'r Scanner, width: usize) -> Option<&'r str> {
        let index = self.indices[self.labelling.id.as_ref()?];
        let column = if self.texts.iter().all(|&text| index < text) {
            // The last cell may be cut short.
            Some(index).filter(|&index| index + 1 < width)
        } else if self.texts.iter().all(|&text| index > text) && !row.is_cut_short {
            Some(index + width.checked_sub(self.columns)?)
        } else {
            None
        };
        column.map(|column| row.cell(column).trim())
    }

    /// Hands on a row below the header, which was scanned from `raw`.
    fn take(&self, row: &Scanner, raw: &str, line: u64, events: &mut dyn Events) -> Result<()> {
        let mut width = row.width();
        while width > self.columns && row.cell(width - 1).trim().is_empty() {
            width -= 1;
        }
        let notation = |name: &str| &self.notations[name];
        if row.is_cut_short || width != self.columns && self.columns > 1 {
            let why = if row.is_cut_short {
                NEVER_CLOSED.into()
            } else {
                format!("{width} fields, not {}", self.columns)
            };
            events.record(line, self.id_of_broken(row, width));
            events.bad_record(line, raw.len(), &why);
            return Ok(());
        }
        events.record(line, None);
        if width > self.columns {
            // With one column, a delimiter can only be part of the text.
            self.labelling.apply(|_| Field::Cell(raw), notation, line, events)?;
            return events.paragraphs(raw, line);
        }
        let cells = Vec::from_iter(
            self.indices.iter().map(|(name, &column)| (name, without_escapes(row.cell(column)))),
        );
        let cell = |name: &str| {
            cells
                .iter()
                .find(|(own, _)| *own == name)
                .map_or(Field::Missing, |(_, it)| Field::Cell(it))
        };
        self.labelling.apply(cell, notation, line, events)?;
        self.texts.iter().try_for_each(|&column| events.paragraphs(&row.prose(column), line))
    }

    fn rows_to_skip(&self, start: Start) -> usize {
        if start == Start::File { self.preamble + usize::from(self.header.is_some()) } else { 0 }
    }
}

impl Parser for TableParser {
    fn describe(&self) -> Description {
        let format = if self.dialect.delimiter == b'\t' { Format::Tsv } else { Format::Csv };
        Description {
            format,
            natural: Part::Block,
            fields: self.fields.clone(),
            suggestion: self.suggestion.clone(),
        }
    }

    /// Only a scan from the start can tell a row's end from a newline inside quotes.
    fn cut(&self, bytes: &[u8], start: Start) -> Option<Cut> {
        let mut end = 0;
        let mut rows = 0;
        let mut scanner = self.dialect.scanner();
        while let Some(len) = scanner.scan(&bytes[end..], Sequel::Unknown) {
            end += len;
            rows += 1;
            if rows > self.rows_to_skip(start) {
                end += self.dialect.len_of_clear_rows(&bytes[end..]);
            }
        }
        (rows > self.rows_to_skip(start)).then_some(Cut::before_record(end))
    }

    fn parse(&self, passage: Passage, events: &mut dyn Events) -> Result<()> {
        let Passage { mut text, mut line, start, is_last } = passage;
        if self.texts.len() > 1 {
            for name in &self.fields {
                events.ledger().note_field(name, true);
            }
        }
        let sequel = if is_last { Sequel::EndOfFile } else { Sequel::Row };
        let mut row = self.dialect.scanner();
        let mut index = 0;
        while let Some(len) = row.scan(text.as_bytes(), sequel) {
            let (raw, rest) = text.split_at(len);
            // Files that were joined repeat their header.
            let is_header = self.columns > 1
                && self.header.as_ref().is_some_and(|header| row.cells().eq(header));
            if index < self.rows_to_skip(start) || is_header {
                if row.cells().any(|cell| !cell.trim().is_empty()) {
                    events.ledger().record(Event::TitleRows, 1, Some(line), "");
                }
            } else if !raw.trim_start_matches([' ', '\r', '\n']).is_empty() {
                self.take(&row, raw, line, events)?;
            }
            line += newlines(raw.as_bytes());
            text = rest;
            index += 1;
        }
        Ok(())
    }
}

/// Whether the first row has the column that the user named, or that the model was built from.
fn has_named_column(sample: &Sample, options: &Options) -> bool {
    let is_named = |label: &String| options.expected_text().iter().any(|name| name == label.trim());
    (sample.columns > 1 || !options.text.is_empty()) && sample.rows[0].iter().any(is_named)
}
