//! Tells from the start of a file which of its columns hold the sentences and the gold score.

use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::formats::delimited::{Dialect, Sample, is_prose, number};
use crate::run::error::{Error, Result, suggest};

/// What the names of the two text columns start with.
const TEXT_NAMES: [&str; 8] =
    ["sent", "text", "question", "word", "premise", "hypothesis", "satz", "phrase"];
const GOLD_NAMES: [&str; 7] = ["score", "gold", "label", "sim", "related", "human", "duplicate"];

/// The user's choice: two columns of text and perhaps one of scores, by name or by number from 1.
#[derive(Clone, Debug)]
pub struct Columns(Vec<String>);

impl FromStr for Columns {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let names = Vec::from_iter(text.split(',').map(|name| name.trim().to_owned()));
        (2..=3)
            .contains(&names.len())
            .then_some(Self(names))
            .ok_or("expected FIRST,SECOND or FIRST,SECOND,SCORE")
    }
}

pub struct Layout {
    pub dialect: Dialect,
    /// Rows above the table.
    pub preamble: usize,
    pub has_header: bool,
    pub texts: [usize; 2],
    pub gold: Option<usize>,
    pub widths: RangeInclusive<usize>,
    pub keeps_blanks: bool,
}

impl Layout {
    /// Tabs and no quoting; 2016 adds two columns of attribution.
    pub const SEMEVAL: Self = Self {
        dialect: Dialect { quotes: false, ..Dialect::new(b'\t') },
        preamble: 0,
        has_header: false,
        texts: [0, 1],
        gold: None,
        widths: 2..=4,
        keeps_blanks: true,
    };

    pub fn detect(head: &str, is_all: bool, chosen: Option<&Columns>) -> Result<Self> {
        let lines = Vec::from_iter(head.lines().filter(|line| !line.trim().is_empty()));
        let is_benchmark = |line: &&str| {
            let fields = Vec::from_iter(line.split('\t'));
            fields.len() >= 7
                && fields[3..5].iter().all(|field| number(field).is_some())
                && number(fields[0]).is_none()
        };
        if chosen.is_none() && lines.first().is_some_and(is_benchmark) {
            return Ok(Self {
                texts: [5, 6],
                gold: Some(4),
                widths: 7..=9,
                keeps_blanks: false,
                ..Self::SEMEVAL
            });
        }
        let has_tabs = lines.iter().filter(|line| line.contains('\t')).count() * 2 >= lines.len();
        let is_table =
            |sample: &Sample| sample.columns > 1 && (has_tabs || sample.regularity > 0.8);
        let is_word_set = |sample: &Sample| {
            sample.columns == 3 && sample.column(2, 0).all(|score| number(score).is_some())
        };
        let plain = Sample::take(head, is_all, Self::SEMEVAL.dialect)
            .filter(|s| has_tabs && s.regularity == 1.0);
        let sample = plain
            .or_else(|| {
                Sample::best(head, is_all, if has_tabs { b"\t" } else { b";," }).filter(is_table)
            })
            .or_else(|| Sample::take(head, is_all, Dialect::new(b' ')).filter(is_word_set));
        match sample.filter(|sample| sample.columns > 1) {
            Some(sample) => Self::of(&sample, chosen),
            None => Ok(Self::SEMEVAL),
        }
    }

