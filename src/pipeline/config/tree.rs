//! TOML values that remember where they were written, through overlays and `--set`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::schema::Notes;
use crate::input::lines::Lines;
use crate::run::error::{Error, Result};
use crate::run::redaction::without_secrets;

const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_KEY_PARTS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Origin {
    File {
        path: Arc<Path>,
        line: u64,
    },
    /// The text after `--set`, as an error may show it.
    Flag(Arc<str>),
    /// A sample that is read only to learn what its readers ask of it.
    #[serde(skip)]
    Sample(Notes),
}

impl Origin {
    /// Says where an error was written.
    pub fn locate(&self, error: Error) -> Error {
        match self {
            Self::File { path, line } if error.path().is_none() => error.file(path).line(*line),
            Self::File { .. } | Self::Sample(_) => error,
            Self::Flag(text) => error.about(format_args!("--set {text}")),
        }
    }

    pub fn error(&self, problem: impl Into<String>) -> Error {
        self.locate(Error::usage(problem))
    }

    pub fn is_in_the_file_of(&self, other: &Self) -> bool {
        matches!((self, other), (Self::File { path, .. }, Self::File { path: its, .. }) if path == its)
    }

    /// The folder that a relative path written here starts from.
    fn folder(&self) -> PathBuf {
        match self {
            Self::File { path, .. } => path.parent().unwrap_or(Path::new("")).to_owned(),
            Self::Flag(_) | Self::Sample(_) => PathBuf::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    /// With the folder that it starts from, if it is a relative path.
    Text(String, PathBuf),
    Integer(i64),
    Float(f64),
    Boolean(bool),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

impl Node {
    /// A pipeline under its overlays and its `--set` flags.
    pub fn layered(path: &Path, overlays: &[PathBuf], flags: &[String]) -> Result<Self> {
        let (mut root, files) = (Self::load(path)?, overlays.iter().map(|path| Self::load(path)));
        for over in files.chain(flags.iter().map(|flag| Self::from_flag(flag))) {
            root.overlay(over?);
        }
        Ok(root)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let (mut lines, mut text, mut starts) =
            (Lines::open(path).map_err(Error::into_usage)?, String::new(), vec![]);
        while let Some(line) = lines.read()? {
            starts.push(text.len());
            text.extend([&line, "\n"]);
            if text.len() > MAX_FILE_BYTES {
                return Err(Error::usage("a pipeline cannot be larger than 16 MiB")
                    .file(path)
                    .remedy("name a TOML file"));
            }
        }
        let path: Arc<Path> = lines.path().into();
        let origin = |at: usize| Origin::File {
            path: path.clone(),
            line: starts.partition_point(|&s| s <= at).max(1) as u64,
        };
        Self::parse(&text, &origin)
    }

    /// `origin` tells where a byte of the text was written.
    pub fn parse(text: &str, origin: &dyn Fn(usize) -> Origin) -> Result<Self> {
        let table = DeTable::parse(text).map_err(|cause| {
            let error = origin(cause.span().map_or(0, |span| span.start))
                .error(format!("invalid TOML: {}", cause.message()));
            error.remedy(
                "write `key = value`, with straight quotes around text and a point in decimals",
            )
        })?;
        Self::convert(Spanned::new(0..0, DeValue::Table(table.into_inner())), 0, origin)
    }

    /// `a.b.c=value`. A value that is not valid TOML is taken as text.
    pub fn from_flag(text: &str) -> Result<Self> {
        let (key, value) = text.split_once('=').unwrap_or_default();
        // Any variable may be on its way into an address, as its password.
        let is_variable = key.split('.').next().map(str::trim) == Some("vars");
        let origin = Origin::Flag(without_secrets(if is_variable { key } else { text }).into());
        let parts = Vec::from_iter(key.split('.').map(str::trim));
        if parts.contains(&"") || parts.len() > MAX_KEY_PARTS {
            return Err(origin
                .error("expected KEY=VALUE")
                .remedy("write it like --set model.lsa.dim=100"));
        }
        let node = match DeValue::parse(value.trim()) {
            Ok(parsed) => Self::convert(parsed, 0, &|_| origin.clone())?,
            Err(cause) if value.trim().starts_with(['[', '{']) => {
                let remedy =
                    "quote the text in a list, like --set 'model.lsa.corpus=[\"a\", \"b\"]'";
                return Err(origin
                    .error(format!("invalid TOML: {}", cause.message()))
                    .remedy(remedy));
            }
            Err(_) => {
                Self { value: Value::Text(value.into(), PathBuf::new()), origin: origin.clone() }
            }
        };
        Ok(node.under(key))
    }

    /// Tables around this value, such that it is at a dotted path.
    pub fn under(self, path: &str) -> Self {
        path.rsplit('.').fold(self, |node, key| {
            let origin = node.origin.clone();
            Self { value: Value::Table(vec![(key.trim().into(), node)]), origin }
        })
    }

    fn convert(
        parsed: Spanned<DeValue>,
        at: usize,
        place: &dyn Fn(usize) -> Origin,
    ) -> Result<Self> {
        let origin = place(at);
        let out_of_range = || origin.error("this number is out of range");
        let value = match parsed.into_inner() {
            DeValue::String(text) => Value::Text(text.into(), origin.folder()),
            DeValue::Datetime(date) => Value::Text(date.to_string(), origin.folder()),
            DeValue::Integer(n) => Value::Integer(
                i64::from_str_radix(n.as_str(), n.radix()).map_err(|_| out_of_range())?,
            ),
            DeValue::Float(x) => Value::Float(x.as_str().parse().map_err(|_| out_of_range())?),
            DeValue::Boolean(flag) => Value::Boolean(flag),
            DeValue::Array(items) => {
                let convert = |item: Spanned<DeValue>| {
                    let at = item.span().start;
                    Self::convert(item, at, place)
                };
                Value::List(items.into_iter().map(convert).collect::<Result<_>>()?)
            }
            DeValue::Table(table) => {
                let entries = table.into_iter().map(|(key, value)| {
                    Ok((key.get_ref().to_string(), Self::convert(value, key.span().start, place)?))
                });
                Value::Table(entries.collect::<Result<_>>()?)
            }
        };
        Ok(Self { value, origin })
    }

    /// Changes the folder that each relative path starts from.
    pub fn move_folders(&mut self, to: &dyn Fn(&Path) -> PathBuf) {
        match &mut self.value {
            Value::Text(_, folder) => *folder = to(folder),
            Value::List(items) => items.iter_mut().for_each(|item| item.move_folders(to)),
            Value::Table(entries) => entries.iter_mut().for_each(|entry| entry.1.move_folders(to)),
            _ => {}
        }
    }

    /// Tables are merged key by key. Any other value, a list too, is replaced.
    pub fn overlay(&mut self, over: Self) {
        match (&mut self.value, over.value) {
            (Value::Table(entries), Value::Table(changes)) => {
                for (key, change) in changes {
                    match entries.iter_mut().find(|entry| entry.0 == key) {
                        Some(entry) => entry.1.overlay(change),
                        None => entries.push((key, change)),
                    }
                }
            }
            (_, value) => *self = Self { value, origin: over.origin },
        }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text, _) => write!(f, "{text:?}"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Boolean(flag) => write!(f, "{flag}"),
            Self::List(_) => f.write_str("a list"),
            Self::Table(_) => f.write_str("a table"),
        }
    }
}
