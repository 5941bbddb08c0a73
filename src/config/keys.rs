//! The JSON Schema of a struct of keys. It comes from the struct's fields, their comments and their attributes.
//!
//! A field's comment describes its key. A last paragraph that starts with `Default: ` says in words what the
//! default is, where that is no plain value. A required key has an example. A key whose text is a path has the
//! format [`PATH`], or [`NAME_OR_PATH`] if its text is a path only where there is such a file.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

pub const PATH: &str = "path";
pub const NAME_OR_PATH: &str = "name-or-path";

pub fn schema_of<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let generator = settings.with_transform(RecursiveTransform(remove_null)).into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

/// The keys of a table's schema, each with its own schema.
pub fn properties(table: &Value) -> impl Iterator<Item = (&String, &Value)> + Clone {
    table["properties"].as_object().into_iter().flat_map(Map::iter)
}

pub fn is_required(table: &Value, key: &str) -> bool {
    table["required"].as_array().is_some_and(|required| required.iter().any(|name| name == key))
}

/// Every key at any depth of a schema, with its own schema.
pub fn all_properties(schema: &Value) -> Vec<(&String, &Value)> {
    let values = schema.as_object().into_iter().flat_map(Map::values);
    let below = values.chain(schema.as_array().into_iter().flatten());
    properties(schema).chain(below.flat_map(all_properties)).collect()
}

/// A key's description on one line, and its default in words if the description has that.
pub fn description(key: &Value) -> (String, Option<&str>) {
    let whole = key["description"].as_str().unwrap_or_default();
    let (text, default) = whole.split_once("\n\nDefault: ").unzip();
    (text.unwrap_or(whole).replace('\n', " "), default)
}

/// TOML has no null. An optional key is left out instead.
fn remove_null(schema: &mut Schema) {
    if schema.get("default") == Some(&Value::Null) {
        schema.remove("default");
    }
    for keyword in ["type", "enum", "anyOf"] {
        if let Some(Value::Array(items)) = schema.get_mut(keyword) {
            items.retain(|item| !item.is_null() && item != "null" && item["type"] != "null");
        }
    }
    if let Some(types) = schema.get_mut("type")
        && let Some([only]) = types.as_array().map(Vec::as_slice)
    {
        *types = only.clone();
    }
}
