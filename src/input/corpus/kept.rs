//! Conditions on the fields that a model keeps with its documents.

use std::collections::BTreeSet;

use serde_json::Value;

use super::conditions::{Condition, Notation, Verdict};
use super::json::Field;
use crate::models::index::{Description, Document};
use crate::run::error::{Error, Result, suggest};
use crate::scoring::search::Search;

impl<'a> Search<'a> {
    /// The same search among the documents that meet all these conditions. A value that cannot be compared meets none.
    pub fn meeting(self, conditions: &'a [Condition], notation: &Notation) -> Result<Self> {
        if conditions.is_empty() {
            return Ok(self);
        }
        let Description { fields, id_fields, .. } = &self.index.description;
        let names = BTreeSet::from_iter([fields, id_fields, &["id".into()][..]].concat());
        let known = names.iter().map(String::as_str);
        if let Some(Condition { field, .. }) =
            conditions.iter().find(|it| known.clone().all(|name| name != it.field))
        {
            return Err(Error::usage(format!("this model keeps no field `{field}`"))
                .file(self.index.model().file.path())
                .remedy(format!(
                    "{}, or build it with the field in its corpus's `keep`",
                    suggest(field, known)
                )));
        }
        let fields = fields.clone();
        let notation = notation.or_that_of(&self.index.description);
        Ok(self.among(Box::new(move |document: &Document| {
            let id = Value::from(&*document.id);
            let value = |name: &String| match document.fields.get(name) {
                None if !fields.contains(name) => Some(&id),
                value => value,
            };
            let holds =
                Condition::judge_all(conditions, value, &notation).map(|it| it == Verdict::Holds);
            holds.map_err(|error| error.about(format_args!("the document {:?}", document.id)))
        })))
    }
}

impl Notation {
    /// What this one leaves open is as the model's corpora said.
    pub fn or_that_of(&self, description: &Description) -> Self {
        let stored: Self =
            serde_json::from_value(description.notation.clone().into()).unwrap_or_default();
        Self {
            decimal_mark: self.decimal_mark.or(stored.decimal_mark),
            date_format: self.date_format.clone().or(stored.date_format),
            ..self.clone()
        }
    }
}

impl Condition {
    /// The verdict of all these conditions on kept values. `value` looks a field up.
    pub fn judge_all<'v>(
        conditions: &[Self],
        value: impl Fn(&String) -> Option<&'v Value>,
        notation: &Notation,
    ) -> Result<Verdict> {
        let judge = |condition: &Self| {
            let field = match value(&condition.field) {
                Some(Value::String(text)) => Field::Cell(text),
                Some(value) => Field::Json(value.to_string().into()),
                None => Field::Missing,
            };
            condition.judge(&field, notation)
        };
        // What one condition leaves out need not be clear to the others.
        let rank = |verdict: &Result<Verdict>| match verdict {
            Ok(Verdict::Fails | Verdict::Unordered) => 0,
            Ok(Verdict::Malformed) => 1,
            Err(_) => 2,
            Ok(Verdict::Holds) => 3,
        };
        conditions.iter().map(judge).min_by_key(rank).unwrap_or(Ok(Verdict::Holds))
    }
}
