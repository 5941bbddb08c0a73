//! Chooses the field of a record that holds its text, and suggests a use for the others.

use std::collections::HashSet;

use serde::Serialize;

use super::Options;
use crate::input::delimited::is_prose;
use crate::run::error::{Error, Result, suggest};
use crate::text::numbers::number;

/// A field of text, and its values in the first records.
pub struct Candidate {
    pub name: String,
    pub values: Vec<String>,
}

/// The index of the field of this name, in its own case or else in any. `what` names such a field in
/// the error.
pub fn find<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    name: &str,
    what: &str,
) -> Result<usize> {
    let exact = names.clone().position(|known| known == name);
    let found = exact.or_else(|| names.clone().position(|known| known.eq_ignore_ascii_case(name)));
    // Keys can be data, such as addresses, so only a few plain ones are offered.
    let is_plain = |known: &&str| {
        known.len() <= 64 && known.chars().all(|c| c.is_alphanumeric() || " _-.()".contains(c))
    };
    found.ok_or_else(|| {
        let offered = names.filter(is_plain).take(100);
        Error::usage(format!("there is no {what} `{name}`")).remedy(suggest(name, offered))
    })
}

/// The fields that hold a file's text.
pub struct TextFields {
    /// The indices, among the candidates, of the fields to read.
    pub chosen: Vec<usize>,
    /// The names of those fields, and then of the others that hold prose.
    pub names: Vec<String>,
}

pub fn choose(fields: &[Candidate], options: &Options) -> Result<TextFields> {
    let values = |field: usize| fields[field].values.iter().map(String::as_str);
    let named =
        |name: &str| find(fields.iter().map(|field| field.name.as_str()), name, "text field");
    let mut prose = Vec::from_iter((0..fields.len()).filter(|&field| is_prose(values(field))));
    if prose.is_empty() {
        prose.extend((0..fields.len()).filter(|&field| {
            values(field).any(|value| !value.is_empty() && number(value).is_none())
        }));
    }
    let names =
        |indices: &[usize]| Vec::from_iter(indices.iter().map(|&index| fields[index].name.clone()));
    let usual = Vec::from_iter(options.usual_text.iter().filter_map(|name| named(name).ok()));
    let chosen = match (options.text.first(), named("text").ok(), &prose[..]) {
        (Some(_), ..) => options.text.iter().map(|name| named(name)).collect::<Result<_>>()?,
        _ if !usual.is_empty() => usual,
        (None, Some(field), _) | (None, None, &[field]) => vec![field],
        (None, None, []) if fields.len() == 1 => vec![0],
        (None, None, []) => {
            return Err(Error::data("no field of the first records holds text")
                .remedy("name it with `text`, or set `format`"));
        }
        (None, None, several) => {
            let longest = *several
                .iter()
                .max_by_key(|&&field| values(field).map(str::len).sum::<usize>())
                .expect("there are several");
            if !options.guess {
                let all = names(&several[..several.len().min(20)]).join("`, `");
                let name = &fields[longest].name;
                return Err(Error::usage(format!(
                    "the text could be in any of the fields `{all}`"
                ))
                .remedy(format!(
                    "name one or more, as in `text = {name:?}` or --text; or set `format = \"plain\"`"
                )));
            }
            vec![longest]
        }
    };
    prose.retain(|field| !chosen.contains(field));
    let names = names(&[&chosen[..], &prose].concat());
    Ok(TextFields { chosen, names })
}

/// What `init` proposes for a file, beside the fields of its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Suggestion {
    pub id: Option<String>,
    pub keep: Vec<String>,
    pub sheet: Option<String>,
}

impl Suggestion {
    const MAX_KEPT: usize = 8;

    /// Drops what does not suit another file of the same corpus.
    pub fn restrict_to(&mut self, other: &Self) {
        self.id.take_if(|id| other.id.as_ref() != Some(id));
        self.keep.retain(|name| other.keep.contains(name));
    }

    /// Takes the first field that is named like an id and tells the first records apart, and the short fields that
    /// are not the text.
    pub(super) fn among(fields: &[Candidate], text: &[String]) -> Self {
        let others =
            fields.iter().filter(|field| !field.name.is_empty() && !text.contains(&field.name));
        let is_id = |field: &&Candidate| {
            let name = field.name.to_lowercase();
            let last_word = name.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
            let distinct = HashSet::<_>::from_iter(field.values.iter().filter(|it| !it.is_empty()));
            (["id", "key", "uuid", "guid", "doi", "docid", "pmid", "url"].contains(&last_word)
                || field.name.ends_with("Id"))
                && distinct.len() == field.values.len()
        };
        let id =
            others.clone().filter(is_id).min_by_key(|field| !field.name.eq_ignore_ascii_case("id"));
        let is_worth_keeping = |field: &&Candidate| {
            id.is_none_or(|id| id.name != field.name && id.values != field.values)
                && field.values.iter().any(|value| !value.is_empty())
                && field.values.iter().all(|value| value.len() <= 200)
        };
        let keep =
            others.filter(is_worth_keeping).take(Self::MAX_KEPT).map(|field| field.name.clone());
        Self { keep: keep.collect(), id: id.map(|field| field.name.clone()), sheet: None }
    }
}
