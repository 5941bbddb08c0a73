//! Tables as Parquet.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, DoubleType, FloatType, Int32Type, Int64Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::{Type, TypePtr};
use serde_json::Value;

use super::documents::{DocumentTable, Row};
use super::target::Target;
use crate::input::corpus::as_text;
use crate::report::table::Table;
use crate::run::Run;
use crate::run::error::{self, Error};

pub fn write(run: &Run, table: &DocumentTable, out: &mut Target) -> error::Result<()> {
    let mut types = Types::new(table.fields.len());
    for row in (0..table.len()).filter(|_| !table.fields.is_empty()) {
        types.add(&table.record(row)?.1);
    }
    let types = types.finish();
    let path = out.path;
    let file = schema(table, &types).and_then(|schema| create(schema, out));
    let mut file = file.map_err(|cause| failure(path, cause))?;
    table.batches(run, 1 << 23, &mut |rows| {
        row_group(&mut file, table, &types, &rows).map_err(|cause| failure(path, cause))
    })?;
    file.close().map(drop).map_err(|cause| failure(path, cause))
}

pub fn write_table(table: &Table, out: &mut Target) -> error::Result<()> {
    let mut types = Types::new(table.columns.len());
    table.rows.iter().for_each(|row| types.add(row));
    let types = types.finish();
    let path = out.path;
    let mut write = || {
        let columns = table.columns.iter().zip(&types);
        let columns =
            columns.map(|(name, &physical)| column_type(name, physical, Repetition::OPTIONAL));
        let schema = Type::group_type_builder("table").with_fields(columns.collect::<Result<_>>()?);
        let mut file = create(schema.build()?.into(), out)?;
        let mut group = file.next_row_group()?;
        for (index, &physical) in types.iter().enumerate() {
            of_values(&mut group, physical, table.rows.iter().map(|row| &row[index]))?;
        }
        group.close()?;
        file.close().map(drop)
    };
    write().map_err(|cause| failure(path, cause))
}

fn create<'a>(
    schema: TypePtr,
    out: &'a mut Target,
) -> Result<SerializedFileWriter<&'a mut (dyn Write + Send)>> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false);
    SerializedFileWriter::new(&mut *out.bytes, schema, properties.build().into())
}

fn failure(path: &Path, cause: ParquetError) -> Error {
    let cause = match cause {
        ParquetError::External(cause) => {
            cause.downcast().map_or_else(std::io::Error::other, |cause| *cause)
        }
        other => std::io::Error::other(other),
    };
    Error::io("write", path, cause)
}

/// The type of each column. It is text, unless all its values are booleans, integers or numbers.
struct Types(Vec<Option<Physical>>);

impl Types {
    fn new(columns: usize) -> Self {
        Self(vec![None; columns])
    }

    fn add(&mut self, row: &[Value]) {
        for (value, known) in row.iter().zip(&mut self.0) {
            let own = match value {
                Value::Null => continue,
                Value::Bool(_) => Physical::BOOLEAN,
                Value::Number(number) if number.is_i64() => Physical::INT64,
                Value::Number(number) if number.is_f64() => Physical::DOUBLE,
                _ => Physical::BYTE_ARRAY,
            };
            *known = Some(match (known.unwrap_or(own), own) {
                (before, own) if before == own => own,
                (Physical::INT64 | Physical::DOUBLE, Physical::INT64 | Physical::DOUBLE) => {
                    Physical::DOUBLE
                }
                _ => Physical::BYTE_ARRAY,
            });
        }
    }

    fn finish(self) -> Vec<Physical> {
        self.0.into_iter().map(|known| known.unwrap_or(Physical::BYTE_ARRAY)).collect()
    }
}

fn column_type(name: &str, physical: Physical, repetition: Repetition) -> Result<TypePtr> {
    let logical = (physical == Physical::BYTE_ARRAY).then_some(LogicalType::String);
    let column = Type::primitive_type_builder(name, physical).with_repetition(repetition);
    column.with_logical_type(logical).build().map(Arc::new)
}

