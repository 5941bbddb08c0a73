//! TOML values that remember where they were written, through overlays and `--set`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::input::lines::Lines;
use crate::run::error::{Error, Result};
use crate::run::redaction::without_secrets;

const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_KEY_PARTS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Origin {
    File {
        #[serde(with = "any_path")]
        path: Arc<Path>,
        line: u64,
    },
    /// The text after `--set`, as an error may show it.
    Flag(Arc<str>),
}

impl Origin {
    /// Says where an error was written.
    pub fn locate(&self, error: Error) -> Error {
        match self {
            Self::File { path, line } if error.path().is_none() => error.file(path).line(*line),
            Self::File { .. } => error,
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
            Self::Flag(_) => PathBuf::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    /// The text, and the folder that it starts from if it is a relative path.
    Text(String, #[serde(with = "any_path")] PathBuf),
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
        let mut root = Self::load(path)?;
        root.add_layers(overlays, flags)?;
        Ok(root)
    }

    /// Lays these files over the tree, and then these `--set` flags.
    pub fn add_layers(&mut self, overlays: &[PathBuf], flags: &[String]) -> Result<()> {
        for overlay in overlays {
            self.overlay(Self::load(overlay)?);
        }
        for flag in flags {
            self.overlay(Self::from_flag(flag)?);
        }
        Ok(())
    }

    pub fn load(path: &Path) -> Result<Self> {
        let mut lines = Lines::open(path).map_err(Error::into_usage)?;
        let mut text = String::new();
        let mut line_starts = Vec::new();
        while let Some(line) = lines.read()? {
            line_starts.push(text.len());
            text.extend([&line, "\n"]);
            if text.len() > MAX_FILE_BYTES {
                return Err(Error::usage("a pipeline cannot be larger than 16 MiB")
                    .file(path)
                    .remedy("name a TOML file"));
            }
        }
        let path: Arc<Path> = lines.path().into();
        let origin = |offset: usize| Origin::File {
            path: path.clone(),
            line: line_starts.partition_point(|&start| start <= offset).max(1) as u64,
        };
        Self::parse(&text, &origin)
    }

    /// `origin` tells where a byte of the text was written.
    fn parse(text: &str, origin: &dyn Fn(usize) -> Origin) -> Result<Self> {
        let table = DeTable::parse(text).map_err(|cause| {
            let error = origin(cause.span().map_or(0, |span| span.start))
                .error(format!("invalid TOML: {}", cause.message()));
            error.remedy(
                "write `key = value`, with straight quotes around text and a point in decimals",
            )
        })?;
        Self::convert(Spanned::new(0..0, DeValue::Table(table.into_inner())), 0, origin)
    }

    /// Reads a flag such as `a.b.c=value`. A value that is not valid TOML is taken as text.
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
        offset: usize,
        origin_at: &dyn Fn(usize) -> Origin,
    ) -> Result<Self> {
        let origin = origin_at(offset);
        let out_of_range = || origin.error("this number is out of range");
        let value = match parsed.into_inner() {
            DeValue::String(text) => Value::Text(text.into(), origin.folder()),
            DeValue::Datetime(date) => Value::Text(date.to_string(), origin.folder()),
            DeValue::Integer(n) => Value::Integer(
                i64::from_str_radix(n.as_str(), n.radix()).map_err(|_| out_of_range())?,
            ),
            DeValue::Float(x) => {
                let number = x.as_str().parse().ok().filter(|number: &f64| number.is_finite());
                let not_finite = || origin.error(format!("this must be a number, not {x}"));
                Value::Float(number.ok_or_else(not_finite)?)
            }
            DeValue::Boolean(flag) => Value::Boolean(flag),
            DeValue::Array(items) => {
                let convert = |item: Spanned<DeValue>| {
                    let offset = item.span().start;
                    Self::convert(item, offset, origin_at)
                };
                Value::List(items.into_iter().map(convert).collect::<Result<_>>()?)
            }
            DeValue::Table(table) => {
                let entries = table.into_iter().map(|(key, value)| {
                    Ok((
                        key.get_ref().to_string(),
                        Self::convert(value, key.span().start, origin_at)?,
                    ))
                });
                Value::Table(entries.collect::<Result<_>>()?)
            }
        };
        Ok(Self { value, origin })
    }

    /// The entries of a table. Any other value has none.
    pub fn entries(&self) -> &[(String, Node)] {
        if let Value::Table(entries) = &self.value { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().find(|(own, _)| own == key).map(|(_, node)| node)
    }

    /// Another value that was written in the same place.
    pub fn with_value(&self, value: Value) -> Self {
        Self { value, origin: self.origin.clone() }
    }

    /// The value as it may be shown, so addresses come without their secrets.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Text(text, _) => json!(without_secrets(text)),
            Value::Integer(number) => json!(number),
            Value::Float(number) => json!(number),
            Value::Boolean(flag) => json!(flag),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Table(entries) => {
                entries.iter().map(|(key, node)| (key.clone(), node.to_json())).collect()
            }
        }
    }

    /// Changes the folder that each relative path starts from.
    pub fn move_folders(&mut self, to: &dyn Fn(&Path) -> PathBuf) {
        match &mut self.value {
            Value::Text(_, folder) => *folder = to(folder),
            Value::List(items) => items.iter_mut().for_each(|item| item.move_folders(to)),
            Value::Table(entries) => entries.iter_mut().for_each(|(_, node)| node.move_folders(to)),
            _ => {}
        }
    }

    /// Tables are merged key by key. Any other value, a list too, is replaced.
    pub fn overlay(&mut self, over: Self) {
        match (&mut self.value, over.value) {
            (Value::Table(entries), Value::Table(changes)) => {
                for (key, change) in changes {
                    match entries.iter_mut().find(|(own, _)| *own == key) {
                        Some((_, node)) => node.overlay(change),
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

/// Serializes a path that need not be UTF-8.
mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(OsString),
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(serializer),
            None => path.as_os_str().serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>, P: From<PathBuf>>(
        from: D,
    ) -> Result<P, D::Error> {
        Ok(match Stored::deserialize(from)? {
            Stored::Text(text) => PathBuf::from(text).into(),
            Stored::Bytes(bytes) => PathBuf::from(bytes).into(),
        })
    }
}
