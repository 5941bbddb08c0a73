//! JSON Lines: an object a line, with its text in one field.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::field::{self, Candidate};
use super::{Description, Events, Format, Options, Parser, Part, Start, lines, wikiextractor};
use crate::run::error::Result;

pub struct JsonLines {
    /// The first is the one that is read.
    fields: Vec<String>,
    is_wikiextractor: bool,
}

impl JsonLines {
    pub fn is_likely(head: &str) -> bool {
        let first = lines(head.trim_start()).next().unwrap_or_default();
        first.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
    }

    /// `head` holds at least one whole line.
    pub fn new(head: &str, options: &Options) -> Result<Self> {
        let mut candidates = Vec::<Candidate>::new();
        let records = Vec::from_iter(
            lines(head).filter_map(|line| serde_json::from_str::<Map<String, Value>>(line).ok()),
        );
        for (name, value) in records.iter().flatten() {
            let Some(value) = value.as_str().or(value.is_null().then_some("")) else { continue };
            match candidates.iter_mut().find(|field| field.name == *name) {
                Some(field) => field.values.push(value.into()),
                None => {
                    candidates.push(Candidate { name: name.clone(), values: vec![value.into()] })
                }
            }
        }
        let is_article = |record: &Map<String, Value>| {
            ["id", "title", "text"].iter().all(|key| record.contains_key(*key))
                && record
                    .get("url")
                    .and_then(Value::as_str)
                    .is_some_and(|url| url.contains("curid="))
        };
        let is_wikiextractor = options
            .format
            .map_or(records.first().is_some_and(is_article), |f| f == Format::Wikiextractor);
        Ok(Self { fields: field::choose(&candidates, options)?.1, is_wikiextractor })
    }

    /// The text, which is empty where it is null, and the id. Other fields are only skimmed.
    fn read<'a>(&self, line: &'a str) -> Result<(String, Option<&'a str>), String> {
        let record: HashMap<Cow<str>, &RawValue> = serde_json::from_str(line)
            .map_err(|cause| format!("not a JSON object at column {}: {line}", cause.column()))?;
        let name = self.fields[0].as_str();
        let text = record.get(name).ok_or_else(|| format!("no field `{name}`"))?;
        let text: Option<String> =
            serde_json::from_str(text.get()).map_err(|_| format!("`{name}` is not text"))?;
        Ok((text.unwrap_or_default(), record.get("id").map(|id| id.get().trim_matches('"'))))
    }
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
            match self.read(line) {
                Ok((text, id)) if self.is_wikiextractor => {
                    events.ledger().records += 1;
                    wikiextractor::article(&text, id, number, events)?;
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
