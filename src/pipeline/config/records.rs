//! A corpus's keys for its records: how they are named, what they carry along, and which are taken.

use std::ops::Bound::{Excluded, Included};

use super::tree::Value;
use super::{Field, Table};
use crate::input::corpus::{Condition, Labelling, Notation};
use crate::run::error::Result;
use crate::train::corpus::selection::Selection;

/// Fills in `labelling`. None if every document is taken.
pub fn read(table: &mut Table, labelling: &mut Labelling, seed: u64) -> Result<Option<Selection>> {
    labelling.id = table.optional("id", Field::name_or_number)?;
    for name in table.list("keep", Field::name_or_number)? {
        labelling.keep.extend((!labelling.keep.contains(&name)).then_some(name));
    }
    labelling.conditions = table.list("where", conditions)?.concat();
    let has_conditions = !labelling.conditions.is_empty();
    let for_conditions = |field: &Field| match has_conditions {
        true => Ok(()),
        false => Err(field
            .error("only `where` reads this")
            .remedy("add a condition, or leave the key out")),
    };
    labelling.notation = Notation {
        decimal_mark: table.optional("decimal_mark", |field| {
            field.choice().and_then(|mark| for_conditions(field).map(|()| mark))
        })?,
        date_format: table.optional("date_format", |field| {
            let format = field.text()?.parse().map_err(|problem| field.error(problem))?;
            for_conditions(field).map(|()| format)
        })?,
        ..Notation::default()
    };
    let unique = |field: &Field| match (
        field.name_or_number().map_err(|error| error.remedy("write unique = \"id\""))?,
        &labelling.id,
    ) {
        (name, Some(id)) if name != "id" && name != *id => Err(field
            .error(format_args!("records are told apart by their id, `{id}`"))
            .remedy("write unique = \"id\"")),
        (name, _) => Ok(name),
    };
    let unique = table.optional("unique", unique)?;
    if labelling.id.is_none() {
        (labelling.takes_own_ids, labelling.id) = (unique.as_deref() == Some("id"), unique.clone());
    }
    let sample = table.float("sample", 1.0, (Excluded(0.0), Included(1.0)))?;
    let selects = unique.is_some() || sample < 1.0 || !labelling.conditions.is_empty();
    Ok(selects.then_some(Selection { unique: unique.is_some(), sample, seed }))
}

/// A text such as `date >= 2026`, or a table of fields and the values that they may have.
fn conditions(field: &Field) -> Result<Vec<Condition>> {
    if !field.is_table() {
        return Ok(vec![field.text()?.parse().map_err(|problem| field.error(problem))?]);
    }
    equalities(field, "")
}

fn equalities(field: &Field, path: &str) -> Result<Vec<Condition>> {
    if let Value::Table(entries) = &field.node.value {
        let below = |(key, node): &(String, _)| {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            equalities(&Field { key: key.clone(), node: Clone::clone(node) }, &path)
        };
        return Ok(entries.iter().map(below).collect::<Result<Vec<_>>>()?.concat());
    }
    let value = |item: &Field| match &item.node.value {
        Value::Text(text, _) => Ok((text.clone(), true)),
        Value::List(_) | Value::Table(_) => Err(item.error("this is no value of a field")),
        other => Ok((other.to_string(), false)),
    };
    let values: Vec<_> = field.items().iter().map(value).collect::<Result<_>>()?;
    Ok(vec![Condition::any_of(path.into(), &values).map_err(|problem| field.error(problem))?])
}
