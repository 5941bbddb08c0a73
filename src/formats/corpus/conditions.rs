//! The conditions of `where`, such as `status = open` and `date >= 2026-01`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::str::FromStr;

use regex::Regex;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::labels::as_text;
use crate::formats::delimited::grouped_number;

#[derive(Clone, Debug)]
pub struct Condition {
    pub field: String,
    sign: &'static str,
    /// Any of them will do.
    values: Vec<String>,
    /// Whether they are no numbers, even if they look so.
    is_text: bool,
    pattern: Option<Regex>,
}

/// Each before those that it starts with.
const SIGNS: [&str; 9] = ["==", "!=", "!~", "<=", ">=", "=", "~", "<", ">"];

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || {
            format!("`{text}` is not a field, a sign (=, !=, <, <=, >, >=, ~ or !~) and a value")
        };
        let (field, rest) = text.split_at(text.find(['=', '!', '<', '>', '~']).ok_or_else(wrong)?);
        let sign = SIGNS.into_iter().find(|sign| rest.starts_with(sign)).ok_or_else(wrong)?;
        let (field, value) = (field.trim().to_owned(), rest[sign.len()..].trim());
        let unquoted = |quote| {
            value.strip_prefix(quote)?.strip_suffix(quote).filter(|it: &&str| !it.contains(quote))
        };
        let quoted = unquoted('"').or(unquoted('\''));
        let is_joined =
            [" and ", " or ", " AND ", " OR ", "&&", "||"].iter().any(|it| value.contains(it));
        if field.is_empty() || value.is_empty() || value.starts_with(['=', '<', '>']) {
            return Err(wrong());
        } else if quoted.is_none() && is_joined {
            return Err(format!(
                "`{text}` looks like several conditions; give each by itself, or put the value in quotes"
            ));
        }
        if sign.starts_with(['<', '>']) && date_parts(quoted.unwrap_or(value), '/').is_some() {
            return Err(format!(
                "the date in `{text}` cannot be put in order; write it as in 2026-12-31, as the records must"
            ));
        }
        let values = match quoted {
            None if matches!(sign, "=" | "==" | "!=") => {
                value.split('|').map(|it| it.trim().to_owned()).collect()
            }
            _ => vec![quoted.unwrap_or(value).to_owned()],
        };
        let compile = || {
            Regex::new(&values[0]).map_err(|_| format!("`{}` is no regular expression", values[0]))
        };
        let pattern = sign.ends_with('~').then(compile).transpose()?;
        Ok(Self { field, sign, values, is_text: quoted.is_some(), pattern })
    }
}

impl Serialize for Condition {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.field, self.sign, &self.values, self.is_text).serialize(serializer)
    }
}

/// The day, the month, the year and the rest of a date such as `31.12.2026 10:00`.
fn date_parts(text: &str, mark: char) -> Option<(u8, u8, &str, &str)> {
    let (day, rest) = text.split_once(mark)?;
    let (month, rest) = rest.split_once(mark)?;
    let (year, rest) = rest.split_at_checked(4).filter(|it| it.0.parse::<u16>().is_ok())?;
    Some((day.parse().ok()?, month.parse().ok()?, year, rest))
}

/// Like [`compare`], but a time within a day, a month or a year is equal to that. None if `other` is a
/// number or a date, and `own` is not.
fn order(own: &str, other: &str) -> Option<Ordering> {
    let [own, other] = [own, other].map(|text| match date_parts(text, '.') {
        Some((day, month, year, rest)) => format!("{year}-{month:02}-{day:02}{rest}").into(),
        None => Cow::from(text),
    });
    let is_date = |text: &str| {
        let parts = text.split_at_checked(4).filter(|it| it.0.parse::<u16>().is_ok());
        parts.is_some_and(|(_, rest)| rest.is_empty() || rest.starts_with('-'))
    };
    let [dates, numbers] = [
        [&own, &other].map(|it| is_date(it)),
        [&own, &other].map(|it| grouped_number(it).is_some()),
    ];
    match own.strip_prefix(&*other) {
        Some(rest) if dates[1] && rest.starts_with(['-', 'T', ' ']) => Some(Ordering::Equal),
        _ if dates == [true; 2] || numbers == [true; 2] || !(dates[1] || numbers[1]) => {
            Some(compare(&own, &other))
        }
        _ => None,
    }
}

