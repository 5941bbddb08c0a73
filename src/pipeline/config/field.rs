//! Reads one typed value, and says what is wrong with it.

use std::fmt::Display;
use std::ops::{Bound, RangeBounds};

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};

use super::schema::Asked;
use super::tree::{Node, Value};
use crate::run::error::{Error, Result, suggest};

/// A value with its key.
#[derive(Clone)]
pub struct Field {
    pub key: String,
    pub node: Node,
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
