//! Puts the values of a field into groups: each value by itself, bins of numbers, or periods.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta};
use serde_json::Value;

use crate::input::corpus::{Notation, Period};
use crate::run::error::{Error, Result, suggest};

/// A chart has at most so many bins or periods, or so many bars.
const CHARTED_STEPS: usize = 40;
const CHARTED_BARS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Value,
    /// Bins of this width. For dates it counts years.
    Bins(f64),
    Year,
    Quarter,
    Month,
    Day,
}

#[derive(Clone)]
pub struct Grouping {
    pub field: String,
    pub unit: Unit,
}

/// What names a group. Groups sort by it, with the documents that lack a value last.
#[derive(Clone, Debug)]
pub enum Key {
    Number(f64),
    /// A quarter, a month or a day: its first day, and its name.
    Period(NaiveDate, String),
    Text(String),
    Missing,
}

impl Grouping {
    /// Reads `FIELD` or `FIELD:UNIT`, for a model that keeps these fields.
    pub fn parse(text: &str, kept: &[String]) -> Result<Self> {
        let is_field = |name: &str| name == "id" || kept.iter().any(|it| it == name);
        let (field, unit) = text.rsplit_once(':').filter(|_| !is_field(text)).unwrap_or((text, ""));
        if !is_field(field) {
            let remedy = match kept {
                [] => "build it with the field in its corpus's `keep`".into(),
                _ => {
                    suggest(field, kept.iter().map(String::as_str))
                        + ", or build it with the field in its corpus's `keep`"
                }
            };
            return Err(Error::usage(format!("this model keeps no field `{field}`")).remedy(remedy));
        }
        let unit = match (unit.trim(), unit.trim().parse::<f64>()) {
            ("", _) => Unit::Value,
            ("year", _) => Unit::Year,
            ("quarter", _) => Unit::Quarter,
            ("month", _) => Unit::Month,
            ("day", _) => Unit::Day,
            ("decade", _) => Unit::Bins(10.0),
            (_, Ok(width)) if width > 0.0 && width.is_finite() => Unit::Bins(width),
            _ => {
                return Err(Error::usage(format!("`{unit}` is no period and no width")).remedy(format!(
                    "write {field}:year, :quarter, :month or :day, or the width of a bin, as in {field}:10"
                )));
            }
        };
        Ok(Self { field: field.into(), unit })
    }
}

impl Unit {
    /// The key of each of a field's different values.
    pub fn keys(self, values: &[String], notation: &Notation) -> Result<Vec<Key>> {
        match self {
            Self::Value => Ok(by_day(values, notation).unwrap_or_else(|| by_value(values))),
            Self::Bins(width) => {
                let bin = |number: f64| {
                    // 0.3 is a little less than three times 0.1.
                    let start = (number / width + 1e-9).floor() * width;
                    Key::Number(format!("{start:.12e}").parse().unwrap_or(start))
                };
                let years = |_| {
                    let dates = notation.dates(values, |a, b| a.start.year() == b.start.year())?;
                    Ok(dates.into_iter().map(|date| Some(date?.start.year().into())).collect())
                };
                let numbers = notation
                    .numbers(values)
                    .or_else(|first| years(()).map_err(|_: Error| first))?;
                Ok(numbers.into_iter().map(|number| number.map_or(Key::Missing, bin)).collect())
            }
            _ => {
                let key = |period: Period| self.key_of(period.start);
                let of_date = |(date, value): (Option<Period>, &String)| match date {
                    None => Ok(Key::Missing),
                    Some(date)
                        if key(date) == self.key_of(date.end - TimeDelta::nanoseconds(1)) =>
                    {
                        Ok(key(date))
                    }
                    Some(_) => Err(Error::data(format!("{value:?} spans several such periods"))
                        .remedy("group by a longer period")),
                };
                notation
                    .dates(values, |a, b| key(a) == key(b))?
                    .into_iter()
                    .zip(values)
                    .map(of_date)
                    .collect()
            }
        }
    }

    fn key_of(self, time: NaiveDateTime) -> Key {
        let (year, month) = (time.year(), time.month());
        let first_of =
            |month| NaiveDate::from_ymd_opt(year, month, 1).expect("every month has a first day");
        let quarter = month.div_ceil(3);
        match self {
            Self::Quarter => Key::Period(first_of(3 * quarter - 2), format!("{year}-Q{quarter}")),
            Self::Month => Key::Period(first_of(month), format!("{year}-{month:02}")),
            Self::Day => Key::Period(time.date(), time.date().to_string()),
            _ => Key::Number(year.into()),
        }
    }

    /// The finest unit under which a field's values make a chart, if there is one.
    pub fn for_a_chart(values: &[String], notation: &Notation) -> Option<Self> {
        let groups = |unit: Self| {
            let keys = BTreeSet::from_iter(unit.keys(values, notation).ok()?);
            Some(keys.iter().filter(|&key| *key != Key::Missing).count())
        };
        let fits =
            |&unit: &Self| groups(unit).is_some_and(|count| (2..=CHARTED_STEPS).contains(&count));
        let periods = [Self::Day, Self::Month, Self::Quarter, Self::Year];
        let numbers = notation.numbers(values).map(|all| Vec::from_iter(all.into_iter().flatten()));
        let range = match &numbers {
            Ok(all) if all.len() > 1 => {
                all.iter().copied().fold(f64::MIN, f64::max)
                    - all.iter().copied().fold(f64::MAX, f64::min)
            }
            _ => 100.0,
        };
        let least = 10f64.powi((range / 100.0).log10().floor().clamp(-12.0, 18.0) as i32);
        let bins = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0].map(|factor| Self::Bins(factor * least));
        let by_value = Some(Self::Value)
            .filter(|&unit| groups(unit).is_some_and(|count| (2..=CHARTED_BARS).contains(&count)));
        let by_period = || periods.into_iter().find(fits);
        let by_bin = || bins.into_iter().find(fits);
        if numbers.is_ok() {
            by_value.or_else(by_period).or_else(by_bin)
        } else {
            by_period().or(by_value).or_else(by_bin)
        }
    }
}

