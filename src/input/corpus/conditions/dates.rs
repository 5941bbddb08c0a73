//! Dates and times as records spell them. A time without an offset is in UTC.

use std::cmp::Ordering;
use std::str::FromStr;
use std::sync::LazyLock;

use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::numbers::Number;

const CLEAR_DAYS: [&str; 12] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%a, %d %B %Y",
    "%A, %B %d, %Y",
    "%Y年%m月%d日",
];
/// The day comes first in most countries, and the month in the United States.
const UNCLEAR_DAYS: [&str; 4] = ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"];
const TIMES: [&str; 5] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M", "%H%M%S%.f"];

static WITH_SHORT_YEAR: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^([0-9]{1,2}[-/][0-9]{1,2}[-/]|[0-9]{2}\.[0-9]{2}\.)[0-9]{2}($|[T ,])")
});
static WITH_WHOLE_YEAR: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^([0-9]{4}([-/.][0-9]{1,2}){2}|([0-9]{1,2}[-/.]){2}[0-9]{4})($|[T ,])")
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("our own patterns are valid")
}

/// A year, a month, a day or an instant, up to but not including its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub start: NaiveDateTime,
    pub end: NaiveDateTime,
}

/// What a text is as a date.
#[derive(Debug, PartialEq)]
pub enum Date {
    /// One period, or two where the day and the month could be swapped.
    Readings(Vec<Period>),
    /// Such as `01.02.26`, which leaves both the order and the century open.
    ShortYear,
    /// It has the shape of a date, but no calendar has it.
    Impossible,
    Other,
}

/// The user's own format for the records' dates, in the notation of `strftime`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DateFormat(String);

impl FromStr for DateFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let example = DateTime::UNIX_EPOCH + TimeDelta::days(40);
        // This form of an offset can be read, but not written.
        let writable = text.replace("%#z", "%z");
        let items = StrftimeItems::new(&writable).parse().ok();
        let written = items.map(|items| example.format_with_items(items.iter()).to_string());
        let format = Self(text.to_owned());
        match written.and_then(|written| format.read(&written)) {
            Some(_) => Ok(format),
            None => Err("give a day, a month and a year as strftime does, as in %d/%m/%Y".into()),
        }
    }
}

impl DateFormat {
    /// The order of day and month that fits more of these cells than any other does.
    pub fn shown_by<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let fitting = |format| cells.clone().filter_map(|it| Period::in_format(it, format)).count();
        let mut formats = UNCLEAR_DAYS.map(|format| (fitting(format), format));
        formats.sort_unstable();
        let [.., (second, _), (most, format)] = formats;
        (most > second).then(|| Self(format.into()))
    }

    pub fn read(&self, text: &str) -> Option<Period> {
        let zoned = DateTime::parse_from_str(text, &self.0).map(|time| time.naive_utc());
        let time = zoned.or_else(|_| NaiveDateTime::parse_from_str(text, &self.0));
        time.map_or_else(|_| Period::in_format(text, &self.0), Period::instant)
    }
}

impl Date {
    /// Reads a text as a date. A plain number is left to [`Period::of_number`].
    pub fn of(text: &str) -> Self {
        let in_format = |format: &&str| Period::in_format(text, format);
        let compact = || Period::in_format(text, "%Y%m%d").filter(|_| text.contains('T'));
        let with_the_year_last = || {
            let zoned =
                DateTime::parse_from_str(text, "%a %b %d %T %z %Y").map(|it| it.naive_utc());
            Period::instant(zoned.or_else(|_| NaiveDateTime::parse_from_str(text, "%c")).ok()?)
        };
        let clear =
            CLEAR_DAYS.iter().find_map(in_format).or_else(compact).or_else(with_the_year_last);
        if let Some(period) = clear.or_else(|| Period::of_month(text)) {
            return Self::Readings(vec![period]);
        }
        let mut readings = Vec::from_iter(UNCLEAR_DAYS.iter().filter_map(in_format));
        readings.dedup();
        if !readings.is_empty() {
            Self::Readings(readings)
        } else if WITH_SHORT_YEAR.is_match(text) {
            Self::ShortYear
        } else if WITH_WHOLE_YEAR.is_match(text) {
            Self::Impossible
        } else {
            Self::Other
        }
    }
}

impl Period {
    /// A period that starts within `other` is equal to it.
    pub fn compare(self, other: Self) -> Ordering {
        if self.start >= other.end {
            Ordering::Greater
        } else {
            self.start.cmp(&other.start).min(Ordering::Equal)
        }
    }

