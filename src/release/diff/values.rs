//! Settings, figures and inputs that differ, by their dotted keys.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use crate::release::manifest::InputRecord;

/// A key's value on each side. A side that lacks the key has null.
#[derive(Serialize)]
pub struct Change {
    pub key: String,
    pub a: Value,
    pub b: Value,
}

/// Enters every leaf of `value` under its dotted key. Lists of test sets and regressors go by their
/// items' names, and any other list is one value.
fn flatten(key: String, value: &Value, leaves: &mut BTreeMap<String, Value>) {
    let below = |part: &str| if key.is_empty() { part.to_owned() } else { format!("{key}.{part}") };
    let name = |item: &Value| {
        Some(item.get("name").or(item.get("domain"))?.as_str().unwrap_or("all").to_owned())
    };
    match value {
        Value::Object(fields) => {
            for (part, value) in fields {
                flatten(below(part), value, leaves);
            }
        }
        Value::Array(items) if items.first().and_then(name).is_some() => {
            for item in items {
                flatten(below(&name(item).unwrap_or_default()), item, leaves);
            }
        }
        leaf => _ = leaves.insert(key, leaf.clone()),
    }
}

pub fn changes(a: &Value, b: &Value) -> Vec<Change> {
    let mut before = BTreeMap::new();
    let mut after = BTreeMap::new();
    flatten(String::new(), a, &mut before);
    flatten(String::new(), b, &mut after);
    let change = |key: &String| {
        let [a, b] = [&before, &after].map(|side| side.get(key).cloned().unwrap_or_default());
        (a != b).then(|| Change { key: key.clone(), a, b })
    };
    BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().filter_map(change).collect()
}

/// The changes of numbers alone.
pub fn figures(a: &Value, b: &Value) -> Vec<Change> {
    changes(a, b).into_iter().filter(|it| it.a.is_number() || it.b.is_number()).collect()
}

/// Files that came, went or changed, with their sizes. One that has only moved is left out.
pub fn inputs(a: &BTreeMap<String, InputRecord>, b: &BTreeMap<String, InputRecord>) -> Vec<Change> {
    let alone = |own: &BTreeMap<String, InputRecord>, other: &BTreeMap<String, InputRecord>| {
        let mut counts = BTreeMap::<String, usize>::new();
        for (path, file) in own {
            if !other.contains_key(path) {
                *counts.entry(file.blake3.clone()).or_default() += 1;
            }
        }
        counts
    };
    let mut gone = alone(a, b);
    let mut come = alone(b, a);
    // Each file that went can stand for one that came with its hash, and the other way round.
    let has_moved = |file: &InputRecord, others: &mut BTreeMap<String, usize>| {
        let Some(left) = others.get_mut(&file.blake3).filter(|left| **left > 0) else {
            return false;
        };
        *left -= 1;
        true
    };
    let change = |key: &String| {
        let is_change = match (a.get(key), b.get(key)) {
            (Some(a), Some(b)) => a.blake3 != b.blake3,
            (Some(a), None) => !has_moved(a, &mut come),
            (None, b) => !has_moved(b?, &mut gone),
        };
        let [a, b] = [a, b].map(|side| json!(side.get(key).map(|it| it.bytes)));
        is_change.then(|| Change { key: key.clone(), a, b })
    };
    BTreeSet::from_iter(a.keys().chain(b.keys())).into_iter().filter_map(change).collect()
}

/// A value in a few words, for people.
pub fn shown(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Number(number) if number.is_f64() => {
            let exact = number.as_f64().unwrap_or_default();
            let rounded: f64 = if exact.abs() < 1e4 {
                format!("{exact:.4e}").parse().unwrap_or_default()
            } else {
                exact.round()
            };
            if rounded != 0.0 && rounded.abs() < 1e-4 {
                format!("{rounded:e}")
            } else {
                rounded.to_string()
            }
        }
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) if items.len() > 12 => format!("{} items", items.len()),
        Value::Array(items) => Vec::from_iter(items.iter().map(shown)).join(", "),
        other => other.to_string(),
    }
}
