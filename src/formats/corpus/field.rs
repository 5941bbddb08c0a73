//! Chooses the field of a record that holds its text.

use super::Options;
use crate::formats::delimited::{is_prose, number};
use crate::run::error::{Error, Result, suggest};

/// A field of text, and its values in the first records.
pub struct Candidate {
    pub name: String,
    pub values: Vec<String>,
}

/// The place of the field to read, and the names of that field and of the others that hold prose.
pub fn choose(fields: &[Candidate], options: &Options) -> Result<(usize, Vec<String>)> {
    let values = |field: usize| fields[field].values.iter().map(String::as_str);
    let named = |name: &str| {
        let exact = fields.iter().position(|field| field.name == name);
        exact.or_else(|| fields.iter().position(|field| field.name.eq_ignore_ascii_case(name)))
    };
    let mut prose = Vec::from_iter((0..fields.len()).filter(|&field| is_prose(values(field))));
    if prose.is_empty() {
        prose.extend((0..fields.len()).filter(|&field| {
            values(field).any(|value| !value.is_empty() && number(value).is_none())
        }));
    }
    let names =
        |places: &[usize]| Vec::from_iter(places.iter().map(|&place| fields[place].name.clone()));
    let chosen = match (&options.text, named("text"), &prose[..]) {
        (Some(name), ..) => named(name).ok_or_else(|| {
            let known = fields.iter().map(|field| field.name.as_str());
            Error::usage(format!("there is no text field `{name}`")).remedy(suggest(name, known))
        })?,
        (None, Some(field), _) | (None, None, &[field]) => field,
        (None, None, []) if fields.len() == 1 => 0,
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
                let (all, name) = (names(several).join("`, `"), &fields[longest].name);
                return Err(Error::usage(format!(
                    "the text could be in any of the fields `{all}`"
                ))
                .remedy(format!(
                    "name one, as in `text = {name:?}` or --text; or set `format = \"plain\"`"
                )));
            }
            longest
        }
    };
    prose.retain(|&field| field != chosen);
    prose.insert(0, chosen);
    Ok((chosen, names(&prose)))
}
