//! Numbers as tables spell them: with a decimal point or a decimal comma, and perhaps in groups.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    Point,
    Comma,
}

/// Whole numbers are kept apart, since a float cannot tell long ids from each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl Number {
    /// A number as JSON and TOML write it.
    pub fn plain(text: &str) -> Option<Self> {
        let real = || text.parse().ok().filter(|real: &f64| real.is_finite()).map(Self::Real);
        text.parse().ok().map(Self::Whole).or_else(real)
    }

    /// All that the text can mean: two numbers for `1,250`, unless `mark` settles it.
    pub fn readings(text: &str, mark: Option<DecimalMark>) -> Vec<Self> {
        let expected = mark.map_or_else(|| Self::plain(text), |mark| mark.read(text));
        expected.map_or_else(|| Self::by_either_mark(text), |number| vec![number])
    }

    pub fn by_either_mark(text: &str) -> Vec<Self> {
        let mut readings =
            Vec::from_iter(DecimalMark::BOTH.iter().filter_map(|mark| mark.read(text)));
        readings.dedup();
        readings
    }

    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Whole(own), Self::Whole(other)) => own.cmp(&other),
            _ => self.as_real().partial_cmp(&other.as_real()).expect("both are finite"),
        }
    }

    pub fn as_real(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }
}

impl DecimalMark {
    const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    /// The mark that some of these cells need, if none needs the other.
    pub fn shown_by<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut needed = cells.filter_map(|cell| match Self::BOTH.map(|mark| mark.read(cell)) {
            [Some(_), None] => Some(Self::Point),
            [None, Some(_)] => Some(Self::Comma),
            _ => None,
        });
        let first = needed.next()?;
        needed.all(|mark| mark == first).then_some(first)
    }

    /// Reads a number with this decimal mark. The other mark, a space or an apostrophe may stand
    /// between groups of three digits.
    fn read(self, text: &str) -> Option<Number> {
        let decimal = if self == Self::Point { '.' } else { ',' };
        let grouping = if self == Self::Point { ',' } else { '.' };
        let (whole, fraction) = text.split_at(text.find(decimal).unwrap_or(text.len()));
        let separators = [grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’'];
        let mut groups = whole.trim_start_matches(['-', '+']).split(separators);
        let first = groups.next()?;
        let can_lead = (1..=3).contains(&first.len()) && !first.starts_with('0');
        if !groups.all(|group| can_lead && group.len() == 3) {
            return None;
        }
        Number::plain(&(whole.replace(separators, "") + &fraction.replacen(decimal, ".", 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn a_number_has_two_readings_only_where_nothing_tells_its_mark() {
        for (text, mark, expected) in [
            ("0,125", None, &[0.125][..]),
            ("-2,5", None, &[-2.5]),
            ("1.234,5", None, &[1234.5]),
            ("1,234,567", None, &[1234567.0]),
            ("1 234,5", None, &[1234.5]),
            ("1.250", None, &[1.25]),
            ("1,250", None, &[1250.0, 1.25]),
            ("1,250", Some(Comma), &[1.25]),
            ("1.250", Some(Comma), &[1250.0]),
            ("1,250", Some(Point), &[1250.0]),
            ("1,2,3", None, &[]),
            ("15.01.20", None, &[]),
            ("NaN", None, &[]),
        ] {
            let found = Number::readings(text, mark).into_iter().map(Number::as_real);
            assert_eq!(Vec::from_iter(found), expected, "{text}");
        }
        assert_eq!(DecimalMark::shown_by(["1,250", "7", "2,5"].into_iter()), Some(Comma));
        assert_eq!(DecimalMark::shown_by(["2.5", "2,5"].into_iter()), None);
    }
}
