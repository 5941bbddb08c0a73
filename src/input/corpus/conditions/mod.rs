//! The conditions of `where`, such as `status = open` and `date >= 2026-01`.
//!
//! Values are compared as what they are: numbers, dates, truths or text. A condition that could mean
//! two things is refused, and so is a record's value on which the answer would be a guess.

mod column;
mod dates;
mod literal;
mod numbers;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::str::FromStr;

use regex::Regex;
use serde::{Deserialize, Serialize};

pub use self::dates::{DateFormat, Period};
use self::literal::Literal;
pub use self::literal::Verdict;
pub use self::numbers::DecimalMark;
use super::json::{Field, Scalar};
use crate::run::error::{Error, Result};

/// The signs of comparison. Each comes before the shorter signs that it starts with.
const SIGNS: [&str; 9] = ["==", "!=", "!~", "<=", ">=", "=", "~", "<", ">"];
const QUOTES: [char; 2] = ['"', '\''];
/// Typographic quotes and the brackets of a list, which would otherwise become part of a value.
const STRAY_OPENERS: [char; 11] = ['"', '\'', '“', '‘', '„', '«', '`', '[', '(', '{', '”'];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Condition {
    pub field: String,
    #[serde(skip)]
    sign: &'static str,
    test: Test,
    written: Written,
}

/// A condition as the user gave it. A worker gets it in this form, since its display loses the quotes
/// within values.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Written {
    Text(String),
    AnyOf { field: String, values: Vec<(String, bool)> },
}

impl From<Condition> for Written {
    fn from(condition: Condition) -> Self {
        condition.written
    }
}

impl TryFrom<Written> for Condition {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Text(text) => text.parse(),
            Written::AnyOf { field, values } => Self::any_of(field, &values),
        }
    }
}

#[derive(Clone, Debug)]
enum Test {
    AnyOf(Vec<Literal>),
    Order(Literal),
    Pattern(Regex),
}

/// How the records write their numbers and dates, where the values themselves leave that open.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
pub struct Notation {
    /// The decimal mark of the numbers that --where compares [default: detected]
    #[arg(long, value_name = "MARK", requires = "conditions")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal_mark: Option<DecimalMark>,
    /// The format of the dates that --where compares, such as %d/%m/%Y [default: detected]
    #[arg(long, value_name = "FORMAT", requires = "conditions")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_format: Option<DateFormat>,
    /// Whether `12.000` may be twelve thousand, as in a table with semicolons.
    #[arg(skip)]
    #[serde(skip)]
    pub doubts_the_point: bool,
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || {
            format!("`{text}` is not a field, a sign (=, !=, <, <=, >, >=, ~ or !~) and a value")
        };
        let (field, rest) = text.split_at(text.find(['=', '!', '<', '>', '~']).ok_or_else(wrong)?);
        let sign = SIGNS.into_iter().find(|sign| rest.starts_with(sign)).ok_or_else(wrong)?;
        let field = field.trim().to_owned();
        let value = rest[sign.len()..].trim();
        if field.is_empty() || value.is_empty() || value.starts_with(['=', '<', '>', '~']) {
            return Err(wrong());
        }
        let whole = || match quoted(value) {
            Some((inner, "")) => Ok(inner),
            Some((_, rest)) if rest.trim_start().starts_with(['|', ',']) => {
                Err("only the whole of a pattern can be in quotes, as in 'spam|private'".into())
            }
            _ => single_value(value),
        };
        let test = match sign {
            "~" | "!~" => whole().and_then(|pattern| {
                let compiled = Regex::new(pattern).map(Test::Pattern);
                compiled.map_err(|_| format!("`{pattern}` is no regular expression"))
            }),
            "=" | "==" | "!=" => alternatives(value).map(Test::AnyOf),
            _ if value.contains('|') => Err("only = and != take several values".into()),
            _ if value.contains(['<', '>']) && quoted(value).is_none() => {
                Err("a range needs two conditions, as in `n > 1` and `n < 100`".into())
            }
            _ => whole().and_then(|text| {
                let literal = Literal::to_order_by(text, text != value)?;
                if field.parse::<f64>().is_ok() && !literal.is_typed() && !literal.is_quoted {
                    return Err("the field has to come first, or the value to be in quotes".into());
                }
                Ok(Test::Order(literal))
            }),
        };
        let test = test.map_err(|problem| format!("in `{text}`, {problem}"))?;
        Ok(Self { field, sign, test, written: Written::Text(text.to_owned()) })
    }
}

/// What is within the quotes that the text starts with, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    QUOTES.into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote))
}

