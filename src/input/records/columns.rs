//! What Parquet and Arrow share: choosing the columns to read, and writing their rows as JSON.

use std::io::Write;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type,
    Float16Type, Float32Type, Float64Type,
};
use arrow_array::{Array, ArrayRef, RecordBatch, downcast_integer_array};
use arrow_schema::{DataType, Schema, TimeUnit};
use chrono::{DateTime, NaiveTime, SecondsFormat};
use serde::Serialize;
use serde_json::Value;

use super::{Request, Sink, partitions};
use crate::input::encoding;
use crate::run::error::{Error, Result, suggest};

/// The columns that are read, and what is added to each row.
pub struct Projection {
    pub columns: Vec<usize>,
    /// The fields of the text. Bytes in any other that are not UTF-8 are written in hexadecimal.
    text: Vec<String>,
    partitions: Vec<(String, Value)>,
}

impl Projection {
    pub fn new(schema: &Schema, path: &Path, request: &Request) -> Result<Self> {
        let fields = schema.fields();
        let find = |name: &str| {
            let holds_it = |column: &str| {
                name.strip_prefix(column).is_some_and(|it| it.is_empty() || it.starts_with('.'))
            };
            let exact = fields.iter().position(|field| holds_it(field.name()));
            exact
                .or_else(|| fields.iter().position(|field| field.name().eq_ignore_ascii_case(name)))
        };
        let mut partitions = Vec::from_iter(
            partitions(path).into_iter().map(|(name, it)| (name, partition_value(it))),
        );
        partitions.retain(|(name, _)| {
            find(name).is_none() && (request.wants_all || request.labels.contains(name))
        });
        let present = |names: &[String]| {
            Vec::from_iter(names.iter().filter(|it| find(it).is_some()).cloned())
        };
        let choices =
            [request.text.clone(), present(&request.usual_text), present(&["text".into()])];
        let text = choices.into_iter().find(|names| !names.is_empty()).unwrap_or_default();

        let is_candidate = |&column: &usize| {
            request.wants_all || text.is_empty() && may_be_text(fields[column].data_type())
        };
        let mut columns = Vec::from_iter((0..fields.len()).filter(is_candidate));
        for name in text
            .iter()
            .chain(&request.labels)
            .filter(|&name| !partitions.iter().any(|(it, _)| it == name))
        {
            let unknown = || {
                Error::usage(format!("there is no column `{name}`"))
                    .remedy(suggest(name, fields.iter().map(|it| it.name().as_str())))
            };
            columns.push(find(name).ok_or_else(unknown)?);
        }
        columns.sort_unstable();
        columns.dedup();
        Ok(Self { columns, text, partitions })
    }

    /// Writes a batch that has just these columns.
    pub fn write(&self, batch: &RecordBatch, sink: &mut Sink) -> Result<()> {
        let schema = batch.schema();
        let names = || schema.fields().iter().map(|field| field.name());
        let is_text = Vec::from_iter(names().map(|name| self.text.contains(name)));
        (0..batch.num_rows()).try_for_each(|row| {
            sink.line(|out| {
                out.push(b'{');
                for ((name, column), &is_text) in names().zip(batch.columns()).zip(&is_text) {
                    key(out, name);
                    JsonWriter { out, is_text }
                        .cell(column, row)
                        .map_err(|error| error.about(format_args!("`{name}`")))?;
                }
                for (name, value) in &self.partitions {
                    key(out, name);
                    plain(out, value);
                }
                out.push(b'}');
                Ok(())
            })
        })
    }
}

fn partition_value(text: String) -> Value {
    match text.parse::<i64>() {
        Ok(number) => number.into(),
        _ if text == "__HIVE_DEFAULT_PARTITION__" => Value::Null,
        _ => text.into(),
    }
}

fn may_be_text(kind: &DataType) -> bool {
    use DataType::*;
    match kind {
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => true,
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => {
            may_be_text(item.data_type())
        }
        Struct(fields) => fields.iter().any(|field| may_be_text(field.data_type())),
        Dictionary(_, values) => may_be_text(values),
        _ => false,
    }
}

fn plain(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, value).expect("it is plain data");
}

/// Starts an item of a list or an object.
fn separate(out: &mut Vec<u8>) {
    out.extend(out.last().filter(|last| !b"[{".contains(last)).map(|_| b','));
}

fn key(out: &mut Vec<u8>, name: &str) {
    separate(out);
    plain(out, name);
    out.push(b':');
}

struct JsonWriter<'a> {
    out: &'a mut Vec<u8>,
    is_text: bool,
}

