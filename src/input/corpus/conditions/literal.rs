//! The values that a condition names, and how a record's value compares with one.

use std::cmp::Ordering;

use unicode_normalization::UnicodeNormalization;

use super::dates::{Date, Period};
use super::numbers::Number;
use super::{Notation, Scalar};
use crate::run::error::{Error, Result};

const TRUE: [&str; 11] =
    ["true", "1", "1.0", "yes", "y", "t", "on", "wahr", "vrai", "verdadero", "ja"];
const FALSE: [&str; 11] =
    ["false", "0", "0.0", "no", "n", "f", "off", "falsch", "faux", "falso", "nein"];
/// Against these, a value such as 1500000000 is as likely to be a time as a count.
const LIKELY_YEARS: std::ops::RangeInclusive<u16> = 1900..=2040;

/// A value of a condition, with all that it can stand for.
#[derive(Clone, Debug)]
pub struct Literal {
    pub text: String,
    pub is_quoted: bool,
    number: Option<Number>,
    period: Option<Period>,
}

/// How a record's value compares with a literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Fails,
    /// A word such as `n/a` stands where a number or a date should, so the value is missing.
    Unordered,
    /// The value should be a number, a date or a truth, and cannot be read as one.
    Malformed,
    Holds,
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::Fails }
    }
}

fn truth(text: &str) -> Option<bool> {
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_among(&TRUE) { Some(true) } else { is_among(&FALSE).then_some(false) }
}

