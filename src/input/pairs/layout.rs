//! Tells from the start of a file which of its columns hold the sentences and the gold score.

use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::parse_score;
use crate::input::corpus::Candidate;
use crate::input::delimited::{Dialect, Sample, is_prose};
use crate::input::encoding;
use crate::run::error::{Error, Result, suggest};
use crate::text::numbers::number;

/// What the names of the two text columns start with.
const TEXT_NAMES: [&str; 8] =
    ["sent", "text", "question", "word", "premise", "hypothesis", "satz", "phrase"];
const GOLD_NAMES: [&str; 7] = ["score", "gold", "label", "sim", "related", "human", "duplicate"];

/// Two columns of text and perhaps one of scores, by name or by number from 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Columns(Vec<String>);

impl FromStr for Columns {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let names = Vec::from_iter(text.split(',').map(|name| name.trim().to_owned()));
        if !(2..=3).contains(&names.len()) {
            return Err("expected FIRST,SECOND or FIRST,SECOND,SCORE");
        }
        Ok(Self(names))
    }
}

/// What the user says of a table of pairs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
pub struct Choices {
    /// The columns of the two texts, and of the gold score, by name or number [default: detected]
    #[arg(long, value_name = "A,B[,SCORE]")]
    pub columns: Option<Columns>,
    /// Whether the first row names the columns [default: detected]
    #[arg(long, value_name = "BOOL")]
    pub header: Option<bool>,
    /// The name or the number of a workbook's sheet [default: the only one in use]
    #[arg(long, value_name = "NAME")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// Such as latin1 or shift_jis [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = encoding::name_of)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
}

impl Choices {
    /// The names that the user gives for the columns.
    pub(super) fn paths(&self) -> &[String] {
        self.columns.as_ref().map_or(&[], |columns| &columns.0)
    }
}

/// Where a file has its pairs.
pub struct Layout {
    pub dialect: Dialect,
    /// Rows above the first pair: a title, comments, a header.
    pub skipped: usize,
    pub texts: [usize; 2],
    pub gold: Option<usize>,
    /// The gold column's name, if the column was one of several and its name did not say that it holds
    /// scores.
    pub guessed_gold: Option<String>,
    /// How many fields a row may have.
    pub widths: RangeInclusive<usize>,
    /// Whether a blank line is a pair of empty sentences.
    pub keeps_blanks: bool,
}

impl Layout {
    /// SemEval's files have tabs and no quoting. Those of 2016 add two columns of attribution.
    pub const SEMEVAL: Self = Self {
        dialect: Dialect { quotes: false, ..Dialect::new(b'\t') },
        skipped: 0,
        texts: [0, 1],
        gold: None,
        guessed_gold: None,
        widths: 2..=4,
        keeps_blanks: true,
    };

    /// The layout of the STS Benchmark.
    fn benchmark() -> Self {
        Self { texts: [5, 6], gold: Some(4), widths: 7..=9, keeps_blanks: false, ..Self::SEMEVAL }
    }

    /// The layout of the fields of records, which have no header to skip.
    pub fn of_records(columns: &[Candidate], choices: &Choices) -> Result<Self> {
        if columns.len() < 2 {
            return Err(Error::data("these records do not have two fields for a pair of texts")
                .remedy(
                    "give each text a field, or name nested ones as in --columns pair.0,pair.1",
                ));
        }
        let row =
            |index: usize| columns.iter().map(|column| column.values[index].clone()).collect();
        let names = columns.iter().map(|column| column.name.clone()).collect();
        let rows = [names].into_iter().chain((0..columns[0].values.len()).map(row)).collect();
        let sample = Sample {
            dialect: Dialect::new(b','),
            columns: columns.len(),
            preamble: 0,
            rows,
            regularity: 1.0,
        };
        let choices = Choices { header: Some(true), ..choices.clone() };
        Ok(Self { skipped: 0, ..SampledTable::new(&sample, &choices).layout(&choices)? })
    }

    /// The layout of a workbook's sheet, which has been made CSV.
    pub fn of_sheet(head: &str, is_all: bool, choices: &Choices) -> Result<Self> {
        let sample =
            Sample::take(head, is_all, Dialect::new(b',')).filter(|sample| sample.columns > 1);
        let narrow = || {
            Error::data("this sheet does not have two columns")
                .remedy("give each text of a pair a column")
        };
        SampledTable::new(&sample.ok_or_else(narrow)?, choices).layout(choices)
    }

