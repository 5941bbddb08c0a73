//! JSON Lines: an object a line, with its text in one field. `a.b` names a field within a field.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::field::{self, Candidate};
use super::{Description, Events, Format, Options, Parser, Part, Start, lines, wikiextractor};
use crate::run::error::{Error, Result};
use crate::run::ledger::Event;

pub struct JsonLines {
    /// The first is the one that is read.
    fields: Vec<String>,
    is_wikiextractor: bool,
}

impl JsonLines {
    pub fn is_likely(head: &str) -> bool {
        let is_object = |line: &str| {
            line.trim_start()
                .strip_prefix('{')
                .is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
        };
        let first = Vec::from_iter(lines(head.trim_start()).take(20).map(is_object));
        let are_most = 2 * first.iter().filter(|&&is| is).count() >= first.len().max(1);
        first.first() == Some(&true) || are_most && !head.trim_start().starts_with('[')
    }

    /// `head` holds at least one whole line.
    pub fn new(head: &str, options: &Options) -> Result<Self> {
        let parse = |line| serde_json::from_str(&mend(line)).ok().filter(Value::is_object);
        let records: Vec<Value> = lines(head).filter_map(parse).collect();
        if records.is_empty() {
            return Err(Error::data("none of the first lines is a JSON object")
                .line(1)
                .remedy("write a whole object on each line, or set `format`"));
        }
        let mut candidates = Vec::<Candidate>::new();
        for record in &records {
            leaves(record, "", &mut |name, text| match candidates
                .iter_mut()
                .find(|field| field.name == name)
            {
                Some(field) => field.values.push(text),
                None => candidates.push(Candidate { name: name.into(), values: vec![text] }),
            });
        }
        let is_article = ["id", "title", "text"].iter().all(|key| records[0].get(key).is_some())
            && records[0]["url"].as_str().is_some_and(|url| url.contains("curid="));
        let is_wikiextractor =
            options.format.map_or(is_article, |format| format == Format::Wikiextractor);
        Ok(Self { fields: field::choose(&candidates, options)?.1, is_wikiextractor })
    }

    /// The text, which is empty where it is null, and the id. Other fields are only skimmed.
    fn read(&self, line: &str) -> Result<(String, Option<String>), String> {
        let record: HashMap<Cow<str>, &RawValue> = serde_json::from_str(line)
            .map_err(|cause| format!("not a JSON object at column {}: {line}", cause.column()))?;
        let (name, mut parts) = (self.fields[0].as_str(), Vec::new());
        let holds_it = |key: &str| {
            name.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let (key, value) = record
            .iter()
            .filter(|entry| holds_it(entry.0))
            .max_by_key(|entry| entry.0.len())
            .ok_or_else(|| format!("no field `{name}`"))?;
        let value: Value =
            serde_json::from_str(value.get()).map_err(|cause| format!("`{key}`: {cause}"))?;
        leaves(&value, key, &mut |path, text| {
            parts.extend((path == name || text.is_empty()).then_some(text))
        });
        if parts.is_empty() {
            return Err(format!("`{name}` is not text"));
        }
        Ok((parts.join("\n"), record.get("id").map(|id| id.get().trim_matches('"').to_owned())))
    }
}

/// Every text within a value, with its path. A list of tokens is one text, and null is an empty one.
fn leaves(value: &Value, path: &str, take: &mut dyn FnMut(&str, String)) {
    let token = |item| Value::as_str(item).filter(|text| !text.contains(' '));
    match value {
        Value::String(text) => take(path, text.clone()),
        Value::Null => take(path, String::new()),
        Value::Array(items) => match items.iter().map(token).collect::<Option<Vec<_>>>() {
            Some(tokens) => take(path, tokens.join(" ")),
            None => items.iter().for_each(|item| leaves(item, path, take)),
        },
        Value::Object(fields) if path.is_empty() => {
            fields.iter().for_each(|(key, value)| leaves(value, key, take))
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| leaves(value, &format!("{path}.{key}"), take))
        }
        Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Python writes `NaN`, `Infinity` and halves of surrogate pairs, none of which JSON has.
fn mend(mut line: &str) -> String {
    let (mut mended, mut in_string) = (String::with_capacity(line.len()), false);
    let surrogate = |text: &str| {
        u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok().map(|unit| unit >> 10)
    };
    while let Some(first) = line.chars().next() {
        let word = ["NaN", "-Infinity", "Infinity"]
            .into_iter()
            .find(|word| !in_string && line.starts_with(word));
        let (len, replacement) = match (word, surrogate(line)) {
            (Some(word), _) => (word.len(), Some("null")),
            (_, Some(0x36)) if surrogate(&line[6..]) == Some(0x37) => (12, None),
            (_, Some(0x36 | 0x37)) => (6, Some(" ")),
            _ if line.starts_with("\\\\") || line.starts_with("\\\"") => (2, None),
            _ => (first.len_utf8(), None),
        };
        in_string ^= first == '"';
        mended.push_str(replacement.unwrap_or(&line[..len]));
        line = &line[len..];
    }
    mended
}

impl Parser for JsonLines {
    fn describe(&self) -> Description {
        let format = if self.is_wikiextractor { Format::Wikiextractor } else { Format::Jsonl };
        Description { format, natural: Part::Block, fields: self.fields.clone() }
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<(usize, Start)> {
        memchr::memrchr(b'\n', bytes).map(|at| (at + 1, Start::Record))
    }

    fn parse(&self, text: &str, first_line: u64, _: Start, events: &mut dyn Events) -> Result<()> {
        for (line, number) in
            lines(text).zip(first_line..).filter(|(line, _)| !line.trim().is_empty())
        {
            let record = self.read(line).or_else(|why| {
                let record = self.read(&mend(line)).map_err(|_| why)?;
                events.ledger().record(Event::MendedRecords, 1, Some(number), line);
                Ok::<_, String>(record)
            });
            match record {
                Ok((text, id)) if self.is_wikiextractor => {
                    events.ledger().records += 1;
                    wikiextractor::article(&text, id.as_deref(), number, events)?;
                }
                Ok((text, _)) => {
                    events.record(number, None);
                    events.paragraphs(&text, number)?;
                }
                Err(why) => {
                    events.record(number, None);
                    events.bad_record(number, &why);
                }
            }
        }
        Ok(())
    }
}