    /// Reads a number as a date, by how many digits it has: a year, `20260131` with or without a time,
    /// or the time since 1970 in seconds, milliseconds, microseconds or nanoseconds.
    pub fn of_number(text: &str) -> Option<Self> {
        let number = Number::plain(text)?.as_real();
        let since_1970 = |per_second: f64| {
            let microseconds = (number * (1e6 / per_second)).round() as i64;
            Self::instant(DateTime::from_timestamp_micros(microseconds)?.naive_utc())
        };
        match (number as u64).checked_ilog10()? + 1 {
            4 => Self::months(NaiveDate::from_ymd_opt(text.parse().ok()?, 1, 1)?, 12),
            8 | 14 => Self::in_format(text, "%Y%m%d"),
            9 | 10 => since_1970(1.0),
            12 | 13 => since_1970(1e3),
            15 | 16 => since_1970(1e6),
            18 | 19 => since_1970(1e9),
            _ => None,
        }
    }

    fn of_month(text: &str) -> Option<Self> {
        let (year, month) = text.split_once(['-', '/']).filter(|(year, _)| year.len() == 4)?;
        Self::months(NaiveDate::from_ymd_opt(year.parse().ok()?, month.parse().ok()?, 1)?, 1)
    }

    fn months(first: NaiveDate, count: u32) -> Option<Self> {
        Some(Self {
            start: first.into(),
            end: first.checked_add_months(Months::new(count))?.into(),
        })
    }

    fn instant(start: NaiveDateTime) -> Option<Self> {
        Some(Self { start, end: start.checked_add_signed(TimeDelta::nanoseconds(1))? })
    }

    /// A day in this format, which a time may follow.
    fn in_format(text: &str, format: &str) -> Option<Self> {
        let (day, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
        if day.year() < 1000 {
            return None;
        } else if rest.is_empty() {
            return Some(Self { start: day.into(), end: day.succ_opt()?.into() });
        }
        // A comma may start the fraction of a second.
        let rest = rest.trim_start_matches(['T', ',', ' ', ':']).replace(',', ".");
        TIMES.iter().find_map(|format| {
            let (time, zone) = NaiveTime::parse_and_remainder(&rest, format).ok()?;
            Self::instant(day.and_time(time).checked_sub_signed(offset(zone)?)?)
        })
    }
}

/// How far the zone that follows a time is ahead of UTC.
fn offset(zone: &str) -> Option<TimeDelta> {
    let zone = zone.trim().trim_start_matches("UTC").trim_start_matches("GMT");
    if zone.is_empty() {
        return Some(TimeDelta::zero());
    }
    // A name may follow it, as in `-0800 (PST)`.
    let zone = zone.split(' ').next()?;
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, zone, StrftimeItems::new("%#z")).ok()?;
    Some(TimeDelta::seconds(parsed.offset()?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_instant_is_read_from_each_of_its_spellings() {
        // `date --utc --date @1769853600` prints this time.
        let instant = Period::of_number("1769853600").unwrap();
        for text in [
            "2026-01-31T10:00:00Z",
            "2026-1-31 10:00",
            "2026/01/31 12:00:00.000+02:00",
            "2026-01-30 23:00:00-11",
            "31.01.2026, 10:00",
            "1/31/2026 10:00 AM",
            "Sat, 31 Jan 2026 11:00:00 +0100",
            "January 31, 2026 10:00 UTC",
            "20260131T100000Z",
            "Sat, 31 Jan 2026 02:00:00 -0800 (PST)",
            "Sat Jan 31 11:00:00 +0100 2026",
            "Sat Jan 31 10:00:00 2026",
            "31/Jan/2026:10:00:00 +0000",
            "2026-01-31 10:00:00,000",
        ] {
            assert_eq!(Date::of(text), Date::Readings(vec![instant]), "{text}");
        }
        for number in ["1769853600000", "1769853600.0", "1769853600000000000", "20260131100000"] {
            assert_eq!(Period::of_number(number), Some(instant), "{number}");
        }
        let format: DateFormat = "%y.%m.%d".parse().unwrap();
        assert_eq!(format.read("26.01.31 10:00"), Some(instant));
        assert!("%F %R %#z".parse::<DateFormat>().is_ok());
        assert!("%d/%m".parse::<DateFormat>().is_err() && "%Q".parse::<DateFormat>().is_err());
    }
}
