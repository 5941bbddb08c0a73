//! Reads all the values of one field as numbers or as dates. The clear ones settle how the others are written.

use super::dates::{Date, DateFormat, Period};
use super::numbers::Number;
use super::{DecimalMark, Notation};
use crate::run::error::{Error, Result};

impl Notation {
    /// A value without a digit, such as `n/a`, is missing.
    pub fn numbers(&self, values: &[String]) -> Result<Vec<Option<f64>>> {
        let mark = self.decimal_mark.or(DecimalMark::shown_by(values.iter().map(String::as_str)));
        read_all(values, |value| match Number::readings(value, mark)[..] {
            [number] => Ok(number.as_real()),
            [] => {
                Err(Error::data(format!("{value:?} is no number"))
                    .remedy("mend it, and build again"))
            }
            _ => Err(Error::data(format!("{value:?} could be two numbers"))
                .remedy("say --decimal-mark comma, or --decimal-mark point")),
        })
    }

    /// A value without a digit is missing. `are_alike` says whether two readings of a date come to the same.
    pub fn dates(
        &self,
        values: &[String],
        are_alike: impl Fn(Period, Period) -> bool,
    ) -> Result<Vec<Option<Period>>> {
        let shown = || DateFormat::shown_by(values.iter().map(String::as_str));
        let format = self.date_format.clone().or_else(shown);
        read_all(values, |value| {
            let as_told = format.as_ref().and_then(|format| format.read(value));
            // pandas makes floats of a column of years that has a gap.
            if let Some(period) =
                as_told.or_else(|| Period::of_number(value.trim_end_matches(".0")))
            {
                return Ok(period);
            }
            let problem = match Date::of(value) {
                Date::Readings(all) if all.iter().all(|&it| are_alike(it, all[0])) => {
                    return Ok(all[0]);
                }
                Date::Readings(_) => "could have its day or its month first",
                Date::ShortYear => "has no whole year",
                Date::Impossible | Date::Other => "is no date",
            };
            Err(Error::data(format!("{value:?} {problem}"))
                .remedy("say how the dates are written, as with --date-format %d/%m/%Y"))
        })
    }
}

fn read_all<T>(values: &[String], read: impl Fn(&str) -> Result<T>) -> Result<Vec<Option<T>>> {
    let has_digits = |value: &&String| value.contains(char::is_numeric);
    values
        .iter()
        .map(|value| Some(value).filter(has_digits).map(|it| read(it)).transpose())
        .collect()
}