/// As numbers if both are, and else as text.
fn compare(own: &str, other: &str) -> Ordering {
    fn parsed<T: FromStr + PartialOrd>(own: &str, other: &str) -> Option<Ordering> {
        own.parse::<T>().ok()?.partial_cmp(&other.parse().ok()?)
    }
    let as_truth = || parsed::<bool>(&own.to_ascii_lowercase(), &other.to_ascii_lowercase());
    parsed::<i128>(own, other)
        .or_else(|| grouped_number(own)?.partial_cmp(&grouped_number(other)?))
        .or_else(as_truth)
        .unwrap_or_else(|| own.cmp(other))
}

impl Condition {
    pub fn any_of(field: String, values: Vec<String>, is_text: bool) -> Self {
        Self { field, sign: "=", values, is_text, pattern: None }
    }

    /// A list has to have one item that fits, or for `!=` and `!~` none. Null is the empty text.
    pub fn holds_for(&self, value: &Value) -> bool {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().any(|item| self.fits(as_text(item).trim())) != self.sign.starts_with('!')
    }

    /// Whether it fails because the value is no number or date.
    pub fn cannot_order(&self, value: &Value) -> bool {
        let own = value.as_str().map_or("", str::trim);
        self.sign.starts_with(['<', '>'])
            && !own.is_empty()
            && order(own, &self.values[0]).is_none()
    }

    fn fits(&self, own: &str) -> bool {
        let fits = |wanted: &String| match self.sign {
            "=" | "==" | "!=" => own == wanted || !self.is_text && compare(own, wanted).is_eq(),
            _ if own.is_empty() => false,
            sign => match order(own, wanted) {
                Some(Ordering::Less) => sign.starts_with('<'),
                Some(Ordering::Equal) => sign.ends_with('='),
                Some(Ordering::Greater) => sign.starts_with('>'),
                None => false,
            },
        };
        self.pattern
            .as_ref()
            .map_or_else(|| self.values.iter().any(fits), |pattern| pattern.is_match(own))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn conditions_hold_where_they_should() {
        for (condition, holds, fails) in [
            (
                "s = open|new",
                json!(["open", "new", ["x", "open"]]),
                json!(["Open", null, "opened", []]),
            ),
            ("s == 'a|b and c'", json!(["a|b and c"]), json!(["a"])),
            ("s != open", json!(["new", null, []]), json!(["open", ["x", "open"]])),
            ("s != ''", json!(["x", 0]), json!([null, " "])),
            ("n >= 9", json!([9, "10", 9.5]), json!([8, "-10", null, ""])),
            ("n=9007199254740993", json!([9007199254740993u64]), json!([9007199254740992u64])),
            ("d < 2026-02", json!(["2026-01-31T10:00"]), json!(["2026-02-01", null])),
            ("n > 20", json!(["100,0", "1,000", 21]), json!(["9,5", "20,0", "n/a", "30 kg"])),
            ("z = '01234'", json!(["01234"]), json!(["1234", 1234])),
            (
                "d <= 2026-01",
                json!(["2026-01-31T10:00", "31.1.2026"]),
                json!(["2026-02-01", "1/2/2027"]),
            ),
            ("d > 01.02.2026", json!(["2026-02-02"]), json!(["02.02.2025", "2026-02-01 10:00"])),
            ("b = true", json!([true, "True"]), json!([false, 1])),
            ("s ~ ^(?i)re:", json!(["RE: x"]), json!(["more:", null])),
        ] {
            let parsed: Condition = condition.parse().unwrap();
            assert!(
                holds.as_array().unwrap().iter().all(|value| parsed.holds_for(value)),
                "{condition}"
            );
            assert!(
                !fails.as_array().unwrap().iter().any(|value| parsed.holds_for(value)),
                "{condition}"
            );
        }
        for wrong in [
            "open",
            "= 1",
            "a =",
            "a ! b",
            "a => 1",
            "a <> 1",
            "a ~ (",
            "d < 1/2/2026",
            "a = 1 and b = 2",
            "a = 'x' or b = 'y'",
        ] {
            assert!(wrong.parse::<Condition>().is_err(), "{wrong}");
        }
    }
}