    pub fn detect(head: &str, is_all: bool, choices: &Choices) -> Result<Self> {
        let lines = Vec::from_iter(head.lines().filter(|line| !line.trim().is_empty()));
        let first = Vec::from_iter(lines.first().unwrap_or(&"").split('\t'));
        let is_benchmark = first.len() >= 7
            && [0, 3, 4].map(|column| number(first[column]).is_some()) == [false, true, true];
        if is_benchmark && choices.columns.is_none() {
            return Ok(Self::benchmark());
        }
        let has_tabs = lines.iter().filter(|line| line.contains('\t')).count() * 2 >= lines.len();
        // Prose has a space after every comma.
        let is_tight = |sample: &Sample| sample.rows.iter().any(|row| !row[1].starts_with(' '));
        let ends_in_scores = |sample: &Sample| {
            sample.columns == 3 && sample.column(2, 1).all(|score| parse_score(score).is_some())
        };
        let is_table = |sample: &Sample| {
            sample.columns > 1
                && (has_tabs
                    || sample.regularity > 0.8 && (is_tight(sample) || ends_in_scores(sample)))
        };
        let is_word_set = |sample: &Sample| ends_in_scores(sample) && sample.rows.len() > 1;
        let unquoted = Sample::take(head, is_all, Self::SEMEVAL.dialect).filter(|sample| {
            // A header shows a table from a program, which quotes where it has to.
            has_tabs && sample.regularity == 1.0 && !SampledTable::new(sample, choices).has_header
        });
        let sample = unquoted
            .or_else(|| {
                Sample::best(head, is_all, if has_tabs { b"\t" } else { b";," }).filter(is_table)
            })
            .or_else(|| Sample::take(head, is_all, Dialect::new(b' ')).filter(is_word_set));
        match sample.filter(|sample| sample.columns > 1) {
            Some(sample) => sample
                .check_quotes()
                .and_then(|()| SampledTable::new(&sample, choices).layout(choices)),
            None => Ok(Self::SEMEVAL),
        }
    }
}

struct SampledTable<'a> {
    sample: &'a Sample,
    /// The first row in lower case, whether or not it is a header.
    names: Vec<String>,
    has_header: bool,
}

impl<'a> SampledTable<'a> {
    fn new(sample: &'a Sample, choices: &Choices) -> Self {
        let names = sample.rows[0]
            .iter()
            .map(|name| name.trim_matches([' ', '"', '#']).to_lowercase())
            .collect();
        let is_named = choices
            .columns
            .iter()
            .flat_map(|columns| &columns.0)
            .any(|name| name.parse::<usize>().is_err());
        let table = Self { sample, names, has_header: true };
        Self {
            has_header: choices.header.unwrap_or_else(|| is_named || table.first_row_stands_out()),
            ..table
        }
    }

