//! Several columns of a Parquet file, as a JSON object a line.

use chrono::{DateTime, SecondsFormat};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::errors::ParquetError;
use parquet::file::reader::FileReader;
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::{Type, TypePtr};
use serde_json::{Map, Value};

use crate::run::error::{Error, Result, suggest};

pub struct Records {
    rows: RowIter<'static>,
    /// Whether each column holds times in nanoseconds, which the library gives as plain numbers.
    counts_nanoseconds: Vec<bool>,
}

/// The part of the schema that has these fields.
pub fn projection<'a>(
    file: &dyn FileReader,
    names: impl Iterator<Item = &'a String>,
) -> Result<Vec<TypePtr>> {
    let all = file.metadata().file_metadata().schema().get_fields();
    let mut chosen = Vec::new();
    for name in names {
        let holds_it = |column: &&TypePtr| {
            name.strip_prefix(column.name())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.') && column.is_group())
        };
        let column = all.iter().find(holds_it).ok_or_else(|| {
            Error::usage(format!("there is no column `{name}`"))
                .remedy(suggest(name, all.iter().map(|it| it.name())))
        })?;
        if !chosen.contains(column) {
            chosen.push(column.clone());
        }
    }
    Ok(chosen)
}

impl Records {
    pub fn new(file: Box<dyn FileReader>, columns: Vec<TypePtr>) -> Result<Self, ParquetError> {
        let counts_nanoseconds = columns.iter().map(|column| {
            matches!(column.get_basic_info().logical_type_ref(), Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS)
        });
        let counts_nanoseconds = counts_nanoseconds.collect();
        let root = file.metadata().file_metadata().schema().name().to_owned();
        let schema = Type::group_type_builder(&root).with_fields(columns).build()?;
        Ok(Self {
            rows: RowIter::from_file_into(file).with_batch_size(16).project(Some(schema))?,
            counts_nanoseconds,
        })
    }

    /// Appends a line, and says whether there was one.
    pub fn read(&mut self, lines: &mut Vec<u8>) -> Result<bool, ParquetError> {
        let Some(row) = self.rows.next().transpose()? else { return Ok(false) };
        let columns = row.into_columns().into_iter().zip(&self.counts_nanoseconds);
        let record = Map::from_iter(
            columns.map(|((name, field), &nanoseconds)| (name, json(&field, nanoseconds))),
        );
        serde_json::to_writer(&mut *lines, &record).expect("a record is plain data");
        lines.push(b'\n');
        Ok(true)
    }
}

/// A field as JSON. Times are written as in RFC 3339, so that they compare as text.
fn json(field: &Field, counts_nanoseconds: bool) -> Value {
    let time = match *field {
        Field::Long(count) if counts_nanoseconds => Some(DateTime::from_timestamp_nanos(count)),
        Field::TimestampMicros(count) => DateTime::from_timestamp_micros(count),
        Field::TimestampMillis(count) => DateTime::from_timestamp_millis(count),
        Field::Bytes(ref bytes) => {
            return bytes.as_utf8().map_or_else(|_| field.to_json_value(), Value::from);
        }
        _ => return field.to_json_value(),
    };
    time.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true)).into()
}
