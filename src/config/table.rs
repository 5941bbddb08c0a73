//! Reads a table into structs of keys, and reports what is missing or left over with its line.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::check;
use super::field::Field;
use super::keys::{properties, schema_of};
use super::tree::{Node, Value};
use crate::run::error::{Error, Result};

/// The title of a pipeline's outermost table.
pub const ROOT: &str = "the pipeline";

pub struct Table {
    /// What errors call it, such as `[model.lsa]`.
    title: String,
    node: Node,
    /// The keys of all the structs that it has been read into.
    known: Vec<String>,
}

impl Table {
    pub fn new(title: String, node: Node) -> Result<Self> {
        if let Value::Table(_) = node.value {
            return Ok(Self { title, node, known: Vec::new() });
        }
        let error = node.origin.error(format!("{title} must be a table, not {}", node.value));
        Err(error.remedy("put keys under a named header, such as [corpus.news] or [model.lsa]"))
    }

    /// A table such as `[model.NAME]`. Names become file names, so they are kept plain.
    pub fn named(group: &str, name: &str, node: Node) -> Result<Self> {
        let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
        if name.is_empty() || name.len() > 100 || !name.chars().all(is_plain) {
            let error = node.origin.error(format!("{name:?} cannot name a {group}"));
            return Err(error.remedy("use up to 100 letters, digits, `_` and `-`"));
        }
        Self::new(format!("[{group}.{name}]"), node)
    }

    /// Reads the keys of one struct, and leaves the others for the next.
    pub fn read_some<T: DeserializeOwned + JsonSchema>(&mut self) -> Result<T> {
        let values = self.checked(&schema_of::<T>())?;
        serde_path_to_error::deserialize(values).map_err(|error| {
            let key = error.path().iter().next().map(ToString::to_string).unwrap_or_default();
            self.error_at(&key, error.inner())
        })
    }

    /// Reads the keys of the last struct, and fails if any other is left.
    pub fn read<T: DeserializeOwned + JsonSchema>(&mut self) -> Result<T> {
        let keys = self.read_some()?;
        self.finish().map(|()| keys)
    }

    fn checked(&mut self, schema: &Json) -> Result<Json> {
        self.known.extend(properties(schema).map(|(key, _)| key.clone()));
        check::known_keys(&self.title, &self.node, schema)
    }

    /// Fails if the table has a key that none of the structs had.
    pub fn finish(&self) -> Result<()> {
        check::refuse_other_keys(&self.title, &self.node, &self.known)
    }

    /// Takes a value out that has a reader of its own.
    pub fn take(&mut self, key: &str) -> Option<Field> {
        self.known.push(key.into());
        let Value::Table(entries) = &mut self.node.value else { return None };
        let (key, node) = entries.remove(entries.iter().position(|(own, _)| own == key)?);
        Some(Field { key, node })
    }

    /// Takes out the table under `key`, and returns its entries.
    pub fn take_entries(&mut self, key: &str) -> Result<Vec<(String, Node)>> {
        let Some(field) = self.take(key) else { return Ok(Vec::new()) };
        Ok(Self::new(format!("`{key}`"), field.node)?.node.entries().to_vec())
    }

    pub fn into_node(self) -> Node {
        self.node
    }

    pub fn has(&self, key: &str) -> bool {
        self.node.get(key).is_some()
    }

    /// An error of the table as a whole.
    pub fn error(&self, problem: impl Into<String>) -> Error {
        self.node.origin.error(problem)
    }

    /// An error of one key's value.
    pub fn error_at(&self, key: &str, problem: impl Display) -> Error {
        self.locate(key, Error::usage(format!("`{key}`: {problem}")))
    }

    /// Says where the key stands that led to an error.
    pub fn locate(&self, key: &str, error: Error) -> Error {
        self.node.get(key).unwrap_or(&self.node).origin.locate(error)
    }

    /// The error for a key that the others make necessary.
    pub fn missing(&self, key: &str, example: impl Into<Json>) -> Error {
        check::missing_key(&self.title, &self.node, key, &example.into())
    }

    /// Fails if the table has one of `keys`, which have no effect without `setting`. An overlay, a flag or a sweep
    /// may still turn one of the `switches` off, and leave those keys be.
    pub fn refuse_idle_keys(&self, keys: &[&str], switches: &[&str], setting: &str) -> Result<()> {
        let mut switches = switches.iter().filter_map(|switch| self.node.get(switch));
        let is_overridden = switches.any(|it| !it.origin.is_in_the_file_of(&self.node.origin));
        match self.node.entries().iter().find(|(key, _)| keys.contains(&key.as_str())) {
            Some((key, node)) if !is_overridden => {
                let error = node.origin.error(format!("`{key}` has no effect without {setting}"));
                Err(error.remedy("set that, or leave this key out"))
            }
            _ => Ok(()),
        }
    }
}
