//! Holds a value against its schema, and turns it into the JSON that serde reads.
//!
//! serde's own errors have no line, no range and no nearest spelling, so all that a user can get wrong is found
//! here first.

use std::str::FromStr;

use serde_json::{Map, Value as Json, json};

use super::field::{Field, LOCATED};
use super::keys::{is_required, properties};
use super::tree::{Node, Value};
use crate::run::error::{Error, Result, suggest};

pub fn checked(field: &Field, schema: &Json) -> Result<Json> {
    if let Some(alternatives) = schema["anyOf"].as_array() {
        return first_that_fits(field, alternatives);
    }
    let value = match (schema["type"].as_str(), &field.node.value) {
        (Some("boolean"), _) => parsed::<bool>(field).map(Json::from),
        (Some("integer"), _) => parsed::<i64>(field).map(Json::from),
        (Some("number"), _) => parsed::<f64>(field).map(Json::from),
        (Some("string"), Value::Text(text, _)) => Some(choice(field, text, schema)?),
        (Some("array"), _) => Some(list(field, schema)?),
        (Some("object"), Value::Table(_)) => Some(table(field, schema)?),
        (Some(_), _) => None,
        (None, _) => Some(Json::Bool(true)),
    };
    let value = value.filter(|value| !value.is_null() && is_in_range(value, schema));
    let value = value.ok_or_else(|| wrong_type(field, &[schema]))?;
    Ok(if schema[LOCATED] == true { json!(field) } else { value })
}

/// The keys of a table that its schema has. `title` names the table, as in `[model.lsa]`.
pub fn known_keys(title: &str, node: &Node, schema: &Json) -> Result<Json> {
    let mut values = Map::new();
    for (key, own_schema) in properties(schema) {
        if let Some(node) = node.get(key) {
            let field = Field { key: key.clone(), node: node.clone() };
            values.insert(key.clone(), checked(&field, own_schema)?);
        } else if is_required(schema, key) {
            return Err(missing_key(title, node, key, &own_schema["examples"][0]));
        }
    }
    Ok(values.into())
}

/// Fails if the table has a key that is not among the `known` ones.
pub fn refuse_other_keys(title: &str, node: &Node, known: &[String]) -> Result<()> {
    match node.entries().iter().find(|(key, _)| !known.contains(key)) {
        Some((key, node)) => Err(unknown_key(title, key, node, known.iter().map(String::as_str))),
        None => Ok(()),
    }
}

/// The error for a key that a table lacks, or has only misspelt.
pub fn missing_key(title: &str, table: &Node, key: &str, example: &Json) -> Error {
    let is_misspelt =
        |name: &str| strsim::osa_distance(&name.to_lowercase(), key) <= 1 + key.len() / 6;
    if let Some((name, node)) = table.entries().iter().find(|(name, _)| is_misspelt(name)) {
        return unknown_key(title, name, node, [key]);
    }
    let example = toml::Value::try_from(example).expect("a required key has an example");
    table.origin.error(format!("{title} has no `{key}`")).remedy(format!("add {key} = {example}"))
}

fn unknown_key<'a>(
    title: &str,
    key: &str,
    node: &Node,
    known: impl IntoIterator<Item = &'a str>,
) -> Error {
    node.origin.error(format!("unknown key `{key}` in {title}")).remedy(suggest(key, known))
}

/// Numbers and flags may be text too, since that is all that the environment can give.
fn parsed<T: FromStr>(field: &Field) -> Option<T> {
    match &field.node.value {
        Value::Text(text, _) => text.trim().parse().ok(),
        other => other.to_string().parse().ok(),
    }
}

fn is_in_range(value: &Json, schema: &Json) -> bool {
    let Some(number) = value.as_f64() else { return true };
    let limit = |keyword: &str| schema[keyword].as_f64();
    limit("minimum").is_none_or(|low| number >= low)
        && limit("exclusiveMinimum").is_none_or(|low| number > low)
        && limit("maximum").is_none_or(|high| number <= high)
        && limit("exclusiveMaximum").is_none_or(|high| number < high)
}

