//! Reads the rows of a Parquet file as lines of text.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parquet::basic::Type;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::ByteArrayType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::records::{Records, projection};
use crate::input::corpus::field::{self, Candidate, TextFields};
use crate::input::corpus::formats::jsonl::JsonLines;
use crate::input::corpus::formats::{OpenedRows, RowSource};
use crate::input::corpus::{
    Cut, Description, Events, Format, Options, Parser, Part, Start, lines, newlines,
};
use crate::run::error::{Error, Result};

const SAMPLE_ROWS: usize = 64;
/// What stands for a newline inside a value, once each row is a line.
const BREAK: u8 = 0x1e;

/// The rows as lines, so that they are cut and parsed as other formats are.
struct Lines {
    source: RowReader,
    rows: u64,
    rows_read: u64,
}

enum RowReader {
    /// The text alone, which is the quicker way.
    Column(Box<Column>),
    Records(Records),
}

struct Column {
    file: SerializedFileReader<File>,
    column: usize,
    group: usize,
    reader: Option<ColumnReaderImpl<ByteArrayType>>,
}

struct RowParser {
    fields: Vec<String>,
    /// The parser of the JSON lines that [`RowReader::Records`] gives.
    records: Option<JsonLines>,
}

/// Runs a call of the Parquet library, which trusts parts of a file and can panic on a damaged one.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(ParquetError::General("it is inconsistent".into())));
    outcome.map_err(|cause| {
        Error::data(format!(
            "the Parquet file is cut short, corrupt or of an unsupported kind ({cause})"
        ))
        .remedy("copy it again, or write it uncompressed or with snappy, gzip, lz4 or zstd")
    })
}

pub fn open(file: File, options: &Options) -> Result<OpenedRows> {
    let file = guarded(|| SerializedFileReader::new(file))?;
    let schema = file.metadata().file_metadata().schema_descr_ptr();
    let is_text = |&c: &usize| schema.column(c).physical_type() == Type::BYTE_ARRAY;
    let columns = Vec::from_iter((0..schema.num_columns()).filter(is_text));
    let rows = file.metadata().file_metadata().num_rows().max(1) as u64;
    let mut reader = Column { file, column: 0, group: 0, reader: None };
    let mut candidates = Vec::new();
    for &column in &columns {
        let mut lines = Vec::new();
        if options.text.is_empty() {
            reader.rewind(column);
            guarded(|| reader.read(SAMPLE_ROWS, &mut lines))?;
        }
        let values = String::from_utf8_lossy(&lines).lines().map(str::to_owned).collect();
        candidates.push(Candidate {
            name: schema
                .column(column)
                .path()
                .string()
                .replace(".list.element", "")
                .replace(".list.item", ""),
            values,
        });
    }
    let TextFields { chosen, names: fields } = field::choose(&candidates, options)?;
    let (source, records) = match chosen[..] {
        [text] if options.labelling.is_idle() => {
            reader.rewind(columns[text]);
            (RowReader::Column(reader.into()), None)
        }
        _ => {
            let columns = projection(
                &reader.file,
                fields[..chosen.len()].iter().chain(options.labelling.names()),
            )?;
            let records = guarded(|| Records::new(Box::new(reader.file), columns))?;
            (
                RowReader::Records(records),
                Some(JsonLines::of(fields.clone(), chosen.len(), options)),
            )
        }
    };
    Ok(OpenedRows {
        rows: Box::new(Lines { source, rows, rows_read: 0 }),
        parser: Arc::new(RowParser { fields, records }),
    })
}

impl RowSource for Lines {
    fn progress(&self) -> f64 {
        self.rows_read as f64 / self.rows as f64
    }

    fn fill(&mut self, buffer: &mut Vec<u8>, len: usize) -> Result<bool> {
        guarded(|| {
            while buffer.len() < len {
                let before = buffer.len();
                let goes_on = match &mut self.source {
                    RowReader::Column(column) => column.read(8, buffer)?,
                    RowReader::Records(records) => records.read(buffer)?,
                };
                self.rows_read += newlines(&buffer[before..]);
                if !goes_on {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }
}

impl Column {
    fn rewind(&mut self, column: usize) {
        self.column = column;
        self.group = 0;
        self.reader = None;
    }

    /// Appends up to `rows` lines, and says whether there were any. A null is an empty line.
    fn read(&mut self, rows: usize, lines: &mut Vec<u8>) -> Result<bool, ParquetError> {
        let filled =
            self.file.metadata().file_metadata().schema_descr().column(self.column).max_def_level();
        let mut levels = Vec::new();
        let mut repeats = Vec::new();
        let mut values = Vec::new();
        loop {
            let read = self.reader.as_mut().map(|reader| {
                reader.read_records(rows, Some(&mut levels), Some(&mut repeats), &mut values)
            });
            if let Some((rows @ 1.., ..)) = read.transpose()? {
                // A column that is always filled, or is no list, has no levels to say so.
                levels.resize(levels.len().max(rows), filled);
                repeats.resize(levels.len(), 0);
                break;
            } else if self.group == self.file.num_row_groups() {
                return Ok(false);
            }
            match self.file.get_row_group(self.group)?.get_column_reader(self.column)? {
                ColumnReader::ByteArrayColumnReader(reader) => self.reader = Some(reader),
                _ => return Err(ParquetError::General("a column changes its type".into())),
            }
            self.group += 1;
        }
        let mut values = values.iter();
        for (at, level) in levels.into_iter().enumerate() {
            let value = if level == filled { values.next() } else { None };
            let value = value.map_or(&[][..], |value| value.data());
            lines.extend(value.iter().map(|&byte| if byte == b'\n' { BREAK } else { byte }));
            // The items of a list are tokens, or else lines.
            let between = if value.contains(&b' ') { BREAK } else { b' ' };
            lines.push(if repeats.get(at + 1).is_some_and(|&repeat| repeat > 0) {
                between
            } else {
                b'\n'
            });
        }
        Ok(true)
    }
}

impl Parser for RowParser {
    fn describe(&self) -> Description {
        Description { format: Format::Parquet, natural: Part::Block, fields: self.fields.clone() }
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<Cut> {
        memchr::memrchr(b'\n', bytes).map(|at| Cut::before_record(at + 1))
    }

    fn parse(
        &self,
        text: &str,
        first_row: u64,
        start: Start,
        events: &mut dyn Events,
    ) -> Result<()> {
        if let Some(records) = &self.records {
            return records.parse(text, first_row, start, events);
        }
        lines(text).zip(first_row..).try_for_each(|(value, row)| {
            events.record(row, None);
            events.paragraphs(&value.replace(char::from(BREAK), "\n"), row)
        })
    }
}
