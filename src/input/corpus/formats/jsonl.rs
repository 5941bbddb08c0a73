//! JSON Lines: an object a line, with its text in some fields. `a.b` names a field within a field.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::{Detected, ExtensionRole, Head, Recognition, Spec, articles};
use crate::input::corpus::field::{self, Candidate, TextFields};
use crate::input::corpus::json::{self, Field, Object};
use crate::input::corpus::labels::Labelling;
use crate::input::corpus::{Cut, Description, Events, Format, Options, Parser, Part, Start, lines};
use crate::run::error::{Error, Result};
use crate::run::ledger::Event;

pub const SPEC: Spec = Spec {
    recognition: Some(Recognition { rank: 60, is_likely: JsonLines::is_likely }),
    extensions: &["jsonl", "ndjson"],
    extension_role: ExtensionRole::Promise,
    has_line_records: true,
    ..Spec::new(open)
};

/// The text is sought among this many of the first records' fields, by this much of their values.
const MAX_CANDIDATES: usize = 4096;
const SAMPLE_VALUES: usize = 1 << 15;
const SAMPLE_VALUE_BYTES: usize = 64 << 10;

pub struct JsonLines {
    /// The names of the fields that are read, and then of the others with text.
    fields: Vec<String>,
    /// How many of `fields` are read.
    read: usize,
    /// The paths of all the fields that are looked up in a record.
    paths: Vec<String>,
    labelling: Labelling,
    is_wikiextractor: bool,
}

/// Whether a line starts as an object does.
pub fn is_object(line: &str) -> bool {
    line.trim_start()
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
}

pub fn open(head: &Head, options: &Options) -> Result<Detected> {
    let has_whole_line = head.is_all || head.text.trim_start().contains('\n');
    if !has_whole_line {
        return Ok(Detected::NeedsMore(Arc::new(JsonLines::unseen(options))));
    }
    let parser = match JsonLines::new(head.text, options) {
        Err(_) if options.goes_on && !head.is_all => JsonLines::unseen(options),
        parser => parser?,
    };
    Ok(Detected::Known(Arc::new(parser)))
}

/// Whether a whole file is what a server sent in place of it, such as `{"error": "Not found"}`.
pub fn is_error_answer(whole: &str, options: &Options) -> bool {
    let has_any = |keys: &[&str], is_value: fn(&str) -> bool| {
        let object = Object::parse(whole, keys).unwrap_or_default();
        keys.iter().any(|key| object.holder(key).is_some_and(|(_, json)| is_value(json.trim())))
    };
    let is_something = |json: &str| !["null", "false", "0", "\"\"", "[]", "{}"].contains(&json);
    let texts = Vec::from_iter(options.expected_text().iter().map(String::as_str).chain(["text"]));
    has_any(&["error", "errors", "Error"], is_something) && !has_any(&texts, |_| true)
}

impl JsonLines {
    pub fn is_likely(head: &str) -> bool {
        let first = Vec::from_iter(lines(head.trim_start()).take(20).map(is_object));
        let are_most = 2 * first.iter().filter(|&&is| is).count() >= first.len().max(1);
        first.first() == Some(&true) || are_most && !head.trim_start().starts_with('[')
    }

    /// Chooses the text fields by the first records. `head` holds at least one whole line.
    pub fn new(head: &str, options: &Options) -> Result<Self> {
        let mut records = lines(head).filter_map(valid_object).peekable();
        let Some(first) = records.peek() else {
            return Err(Error::data("none of the first lines is a JSON object")
                .line(1)
                .remedy("write a whole object on each line, or set `format`"));
        };
        let is_wikiextractor =
            options.format.map_or_else(|| is_article(first), |it| it == Format::Wikiextractor);
        let mut candidates = candidates(records, options);
        // One of several fields may first come in a later record.
        let is_seen =
            |name: &&String| candidates.iter().any(|it| it.name.eq_ignore_ascii_case(name));
        let (seen, unseen): (Vec<_>, Vec<_>) = options.expected_text().iter().partition(is_seen);
        let unseen = unseen.into_iter().filter(|_| !seen.is_empty());
        candidates.extend(unseen.map(|name| Candidate { name: name.clone(), values: Vec::new() }));
        let TextFields { chosen, names } = field::choose(&candidates, options)?;
        let mut parser = Self { is_wikiextractor, ..Self::of(names, chosen.len(), options) };
        if is_wikiextractor {
            parser.paths.push("id".into());
        }
        Ok(parser)
    }

