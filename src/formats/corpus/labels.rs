//! What a record has beside its text: its id, the fields to carry along, and those that filter it.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Condition, Events};
use crate::run::ledger::{Event, Ledger};

#[derive(Clone, Debug, Default, Serialize, clap::Args)]
pub struct Labelling {
    /// The field or column that names each record [default: its position]
    #[arg(long, value_name = "FIELD")]
    pub id: Option<String>,
    /// Fields to carry along
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub keep: Vec<String>,
    /// Read only the records for which this holds, such as 'date >= 2026'; may be repeated
    #[arg(long = "where", value_name = "CONDITION")]
    #[serde(rename = "where")]
    pub conditions: Vec<Condition>,
    /// Whether a format without fields may give its own ids instead.
    #[arg(skip)]
    pub takes_own_ids: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Label {
    /// Empty for a record that lacks the field.
    pub id: Option<String>,
    pub fields: Map<String, Value>,
    pub is_filtered: bool,
}

/// Null is empty, and what is no string is spelt as JSON.
pub fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

impl Labelling {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.id.iter().chain(&self.keep).chain(self.conditions.iter().map(|it| &it.field))
    }

    pub fn is_idle(&self) -> bool {
        self.names().next().is_none()
    }

    pub fn needs_fields(&self) -> bool {
        self.names().count() > usize::from(self.takes_own_ids)
    }

    /// Labels the open record. `field` gives a field's value, if the record has it.
    pub(super) fn apply(
        &self,
        field: impl Fn(&str) -> Option<Value>,
        line: u64,
        events: &mut dyn Events,
    ) {
        if self.is_idle() {
            return;
        }
        let ledger = events.ledger();
        let id = self.id.as_ref().map(|name| {
            let value = field(name);
            ledger.note_field(name, value.is_some());
            let id = as_text(&value.unwrap_or_default()).trim().to_owned();
            if id.is_empty() {
                ledger.record(Event::MissingIds, 1, Some(line), name);
            }
            id
        });
        let value = |name: &str, ledger: &mut Ledger| {
            let value = field(name);
            ledger.note_field(name, value.is_some());
            value.unwrap_or_else(|| {
                ledger.record(Event::MissingFields, 1, Some(line), name);
                Value::Null
            })
        };
        let mut is_filtered = false;
        for condition in &self.conditions {
            let own = value(&condition.field, ledger);
            if !condition.holds_for(&own) {
                is_filtered = true;
                if condition.cannot_order(&own) {
                    ledger.record(Event::UnorderedValues, 1, Some(line), &as_text(&own));
                }
            }
        }
        let kept = self.keep.iter().filter(|_| !is_filtered);
        let fields = kept.map(|name| (name.clone(), value(name, ledger))).collect();
        if is_filtered {
            ledger.record(Event::FilteredRecords, 1, Some(line), "");
        }
        events.label(Label { id, fields, is_filtered });
    }
}

/// The value at a path such as `author.name`. Within a list, a number picks an item, and anything
/// else is taken from each.
pub fn at_path(value: &Value, path: &str) -> Option<Value> {
    let below = |value, rest: &str| {
        if rest.is_empty() { Some(Value::clone(value)) } else { at_path(value, &rest[1..]) }
    };
    let mut cuts =
        path.match_indices('.').map(|(at, _)| at).chain([path.len()]).map(|at| path.split_at(at));
    match value {
        Value::Object(fields) => cuts.rev().find_map(|(key, rest)| below(fields.get(key)?, rest)),
        Value::Array(items) => {
            match cuts.next().and_then(|(key, rest)| Some((key.parse::<usize>().ok()?, rest))) {
                Some((at, rest)) => below(items.get(at)?, rest),
                None => Some(items.iter().filter_map(|item| at_path(item, path)).collect()),
            }
        }
        Value::Null => Some(Value::Null),
        _ => None,
    }
}
