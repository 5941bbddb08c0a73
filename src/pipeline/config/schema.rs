//! The JSON Schema of a pipeline. The code that reads pipelines is run on a sample with every kind of
//! table, and each key, type, range and default that it asks for is noted. So the two cannot drift apart.

use std::ops::{Bound, RangeBounds};
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};

use super::{Node, Origin, Pipeline, ROOT};
use crate::pipeline::kinds::Kind;

/// It has the keys that must be there, or that others depend on. Each model is named for its kind.
const SAMPLE: &str = r#"
build = {}
corpus.c.files = "https://example.org/text"
gate = [{ model = "lsa", metric = "tokens", min = 1 }]

[model]
lsa = { kind = "lsa", corpus = "c" }
wordspace = { kind = "wordspace", corpus = "c" }
word2vec = { kind = "word2vec", corpus = "c", learning_rate = 1 }
import = { kind = "import", corpus = "c", file = "https://example.org/vectors" }
lda = { kind = "lda", corpus = "c" }
tfidf = { kind = "tfidf", corpus = "c" }
pmi = { kind = "pmi", corpus = "c" }
annotator = { kind = "annotator", treebank = "https://example.org/treebank" }

[scorer]
svr = { regressor = "svr", models = "lsa", train = "/dev/null" }
network = { regressor = "network", models = "lsa", train = "/dev/null" }
mars = { regressor = "mars", measures = "similarity:lsa", train = "/dev/null" }
"#;

/// What a reader wanted of a value.
#[derive(Debug)]
pub enum Asked {
    Scalar(Value),
    Table,
    /// It takes a list of what else it takes.
    List,
    Required,
    Default(Value),
}

impl Asked {
    pub fn of_type(name: &str) -> Self {
        Self::Scalar(json!({ "type": name }))
    }

    pub fn one_of(names: &[&str]) -> Self {
        Self::Scalar(json!({ "enum": names }))
    }

    pub fn number<T: Copy + Into<Value>>(name: &str, range: &impl RangeBounds<T>) -> Self {
        let mut schema = json!({ "type": name });
        for (bound, keys) in [
            (range.start_bound(), ["minimum", "exclusiveMinimum"]),
            (range.end_bound(), ["maximum", "exclusiveMaximum"]),
        ] {
            match bound {
                Bound::Included(&end) => schema[keys[0]] = end.into(),
                Bound::Excluded(&end) => schema[keys[1]] = end.into(),
                Bound::Unbounded => {}
            }
        }
        Self::Scalar(schema)
    }
}

/// A table's title, and a key in it.
type Place = [String; 2];

/// All that was asked anywhere, and the place of one value.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    asked: Arc<Mutex<Vec<(Place, Asked)>>>,
    place: Place,
}

impl Origin {
    /// In a sample, the origin of a table's value.
    pub(super) fn of_key(&self, title: &str, key: &str) -> Option<Self> {
        let Self::Sample(notes) = self else { return None };
        Some(Self::Sample(Notes { place: [title.into(), key.into()], ..notes.clone() }))
    }

    pub(super) fn note(&self, asked: impl Fn() -> Asked) {
        if let Self::Sample(notes) = self {
            notes.asked.lock().expect("one thread reads it").push((notes.place.clone(), asked()));
        }
    }
}

impl Notes {
    /// Of the tables whose titles start so.
    fn table(&self, title: &str) -> Value {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        let all = self.asked.lock().expect("one thread reads it");
        let own = Vec::from_iter(all.iter().filter(|(place, _)| place[0].starts_with(title)));
        for ([_, key], _) in &own {
            let asked = || own.iter().filter(|it| it.0[1] == *key).map(|it| &it.1);
            if properties.insert(key.clone(), value(asked())).is_none()
                && asked().any(|it| matches!(it, Asked::Required))
            {
                required.push(key);
            }
        }
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }
}

/// Text such as `${name}` may stand for any value.
fn variable() -> Value {
    json!({ "$ref": "#/definitions/variable" })
}

fn value<'a>(asked: impl Iterator<Item = &'a Asked>) -> Value {
    let (mut schema, mut forms, mut is_list) = (json!({}), Vec::new(), false);
    for asked in asked {
        match asked {
            Asked::Scalar(form) => forms.push(form.clone()),
            Asked::Table => forms.push(json!({ "type": "object" })),
            Asked::List => is_list = true,
            Asked::Default(default) => schema["default"] = default.clone(),
            Asked::Required => {}
        }
    }
    forms.push(variable());
    forms.sort_by_key(|form| (form.get("$ref").is_some(), form.to_string()));
    forms.dedup();
    forms.extend(is_list.then(|| json!({ "type": "array", "items": { "anyOf": forms } })));
    schema["anyOf"] = forms.into();
    schema
}

pub fn schema() -> Value {
    let notes = Notes::default();
    Node::parse(SAMPLE, &|_| Origin::Sample(notes.clone()))
        .and_then(Pipeline::read)
        .expect("the sample is valid");
    let of_kind = |kind| {
        let test = json!({ "properties": { "kind": { "const": kind } }, "required": ["kind"] });
        json!({ "if": test, "then": notes.table(&format!("[model.{kind}]")) })
    };
    let model = json!({
        "type": "object",
        "properties": { "kind": { "anyOf": [{ "enum": Kind::names() }, variable()] } },
        "required": ["kind"],
        "allOf": Kind::names().map(of_kind),
    });
    let named = |table: Value| json!({ "type": "object", "additionalProperties": { "anyOf": [table, variable()] } });
    let (mut schema, gate) = (notes.table(ROOT), notes.table("[[gate]]"));
    for (key, table) in [
        ("vars", json!({ "type": "object" })),
        ("build", notes.table("[build]")),
        ("corpus", named(notes.table("[corpus."))),
        ("model", named(model)),
        ("scorer", named(notes.table("[scorer."))),
        ("gate", json!({ "anyOf": [{ "type": "array", "items": gate }, gate] })),
    ] {
        schema["properties"][key] = table;
    }
    (schema["$schema"], schema["title"]) =
        ("http://json-schema.org/draft-07/schema#".into(), "A semspace pipeline".into());
    schema["definitions"] = json!({ "variable": { "type": "string", "pattern": "\\$\\{" } });
    schema
}