    /// A parser that reads the expected fields, for input whose first line is not whole or tells
    /// nothing.
    pub fn unseen(options: &Options) -> Self {
        let names = options.expected_text();
        let fields = if names.is_empty() { vec!["text".into()] } else { names.to_vec() };
        Self::of(fields.clone(), fields.len(), options)
    }

    /// A parser that takes the text from the first `read` of `fields`.
    pub fn of(fields: Vec<String>, read: usize, options: &Options) -> Self {
        let labelling = options.labelling.clone();
        let paths = fields[..read].iter().chain(labelling.names()).cloned().collect();
        Self { fields, read, paths, labelling, is_wikiextractor: false }
    }

    fn take(
        &self,
        record: &Object,
        line: &str,
        number: u64,
        events: &mut dyn Events,
    ) -> Result<()> {
        let texts = texts(record, &self.fields[..self.read]);
        let label = |events: &mut dyn Events| {
            self.labelling.apply(
                |name| record.field(name),
                |_| &self.labelling.notation,
                number,
                events,
            )
        };
        if self.is_wikiextractor
            && let Ok(texts) = &texts
        {
            events.ledger().records += 1;
            let text = Vec::from_iter(texts.iter().flatten().map(String::as_str)).join("\n");
            let id = record.holder("id").map(|(_, id)| id.trim_matches('"'));
            return articles::extracted(&text, id, number, events).and_then(|()| label(events));
        }
        events.record(number, None);
        label(events)?;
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
                events.bad_record(number, line.len(), &why);
                Ok(())
            }
        }
    }

    /// The id of a record that is no valid JSON: one that is whole before the break, or else the only one
    /// in a line that is not cut short.
    fn id_of_broken(&self, line: &str) -> Option<String> {
        let name = self.labelling.id.as_ref()?;
        let id_in = |json: &str| {
            Object::salvage(json, &[name]).field(name).to_id().ok().filter(|id| !id.is_empty())
        };
        id_in(line).or_else(|| {
            let key = format!("\"{name}\"");
            let at = line.find(&key).filter(|&at| Some(at) == line.rfind(&key))?;
            if !line.trim_end().ends_with('}') {
                return None;
            }
            id_in(&format!("{{{}", &line[at..]))
        })
    }
}

/// Whether a record is an article as WikiExtractor writes it.
fn is_article(record: &str) -> bool {
    const KEYS: [&str; 4] = ["id", "title", "text", "url"];
    let object = Object::parse(record, &KEYS).unwrap_or_default();
    KEYS.iter().all(|key| object.holder(key).is_some())
        && matches!(object.field("url"), Field::Json(url) if url.contains("curid="))
}

/// The fields with text, in the order in which they first come.
fn candidates<'a>(
    records: impl Iterator<Item = Cow<'a, str>>,
    options: &Options,
) -> Vec<Candidate> {
    let mut candidates = Vec::<Candidate>::new();
    let mut indices = HashMap::<String, usize>::new();
    let is_expected = |name: &str| {
        name == "text" || options.expected_text().iter().any(|it| it.eq_ignore_ascii_case(name))
    };
    let mut values = 0;
    for record in records {
        json::for_each_text(record.trim(), "", None, &mut |name, text| {
            let has_room = candidates.len() < MAX_CANDIDATES && name.len() <= 1024;
            if !indices.contains_key(name) && (has_room || is_expected(name)) {
                indices.insert(name.into(), candidates.len());
                candidates.push(Candidate { name: name.into(), values: Vec::new() });
            }
            values += 1;
            if let Some(field) = indices.get(name).map(|&index| &mut candidates[index])
                && (values <= SAMPLE_VALUES || field.values.is_empty())
            {
                field.values.push(text[..text.floor_char_boundary(SAMPLE_VALUE_BYTES)].into());
            }
        });
    }
    candidates
}

