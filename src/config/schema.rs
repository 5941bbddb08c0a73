//! The JSON Schema of a pipeline, put together from the structs that its tables are read into.

use serde_json::{Map, Value, json};

use super::check::forms;
use super::choices::USUAL_NAMES;
use super::corpus::CorpusKeys;
use super::gates::GateKeys;
use super::keys::{description, is_required, properties, schema_of};
use super::machine::MachineKeys;
use super::models::{CommonKeys, KINDS};
use super::pipeline::RootKeys;
use super::scorer;

/// The schema of a pipeline whose variables are resolved, and whose lists are all written as lists.
pub fn of_pipeline() -> Value {
    with_tables(&|schemas| joined(schemas, Value::clone))
}

/// The schema that editors and validators get. It takes all that a user may write.
pub fn published() -> Value {
    let mut schema = with_tables(&|schemas| joined(schemas, as_written));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "A semspace pipeline".into();
    schema["definitions"] = json!({ "variable": { "type": "string", "pattern": "\\$\\{" } });
    schema
}

/// `table` makes the schema of one table from those of the structs that it is read into.
fn with_tables(table: &dyn Fn(&[Value]) -> Value) -> Value {
    let common = schema_of::<CommonKeys>();
    let of_kinds = KINDS.iter().map(|own| {
        let is_of_kind =
            json!({ "properties": { "kind": { "const": own.kind } }, "required": ["kind"] });
        json!({ "if": is_of_kind, "then": table(&[common.clone(), (own.schema)()]) })
    });
    let mut model = table(std::slice::from_ref(&common));
    model["additionalProperties"] = true.into();
    model["allOf"] = of_kinds.collect();

    let named = |description: &str, table: Value| {
        let entry = json!({ "anyOf": [table, variable()] });
        json!({ "description": description, "type": "object", "additionalProperties": entry })
    };
    let gate = table(&[schema_of::<GateKeys>()]);
    let mut root = table(&[schema_of::<RootKeys>()]);
    let tables = &mut root["properties"];
    tables["vars"] = json!({ "description": "The values of `${name}`.", "type": "object" });
    tables["build"] = table(&[schema_of::<MachineKeys>()]);
    tables["build"]["description"] = "Where the build runs, and with what resources.".into();
    tables["corpus"] = named("The corpora, by name.", table(&[schema_of::<CorpusKeys>()]));
    tables["model"] = named("The models, by name.", model);
    tables["scorer"] = named("The scorers, by name.", table(&scorer::schemas()));
    tables["gate"] = json!({
        "description": "The checks that a build must pass to be published.",
        "anyOf": [gate, { "type": "array", "items": gate }],
    });
    root
}

/// A table that has the keys of all these schemas, and no others.
fn joined(schemas: &[Value], convert: fn(&Value) -> Value) -> Value {
    let mut keys = Map::new();
    let mut required = Vec::new();
    for schema in schemas {
        for (key, own) in properties(schema) {
            keys.insert(key.clone(), convert(own));
            required.extend(is_required(schema, key).then_some(key));
        }
    }
    json!({ "type": "object", "properties": keys, "required": required, "additionalProperties": false })
}

/// Text such as `${name}` may stand for any value.
fn variable() -> Value {
    json!({ "$ref": "#/definitions/variable" })
}

/// A key's schema with its description, and with every way to write its value.
fn as_written(key: &Value) -> Value {
    let (text, default_in_words) = description(key);
    let mut schema = json!({ "description": text, "anyOf": written_forms(key) });
    if let Some(default) = default_in_words {
        schema["description"] = format!("{text} Default: {default}.").into();
    } else if let Some(default) = key.get("default") {
        schema["default"] = default.clone();
    }
    schema
}

fn written_forms(schema: &Value) -> Vec<Value> {
    let mut written = Vec::new();
    for form in forms(schema) {
        let keywords = form.as_object().into_iter().flatten();
        let is_rule = |keyword: &str| {
            !["description", "default", "format", USUAL_NAMES].contains(&keyword)
                && !keyword.starts_with("x-")
        };
        let rules = keywords.filter(|(keyword, _)| is_rule(keyword));
        let mut own =
            Value::from_iter(rules.map(|(keyword, value)| (keyword.clone(), value.clone())));
        if let Some(item) = form.get("items") {
            // One value may stand for a list of one.
            let item_forms = written_forms(item);
            own["items"] = json!({ "anyOf": item_forms });
            written.extend(item_forms.into_iter().filter(|form| *form != variable()));
        } else if form.get("properties").is_some() {
            own = joined(std::slice::from_ref(form), as_written);
        } else if let Some(entry) = form.get("additionalProperties") {
            own["additionalProperties"] = json!({ "anyOf": written_forms(entry) });
        }
        written.push(own);
    }
    written.push(variable());
    written
}