fn schema(table: &DocumentTable, types: &[Physical]) -> Result<TypePtr> {
    let group = |name: &str, repetition, logical, inner| {
        let group =
            Type::group_type_builder(name).with_repetition(repetition).with_logical_type(logical);
        group.with_fields(vec![inner]).build().map(Arc::new)
    };
    let list = |name: &str, physical| {
        let items = group(
            "list",
            Repetition::REPEATED,
            None,
            column_type("element", physical, Repetition::REQUIRED)?,
        )?;
        group(name, Repetition::OPTIONAL, Some(LogicalType::List), items)
    };
    let kept = table.fields.iter().map(String::as_str).zip(types.iter().copied());
    let plain = [("id", Physical::BYTE_ARRAY)].into_iter().chain(kept);
    let plain = plain.chain([("known_tokens", Physical::INT64), ("reason", Physical::BYTE_ARRAY)]);
    let mut columns = Vec::new();
    for (name, physical) in plain {
        columns.push(column_type(name, physical, Repetition::OPTIONAL)?);
    }
    if let Some(name) = table.indices_column {
        columns.push(list(name, Physical::INT32)?);
    }
    columns.push(list(table.values_column, Physical::FLOAT)?);
    Type::group_type_builder("documents").with_fields(columns).build().map(Arc::new)
}

fn row_group(
    file: &mut SerializedFileWriter<impl Write + Send>,
    table: &DocumentTable,
    types: &[Physical],
    rows: &[Row],
) -> Result<()> {
    let mut group = file.next_row_group()?;
    let text = |text: &str| ByteArray::from(text);
    plain::<ByteArrayType>(&mut group, rows.iter().map(|row| Some(text(&row.document.id))))?;
    for (field, &physical) in types.iter().enumerate() {
        of_values(&mut group, physical, rows.iter().map(|row| &row.fields[field]))?;
    }
    plain::<Int64Type>(&mut group, rows.iter().map(|row| Some(row.known_tokens.into())))?;
    plain::<ByteArrayType>(
        &mut group,
        rows.iter().map(|row| row.document.reason.map(|reason| text(reason.name()))),
    )?;
    let vectors = rows.iter().map(|row| row.vector.as_ref());
    if table.indices_column.is_some() {
        let indices = vectors.clone().map(|vector| Some(bytemuck::cast_slice(&vector?.indices)));
        list::<Int32Type>(&mut group, indices)?;
    }
    list::<FloatType>(&mut group, vectors.map(|vector| Some(&vector?.values[..])))?;
    group.close().map(drop)
}

type Group<'a, W> = SerializedRowGroupWriter<'a, W>;

/// Writes the next column, whose values are all of this type or null.
fn of_values<'a>(
    group: &mut Group<impl Write + Send>,
    physical: Physical,
    values: impl Iterator<Item = &'a Value>,
) -> Result<()> {
    let text = |value: &Value| (!value.is_null()).then(|| ByteArray::from(&*as_text(value)));
    match physical {
        Physical::BOOLEAN => plain::<BoolType>(group, values.map(Value::as_bool)),
        Physical::INT64 => plain::<Int64Type>(group, values.map(Value::as_i64)),
        Physical::DOUBLE => plain::<DoubleType>(group, values.map(Value::as_f64)),
        _ => plain::<ByteArrayType>(group, values.map(text)),
    }
}

/// Writes the next column, which has one value or a null in each row.
fn plain<T: DataType>(
    group: &mut Group<impl Write + Send>,
    values: impl Iterator<Item = Option<T::T>>,
) -> Result<()> {
    let mut levels = Vec::new();
    let values =
        Vec::from_iter(values.inspect(|value| levels.push(value.is_some().into())).flatten());
    column::<T>(group, &values, &levels, None)
}

/// Writes the next column, which has a list or a null in each row. The definition levels tell a null (0) from
/// an empty list (1) and from an item (2).
fn list<'a, T: DataType<T: 'a>>(
    group: &mut Group<impl Write + Send>,
    lists: impl Iterator<Item = Option<&'a [T::T]>>,
) -> Result<()> {
    let mut values = Vec::new();
    let mut levels = Vec::new();
    let mut repeats = Vec::new();
    for list in lists {
        let items = list.unwrap_or_default();
        values.extend_from_slice(items);
        levels.resize(
            levels.len() + items.len().max(1),
            i16::from(list.is_some()) + i16::from(!items.is_empty()),
        );
        repeats.push(0);
        repeats.resize(levels.len(), 1);
    }
    column::<T>(group, &values, &levels, Some(&repeats))
}

fn column<T: DataType>(
    group: &mut Group<impl Write + Send>,
    values: &[T::T],
    levels: &[i16],
    repeats: Option<&[i16]>,
) -> Result<()> {
    let mut column = group.next_column()?.expect("the schema has it");
    column.typed::<T>().write_batch(values, Some(levels), repeats)?;
    column.close()
}
