//! The queries on standard input: lines of text, records of JSON, or the rows of a table.

use std::path::Path;

use serde_json::{Map, Value};

use super::corpus::{Format, Options, Source, table_with_header};
use super::delimited::{Sample, Scanner, is_blank, is_prose};
use super::lines::{Lines, line_len};
use super::pipe::{self, Expected};
use super::rows::Next;
use super::stream::{Allowance, Stream};
use crate::run::error::Result;

pub struct Queries {
    pub lines: Lines,
    layout: Layout,
}

enum Layout {
    /// Each line is a text or an object, whatever the others are.
    Lines {
        /// Whether this was told from the first line of a pipe alone.
        is_presumed: bool,
    },
    Converted,
    Table {
        scanner: Box<Scanner>,
        names: Vec<String>,
        is_text: Vec<bool>,
    },
}

impl Queries {
    /// `text_fields` are those that the model was built from. With `are_lines`, no other layout is looked for.
    pub fn of_standard_input(text_fields: &[String], are_lines: bool) -> Result<Self> {
        let stream = Stream::open_live(Path::new("-"), Allowance::ONE_THREAD)?;
        let format = are_lines.then_some(Format::Plain);
        let options = Options { format, usual_text: text_fields.to_vec(), ..Options::default() };
        let source = Source::of_named(stream, &options, Expected::Texts)?;
        let (head, is_all) = source.text.head();
        let known = [text_fields, &["text".into()]].concat();
        let table = if are_lines || source.is_json() {
            None
        } else {
            table_with_header(&head, is_all, &known)
        };
        let is_presumed = !are_lines && source.text.stream.is_live();
        let mut lines = Lines::of_text(source.text);
        let Some(sample) = table else {
            let layout =
                source.converted.map_or(Layout::Lines { is_presumed }, |_| Layout::Converted);
            return Ok(Self { lines, layout });
        };
        let mut scanner = Box::new(sample.dialect.scanner());
        for _ in 0..=sample.preamble {
            lines.read_row(&mut scanner, |_| false)?.transpose()?;
        }
        let names = field_names(&sample, &known);
        let is_text = names.iter().map(|name| known.contains(name)).collect();
        Ok(Self { lines, layout: Layout::Table { scanner, names, is_text } })
    }

    /// The next query, as a line of text or of JSON.
    pub fn read(&mut self) -> Next<String> {
        let Self { lines, layout } = self;
        match layout {
            Layout::Lines { is_presumed } => {
                let Some(line) = lines.read_record_or_fault(line_len)? else { return Ok(None) };
                Ok(Some(line.and_then(|line| {
                    let line = line.trim_end_matches(['\r', '\n']);
                    if *is_presumed && lines.number < pipe::MAX_LINES_OF_HEADER as u64 {
                        pipe::check_for_late_header(line, lines.number)?;
                    }
                    Ok(line.to_owned())
                })))
            }
            Layout::Converted => lines.read_json(),
            Layout::Table { scanner, names, is_text } => loop {
                let cells =
                    match lines.read_row(scanner, |column| is_text.get(column) == Some(&true))? {
                        Some(Ok(cells)) if is_blank(&cells) => continue,
                        Some(Ok(cells)) => cells,
                        other => return Ok(other.map(|fault| fault.map(|_| String::new()))),
                    };
                if cells.len() < names.len() || !is_blank(&cells[names.len()..]) {
                    let problem = format!("{} fields, not {}", cells.len(), names.len());
                    return Ok(Some(Err(lines
                        .error(problem)
                        .remedy("put quotes around each field that holds a delimiter"))));
                }
                let record =
                    Map::from_iter(names.iter().cloned().zip(cells.into_iter().map(Value::from)));
                return Ok(Some(Ok(Value::from(record).to_string())));
            },
        }
    }
}

/// The header, with the `known` names in their own case. If it has none of them, its only column of prose is the text.
fn field_names(sample: &Sample, known: &[String]) -> Vec<String> {
    let name = |label: &String| {
        let mut names = known.iter().map(String::as_str).chain(["id"]);
        names
            .find(|name| name.eq_ignore_ascii_case(label.trim()))
            .unwrap_or(label.trim())
            .to_owned()
    };
    let mut names = Vec::from_iter(sample.rows[0].iter().map(name));
    let prose =
        Vec::from_iter((0..sample.columns).filter(|&column| is_prose(sample.column(column, 1))));
    if let [only] = prose[..]
        && !names.iter().any(|name| known.contains(name))
    {
        names[only] = "text".into();
    }
    names
}
