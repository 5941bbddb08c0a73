//! A corpus's keys for its records: how they are named, what they carry along, and which are taken.

use schemars::JsonSchema;
use serde::Deserialize;
use smart_default::SmartDefault;

use super::field::{Field, NameOrNumber, Text};
use super::table::Table;
use super::tree::Value;
use crate::input::corpus::{Condition, DecimalMark, Labelling, Notation};
use crate::run::error::Result;
use crate::train::corpus::selection::Selection;

const MAX_EXCERPT: usize = 1 << 16;
/// A passage's excerpt has room for so many bytes a word.
const BYTES_PER_WORD: usize = 12;

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RecordKeys {
    /// The field that holds the text, or several. A JSON record may lack some of several.
    ///
    /// Default: detected
    text: Vec<NameOrNumber>,
    /// The field that names each record. A document that is a file has its name as its id, from the folder that
    /// all the files, or all the addresses, are in.
    ///
    /// Default: the format's own, else the position from 1
    id: Option<NameOrNumber>,
    /// Fields to carry along. Times in Parquet, Arrow and mail become text, as in `2026-03-02T10:00:00Z`.
    keep: Vec<NameOrNumber>,
    /// Conditions, which a record must all meet to be taken.
    #[serde(rename = "where")]
    conditions: Vec<Field>,
    /// The decimal mark of the numbers that `where` compares, and of those in kept fields.
    ///
    /// Default: detected
    decimal_mark: Option<DecimalMark>,
    /// The [format](https://docs.rs/chrono/latest/chrono/format/strftime/) of the dates that `where` compares, and of those in kept fields,
    /// such as `"%d/%m/%Y"`.
    ///
    /// Default: detected
    date_format: Option<Text>,
    /// With `"id"`, only the last record with each id is taken. Files are read in the order of `files`, and those
    /// of a folder by name.
    unique: Option<Field>,
    /// The share of the documents that is taken, in any format. They are drawn by their ids and the seed, so a
    /// growing corpus keeps its sample.
    #[default = 1.0]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    sample: f64,
    /// How many bytes of each cleaned text a model with its documents keeps, to show and to rerank. With 0 it
    /// keeps none.
    ///
    /// Default: 1000, or enough for one of the `passages`, but a model of kind `search` keeps all
    #[schemars(range(max = MAX_EXCERPT))]
    excerpt: Option<usize>,
    /// Each document is cut at sentence ends into [passages](documents.md#passages) of about so many words.
    ///
    /// Default: documents stay whole
    #[schemars(range(min = 5, max = 100_000))]
    pub passages: Option<usize>,
}

impl RecordKeys {
    pub fn excerpt(&self) -> usize {
        let of_passage = BYTES_PER_WORD * self.passages.unwrap_or(0);
        self.excerpt.unwrap_or(of_passage.clamp(1000, MAX_EXCERPT))
    }

    pub fn text_fields(&self) -> Vec<String> {
        self.text.iter().map(ToString::to_string).collect()
    }

    pub fn labelling(&self, table: &Table) -> Result<Labelling> {
        let mut labelling = Labelling {
            id: self.id.as_ref().map(ToString::to_string),
            notation: Notation {
                decimal_mark: self.decimal_mark,
                date_format: self.date_format.as_ref().map(Text::parse).transpose()?,
                ..Notation::default()
            },
            ..Labelling::default()
        };
        for name in self.keep.iter().map(ToString::to_string) {
            if !labelling.keep.contains(&name) {
                labelling.keep.push(name);
            }
        }
        for field in &self.conditions {
            labelling.conditions.extend(conditions(field)?);
        }
        let has_fields =
            !labelling.keep.is_empty() || table.has("metadata") || table.has("path_fields");
        if labelling.conditions.is_empty()
            && !has_fields
            && let Some(key) = ["decimal_mark", "date_format"].iter().find(|key| table.has(key))
        {
            let error = table.error_at(key, "only `where` and kept fields use this");
            return Err(error.remedy("add a condition, or leave the key out"));
        }
        if let Some(unique) = &self.unique {
            tell_records_apart(unique, &mut labelling)?;
        }
        Ok(labelling)
    }

    /// None if every document is taken.
    pub fn selection(&self, labelling: &Labelling, seed: u64) -> Option<Selection> {
        let unique = self.unique.is_some();
        let selects = unique || self.sample < 1.0 || !labelling.conditions.is_empty();
        selects.then_some(Selection { unique, sample: self.sample, seed })
    }
}

/// `unique` names the field of the ids, unless `id` has done so.
fn tell_records_apart(unique: &Field, labelling: &mut Labelling) -> Result<()> {
    let refusal = |problem: &str| Err(unique.error(problem).remedy("write unique = \"id\""));
    let name = match &unique.node.value {
        Value::Text(name, _) => name.clone(),
        Value::Integer(number) => number.to_string(),
        other => return refusal(&format!("{other} names no field")),
    };
    match &labelling.id {
        Some(id) if name != "id" && name != *id => {
            return refusal(&format!("records are told apart by their id, `{id}`"));
        }
        Some(_) => {}
        None => {
            labelling.takes_own_ids = name == "id";
            labelling.id = Some(name);
        }
    }
    Ok(())
}

/// Reads a text such as `date >= 2026`, or a table of fields and the values that they may have.
fn conditions(field: &Field) -> Result<Vec<Condition>> {
    match &field.node.value {
        Value::Text(text, _) => Ok(vec![text.parse().map_err(|problem| field.error(problem))?]),
        Value::Table(_) => equalities(field, ""),
        other => {
            Err(field.error(format_args!("{other} is no condition")).remedy("put it in quotes"))
        }
    }
}

/// `path` leads to `field` through the tables around it, as `author.name` does.
fn equalities(field: &Field, path: &str) -> Result<Vec<Condition>> {
    if let Value::Table(entries) = &field.node.value {
        let mut all = Vec::new();
        for (key, node) in entries {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            all.extend(equalities(&Field { key: key.clone(), node: node.clone() }, &path)?);
        }
        return Ok(all);
    }
    let with_is_quoted = |item: &Field| match &item.node.value {
        Value::Text(text, _) => Ok((text.clone(), true)),
        Value::List(_) | Value::Table(_) => Err(item.error("this is no value of a field")),
        other => Ok((other.to_string(), false)),
    };
    let values: Vec<_> = field.items().iter().map(with_is_quoted).collect::<Result<_>>()?;
    Ok(vec![Condition::any_of(path.into(), &values).map_err(|problem| field.error(problem))?])
}