    fn columns(&self, test: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.sample.columns).filter(|&column| test(column)).collect()
    }

    fn values(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.sample.column(column, self.has_header.into()).filter(|value| !value.is_empty())
    }

    fn is_numeric(&self, column: usize) -> bool {
        2 * self.values(column).filter_map(number).count() > self.values(column).count()
    }

    /// Whether the column says of each pair that it is a duplicate, or that it is not.
    fn is_verdict(&self, column: usize) -> bool {
        let mut scores = self.values(column).map(parse_score).peekable();
        (column > 1 || self.is_gold_name(column))
            && scores.peek().is_some()
            && scores.all(|score| matches!(score, Some(0.0 | 1.0)))
    }

    fn is_text_name(&self, column: usize) -> bool {
        let name = &self.names[column];
        TEXT_NAMES.iter().any(|start| name.starts_with(start))
            && name.len() <= 12
            && !name.ends_with("id")
    }

    fn is_gold_name(&self, column: usize) -> bool {
        self.has_header && GOLD_NAMES.iter().any(|name| self.names[column].contains(name))
    }

    /// Whether the first row is a header. A short pair must never be lost as one, so labels alone are
    /// not enough.
    fn first_row_stands_out(&self) -> bool {
        let tops_numbers = |column: usize| {
            (self.is_numeric(column)
                || self.is_verdict(column) && parse_score(&self.names[column]).is_none())
                && (column == 0 || !self.names[column].is_empty())
        };
        let is_numbered = |column: usize| {
            let stems = |(x, y)| {
                self.names[column].strip_suffix(x).zip(self.names.get(column + 1)?.strip_suffix(y))
            };
            [('1', '2'), ('a', 'b')]
                .into_iter()
                .filter_map(stems)
                .any(|(a, b)| a == b && (self.is_text_name(column) || a == "s"))
        };
        let tops_sentences = |column: usize| {
            let words = |text: &str| text.split_whitespace().count();
            words(&self.names[column]) <= 2
                && self.values(column).next().is_some()
                && self.values(column).all(|v| words(v) > words(&self.names[column]))
        };
        let is_csv = self.sample.dialect.delimiter != b'\t';
        self.sample.starts_with_labels()
            && (!self.columns(|column| tops_numbers(column) || is_numbered(column)).is_empty()
                || self.names.iter().any(|name| name == "hypothesis")
                || is_csv && self.columns(tops_sentences).len() == self.sample.columns)
    }

    fn layout(&self, choices: &Choices) -> Result<Layout> {
        let (texts, gold) = match &choices.columns {
            Some(Columns(names)) => (
                [self.find(&names[0])?, self.find(&names[1])?],
                names.get(2).map(|name| self.find(name)).transpose()?,
            ),
            None => self.texts().map(|texts| (texts, self.gold(texts)))?,
        };
        let sample = self.sample;
        let is_table = self.has_header || gold.is_some();
        let had_choice = self.has_header && choices.columns.is_none() && sample.columns > 3;
        let is_guess = |column: &usize| had_choice && !self.is_gold_name(*column);
        let is_semeval = self.is_bare() && texts == [0, 1] && sample.columns <= 4;
        Ok(Layout {
            dialect: sample.dialect,
            skipped: if is_table { sample.preamble + usize::from(self.has_header) } else { 0 },
            texts,
            gold,
            guessed_gold: gold.filter(is_guess).map(|column| self.names[column].clone()),
            widths: if is_semeval { 2 } else { sample.columns }..=sample.columns,
            keeps_blanks: is_semeval && !is_table,
        })
    }

    /// Whether the table has tabs and no header.
    fn is_bare(&self) -> bool {
        !self.has_header && self.sample.dialect.delimiter == b'\t'
    }

    /// The index of the column that the user gives by its name or its number.
    fn find(&self, name: &str) -> Result<usize> {
        let numbered = name
            .parse()
            .ok()
            .and_then(|n: usize| n.checked_sub(1))
            .filter(|&column| column < self.sample.columns);
        numbered
            .or_else(|| self.names.iter().position(|known| *known == name.to_lowercase()))
            .ok_or_else(|| {
                Error::usage(format!("there is no column `{name}`"))
                    .remedy(suggest(name, self.names.iter().map(String::as_str)))
            })
    }

    /// The columns of the texts, by the first rule that leaves exactly two.
    fn texts(&self) -> Result<[usize; 2]> {
        let words =
            self.columns(|column| !self.is_numeric(column) && self.values(column).next().is_some());
        let lacks_texts = words.iter().filter(|&&column| !self.is_verdict(column)).nth(1).is_none();
        let is_id = |name: &str| name.trim_end_matches(['1', '2', 'a', 'b', '_']).ends_with("id");
        let rules = [
            self.columns(|_| true),
            self.columns(|column| self.has_header && self.is_text_name(column)),
            self.columns(|column| self.has_header && lacks_texts && is_id(&self.names[column])),
            words.clone(),
            self.columns(|column| self.is_bare() && words == [0, 1, 2, 3] && column < 2),
            self.columns(|column| words.contains(&column) && is_prose(self.values(column))),
            self.columns(|column| self.sample.columns == 3 && self.is_verdict(2) && column < 2),
            self.columns(|column| {
                self.sample.columns == 3 && self.has_header && !self.is_gold_name(column)
            }),
        ];
        rules.into_iter().find_map(|columns| columns.try_into().ok()).ok_or_else(|| {
            Error::data(format!(
                "it is not clear which two of the {} columns hold the sentences",
                self.sample.columns
            ))
            .line(self.sample.preamble as u64 + 1)
            .remedy("name or number them, as in --columns 2,3")
        })
    }

    /// The column of the gold score, by the first rule that leaves exactly one. Row numbers are never
    /// taken unasked.
    fn gold(&self, texts: [usize; 2]) -> Option<usize> {
        let is_score = |column: usize| {
            !texts.contains(&column) && (self.is_numeric(column) || self.is_verdict(column))
        };
        let counts_up = |column: usize| {
            let numbers = self.values(column).map(|value| value.parse::<u32>().ok().map(u64::from));
            self.values(column).nth(2).is_some()
                && numbers.is_sorted_by(|a, b| a.is_some() && a.map(|a| a + 1) == *b)
        };
        let is_id = |column: usize| {
            counts_up(column) || self.has_header && self.names[column].ends_with("id")
        };
        let rules = [
            self.columns(|column| is_score(column) && self.is_gold_name(column)),
            self.columns(|column| is_score(column) && column == 2 && self.sample.columns == 3),
            self.columns(|column| is_score(column) && !is_id(column)),
            self.columns(|column| is_score(column) && !is_id(column) && column > texts[1]),
        ];
        rules.into_iter().find(|columns| columns.len() == 1).map(|columns| columns[0])
    }
}
