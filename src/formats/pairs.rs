//! Sentence pairs: two sentences a line with a tab between them, and no quoting, as in SemEval.

use std::path::Path;

use super::lines::Lines;
use crate::run::error::Result;

#[derive(Debug, Default, PartialEq)]
pub struct Pair {
    pub first: String,
    pub second: String,
}

pub struct Pairs {
    pub lines: Lines,
}

impl Pairs {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { lines: Lines::open(path)? })
    }

    /// The next pair. A blank line is a pair of empty sentences, so that lines keep their places.
    pub fn read(&mut self) -> Result<Option<Pair>> {
        let Some(line) = self.lines.read()? else { return Ok(None) };
        let is_number = |field: &str| field.trim().parse::<f64>().is_ok();
        let (first, second) = match line.split('\t').collect::<Vec<_>>()[..] {
            [only] if only.trim().is_empty() => ("", ""),
            [first, second] => (first, second),
            [first, second, gold] if is_number(gold) || gold.is_empty() => (first, second),
            [first, second, _, _] if !is_number(first) => (first, second),
            ref fields => {
                let problem = format!("expected two sentences, found {} fields", fields.len());
                return Err(self.lines.error(problem).remedy("put one tab between the sentences"));
            }
        };
        Ok(Some(Pair { first: first.to_owned(), second: second.to_owned() }))
    }
}

/// A score as people write it, with a decimal point or a decimal comma.
pub fn parse_score(field: &str) -> Option<f64> {
    field.trim().replace(',', ".").parse().ok().filter(|score: &f64| score.is_finite())
}
