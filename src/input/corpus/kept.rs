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
    pub fn meeting(self, conditions: &'a [Condition], notation: &'a Notation) -> Result<Self> {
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
        Ok(self.among(Box::new(move |document: &Document| {
            let judge = |condition: &Condition| {
                let field = match document.fields.get(&condition.field) {
                    Some(Value::String(text)) => Field::Cell(text),
                    Some(value) => Field::Json(value.to_string().into()),
                    None if fields.contains(&condition.field) => Field::Missing,
                    None => Field::Cell(&document.id),
                };
                condition.judge(&field, notation).map(|verdict| verdict == Verdict::Holds)
            };
            // What one condition leaves out need not be clear to the others.
            let verdicts = Vec::from_iter(conditions.iter().map(judge));
            if verdicts.iter().any(|verdict| matches!(verdict, Ok(false))) {
                return Ok(false);
            }
            let doubt = verdicts.into_iter().find_map(Result::err);
            doubt.map_or(Ok(true), |error| {
                Err(error.about(format_args!("the document {:?}", document.id)))
            })
        })))
    }
}
