//! What a record has beside its text: its id, the fields to carry along, and those that filter it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::conditions::{Notation, Verdict};
use super::json::Field;
use super::{Condition, Events};
use crate::run::budget::{ByteSize, KIB};
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};

/// The longest JSON of a list or an object that is kept. Its tree can take sixty times as much.
const MAX_KEPT_JSON: usize = 256 * KIB;

#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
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
    #[command(flatten)]
    #[serde(flatten)]
    pub notation: Notation,
    /// Whether a format without fields may give its own ids instead.
    #[arg(skip)]
    pub takes_own_ids: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Label {
    /// None unless the user names a field for ids, and empty for a record that lacks that field.
    pub id: Option<String>,
    pub fields: Map<String, Value>,
    pub is_filtered: bool,
}

/// A value as text. Null is empty, and what is no string is spelt as JSON.
pub fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

impl Field<'_> {
    pub fn to_value(&self) -> Result<Value> {
        let json = match self {
            Self::Missing => return Ok(Value::Null),
            Self::Cell(text) => return Ok(Value::from(*text)),
            Self::Unreached(json) => *json,
            Self::Json(json) => json,
        };
        if json.len() > MAX_KEPT_JSON && json.starts_with(['[', '{']) {
            let limit = ByteSize(MAX_KEPT_JSON as u64);
            return Err(Error::data(format!("a list or an object to keep is longer than {limit}"))
                .remedy("name a field within it, or leave it out of `keep`"));
        }
        Ok(match serde_json::from_str(json).unwrap_or_default() {
            // A whole number past 64 bits would lose digits.
            Value::Number(number) if number.is_f64() && !json.contains(['.', 'e', 'E']) => {
                json.into()
            }
            value => value,
        })
    }

    /// The value as an id. It is empty for a record that has none.
    pub fn to_id(&self) -> Result<String> {
        let value = self.to_value()?;
        let id = as_text(&value);
        // pandas makes floats of a column of whole numbers that has a gap.
        let whole = id.strip_suffix(".0").filter(|_| value.is_number());
        Ok(whole.unwrap_or(&id).trim().to_owned())
    }
}

impl Labelling {
    /// The conditions as a manifest shows them.
    pub fn shown_conditions(&self) -> Vec<String> {
        self.conditions.iter().map(Condition::to_string).collect()
    }

    /// The names of all the fields that are looked up in a record.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.id.iter().chain(&self.keep).chain(self.conditions.iter().map(|it| &it.field))
    }

    pub fn is_idle(&self) -> bool {
        self.names().next().is_none()
    }

    pub fn needs_fields(&self) -> bool {
        self.names().count() > usize::from(self.takes_own_ids)
    }

    /// Labels the open record. `field` looks a name up in it, and `notation` tells how that field is written.
    pub(super) fn apply<'a>(
        &self,
        field: impl Fn(&str) -> Field<'a>,
        notation: impl Fn(&str) -> &'a Notation,
        line: u64,
        events: &mut dyn Events,
    ) -> Result<()> {
        if !self.is_idle() {
            let label = self.label(field, notation, line, events.ledger());
            events.label(label.map_err(|error| error.line(line))?);
        }
        Ok(())
    }

    fn label<'a>(
        &self,
        field: impl Fn(&str) -> Field<'a>,
        notation: impl Fn(&str) -> &'a Notation,
        line: u64,
        ledger: &mut Ledger,
    ) -> Result<Label> {
        let look_up = |name: &str, ledger: &mut Ledger| {
            let found = field(name);
            if !matches!(found, Field::Unreached(_)) {
                ledger.note_field(name, !matches!(found, Field::Missing));
            }
            found
        };
        let expect = |name: &str, ledger: &mut Ledger| {
            let found = look_up(name, ledger);
            if matches!(found, Field::Missing) {
                ledger.record(Event::MissingFields, 1, Some(line), name);
            }
            found
        };
        let mut label = Label::default();
        if let Some(name) = &self.id
            && label.id.insert(look_up(name, ledger).to_id()?).is_empty()
        {
            ledger.record(Event::MissingIds, 1, Some(line), name);
        }
        let judge = |it: &Condition| it.judge(&expect(&it.field, ledger), notation(&it.field));
        let verdicts = Vec::from_iter(self.conditions.iter().map(judge));
        // What one condition leaves out need not be clear to the others.
        label.is_filtered = verdicts.iter().any(|it| matches!(it, Ok(Verdict::Fails)));
        for (verdict, Condition { field, .. }) in verdicts.into_iter().zip(&self.conditions) {
            let event = match verdict {
                _ if label.is_filtered => break,
                Err(error) => return Err(error),
                Ok(Verdict::Holds | Verdict::Fails) => continue,
                Ok(Verdict::Unordered) => Event::UnorderedValues,
                Ok(Verdict::Malformed) => Event::MalformedValues,
            };
            ledger.record(event, 1, Some(line), field);
            label.is_filtered = true;
        }
        if label.is_filtered {
            ledger.record(Event::FilteredRecords, 1, Some(line), "");
            return Ok(label);
        }
        for name in &self.keep {
            label.fields.insert(name.clone(), expect(name, ledger).to_value()?);
        }
        Ok(label)
    }
}
