//! Looks into JSON without building its tree, which can take sixty times the memory of its text.
//!
//! A path such as `author.name` names a field within a field.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Lists and objects are followed this deep. Each level reads its text again.
const MAX_DEPTH: usize = 32;

/// What a record has at a path.
pub enum Field<'a> {
    Missing,
    /// The path runs into a null or an empty list, which stands for the value. So this record does not
    /// show whether the path is spelt right.
    Unreached(&'static str),
    Json(Cow<'a, str>),
    /// A cell of a table.
    Cell(&'a str),
}

/// A value that is no list. Null is the empty text, and a truth is `true` or `false`.
pub enum Scalar<'a> {
    Text(Cow<'a, str>),
    Number(&'a str),
    Object(&'a str),
}

impl Scalar<'_> {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text.trim(),
            Self::Number(json) | Self::Object(json) => json,
        }
    }
}

impl Field<'_> {
    /// Hands over the value, or each item of a list. An empty list is as null.
    pub fn for_each_scalar(&self, take: &mut dyn FnMut(Scalar)) {
        match self {
            Self::Missing | Self::Unreached(_) => take(Scalar::Text("".into())),
            Self::Cell(text) => take(Scalar::Text(Cow::Borrowed(text))),
            Self::Json(json) => for_each_scalar(json, MAX_DEPTH, take),
        }
    }
}

fn for_each_scalar(json: &str, depth: usize, take: &mut dyn FnMut(Scalar)) {
    match json.as_bytes()[0] {
        b'[' if depth > 0 => {
            if for_each_item(json, |item| for_each_scalar(item, depth - 1, take)) == 0 {
                take(Scalar::Text("".into()));
            }
        }
        b'[' | b'{' => take(Scalar::Object(json)),
        b'"' => take(Scalar::Text(string(json).unwrap_or_default())),
        b'n' => take(Scalar::Text("".into())),
        b't' | b'f' => take(Scalar::Text(json.into())),
        _ => take(Scalar::Number(json)),
    }
}

/// A string that is borrowed unless it has escapes.
#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn string(json: &str) -> Option<Cow<'_, str>> {
    serde_json::from_str(json).ok().map(|Text(text)| text)
}

/// What is left of `path` within the field `key`, if it leads there.
fn rest_of<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(key)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}

/// Those fields of an object that some paths lead into, each as its JSON.
#[derive(Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Object<'a> {
    pub fn parse(json: &'a str, paths: &[impl AsRef<str>]) -> serde_json::Result<Self> {
        let mut object = Self::default();
        object.read(json, paths).map(|()| object)
    }

    /// The fields that are whole before the JSON breaks.
    pub fn salvage(json: &'a str, paths: &[impl AsRef<str>]) -> Self {
        let mut object = Self::default();
        // A number at the very end may have lost digits.
        let _ = object.read(json.trim_end_matches(|c: char| c.is_ascii_digit()), paths);
        object
    }

    fn read(&mut self, json: &'a str, paths: &[impl AsRef<str>]) -> serde_json::Result<()> {
        for_each_entry(json, |key, value| {
            if paths.iter().any(|path| rest_of(path.as_ref(), &key).is_some()) {
                self.0.retain(|(earlier, _)| *earlier != key);
                self.0.push((key, value));
            }
        })
    }

    /// The field that a path starts with. Of `a` and `a.b`, the longer key wins.
    pub fn holder(&self, path: &str) -> Option<(&str, &'a str)> {
        let holders = self.0.iter().filter(|(key, _)| rest_of(path, key).is_some());
        holders.max_by_key(|(key, _)| key.len()).map(|(key, json)| (&**key, *json))
    }

    pub fn field(&self, path: &str) -> Field<'a> {
        self.field_within(path, MAX_DEPTH)
    }

    fn field_within(&self, path: &str, depth: usize) -> Field<'a> {
        let Some((key, json)) = self.holder(path) else { return Field::Missing };
        at_path(json, rest_of(path, key).unwrap_or_default(), depth)
    }
}

