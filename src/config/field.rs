//! Values that know their key and where they were written, so that a later error can say so.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::tree::{Node, Value};
use crate::run::error::{Error, Result, suggest};

/// The keyword that marks the schema of a value which is deserialized as a whole [`Field`].
pub const LOCATED: &str = "x-located";

/// A value of any type, with its key.
#[derive(Clone, Serialize, Deserialize)]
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

    pub fn not_among<'a>(&self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        self.error(format_args!("`{name}` is not known")).remedy(suggest(name, known))
    }

    /// The items of a list. Any other value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        let field = |node: &Node| Self { key: self.key.clone(), node: node.clone() };
        match &self.node.value {
            Value::List(items) => items.iter().map(field).collect(),
            _ => vec![self.clone()],
        }
    }
}

impl JsonSchema for Field {
    fn schema_name() -> Cow<'static, str> {
        "Field".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ LOCATED: true })
    }
}

/// A field that holds text, such as a name or a path.
#[derive(Clone, Deserialize, JsonSchema)]
#[schemars(extend("type" = "string"))]
pub struct Text(Field);

impl Text {
    pub fn as_str(&self) -> &str {
        self.text_and_folder().0
    }

    /// The text as a path, which starts from where the text was written.
    pub fn path(&self) -> PathBuf {
        let (text, folder) = self.text_and_folder();
        folder.join(text)
    }

    /// The text, and the folder that it starts from as a relative path.
    pub fn text_and_folder(&self) -> (&str, &std::path::Path) {
        let Value::Text(text, folder) = &self.0.node.value else {
            unreachable!("its schema takes only text")
        };
        (text, folder)
    }

    pub fn parse<T: FromStr<Err: Display>>(&self) -> Result<T> {
        self.as_str().parse().map_err(|problem| self.error(problem))
    }
}

impl std::ops::Deref for Text {
    type Target = Field;

    fn deref(&self) -> &Field {
        &self.0
    }
}

/// A field of a record or a column of a table, by its name or its number.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum NameOrNumber {
    Name(String),
    Number(i64),
}

impl Display for NameOrNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}