    fn of(sample: &Sample, chosen: Option<&Columns>) -> Result<Self> {
        let all = 0..sample.columns;
        let names = Vec::from_iter(sample.rows[0].iter().map(|name| name.trim().to_lowercase()));
        let is_text_name = |&c: &usize| {
            let name = names[c].trim_start_matches(['#', ' ']);
            TEXT_NAMES.iter().any(|start| name.starts_with(start))
                && name.len() <= 12
                && !name.ends_with("id")
        };
        let is_numeric = |c: usize, skip: usize| {
            let values = sample.column(c, skip).filter(|value| !value.is_empty());
            values.map(|value| if number(value).is_some() { 1 } else { -1 }).sum::<i64>() > 0
        };
        let is_named =
            chosen.is_some_and(|chosen| chosen.0.iter().any(|name| name.parse::<usize>().is_err()));
        let is_numbered_pair = |a: &str, b: &str| {
            [("1", "2"), ("a", "b")].iter().any(|(x, y)| {
                a.strip_suffix(x)
                    .is_some_and(|stem| Some(stem) == b.strip_suffix(y) && !stem.is_empty())
            })
        };
        let has_header = is_named
            || sample.starts_with_labels()
                && (all.clone().any(|c| is_numeric(c, 1) && !names[c].is_empty())
                    || names.iter().all(|name| !name.contains(' '))
                        && all.clone().all(|c| is_prose(sample.column(c, 1)))
                        && sample.rows.len() > 2
                    || names.windows(2).zip(0..).any(|(pair, c)| {
                        is_text_name(&c)
                            && (is_numbered_pair(&pair[0], &pair[1]) || pair[1] == "hypothesis")
                    }));
        let skip = usize::from(has_header);
        let is_plain = !has_header && sample.dialect.delimiter == b'\t';

        let (texts, gold) = if let Some(Columns(chosen)) = chosen {
            let find = |name: &String| {
                let found = name
                    .parse()
                    .ok()
                    .and_then(|n: usize| n.checked_sub(1))
                    .filter(|c| all.contains(c));
                found
                    .or_else(|| names.iter().position(|known| *known == name.to_lowercase()))
                    .ok_or_else(|| {
                        Error::usage(format!("there is no column `{name}`"))
                            .remedy(suggest(name, names.iter().map(String::as_str)))
                    })
            };
            ([find(&chosen[0])?, find(&chosen[1])?], chosen.get(2).map(find).transpose()?)
        } else {
            let words = all.clone().filter(|&c| {
                !is_numeric(c, skip) && sample.column(c, skip).any(|value| !value.is_empty())
            });
            let candidates = [
                Vec::from_iter(all.clone()),
                all.clone().filter(|c| has_header && is_text_name(c)).collect(),
                words.clone().collect(),
                words.clone().filter(|&c| is_prose(sample.column(c, skip))).collect(),
                words.clone().take(2).filter(|_| is_plain && words.clone().count() == 4).collect(),
            ];
            let order =
                if is_plain && sample.columns == 4 { [0, 1, 2, 4, 3] } else { [0, 1, 2, 3, 4] };
            let texts = order
                .into_iter()
                .find_map(|rule| <[usize; 2]>::try_from(&candidates[rule][..]).ok())
                .ok_or_else(|| {
                    Error::data(format!(
                        "it is not clear which two of the {} columns hold the sentences",
                        sample.columns
                    ))
                    .line(sample.preamble as u64 + 1)
                    .remedy("name or number them, as in --columns 2,3")
                })?;
            let numeric = all.clone().filter(|c| !texts.contains(c) && is_numeric(*c, skip));
            let is_id = |&c: &usize| {
                sample
                    .column(c, skip)
                    .map(|id| id.parse::<u64>().ok())
                    .is_sorted_by(|a, b| a.is_some() && a < b)
            };
            let candidates = [
                Vec::from_iter(numeric.clone().filter(|&c| {
                    has_header && GOLD_NAMES.iter().any(|name| names[c].contains(name))
                })),
                numeric.clone().filter(|&c| c > texts[1]).collect(),
                numeric.filter(|c| !is_id(c)).collect(),
            ];
            (texts, candidates.iter().find(|columns| columns.len() == 1).map(|columns| columns[0]))
        };
        // Without a header, nothing above the first pair may be dropped unless it is a comment.
        let is_semeval = is_plain && texts == [0, 1] && sample.columns <= 4;
        let least = if is_semeval { 2 } else { sample.columns };
        Ok(Self {
            dialect: sample.dialect,
            preamble: if has_header || gold.is_some() { sample.preamble } else { 0 },
            has_header,
            texts,
            gold,
            widths: least..=sample.columns,
            keeps_blanks: is_semeval && gold.is_none(),
        })
    }
}
