//! The table of documents as Parquet.

use std::io::Write;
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
use crate::run::Run;
use crate::run::error::{self, Error};

pub fn write(run: &Run, table: &DocumentTable, out: &mut Target) -> error::Result<()> {
    let (types, path) = (field_types(table)?, out.path.to_owned());
    let failure = |cause| {
        let cause = match cause {
            ParquetError::External(cause) => {
                cause.downcast().map_or_else(std::io::Error::other, |cause| *cause)
            }
            other => std::io::Error::other(other),
        };
        Error::io("write", &path, cause)
    };
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .build();
    let file = schema(table, &types)
        .and_then(|schema| SerializedFileWriter::new(&mut *out.bytes, schema, properties.into()));
    let mut file = file.map_err(failure)?;
    table.batches(run, 1 << 23, |rows| {
        row_group(&mut file, table, &types, &rows).map_err(failure)
    })?;
    file.close().map(drop).map_err(failure)
}

/// A field is text, unless all its values are truths, whole numbers or numbers.
fn field_types(table: &DocumentTable) -> error::Result<Vec<Physical>> {
    let (names, mut types) = (&table.index.description.fields, vec![None; table.fields.len()]);
    for row in 0..if names.is_empty() { 0 } else { table.index.len() } {
        let fields = table.index.document(row)?.fields;
        for (name, known) in names.iter().zip(&mut types) {
            let own = match fields.get(name) {
                None | Some(Value::Null) => continue,
                Some(Value::Bool(_)) => Physical::BOOLEAN,
                Some(Value::Number(number)) if number.is_i64() => Physical::INT64,
                Some(Value::Number(number)) if number.is_f64() => Physical::DOUBLE,
                Some(_) => Physical::BYTE_ARRAY,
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
    Ok(types.into_iter().map(|known| known.unwrap_or(Physical::BYTE_ARRAY)).collect())
}

fn schema(table: &DocumentTable, types: &[Physical]) -> Result<TypePtr> {
    let column = |name: &str, physical, repetition| {
        let logical = (physical == Physical::BYTE_ARRAY).then_some(LogicalType::String);
        Type::primitive_type_builder(name, physical)
            .with_repetition(repetition)
            .with_logical_type(logical)
            .build()
            .map(Arc::new)
    };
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
            column("element", physical, Repetition::REQUIRED)?,
        )?;
        group(name, Repetition::OPTIONAL, Some(LogicalType::List), items)
    };
    let kept = table.fields.iter().map(String::as_str).zip(types.iter().copied());
    let plain = [("id", Physical::BYTE_ARRAY)].into_iter().chain(kept);
    let plain = plain.chain([("known_tokens", Physical::INT64), ("reason", Physical::BYTE_ARRAY)]);
    let lists = table
        .lists
        .0
        .map(|name| list(name, Physical::INT32))
        .into_iter()
        .chain([list(table.lists.1, Physical::FLOAT)]);
    let columns =
        plain.map(|(name, physical)| column(name, physical, Repetition::OPTIONAL)).chain(lists);
    Type::group_type_builder("documents")
        .with_fields(columns.collect::<Result<_>>()?)
        .build()
        .map(Arc::new)
}

fn row_group(
    file: &mut SerializedFileWriter<impl Write + Send>,
    table: &DocumentTable,
    types: &[Physical],
    rows: &[Row],
) -> Result<()> {
    let (mut group, text) = (file.next_row_group()?, |text: &str| ByteArray::from(text));
    plain::<ByteArrayType>(&mut group, rows.iter().map(|row| Some(text(&row.document.id))))?;
    for (at, physical) in types.iter().enumerate() {
        let values = rows.iter().map(|row| &row.fields[at]);
        match physical {
            Physical::BOOLEAN => plain::<BoolType>(&mut group, values.map(Value::as_bool)),
            Physical::INT64 => plain::<Int64Type>(&mut group, values.map(Value::as_i64)),
            Physical::DOUBLE => plain::<DoubleType>(&mut group, values.map(Value::as_f64)),
            _ => plain::<ByteArrayType>(
                &mut group,
                values.map(|value| (!value.is_null()).then(|| text(&as_text(value)))),
            ),
        }?;
    }
    plain::<Int64Type>(&mut group, rows.iter().map(|row| Some(row.known_tokens.into())))?;
    plain::<ByteArrayType>(
        &mut group,
        rows.iter().map(|row| row.document.reason.map(|reason| text(reason.name()))),
    )?;
    let lists = rows.iter().map(|row| row.lists.as_ref());
    if table.lists.0.is_some() {
        list::<Int32Type>(
            &mut group,
            lists.clone().map(|lists| Some(bytemuck::cast_slice(&lists?.0))),
        )?;
    }
    list::<FloatType>(&mut group, lists.map(|lists| Some(&lists?.1[..])))?;
    group.close().map(drop)
}

type Group<'a, W> = SerializedRowGroupWriter<'a, W>;

fn plain<T: DataType>(
    group: &mut Group<impl Write + Send>,
    values: impl Iterator<Item = Option<T::T>>,
) -> Result<()> {
    let mut levels = Vec::new();
    let values =
        Vec::from_iter(values.inspect(|value| levels.push(value.is_some().into())).flatten());
    column::<T>(group, &values, &levels, None)
}

/// The levels tell a null (0) from an empty list (1) and from an item (2).
fn list<'a, T: DataType<T: 'a>>(
    group: &mut Group<impl Write + Send>,
    lists: impl Iterator<Item = Option<&'a [T::T]>>,
) -> Result<()> {
    let (mut values, mut levels, mut repeats) = (Vec::new(), Vec::new(), Vec::new());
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
