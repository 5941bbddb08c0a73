//! Takes keys out of a table, and reports what is missing or left over with its line.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use serde::de::DeserializeOwned;

use super::field::Field;
use super::schema::Asked;
use super::tree::{Node, Origin, Value};
use crate::run::error::{Error, Result, suggest};

pub struct Table {
    /// Such as `[model.lsa]`.
    title: String,
    pub origin: Origin,
    entries: Vec<(String, Node)>,
    /// Every key that was asked for, to suggest from.
    known: Vec<&'static str>,
}

/// The first of some keys that have an effect only under another setting.
pub struct Dependents(Option<(String, Node)>);

impl Dependents {
    /// `setting` is what would turn them on, such as `phrases = true`.
    pub fn require(self, is_on: bool, setting: &str) -> Result<()> {
        self.0.filter(|_| !is_on).map_or(Ok(()), |(key, node)| {
            Err(node
                .origin
                .error(format!("`{key}` has no effect without {setting}"))
                .remedy("set that, or leave this key out"))
        })
    }
}

impl Table {
    pub fn new(title: String, node: Node) -> Result<Self> {
        match node.value {
            Value::Table(entries) => {
                Ok(Self { title, origin: node.origin, entries, known: vec![] })
            }
            other => Err(node
                .origin
                .error(format!("{title} must be a table, not {other}"))
                .remedy("put keys under a named header, such as [corpus.news] or [model.lsa]")),
        }
    }

    pub fn get(&mut self, key: &'static str) -> Option<Field> {
        self.known.push(key);
        let (key, node) =
            self.entries.remove(self.entries.iter().position(|entry| entry.0 == key)?);
        let origin = self.origin.of_key(&self.title, &key).unwrap_or(node.origin);
        Some(Field { key, node: Node { value: node.value, origin } })
    }

    pub fn require(&mut self, key: &'static str, example: &str) -> Result<Field> {
        self.note(key, || Asked::Required);
        self.get(key).ok_or_else(|| self.missing(key, example))
    }

    fn note(&self, key: &str, asked: impl Fn() -> Asked) {
        self.origin.of_key(&self.title, key).iter().for_each(|origin| origin.note(&asked));
    }

    pub fn missing(&self, key: &str, example: &str) -> Error {
        let is_misspelt =
            |name: &str| strsim::osa_distance(&name.to_lowercase(), key) <= 1 + key.len() / 6;
        match self.entries.iter().find(|entry| is_misspelt(&entry.0)) {
            Some((name, node)) => self.unknown(name, node),
            None => self
                .origin
                .error(format!("{} has no `{key}`", self.title))
                .remedy(format!("add {key} = {example}")),
        }
    }

    /// The value under `key` as `read` reads it, if there is one.
    pub fn optional<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&Field) -> Result<T>,
    ) -> Result<Option<T>> {
        match (self.get(key), self.origin.of_key(&self.title, key)) {
            // Of a sample that lacks the key, the reader gets a value of no type, so it tries all that it takes.
            (None, Some(origin)) => {
                let _ = read(&Field {
                    key: key.into(),
                    node: Node { value: Value::Float(f64::NAN), origin },
                });
                Ok(None)
            }
            (field, _) => field.as_ref().map(read).transpose(),
        }
    }

    pub fn integer(
        &mut self,
        key: &'static str,
        default: usize,
        range: impl RangeBounds<usize>,
    ) -> Result<usize> {
        self.note(key, || Asked::Default(default.into()));
        Ok(self.optional(key, |field| field.integer(range))?.unwrap_or(default))
    }

    pub fn float(
        &mut self,
        key: &'static str,
        default: f64,
        range: impl RangeBounds<f64>,
    ) -> Result<f64> {
        self.note(key, || Asked::Default(default.into()));
        Ok(self.optional(key, |field| field.float(range))?.unwrap_or(default))
    }

    pub fn flag(&mut self, key: &'static str, default: bool) -> Result<bool> {
        self.note(key, || Asked::Default(default.into()));
        Ok(self.optional(key, Field::flag)?.unwrap_or(default))
    }

    pub fn choice<T: DeserializeOwned>(&mut self, key: &'static str, default: T) -> Result<T> {
        Ok(self.optional(key, Field::choice)?.unwrap_or(default))
    }

    /// Each item under `key` as `read` reads it.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        read: impl Fn(&Field) -> Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .optional(key, |field| field.items().iter().map(read).collect())?
            .unwrap_or_default())
    }

    /// Notes `keys`, before they and the `switches` that they depend on are taken out. An overlay, a flag or a
    /// sweep may turn a switch off and leave the keys be.
    pub fn dependents(&self, switches: &[&str], keys: &[&str]) -> Dependents {
        let named = |names: &[&str]| {
            self.entries
                .iter()
                .filter(|entry| names.contains(&&*entry.0))
                .cloned()
                .collect::<Vec<_>>()
        };
        let is_overridden =
            named(switches).iter().any(|it| !it.1.origin.is_in_the_file_of(&self.origin));
        Dependents(named(keys).into_iter().next().filter(|_| !is_overridden))
    }

    /// The entries of the table under `key`.
    pub fn entries(&mut self, key: &'static str) -> Result<Vec<(String, Node)>> {
        self.note(key, || Asked::Table);
        let table = self.get(key).map(|field| Self::new(format!("`{key}`"), field.node));
        Ok(table.transpose()?.map_or_else(Vec::new, |table| table.entries))
    }

    /// Each value of the table under `key` as `read` reads it.
    pub fn map<T>(
        &mut self,
        key: &'static str,
        read: impl Fn(&Field) -> Result<T>,
    ) -> Result<BTreeMap<String, T>> {
        let entry = |(key, node): (String, Node)| Ok((key.clone(), read(&Field { key, node })?));
        self.entries(key)?.into_iter().map(entry).collect()
    }

    /// What nobody has asked for.
    pub fn into_node(self) -> Node {
        Node { value: Value::Table(self.entries), origin: self.origin }
    }

    /// Fails if a key is left that nobody asked for.
    pub fn finish(self) -> Result<()> {
        self.entries.first().map_or(Ok(()), |(name, node)| Err(self.unknown(name, node)))
    }

    fn unknown(&self, name: &str, node: &Node) -> Error {
        let problem = format!("unknown key `{name}` in {}", self.title);
        node.origin.error(problem).remedy(suggest(name, self.known.iter().copied()))
    }
}