impl JsonWriter<'_> {
    fn cell(&mut self, array: &dyn Array, row: usize) -> Result<()> {
        use DataType::*;
        let out = &mut *self.out;
        match array.data_type() {
            kind if array.is_null(row) || *kind == Null => plain(out, &()),
            Utf8 => plain(out, array.as_string::<i32>().value(row)),
            LargeUtf8 => plain(out, array.as_string::<i64>().value(row)),
            Utf8View => plain(out, array.as_string_view().value(row)),
            Binary => self.bytes(array.as_binary::<i32>().value(row)),
            LargeBinary => self.bytes(array.as_binary::<i64>().value(row)),
            BinaryView => self.bytes(array.as_binary_view().value(row)),
            FixedSizeBinary(16) => plain(out, &uuid(array.as_fixed_size_binary().value(row))),
            FixedSizeBinary(_) => self.bytes(array.as_fixed_size_binary().value(row)),
            Boolean => plain(out, &array.as_boolean().value(row)),
            // A float is written with the fewest digits of its own width, so 0.7 stays 0.7.
            Float16 => plain(out, &array.as_primitive::<Float16Type>().value(row).to_f32()),
            Float32 => plain(out, &array.as_primitive::<Float32Type>().value(row)),
            Float64 => plain(out, &array.as_primitive::<Float64Type>().value(row)),
            Decimal32(..) => {
                out.extend(array.as_primitive::<Decimal32Type>().value_as_string(row).bytes())
            }
            Decimal64(..) => {
                out.extend(array.as_primitive::<Decimal64Type>().value_as_string(row).bytes())
            }
            Decimal128(..) => {
                out.extend(array.as_primitive::<Decimal128Type>().value_as_string(row).bytes())
            }
            Decimal256(..) => {
                out.extend(array.as_primitive::<Decimal256Type>().value_as_string(row).bytes())
            }
            Date32 => plain(
                out,
                &array.as_primitive::<Date32Type>().value_as_date(row).map(|it| it.to_string()),
            ),
            Date64 => plain(
                out,
                &array.as_primitive::<Date64Type>().value_as_date(row).map(|it| it.to_string()),
            ),
            Timestamp(unit, _) => {
                let (seconds, nanoseconds) = seconds_and_nanoseconds(array, row, unit);
                let time = DateTime::from_timestamp(seconds, nanoseconds);
                plain(out, &time.map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true)))
            }
            Time32(unit) | Time64(unit) => {
                let (seconds, nanoseconds) = seconds_and_nanoseconds(array, row, unit);
                let time =
                    NaiveTime::from_num_seconds_from_midnight_opt(seconds as u32, nanoseconds);
                plain(out, &time.map(|time| time.to_string()))
            }
            Duration(unit) => {
                let (seconds, nanoseconds) = seconds_and_nanoseconds(array, row, unit);
                plain(out, &(seconds as f64 + f64::from(nanoseconds) / 1e9))
            }
            List(_) => self.list(&array.as_list::<i32>().value(row))?,
            LargeList(_) => self.list(&array.as_list::<i64>().value(row))?,
            FixedSizeList(..) => self.list(&array.as_fixed_size_list().value(row))?,
            Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                let index = whole_number(dictionary.keys(), row).unwrap_or_default();
                self.cell(dictionary.values(), index as usize)?
            }
            Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                self.object(members.map(|(field, column)| (field.name().clone(), column, row)))?
            }
            Map(..) => {
                let entries = array.as_map().value(row);
                let name = |entry: usize| {
                    let mut json = Vec::new();
                    let _ = JsonWriter { out: &mut json, is_text: false }
                        .cell(entries.column(0), entry);
                    serde_json::from_slice(&json)
                        .unwrap_or_else(|_| String::from_utf8_lossy(&json).into_owned())
                };
                self.object(
                    (0..entries.len()).map(|entry| (name(entry), entries.column(1), entry)),
                )?
            }
            kind => {
                let unread = || {
                    Error::data(format!("a column of type {kind} cannot be read"))
                        .remedy("leave it out")
                };
                write!(out, "{}", whole_number(array, row).ok_or_else(unread)?)
                    .expect("a vector takes any bytes")
            }
        }
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) {
        match encoding::decode(bytes, None) {
            text if self.is_text || !encoding::is_marked(&text) => plain(self.out, &text),
            _ => plain(self.out, &hexadecimal(bytes)),
        }
    }

    fn list(&mut self, items: &ArrayRef) -> Result<()> {
        self.out.push(b'[');
        for item in 0..items.len() {
            separate(self.out);
            self.cell(items, item)?;
        }
        self.out.push(b']');
        Ok(())
    }

    fn object<'c>(
        &mut self,
        members: impl Iterator<Item = (String, &'c ArrayRef, usize)>,
    ) -> Result<()> {
        self.out.push(b'{');
        for (name, column, row) in members {
            key(self.out, &name);
            self.cell(column, row)?;
        }
        self.out.push(b'}');
        Ok(())
    }
}

fn whole_number(array: &dyn Array, row: usize) -> Option<i128> {
    downcast_integer_array!(array => Some(array.value(row).into()), _ => None)
}

fn seconds_and_nanoseconds(array: &dyn Array, row: usize, unit: &TimeUnit) -> (i64, u32) {
    let count = match array.data_type() {
        DataType::Time32(_) => i64::from(array.to_data().buffer::<i32>(0)[row]),
        _ => array.to_data().buffer::<i64>(0)[row],
    };
    let per_second = match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    };
    (
        count.div_euclid(per_second),
        (count.rem_euclid(per_second) * (1_000_000_000 / per_second)) as u32,
    )
}

fn hexadecimal(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

fn uuid(bytes: &[u8]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hexadecimal(&bytes[group])).join("-")
}
