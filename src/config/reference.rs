//! Holds the tables of keys in the docs to the structs. `UPDATE_DOCS=1 cargo test reference` rewrites them.

use std::path::Path;

use serde_json::{Value, json};

use super::check::{forms, in_words};
use super::choices::USUAL_NAMES;
use super::corpus::CorpusKeys;
use super::gates::GateKeys;
use super::joined::JoinKeys;
pub use super::keys::schema_of;
use super::keys::{all_properties, description, is_required, properties};
use super::machine::MachineKeys;
use super::models::{CommonKeys, KINDS};
use super::pipeline::RootKeys;
use super::records::RecordKeys;
use super::{schema, scorer};

/// Fails unless the page has these keys between `<!-- keys of NAME -->` and the next `<!-- end of keys -->`.
pub fn check_page(page: &str, name: &str, table: &Value) {
    let rows = String::from_iter(properties(table).map(|(key, _)| row(table, key)));
    let wanted = format!("\n| Key | Default | Meaning |\n|---|---|---|\n{rows}\n");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page);
    let mut text = std::fs::read_to_string(&path).unwrap();
    let marker = format!("<!-- keys of {name} -->\n");
    let start =
        text.find(&marker).unwrap_or_else(|| panic!("{page} lacks {marker}")) + marker.len();
    let end = start + text[start..].find("<!-- end of keys -->").unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        text.replace_range(start..end, &wanted);
        return std::fs::write(path, text).unwrap();
    }
    assert_eq!(text[start..end], wanted, "run UPDATE_DOCS=1 cargo test reference");
}

fn row(table: &Value, key: &str) -> String {
    let schema = &table["properties"][key];
    let (text, default_in_words) = description(schema);
    assert!(!text.is_empty(), "`{key}` has no comment");
    let default = match default_in_words {
        Some(words) => words.to_owned(),
        None if is_required(table, key) => "required".into(),
        None => shown(&schema["default"]),
    };
    let values = allowed_values(schema, &text).unwrap_or_default();
    format!("| `{key}` | {default} | {}{values} |\n", text.replace('|', "\\|"))
}

fn shown(value: &Value) -> String {
    match value {
        Value::Number(number) => number.as_f64().unwrap().to_string(),
        Value::Bool(flag) => format!("`{flag}`"),
        Value::String(name) => format!("`{name}`"),
        Value::Array(items) if !items.is_empty() => {
            Vec::from_iter(items.iter().map(shown)).join(", ")
        }
        _ => "none".into(),
    }
}

/// A sentence on the names to choose from, unless `text` has them all, or on a range that has an upper end.
fn allowed_values(schema: &Value, text: &str) -> Option<String> {
    let [form] = forms(schema)[..] else { return None };
    let form = form.get("items").unwrap_or(form);
    if let Some(all) = form["enum"].as_array() {
        // A required key's examples are its own, and not its choice's names.
        let usual = form[USUAL_NAMES].as_array().filter(|names| names.len() > 1).unwrap_or(all);
        let names = Vec::from_iter(usual.iter().map(shown));
        let is_told = names.iter().all(|name| text.contains(name));
        return (!is_told).then(|| format!(" The choices are {}.", names.join(", ")));
    }
    form.get("maximum").or(form.get("exclusiveMaximum"))?;
    Some(format!(" It is {}.", in_words(form)))
}

/// The keys that all these kinds of model have alike.
fn shared_by(kinds: &[&str]) -> Value {
    let schema = |name: &&str| (KINDS.iter().find(|it| it.kind.name() == *name).unwrap().schema)();
    let schemas = Vec::from_iter(kinds.iter().map(schema));
    let mut shared = schemas[0].clone();
    let keys = shared["properties"].as_object_mut().unwrap();
    keys.retain(|key, own| schemas.iter().all(|other| other["properties"][key] == *own));
    shared
}

#[test]
fn the_pages_have_every_key_as_the_structs_describe_it() {
    let scorer_schemas = scorer::schemas();
    let scorer_keys = scorer_schemas.iter().flat_map(properties);
    let scorer_keys = Value::from_iter(scorer_keys.map(|(key, own)| (key.clone(), own.clone())));
    let tables = [
        ("pipeline.md", "the root", schema_of::<RootKeys>()),
        ("pipeline.md", "build", schema_of::<MachineKeys>()),
        ("documents.md", "records", schema_of::<RecordKeys>()),
        ("documents.md", "joined fields", schema_of::<JoinKeys>()),
        ("pipeline.md", "corpus", schema_of::<CorpusKeys>()),
        ("pipeline.md", "model", schema_of::<CommonKeys>()),
        ("pipeline.md", "words", shared_by(&["tfidf", "lda"])),
        ("pipeline.md", "tf-idf", shared_by(&["tfidf", "lsa"])),
        ("pipeline.md", "vectors", shared_by(&["word2vec", "import"])),
        ("pipeline.md", "contexts", shared_by(&["pmi", "wordspace"])),
        ("pipeline.md", "the SVD", shared_by(&["lsa", "wordspace"])),
        ("scorers.md", "scorer", json!({ "properties": scorer_keys })),
        ("operations.md", "gate", schema_of::<GateKeys>()),
    ];
    let tables = tables.into_iter().map(|(page, name, table)| (page, name.to_owned(), table));
    let of_kinds = KINDS.iter().map(|own| ("pipeline.md", own.kind.name(), (own.schema)()));

    // A table leaves out the keys that an earlier one has. Only a scorer's repeats those for stop words.
    let mut earlier = Vec::<(String, Value)>::new();
    for (page, name, mut table) in tables.chain(of_kinds) {
        let keys = table["properties"].as_object_mut().unwrap();
        keys.retain(|key, own| name == "scorer" || !earlier.contains(&(key.clone(), own.clone())));
        earlier.extend(keys.clone());
        if !keys.is_empty() {
            check_page(page, &name, &table);
        }
    }
}

#[test]
fn every_key_of_the_published_schema_has_a_description() {
    let schema = schema::published();
    // The conditions that tell the kinds of model apart are no keys.
    let keys = all_properties(&schema).into_iter().filter(|(_, own)| own.get("const").is_none());
    let undescribed = keys.filter(|(_, own)| own["description"].as_str().is_none_or(str::is_empty));
    assert_eq!(Vec::from_iter(undescribed.map(|(key, _)| key)), Vec::<&String>::new());
}