/// Each field's text, which is empty where it is null. At least one has to be there.
fn texts(record: &Object, names: &[String]) -> Result<Vec<Option<String>>, String> {
    let text = |name: &String| {
        let Some((key, json)) = record.holder(name) else { return Ok(None) };
        let mut joined = None::<String>;
        json::for_each_text(json, key, Some(name), &mut |path, text| match &mut joined {
            _ if path != name && !text.is_empty() => {}
            Some(joined) => joined.extend(["\n", &text]),
            None => joined = Some(text.into_owned()),
        });
        if joined.is_none() && names.len() == 1 {
            Err(format!("`{name}` is not text"))
        } else {
            Ok(joined)
        }
    };
    let texts: Vec<_> = names.iter().map(text).collect::<Result<_, String>>()?;
    if texts.iter().all(Option::is_none) {
        Err(format!("no field `{}`", names.join("` or `")))
    } else {
        Ok(texts)
    }
}

/// The line, mended if need be, if it is an object.
fn valid_object(line: &str) -> Option<Cow<'_, str>> {
    let is_valid = |json: &str| is_object(json) && serde_json::from_str::<IgnoredAny>(json).is_ok();
    if is_valid(line) && !has_surrogates(line) {
        return Some(line.into());
    }
    Some(mend(line)).filter(|mended| is_valid(mended)).map(Into::into)
}

fn has_surrogates(line: &str) -> bool {
    line.contains("\\ud") || line.contains("\\uD")
}

fn why_invalid(cause: &serde_json::Error) -> String {
    format!("not a JSON object at column {}", cause.column())
}

/// One line of JSON, as a query to `similar` is.
pub struct JsonRecord(String);

impl JsonRecord {
    pub fn new(line: &str) -> Self {
        Self(mend(line))
    }

    pub fn texts(&self, names: &[String]) -> Result<Vec<String>, String> {
        let object = Object::parse(&self.0, names).map_err(|cause| why_invalid(&cause))?;
        Ok(texts(&object, names)?.into_iter().flatten().collect())
    }

    pub fn id(&self, path: &str) -> Option<String> {
        let field = Object::parse(&self.0, &[path]).ok()?.field(path);
        field.to_id().ok().filter(|_| !matches!(field, Field::Missing))
    }

    pub fn has_one_field(&self) -> bool {
        let mut count = 0;
        json::for_each_entry(&self.0, |_, _| count += 1).is_ok() && count == 1
    }
}

/// Makes valid JSON of what Python writes: `NaN`, `Infinity` and halves of surrogate pairs.
fn mend(mut line: &str) -> String {
    let mut mended = String::with_capacity(line.len());
    let mut in_string = false;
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

    fn cut(&self, bytes: &[u8], _: Start) -> Option<Cut> {
        memchr::memrchr(b'\n', bytes).map(|at| Cut::before_record(at + 1))
    }

    fn parse(&self, text: &str, first_line: u64, _: Start, events: &mut dyn Events) -> Result<()> {
        for (line, number) in
            lines(text).zip(first_line..).filter(|(line, _)| !line.trim().is_empty())
        {
            let record = Object::parse(line, &self.paths);
            let needs_mending = record.is_err() || has_surrogates(line);
            let mended =
                if needs_mending { Some(mend(line)).filter(|it| it != line) } else { None };
            let again =
                mended.as_deref().and_then(|mended| Object::parse(mended, &self.paths).ok());
            if again.is_some() {
                events.ledger().record(Event::MendedRecords, 1, Some(number), "");
            }
            match again.map_or(record, Ok) {
                Ok(record) => self.take(&record, line, number, events)?,
                Err(cause) => {
                    events.record(
                        number,
                        self.id_of_broken(mended.as_deref().unwrap_or(line)).as_deref(),
                    );
                    events.bad_record(number, line.len(), &why_invalid(&cause));
                }
            }
        }
        Ok(())
    }
}
