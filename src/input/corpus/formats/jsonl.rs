//! JSON Lines: an object a line, with its text in some fields. `a.b` names a field within a field.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::articles::{self, Extracted};
use super::json_record::{
    JsonRecord, has_surrogates, is_object, mend, texts, valid_object, why_invalid,
};
use super::{Detected, ExtensionRole, Head, Recognition, Spec};
use crate::input::corpus::field::{self, Candidate, Suggestion, TextFields};
use crate::input::corpus::json::{self, Field, Object};
use crate::input::corpus::labels::Labelling;
use crate::input::corpus::{
    Cut, Description, Events, Format, Options, Parser, Part, Passage, Start, lines,
};
use crate::input::records::Remark;
use crate::input::spreadsheet::without_escapes;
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
    /// The format that the lines are, or were converted from.
    format: Format,
    suggestion: Suggestion,
}

pub fn open(head: &Head, options: &Options) -> Result<Detected> {
    let has_whole_line = head.is_all || head.text.trim_start().contains('\n');
    if !has_whole_line {
        return Ok(Detected::NeedsMore(Arc::new(JsonLines::unseen(options))));
    }
    let is_converted =
        options.format.is_some_and(|it| it.spec().converter.is_some() && it != Format::Json);
    let parser = match JsonLines::new(head.text, options) {
        Err(_) if options.goes_on && !head.is_all => JsonLines::unseen(options),
        Err(_)
            if head.text.trim().is_empty() || is_converted && !lines(head.text).any(is_object) =>
        {
            JsonLines::unseen(options)
        }
        parser => parser?,
    };
    if head.is_all && !head.is_live && !is_converted && options.expected_text().is_empty() {
        check_for_wrapped_list(head.text, &parser.fields[0])?;
    }
    Ok(Detected::Known(Arc::new(parser)))
}

/// Refuses a file that is one object around a list of records, which would all become one document.
fn check_for_wrapped_list(whole: &str, text_field: &str) -> Result<()> {
    let object = Object::parse(whole, &[text_field]).unwrap_or_default();
    let holds_records = |json: &str| {
        json.strip_prefix('[').is_some_and(|it| it.trim_start().starts_with(['{', '[']))
    };
    match object.holder(text_field) {
        Some((key, json)) if holds_records(json) => Err(Error::data(format!(
            "this is one object, whose records seem to be in the list `{key}`"
        ))
        .remedy("save that list alone, or name the `text` to read the object as one document")),
        _ => Ok(()),
    }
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
        let records = || lines(head).filter_map(valid_object);
        let Some(first) = records().next() else {
            return Err(Error::data("none of the first lines is a JSON object")
                .line(1)
                .remedy("write a whole object on each line, or set `format`"));
        };
        if options.has_no_text {
            return Ok(Self::of(options.text.clone(), 0, options));
        }
        let is_wikiextractor =
            options.format.map_or_else(|| is_article(&first), |it| it == Format::Wikiextractor);
        let mut candidates = candidates(records(), options);
        // One of several fields may first come in a later record.
        let is_seen =
            |name: &&String| candidates.iter().any(|it| it.name.eq_ignore_ascii_case(name));
        let (seen, unseen): (Vec<_>, Vec<_>) = options.expected_text().iter().partition(is_seen);
        let unseen = unseen.into_iter().filter(|_| !seen.is_empty());
        candidates.extend(unseen.map(|name| Candidate { name: name.clone(), values: Vec::new() }));
        let TextFields { chosen, names } = field::choose(&candidates, options)?;
        let mut parser = Self::of(names, chosen.len(), options);
        if is_wikiextractor {
            parser.format = Format::Wikiextractor;
            parser.paths.extend(["id".into(), "title".into()]);
        }
        if options.guess {
            parser.suggestion = Suggestion::among(
                &JsonRecord::columns(records(), &[]),
                &parser.fields[..parser.read],
            );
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
    fn of(fields: Vec<String>, read: usize, options: &Options) -> Self {
        let labelling = options.labelling.clone();
        let format = options.format.unwrap_or(Format::Jsonl);
        let named = fields[..read].iter().chain(labelling.names()).cloned();
        let paths = named.chain(format.spec().own_id.map(str::to_owned)).collect();
        Self { fields, read, paths, labelling, format, suggestion: Suggestion::default() }
    }

    fn take(
        &self,
        record: &Object,
        line: &str,
        number: u64,
        events: &mut dyn Events,
    ) -> Result<()> {
        let texts =
            if self.read == 0 { Ok(Vec::new()) } else { texts(record, &self.fields[..self.read]) };
        let label = |events: &mut dyn Events| {
            self.labelling.apply(
                |name| record.field(name),
                |_| &self.labelling.notation,
                number,
                events,
            )
        };
        let own = |name: &str| record.field(name).to_id().ok().filter(|value| !value.is_empty());
        let joined = |texts: &[Option<String>]| {
            Vec::from_iter(texts.iter().flatten().map(String::as_str)).join("\n")
        };
        match &texts {
            Ok(texts) if self.format == Format::Wikiextractor => {
                events.ledger().records += 1;
                let title = own("title")
                    .filter(|_| self.fields[..self.read] == ["text"])
                    .unwrap_or_default();
                let article =
                    Extracted { id: own("id").as_deref(), title: &title, text: &joined(texts) }
                        .emit(number, events);
                return if article? { label(events) } else { Ok(()) };
            }
            Ok(texts) if self.format.spec().is_one_document => {
                events.ledger().records += 1;
                events.open(Part::Block, number, None);
                label(events)?;
                return articles::paragraphs(lines(&joined(texts)), number, events);
            }
            _ => events.record(number, self.format.spec().own_id.and_then(own).as_deref()),
        }
        label(events)?;
        match texts {
            Ok(texts) => texts.iter().zip(&self.fields).try_for_each(|(text, name)| {
                if self.read > 1 {
                    events.ledger().note_field(name, text.is_some());
                }
                if text.is_none() {
                    events.ledger().record(Event::MissingFields, 1, Some(number), name);
                }
                events.paragraphs(&without_escapes(text.as_deref().unwrap_or_default()), number)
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

fn take_remark(remark: Remark, line: u64, events: &mut dyn Events) {
    match remark {
        Remark::Bad { why, bytes } => {
            events.record(line, None);
            // The line that stands for the record is far shorter than it was.
            events.ledger().bytes += bytes as u64;
            events.bad_record(line, bytes, &why);
        }
        Remark::WithoutText { what } => {
            events.ledger().record(Event::RecordsWithoutText, 1, Some(line), &what)
        }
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

impl Parser for JsonLines {
    fn describe(&self) -> Description {
        let Self { format, fields, suggestion, .. } = self;
        let natural = if format.spec().is_one_document { Part::File } else { Part::Block };
        Description {
            format: *format,
            natural,
            fields: fields.clone(),
            suggestion: suggestion.clone(),
        }
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<Cut> {
        memchr::memrchr(b'\n', bytes).map(|at| Cut::before_record(at + 1))
    }

    fn parse(&self, passage: Passage, events: &mut dyn Events) -> Result<()> {
        let Passage { text, line: first_line, .. } = passage;
        for (line, number) in
            lines(text).zip(first_line..).filter(|(line, _)| !line.trim().is_empty())
        {
            if let Some(remark) =
                Remark::of_line(line).filter(|_| self.format.spec().converter.is_some())
            {
                take_remark(remark, number, events);
                continue;
            }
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
