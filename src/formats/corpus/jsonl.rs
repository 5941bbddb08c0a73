//! JSON Lines: an object a line, with its text in some fields. `a.b` names a field within a field.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::field::{self, Candidate};
use super::labels::{Labelling, at_path};
use super::{Description, Events, Format, Options, Parser, Part, Start, lines, wikiextractor};
use crate::run::error::{Error, Result};
use crate::run::ledger::Event;

pub struct JsonLines {
    /// Those that are read, and then the others with text.
    fields: Vec<String>,
    read: usize,
    labelling: Labelling,
    is_wikiextractor: bool,
}

/// Whether a line starts as an object does.
pub fn is_object(line: &str) -> bool {
    line.trim_start()
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
}

impl JsonLines {
    pub fn is_likely(head: &str) -> bool {
        let first = Vec::from_iter(lines(head.trim_start()).take(20).map(is_object));
        let are_most = 2 * first.iter().filter(|&&is| is).count() >= first.len().max(1);
        first.first() == Some(&true) || are_most && !head.trim_start().starts_with('[')
    }

    /// `head` holds at least one whole line.
    pub fn new(head: &str, options: &Options) -> Result<Self> {
        let records: Vec<Value> = lines(head).filter_map(object_of).collect();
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
        // One of several fields may first come in a later record.
        let is_seen =
            |name: &&String| candidates.iter().any(|it| it.name.eq_ignore_ascii_case(name));
        let (seen, unseen): (Vec<_>, Vec<_>) = options.expected_text().iter().partition(is_seen);
        let unseen = unseen.into_iter().filter(|_| !seen.is_empty());
        candidates.extend(unseen.map(|name| Candidate { name: name.clone(), values: Vec::new() }));
        let (read, fields) = field::choose(&candidates, options)?;
        Ok(Self { is_wikiextractor, ..Self::of(fields, read.len(), options) })
    }

    /// For a co-process whose first line tells nothing.
    pub fn unseen(options: &Options) -> Self {
        let names = options.expected_text();
        let fields = if names.is_empty() { vec!["text".into()] } else { names.to_vec() };
        Self::of(fields.clone(), fields.len(), options)
    }

    /// The first `read` of `fields` hold the text.
    pub fn of(fields: Vec<String>, read: usize, options: &Options) -> Self {
        Self { fields, read, labelling: options.labelling.clone(), is_wikiextractor: false }
    }

    fn take(&self, record: &Record, number: u64, events: &mut dyn Events) -> Result<()> {
        let texts = record.texts(&self.fields[..self.read]);
        if let (Ok(texts), true) = (&texts, self.is_wikiextractor) {
            events.ledger().records += 1;
            let (text, id) = (
                Vec::from_iter(texts.iter().flatten().map(String::as_str)).join("\n"),
                record.0.get("id"),
            );
            wikiextractor::article(&text, id.map(|id| id.get().trim_matches('"')), number, events)?;
            self.labelling.apply(|name| record.field(name), number, events);
            return Ok(());
        }
        events.record(number, None);
        self.labelling.apply(|name| record.field(name), number, events);
        match texts {
            Ok(texts) => texts.iter().zip(&self.fields).try_for_each(|(text, name)| {
                if self.read > 1 {
                    events.ledger().note_field(name, text.is_some());
                }
                if text.is_none() {
                    events.ledger().record(Event::MissingFields, 1, Some(number), name);
                }
                events.paragraphs(text.as_deref().unwrap_or_default(), number)
            }),
            Err(why) => {
                events.bad_record(number, &why);
                Ok(())
            }
        }
    }
}

/// An object whose fields have only been skimmed.
struct Record<'a>(HashMap<Cow<'a, str>, &'a RawValue>);

impl<'a> Record<'a> {
    fn parse(line: &'a str) -> Result<Self, String> {
        let fields = serde_json::from_str(line);
        fields
            .map(Self)
            .map_err(|cause| format!("not a JSON object at column {}: {line}", cause.column()))
    }

    /// The field that a path starts with.
    fn holder(&self, path: &str) -> Option<(&str, &'a RawValue)> {
        let holds_it = |key: &str| {
            path.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let holders = self.0.iter().filter(|entry| holds_it(entry.0));
        holders.max_by_key(|entry| entry.0.len()).map(|(key, value)| (&**key, *value))
    }

    fn field(&self, path: &str) -> Option<Value> {
        let (key, raw) = self.holder(path)?;
        let value = serde_json::from_str(raw.get()).ok()?;
        match value {
            // A whole number past 64 bits would lose digits.
            Value::Number(number) if number.is_f64() && !raw.get().contains(['.', 'e', 'E']) => {
                Some(raw.get().into())
            }
            _ if key == path => Some(value),
            _ => at_path(&value, &path[key.len() + 1..]),
        }
    }

    /// Each field's text, which is empty where it is null. At least one has to be there.
    fn texts(&self, names: &[String]) -> Result<Vec<Option<String>>, String> {
        let text = |name: &String| {
            let Some((key, raw)) = self.holder(name) else { return Ok(None) };
            let value = serde_json::from_str(raw.get());
            let (value, mut parts) =
                (value.map_err(|cause| format!("`{key}`: {cause}"))?, Vec::new());
            leaves(&value, key, &mut |path, text| {
                parts.extend((path == name || text.is_empty()).then_some(text))
            });
            match parts.len() {
                0 if names.len() == 1 => Err(format!("`{name}` is not text")),
                0 | 1 => Ok(parts.pop()),
                _ => Ok(Some(parts.join("\n"))),
            }
        };
        let texts: Vec<_> = names.iter().map(text).collect::<Result<_, String>>()?;
        if texts.iter().all(Option::is_none) {
            Err(format!("no field `{}`", names.join("` or `")))
        } else {
            Ok(texts)
        }
    }
}

pub fn object_of(line: &str) -> Option<Value> {
    serde_json::from_str(&mend(line)).ok().filter(Value::is_object)
}

/// The texts in these fields of one JSON object.
pub fn texts_of(line: &str, names: &[String]) -> Result<Vec<String>, String> {
    Ok(Record::parse(&mend(line))?.texts(names)?.into_iter().flatten().collect())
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
            let has_surrogates = line.contains("\\ud") || line.contains("\\uD");
            let record = Record::parse(line);
            let mended =
                (record.is_err() || has_surrogates).then(|| mend(line)).filter(|it| it != line);
            let again = mended.as_deref().and_then(|mended| Record::parse(mended).ok());
            if again.is_some() {
                events.ledger().record(Event::MendedRecords, 1, Some(number), line);
            }
            match again.map_or(record, Ok) {
                Ok(record) => self.take(&record, number, events)?,
                Err(why) => {
                    events.record(number, None);
                    events.bad_record(number, &why);
                }
            }
        }
        Ok(())
    }
}
