//! A small table of results, with a name for each column.

use serde_json::{Map, Value};

#[derive(Default)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// The user's `fields` come before our `own` columns. One whose name is taken gets `_` after it.
    pub fn new<'a>(fields: impl IntoIterator<Item = &'a str>, own: &[&str]) -> Self {
        let mut columns = Vec::new();
        for mut name in fields.into_iter().map(String::from) {
            while own.contains(&&*name) || columns.contains(&name) {
                name.push('_');
            }
            columns.push(name);
        }
        columns.extend(own.iter().copied().map(String::from));
        Self { columns, rows: Vec::new() }
    }

    /// Each row as an object.
    pub fn records(&self) -> impl Iterator<Item = Map<String, Value>> {
        self.rows.iter().map(|row| self.columns.iter().cloned().zip(row.iter().cloned()).collect())
    }
}