/// The value at a path. Within a list, a number picks an item, and any other name is taken from each
/// item.
fn at_path<'a>(json: &'a str, path: &str, depth: usize) -> Field<'a> {
    match json.as_bytes()[0] {
        _ if path.is_empty() => Field::Json(json.into()),
        b'n' => Field::Unreached("null"),
        b'{' => Object::parse(json, &[path]).unwrap_or_default().field_within(path, depth),
        b'[' if depth > 0 => {
            let (first, rest) = path.split_once('.').unwrap_or((path, ""));
            let Ok(wanted) = first.parse::<usize>() else { return of_each(json, path, depth - 1) };
            let mut index = 0;
            let mut found = Field::Missing;
            for_each_item(json, |item| {
                if index == wanted {
                    found = at_path(item, rest, depth - 1);
                }
                index += 1;
            });
            found
        }
        _ => Field::Missing,
    }
}

fn of_each<'a>(list: &'a str, path: &str, depth: usize) -> Field<'a> {
    let mut values = String::new();
    let mut is_missed = false;
    for_each_item(list, |item| match at_path(item, path, depth) {
        Field::Json(json) => values.extend([if values.is_empty() { "[" } else { "," }, &json]),
        other => is_missed |= matches!(other, Field::Missing),
    });
    if !values.is_empty() {
        Field::Json((values + "]").into())
    } else if is_missed {
        Field::Missing
    } else {
        Field::Unreached("[]")
    }
}

pub fn for_each_entry<'a>(
    object: &'a str,
    take: impl FnMut(Cow<'a, str>, &'a str),
) -> serde_json::Result<()> {
    let mut reader = serde_json::Deserializer::from_str(object);
    reader.deserialize_map(Entries(take))?;
    reader.end()
}

/// Hands over each item of a list that is valid JSON, and returns how many there are.
fn for_each_item<'a>(list: &'a str, take: impl FnMut(&'a str)) -> usize {
    serde_json::Deserializer::from_str(list).deserialize_seq(Items(take)).unwrap_or_default()
}

struct Entries<F>(F);

impl<'a, F: FnMut(Cow<'a, str>, &'a str)> Visitor<'a> for Entries<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut entries: A) -> Result<(), A::Error> {
        while let Some((Text(key), value)) = entries.next_entry::<_, &RawValue>()? {
            self.0(key, value.get());
        }
        Ok(())
    }
}

struct Items<F>(F);

impl<'a, F: FnMut(&'a str)> Visitor<'a> for Items<F> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<usize, A::Error> {
        let mut count = 0;
        while let Some(item) = items.next_element::<&RawValue>()? {
            self.0(item.get());
            count += 1;
        }
        Ok(count)
    }
}

/// Hands over every text within valid `json`, which is at `path`, with its own path. A list of tokens is one
/// text, and null is an empty one. With `wanted`, fields that do not lead to that path are passed over.
pub fn for_each_text(
    json: &str,
    path: &str,
    wanted: Option<&str>,
    take: &mut dyn FnMut(&str, Cow<str>),
) {
    TextWalk { path: path.to_owned(), wanted, take }.walk(json, MAX_DEPTH);
}

struct TextWalk<'w> {
    path: String,
    wanted: Option<&'w str>,
    take: &'w mut dyn FnMut(&str, Cow<str>),
}

impl TextWalk<'_> {
    fn walk(&mut self, json: &str, depth: usize) {
        match json.as_bytes()[0] {
            b'n' => (self.take)(&self.path, "".into()),
            b'"' => {
                if let Some(text) = string(json) {
                    (self.take)(&self.path, text);
                }
            }
            b'[' if depth > 0 => match tokens(json) {
                Some(text) => (self.take)(&self.path, text.into()),
                None => _ = for_each_item(json, |item| self.walk(item, depth - 1)),
            },
            b'{' if depth > 0 => {
                let len = self.path.len();
                let _ = for_each_entry(json, |key, value| {
                    self.path.extend([if len == 0 { "" } else { "." }, &key]);
                    if self.wanted.is_none_or(|wanted| rest_of(wanted, &self.path).is_some()) {
                        self.walk(value, depth - 1);
                    }
                    self.path.truncate(len);
                });
            }
            _ => {}
        }
    }
}

/// The items of a list with spaces between them, if each is a string without one.
fn tokens(list: &str) -> Option<String> {
    let mut joined = Some(String::new());
    for_each_item(list, |item| {
        joined = joined.take().filter(|_| item.starts_with('"')).and_then(|mut joined| {
            let token = string(item).filter(|token| !token.contains(' '))?;
            joined.extend([if joined.is_empty() { "" } else { " " }, &token]);
            Some(joined)
        });
    });
    joined
}