/// Any text will do, unless the schema lists the names to choose from.
fn choice(field: &Field, text: &str, schema: &Json) -> Result<Json> {
    let Some(names) = schema["enum"].as_array() else { return Ok(text.into()) };
    if names.iter().any(|name| name == text) {
        return Ok(text.into());
    }
    Err(field.not_among(text, names.iter().filter_map(Json::as_str)))
}

fn list(field: &Field, schema: &Json) -> Result<Json> {
    let items = field.items();
    let least = schema["minItems"].as_u64().unwrap_or(0);
    let most = schema["maxItems"].as_u64().unwrap_or(u64::MAX);
    if !(least..=most).contains(&(items.len() as u64)) {
        return Err(field.error(format_args!("give from {least} to {most} values")));
    }
    items.iter().map(|item| checked(item, &schema["items"])).collect()
}

/// A table within a table. It has either fixed keys, or any keys with one kind of value.
fn table(field: &Field, schema: &Json) -> Result<Json> {
    if schema["properties"].is_null() {
        let entry = |(key, node): &(String, Node)| {
            let field = Field { key: key.clone(), node: node.clone() };
            Ok((key.clone(), checked(&field, &schema["additionalProperties"])?))
        };
        return field.node.entries().iter().map(entry).collect();
    }
    let title = format!("a table of `{}`", field.key);
    let values = known_keys(&title, &field.node, schema)?;
    let known = Vec::from_iter(properties(schema).map(|(key, _)| key.clone()));
    refuse_other_keys(&title, &field.node, &known).map(|()| values)
}

fn first_that_fits(field: &Field, alternatives: &[Json]) -> Result<Json> {
    if let [only] = alternatives {
        return checked(field, only);
    }
    if let Some(value) = alternatives.iter().find_map(|schema| checked(field, schema).ok()) {
        return Ok(value);
    }
    // What is wrong within a table or a list tells more than that the whole fits nothing.
    let shape = match field.node.value {
        Value::Table(_) => "object",
        Value::List(_) => "array",
        _ => "",
    };
    let alternatives = Vec::from_iter(alternatives.iter().flat_map(forms));
    match alternatives.iter().find(|schema| schema["type"] == shape) {
        Some(schema) => checked(field, schema),
        None => Err(wrong_type(field, &alternatives)),
    }
}

/// The alternatives of a schema, or else the schema itself.
pub fn forms(schema: &Json) -> Vec<&Json> {
    let alternatives = schema["anyOf"].as_array();
    alternatives.map_or_else(|| vec![schema], |all| all.iter().flat_map(forms).collect())
}

fn wrong_type(field: &Field, schemas: &[&Json]) -> Error {
    let Field { key, node } = field;
    let wanted = Vec::from_iter(schemas.iter().map(|schema| in_words(schema))).join(" or ");
    let error = node.origin.error(format!("`{key}` must be {wanted}, not {}", node.value));
    let is_scalar = !matches!(node.value, Value::List(_) | Value::Table(_));
    let takes_only_text = schemas.iter().all(|schema| schema["type"] == "string");
    if is_scalar && takes_only_text { error.remedy("put it in quotes") } else { error }
}

/// What a schema takes, as in "a whole number from 1 up to 4096".
pub fn in_words(schema: &Json) -> String {
    let bound = |keyword: &str, words: &str| {
        schema[keyword].as_f64().map(|number| format!(" {words} {number}"))
    };
    let low = bound("exclusiveMinimum", "above").or_else(|| bound("minimum", "from"));
    let high = bound("exclusiveMaximum", "to below").or_else(|| bound("maximum", "up to"));
    let range = match (low, high) {
        (Some(low), None) => low + " up",
        (low, high) => low.unwrap_or_default() + &high.unwrap_or_default(),
    };
    match schema["type"].as_str().unwrap_or_default() {
        "boolean" => "true or false".into(),
        "integer" => format!("a whole number{range}"),
        "number" => format!("a number{range}"),
        "array" => "a list".into(),
        "object" => "a table".into(),
        _ => "text".into(),
    }
}