fn has_digits(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn is_true_or_false(text: &str) -> bool {
    text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
}

impl Literal {
    /// A value for `=` and `!=`. In quotes it is no number, truth or null, but it may be a date.
    pub fn to_match(text: &str, is_quoted: bool) -> Result<Self, String> {
        let is_range = text.starts_with(|c: char| c.is_ascii_digit()) && text.contains("..");
        let problem = match text {
            _ if is_quoted => None,
            "None" => Some("write null for a missing value"),
            _ if text.starts_with('*') || text.ends_with('*') => Some("a pattern needs ~ or !~"),
            _ => is_range.then_some("a range needs two conditions"),
        };
        if let Some(problem) = problem {
            return Err(format!("{problem}; put `{text}` in quotes if it is text"));
        }
        let number = Number::plain(text).filter(|_| !is_quoted);
        let period = match Self::period(text) {
            _ if number.is_some() => Period::of_number(text),
            Err(problem) if !is_quoted => return Err(problem + ", or in quotes if it is text"),
            period => period.unwrap_or_default(),
        };
        Ok(Self { text: text.into(), is_quoted, number, period })
    }

    /// A value for `<`, `<=`, `>` and `>=`, where a number or a date in quotes stays one.
    pub fn to_order_by(text: &str, is_quoted: bool) -> Result<Self, String> {
        let (number, period) = match Number::readings(text, None)[..] {
            [] => (None, Self::period(text)?),
            [number] => (Some(number), Period::of_number(text)),
            _ => return Err(format!("`{text}` could be two numbers; write it as in 1250 or 1.25")),
        };
        let starts_with_year = text
            .split_once('-')
            .is_some_and(|(year, _)| year.len() == 4 && year.parse::<u16>().is_ok());
        if starts_with_year && period.is_none() {
            return Err(format!("the date `{text}` is in no calendar; write it as in 2026-12-31"));
        }
        let literal = Self { text: text.into(), is_quoted, number, period };
        // Such as `10%`, `$10` and `1.10.0`, whose order as text is not the one that is meant.
        let is_amount =
            text.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(char::is_numeric);
        if is_amount && !literal.is_typed() && !is_quoted {
            return Err(format!(
                "`{text}` is no number or date; put it in quotes to compare as text"
            ));
        }
        Ok(literal)
    }

    pub fn is_typed(&self) -> bool {
        self.number.is_some() || self.period.is_some()
    }

    fn period(text: &str) -> Result<Option<Period>, String> {
        let problem = match Date::of(text) {
            Date::Other => return Ok(None),
            Date::Readings(periods) if periods.len() == 1 => return Ok(Some(periods[0])),
            Date::Readings(_) => "could have its day or its month first",
            Date::ShortYear => "has no whole year",
            Date::Impossible => "is in no calendar",
        };
        Err(format!("the date `{text}` {problem}; write it as in 2026-12-31"))
    }

    pub fn is_null(&self) -> bool {
        !self.is_quoted && self.text.eq_ignore_ascii_case("null")
    }

    pub fn is_truth(&self) -> bool {
        !self.is_quoted && is_true_or_false(&self.text)
    }

    pub fn matches(&self, value: &Scalar, notation: &Notation) -> Result<Verdict> {
        let own = value.text();
        if self.is_null() {
            return Ok((own.is_empty() || own.eq_ignore_ascii_case("null")).into());
        } else if own == self.text || !own.is_ascii() && own.nfc().eq(self.text.nfc()) {
            return Ok(Verdict::Holds);
        } else if own.is_empty() {
            return Ok(Verdict::Fails);
        } else if self.is_truth() {
            let verdict = truth(own).map(|own| (Some(own) == truth(&self.text)).into());
            let is_missing = ["null", "na", "n/a"].iter().any(|it| it.eq_ignore_ascii_case(own));
            return Ok(verdict.unwrap_or(if is_missing {
                Verdict::Fails
            } else {
                Verdict::Malformed
            }));
        } else if !self.is_quoted
            && ["yes", "no", "1", "0"].contains(&&*self.text)
            && truth(own).is_some()
        {
            return Ok((truth(own) == truth(&self.text)).into());
        }
        Ok(match self.compare_typed(value, notation, Ordering::is_eq)? {
            Some(holds) => holds.into(),
            None if self.number.is_none()
                && self.period.is_some()
                && (!self.is_quoted && has_digits(own) || Date::of(own) == Date::Impossible) =>
            {
                Verdict::Malformed
            }
            None => Verdict::Fails,
        })
    }

    /// Judges a record's value by its order. `accepts` is given the order of that value to this
    /// literal.
    pub fn orders(
        &self,
        value: &Scalar,
        notation: &Notation,
        accepts: impl Fn(Ordering) -> bool,
    ) -> Result<Verdict> {
        let own = value.text();
        if own.is_empty() {
            return Ok(Verdict::Fails);
        } else if self.is_typed() {
            let otherwise = if has_digits(own) { Verdict::Malformed } else { Verdict::Unordered };
            return Ok(self.compare_typed(value, notation, accepts)?.map_or(otherwise, Into::into));
        } else if matches!(value, Scalar::Number(_)) || matches!(Date::of(own), Date::Readings(_)) {
            return Err(Error::usage(format!(
                "it is a number or a date, and `{}` is neither",
                self.text
            ))
            .remedy("write a number as in 1.5, or a date as in 2026-12-31"));
        }
        Ok(accepts(own.cmp(&self.text)).into())
    }

    /// Whether `accepts` takes the order of a value to this literal. None unless both are numbers or
    /// both are dates. A value with several readings is an error only if they lead to different
    /// answers.
    fn compare_typed(
        &self,
        value: &Scalar,
        notation: &Notation,
        accepts: impl Fn(Ordering) -> bool,
    ) -> Result<Option<bool>> {
        let as_number = self.compare_numbers(value, notation, &accepts)?;
        let Some(period) = self.period else { return Ok(as_number) };
        let own = value.text();
        let by_date = |own: Period| accepts(own.compare(period));
        if let Some(own) = notation.date_format.as_ref().and_then(|format| format.read(own)) {
            return Ok(Some(by_date(own)));
        }
        let is_likely_date = self.text.len() == 8
            || self.text.parse().is_ok_and(|year: u16| LIKELY_YEARS.contains(&year));
        match (as_number, Period::of_number(own).map(by_date)) {
            (Some(as_number), Some(as_date))
                if as_number != as_date && is_likely_date && own.len() >= 8 =>
            {
                let text = &self.text;
                Err(Error::data("it could be a number or a date, and the answer depends on that")
                    .remedy(format!(
                        "write `{text}` as a date such as 2026-01-01, or as `{text}.0`"
                    )))
            }
            (None, None) => compare_dates(own, by_date),
            (as_number, as_date) => Ok(as_number.or(as_date)),
        }
    }

    fn compare_numbers(
        &self,
        value: &Scalar,
        notation: &Notation,
        accepts: impl Fn(Ordering) -> bool,
    ) -> Result<Option<bool>> {
        let Some(number) = self.number else { return Ok(None) };
        let readings = match (value, notation.decimal_mark) {
            (Scalar::Number(_), _) => Number::readings(value.text(), None),
            (_, None) if notation.doubts_the_point => Number::by_either_mark(value.text()),
            (_, mark) => Number::readings(value.text(), mark),
        };
        agreed(readings.into_iter().map(|own| accepts(own.compare(number))), || {
            Error::data("its comma or point could start the decimals or group the thousands")
                .remedy("set `decimal_mark` to \"comma\" or \"point\"")
        })
    }
}

fn compare_dates(own: &str, accepts: impl Fn(Period) -> bool) -> Result<Option<bool>> {
    let unclear = |problem: &str| {
        Error::data(problem).remedy("set `date_format`, as in \"%d/%m/%Y\" or \"%d.%m.%y\"")
    };
    match Date::of(own) {
        Date::Readings(periods) => agreed(periods.into_iter().map(accepts), || {
            unclear("its date could have the day or the month first")
        }),
        Date::ShortYear => Err(unclear("its date has no whole year")),
        Date::Impossible | Date::Other => Ok(None),
    }
}

/// The answer that all readings give, if there are any.
fn agreed(
    mut answers: impl Iterator<Item = bool>,
    disagreement: impl FnOnce() -> Error,
) -> Result<Option<bool>> {
    let first = answers.next();
    if answers.all(|other| Some(other) == first) { Ok(first) } else { Err(disagreement()) }
}
