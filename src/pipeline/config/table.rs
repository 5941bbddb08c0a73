//! Reads typed values out of a table, and reports what is wrong or left over with its line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::{Bound, RangeBounds};

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};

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

/// A value with its key.
#[derive(Clone)]
pub struct Field {
    pub key: String,
    pub node: Node,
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

impl Field {
    pub fn error(&self, problem: impl Display) -> Error {
        self.node.origin.error(format!("`{}`: {problem}", self.key))
    }

    /// Says where the value stands that led to an error.
    pub fn locate(&self, error: Error) -> Error {
        self.node.origin.locate(error)
    }

    fn expected(&self, what: impl Display) -> Error {
        self.node.origin.error(format!("`{}` must be {what}, not {}", self.key, self.node.value))
    }

    /// Numbers and flags may be text too, since that is all that the environment can give.
    fn parsed<T: std::str::FromStr>(&self) -> Option<T> {
        match &self.node.value {
            Value::Text(text, _) => text.trim().parse().ok(),
            other => other.to_string().parse().ok(),
        }
    }

    pub fn integer(&self, range: impl RangeBounds<usize>) -> Result<usize> {
        self.node.origin.note(|| Asked::number("integer", &range));
        let number = self.parsed().filter(|number| range.contains(number));
        number.ok_or_else(|| self.expected(format_args!("a whole number{}", describe(&range))))
    }

    pub fn float(&self, range: impl RangeBounds<f64>) -> Result<f64> {
        self.node.origin.note(|| Asked::number("number", &range));
        let number =
            self.parsed().filter(|number: &f64| number.is_finite() && range.contains(number));
        number.ok_or_else(|| self.expected(format_args!("a number{}", describe(&range))))
    }

    pub fn flag(&self) -> Result<bool> {
        self.node.origin.note(|| Asked::of_type("boolean"));
        self.parsed().ok_or_else(|| self.expected("true or false"))
    }

    pub fn is_table(&self) -> bool {
        self.node.origin.note(|| Asked::Table);
        matches!(self.node.value, Value::Table(_))
    }

    pub fn text(&self) -> Result<&str> {
        self.path().map(|(text, _)| text)
    }

    pub fn name_or_number(&self) -> Result<String> {
        self.node.origin.note(|| Asked::of_type("integer"));
        match &self.node.value {
            Value::Integer(number) => Ok(number.to_string()),
            _ => self.text().map(str::to_owned),
        }
    }

    /// Text, and the folder that it starts from as a relative path.
    pub fn path(&self) -> Result<(&str, &std::path::Path)> {
        self.node.origin.note(|| Asked::of_type("string"));
        self.quoted()
    }

    fn quoted(&self) -> Result<(&str, &std::path::Path)> {
        match &self.node.value {
            Value::Text(text, folder) => Ok((text, folder)),
            _ => Err(self.expected("text").remedy("put it in quotes")),
        }
    }

    /// The items of a list; any other value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        self.node.origin.note(|| Asked::List);
        let field = |node: &Node| Self { key: self.key.clone(), node: node.clone() };
        match &self.node.value {
            Value::List(items) => items.iter().map(field).collect(),
            _ => vec![field(&self.node)],
        }
    }

    /// A variant of an enum, by its name.
    pub fn choice<T: DeserializeOwned>(&self) -> Result<T> {
        let choose = |name| T::deserialize(StrDeserializer::new(name));
        self.node
            .origin
            .note(|| Asked::one_of(choose("").err().map_or(&[], |Variants(known)| known)));
        let name = self.quoted()?.0;
        choose(name).map_err(|Variants(known)| self.not_among(name, known.iter().copied()))
    }

    pub fn not_among<'a>(&self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        self.error(format_args!("`{name}` is not known")).remedy(suggest(name, known))
    }
}

fn describe<T: Display>(range: &impl RangeBounds<T>) -> String {
    let low = match range.start_bound() {
        Bound::Included(low) => format!(" from {low}"),
        Bound::Excluded(low) => format!(" above {low}"),
        Bound::Unbounded => String::new(),
    };
    match range.end_bound() {
        Bound::Included(high) => format!("{low} up to {high}"),
        Bound::Excluded(high) => format!("{low} to below {high}"),
        Bound::Unbounded => low + " up",
    }
}

/// The names that an enum would have taken.
#[derive(Debug)]
struct Variants(&'static [&'static str]);

impl Display for Variants {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "expected one of {:?}", self.0)
    }
}

impl std::error::Error for Variants {}

impl de::Error for Variants {
    fn custom<T: Display>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(expected)
    }
}