/// Dates as they are written, in the order of time. None unless each value is a day of its own, and no number.
fn by_day(values: &[String], notation: &Notation) -> Option<Vec<Key>> {
    let key = |(day, text): (Key, &String)| match day {
        Key::Period(day, _) if text.parse::<f64>().is_err() => Some(Key::Period(day, text.clone())),
        _ => text.is_empty().then_some(Key::Missing),
    };
    let days = Unit::Day.keys(values, notation).ok()?;
    let keys: Vec<_> = days.into_iter().zip(values).map(key).collect::<Option<_>>()?;
    (BTreeSet::from_iter(&keys).len() == keys.len()).then_some(keys)
}

/// They are numbers if all are written as JSON would write them, which `007` and `1.10` are not.
fn by_value(values: &[String]) -> Vec<Key> {
    let as_number = |text: &String| {
        let number = text.parse::<f64>().ok().filter(|number| number.abs() < 1e15)?;
        (number.to_string() == text.strip_suffix(".0").unwrap_or(text)).then_some(number)
    };
    let are_numbers = values.iter().all(|text| text.is_empty() || as_number(text).is_some());
    let key = |text: &String| match as_number(text) {
        _ if text.is_empty() => Key::Missing,
        Some(number) if are_numbers => Key::Number(number),
        _ => Key::Text(text.clone()),
    };
    values.iter().map(key).collect()
}

impl Key {
    /// Where it lies along a line, if it has an order.
    pub fn place(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(number + 0.0),
            Self::Period(first, _) => Some(first.num_days_from_ce().into()),
            Self::Text(_) | Self::Missing => None,
        }
    }

    pub fn to_value(&self) -> Value {
        match *self {
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 1e18 => {
                (number as i64).into()
            }
            Self::Number(number) => number.into(),
            Self::Period(_, ref text) | Self::Text(ref text) => text.as_str().into(),
            Self::Missing => Value::Null,
        }
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(own), Self::Text(other)) => own.cmp(other),
            // The keys of one field are all of one kind, or missing.
            _ => match (self.place(), other.place()) {
                (Some(own), Some(other)) => own.total_cmp(&other),
                _ => matches!(self, Self::Missing).cmp(&matches!(other, Self::Missing)),
            },
        }
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key {}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn keys(unit: Unit, values: &[&str]) -> Result<Value> {
        let values = Vec::from_iter(values.iter().map(|&it| it.to_owned()));
        Ok(unit.keys(&values, &Notation::default())?.iter().map(Key::to_value).collect())
    }

    #[test]
    fn values_fall_into_their_bins_and_periods() {
        for (unit, values, expected) in [
            (Unit::Value, &["1790", "1801.0", ""][..], json!([1790, 1801, null])),
            (Unit::Value, &["007", "7"], json!(["007", "7"])),
            (Unit::Bins(10.0), &["1799", "1800", "-1", "n/a"], json!([1790, 1800, -10, null])),
            (Unit::Bins(0.1), &["0,3", "1,250"], json!([0.3, 1.2])),
            (Unit::Bins(10.0), &["1799-12-31", "1800-01-01"], json!([1790, 1800])),
            (Unit::Year, &["01/02/2026", "2025.0"], json!([2026, 2025])),
            (Unit::Quarter, &["2026-03-31T23:30:00-01:00"], json!(["2026-Q2"])),
            (Unit::Month, &["01/02/2026", "13/02/2026"], json!(["2026-02", "2026-02"])),
            (Unit::Month, &["01/02/2026", "02/13/2026"], json!(["2026-01", "2026-02"])),
            (Unit::Day, &["1769853600"], json!(["2026-01-31"])),
        ] {
            assert_eq!(keys(unit, values).unwrap(), expected, "{values:?}");
        }
    }

    #[test]
    fn dates_by_value_keep_their_spelling_and_sort_by_time() {
        let values = ["01.02.2004", "13.05.2003"].map(String::from);
        let keys = Unit::Value.keys(&values, &Notation::default()).unwrap();
        assert!(keys[1] < keys[0] && keys[0].to_value() == "01.02.2004");
    }

    #[test]
    fn a_value_whose_group_would_be_a_guess_is_refused() {
        for (unit, value, problem) in [
            (Unit::Month, "01/02/2026", "day or its month first"),
            (Unit::Month, "2026", "spans several"),
            (Unit::Year, "1.2.26", "is no date"),
            (Unit::Bins(1.0), "1,250", "two numbers"),
            (Unit::Bins(1.0), "３ kg", "is no number"),
        ] {
            assert!(keys(unit, &[value]).unwrap_err().problem().contains(problem), "{value}");
        }
    }

    #[test]
    fn a_chart_gets_the_finest_unit_that_fits() {
        let unit = |count, value: fn(u32) -> String| {
            Unit::for_a_chart(&Vec::from_iter((0..count).map(value)), &Notation::default())
        };
        assert_eq!(unit(230, |n| (1790 + n).to_string()), Some(Unit::Bins(10.0)));
        assert_eq!(unit(300, |n| format!("2026-{}-{}", n % 12 + 1, n / 12 + 1)), Some(Unit::Month));
        assert_eq!(unit(5, |n| format!("party {n}")), Some(Unit::Value));
        assert_eq!(unit(500, |n| format!("title {n}")), None);
    }
}
