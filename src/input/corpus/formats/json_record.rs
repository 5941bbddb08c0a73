//! One record of JSON on a line: its texts and fields, and mending what Python writes.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::input::corpus::field::Candidate;
use crate::input::corpus::json::{self, Field, Object};

/// Only this many of the first records' fields are taken for a table's columns.
const MAX_COLUMNS: usize = 256;

/// Whether a line starts as an object does.
pub fn is_object(line: &str) -> bool {
    line.trim_start()
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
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

    /// The values at these paths as a table would hold them, with None for one that is missing.
    pub fn cells(&self, paths: &[String]) -> Result<Vec<Option<String>>, String> {
        let object = Object::parse(&self.0, paths).map_err(|cause| why_invalid(&cause))?;
        let cell = |path: &String| {
            let field =
                Some(object.field(path)).filter(|field| !matches!(field, Field::Missing))?;
            let mut parts = Vec::new();
            field.for_each_scalar(&mut |scalar| parts.push(scalar.text().to_owned()));
            Some(parts.join(" "))
        };
        Ok(paths.iter().map(cell).collect())
    }

    /// The outermost fields of some records, as the columns of a table, and then those at the `nested` paths.
    pub fn columns<'a>(
        records: impl Iterator<Item = Cow<'a, str>>,
        nested: &[String],
    ) -> Vec<Candidate> {
        let records = Vec::from_iter(records.take(1000).map(|line| Self::new(&line)));
        let mut names = Vec::<String>::new();
        for record in &records {
            // What is no object has no fields.
            let _ = json::for_each_entry(&record.0, |name, _| {
                if names.len() < MAX_COLUMNS && !names.iter().any(|known| *known == name) {
                    names.push(name.into_owned());
                }
            });
        }
        let is_new = |path: &&String| path.contains('.') && !names.contains(path);
        names.extend(Vec::from_iter(nested.iter().filter(is_new).cloned()));
        let rows = Vec::from_iter(records.iter().filter_map(|record| record.cells(&names).ok()));
        let values = |column: usize| {
            rows.iter().map(|row| row[column].clone().unwrap_or_default()).collect()
        };
        names
            .into_iter()
            .enumerate()
            .map(|(column, name)| Candidate { name, values: values(column) })
            .collect()
    }

    pub fn has_one_field(&self) -> bool {
        let mut count = 0;
        json::for_each_entry(&self.0, |_, _| count += 1).is_ok() && count == 1
    }
}

/// Each field's text, which is empty where it is null. At least one has to be there.
pub fn texts(record: &Object, names: &[String]) -> Result<Vec<Option<String>>, String> {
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
pub fn valid_object(line: &str) -> Option<Cow<'_, str>> {
    let is_valid = |json: &str| is_object(json) && serde_json::from_str::<IgnoredAny>(json).is_ok();
    if is_valid(line) && !has_surrogates(line) {
        return Some(line.into());
    }
    Some(mend(line)).filter(|mended| is_valid(mended)).map(Into::into)
}

pub fn has_surrogates(line: &str) -> bool {
    line.contains("\\ud") || line.contains("\\uD")
}

pub fn why_invalid(cause: &serde_json::Error) -> String {
    format!("not a JSON object at column {}", cause.column())
}

/// Makes valid JSON of what Python writes: `NaN`, `Infinity` and halves of surrogate pairs.
pub fn mend(mut line: &str) -> String {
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