/// Refuses a value that seems to hold further conditions.
fn single_value(value: &str) -> Result<&str, String> {
    if [" and ", " or ", " AND ", " OR ", " & ", "&&", "||"].iter().any(|word| value.contains(word))
    {
        return Err(
            "there seem to be several conditions; give each by itself, or put the value in quotes"
                .into(),
        );
    }
    Ok(value)
}

/// Values with `|` between them, each bare or in quotes.
fn alternatives(mut rest: &str) -> Result<Vec<Literal>, String> {
    let unclear = || {
        "it is unclear where a value ends; write several as in spam|private, and one with a comma or a bracket in straight quotes".to_owned()
    };
    let mut literals = Vec::new();
    loop {
        let after = if let Some((inner, after)) = quoted(rest) {
            literals.push(Literal::to_match(inner, true)?);
            after
        } else {
            let (bare, after) = rest.split_at(rest.find('|').unwrap_or(rest.len()));
            let bare = single_value(bare)?.trim();
            if bare.is_empty() || bare.starts_with(STRAY_OPENERS) || bare.contains([',', ';']) {
                return Err(single_value(rest).err().unwrap_or_else(unclear));
            }
            literals.push(Literal::to_match(bare, false)?);
            after
        };
        match after.trim_start().strip_prefix('|') {
            Some(more) => rest = more.trim_start(),
            None if after.trim().is_empty() => return Ok(literals),
            None => return Err(single_value(after).err().unwrap_or_else(unclear)),
        }
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let spell =
            |it: &Literal| if it.is_quoted { format!("{:?}", it.text) } else { it.text.clone() };
        let value = match &self.test {
            Test::AnyOf(literals) => Vec::from_iter(literals.iter().map(spell)).join("|"),
            Test::Order(literal) => spell(literal),
            Test::Pattern(pattern) => pattern.as_str().to_owned(),
        };
        write!(f, "{} {} {value}", self.field, self.sign)
    }
}

impl Condition {
    /// The condition that a field equals one of these values. Each comes with whether it was written in
    /// quotes.
    pub fn any_of(field: String, values: &[(String, bool)]) -> Result<Self, String> {
        let literals = values.iter().map(|(text, is_quoted)| Literal::to_match(text, *is_quoted));
        let test = Test::AnyOf(literals.collect::<Result<_, _>>()?);
        let written = Written::AnyOf { field: field.clone(), values: values.to_vec() };
        Ok(Self { field, sign: "=", test, written })
    }

    /// Whether a record's field meets the condition. A list has to have one item that fits, or for `!=`
    /// and `!~` none.
    pub fn judge(&self, field: &Field, notation: &Notation) -> Result<Verdict> {
        let mut best = Ok(Verdict::Fails);
        field.for_each_scalar(&mut |value| {
            if let Ok(so_far) = best
                && so_far != Verdict::Holds
            {
                best = self.fits(&value, notation).map(|verdict| verdict.max(so_far));
            }
        });
        let about =
            |error: Error| error.about(format_args!("`where` cannot compare `{}`", self.field));
        Ok(match best.map_err(about)? {
            Verdict::Holds if self.sign.starts_with('!') => Verdict::Fails,
            Verdict::Fails if self.sign.starts_with('!') => Verdict::Holds,
            verdict => verdict,
        })
    }

    fn fits(&self, value: &Scalar, notation: &Notation) -> Result<Verdict> {
        let is_object = matches!(value, Scalar::Object(_));
        match &self.test {
            Test::Pattern(pattern) => Ok(pattern.is_match(value.text()).into()),
            Test::AnyOf(literals)
                if !is_object || literals.iter().all(|it| it.is_null() || it.text.is_empty()) =>
            {
                // Beside other words, as in `true|unknown`, a value need not be a truth.
                let are_truths = literals.iter().all(|it| it.is_truth() || it.is_null());
                literals.iter().try_fold(Verdict::Fails, |best, literal| {
                    let verdict = literal.matches(value, notation)?;
                    let is_excused =
                        verdict == Verdict::Malformed && literal.is_truth() && !are_truths;
                    Ok(if is_excused { best } else { best.max(verdict) })
                })
            }
            Test::Order(literal) if !is_object => {
                literal.orders(value, notation, |order| match order {
                    Ordering::Less => self.sign.starts_with('<'),
                    Ordering::Equal => self.sign.ends_with('='),
                    Ordering::Greater => self.sign.starts_with('>'),
                })
            }
            _ => Err(Error::usage("it is an object")
                .remedy(format!("name a field within it, as in `{}.name`", self.field))),
        }
    }
}
