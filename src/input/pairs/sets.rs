//! Finds and reads sets of pairs with gold scores.

use serde::{Deserialize, Serialize};

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{Choices, Pairs, parse_score};
use crate::input::files::{Found, How};
use crate::input::lines::Lines;
use crate::input::strays::Stray;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger, UNDECODABLE};
use crate::text::Pair;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Sentences,
    Words,
}

pub struct Set {
    pub name: String,
    pub file: PathBuf,
    pub task: Task,
    /// The pairs, each with its gold score.
    pub pairs: Vec<(Pair, f64)>,
    pub ledger: Ledger,
}

/// The file or the files that hold a set.
#[derive(Clone, Serialize, Deserialize)]
pub enum SetSource {
    SemEval {
        input: PathBuf,
        gold: PathBuf,
    },
    Table(Found),
    /// A table in a folder of SemEval's files.
    Beside(PathBuf),
}

impl SetSource {
    /// The sets among the files that one path stands for. A folder with SemEval's files stands for
    /// those alone.
    pub fn among(files: Vec<Found>) -> Vec<Self> {
        let is_input =
            |path: &Path| file_name(path).contains(".input.") && file_name(path).ends_with(".txt");
        let has_semeval = files.iter().any(|file| file.how == How::Listed && is_input(&file.path));
        let source = |file: Found| {
            let input = renamed(&file.path, ".gs.", ".input.");
            let gold = renamed(&input, ".input.", ".gs.");
            match file.how {
                How::Named if input != gold => Some(Self::SemEval { input, gold }),
                How::Listed if is_input(&file.path) => Some(Self::SemEval { input, gold }),
                How::Stray(Stray::Hidden) => None,
                _ if has_semeval => {
                    let is_table =
                        file.path.extension().is_some_and(|it| it == "csv" || it == "tsv");
                    is_table.then_some(Self::Beside(file.path))
                }
                _ => Some(Self::Table(file)),
            }
        };
        files.into_iter().filter_map(source).collect()
    }

    pub fn name(&self) -> String {
        match self {
            Self::SemEval { input, .. } => {
                let name = file_name(input);
                let name = name.split_once(".input.").map_or("", |(_, rest)| rest);
                name.trim_end_matches(".txt").trim_start_matches("surprise.").to_owned()
            }
            Self::Table(Found { path, .. }) | Self::Beside(path) => {
                path.file_stem().unwrap_or_default().to_string_lossy().into()
            }
        }
    }

    pub fn files(&self) -> Vec<&Path> {
        match self {
            Self::SemEval { input, gold } => vec![input, gold],
            Self::Table(Found { path, .. }) | Self::Beside(path) => vec![path],
        }
    }

    /// Reads the whole set. None for a folder's file of another kind, which is entered in `skipped`.
    pub fn read(&self, choices: &Choices, skipped: &mut Ledger) -> Result<Option<Set>> {
        let mut pairs = Vec::new();
        let set = self.visit(choices, skipped, |pair, gold| pairs.push((pair, gold)))?;
        Ok(set.map(|set| Set { pairs, ..set }))
    }

    /// Like [`Self::read`], but the pairs are handed to `take`, and the set comes without them.
    pub fn visit(
        &self,
        choices: &Choices,
        skipped: &mut Ledger,
        mut take: impl FnMut(Pair, f64),
    ) -> Result<Option<Set>> {
        let why = match self {
            Self::Beside(_) => "beside SemEval's files, a table must be named by itself",
            Self::Table(Found { how: How::Stray(stray), .. }) => stray.describe(),
            _ => match self.open(choices).and_then(|pairs| pairs.visit(self.name(), &mut take)) {
                // A fault this early means another kind of file. A later one is a fault in a set.
                Err(error)
                    if matches!(self, Self::Table(Found { how: How::Listed, .. }))
                        && error.is_in_first_lines(2)
                        && error.problem() != UNDECODABLE =>
                {
                    "not scored pairs"
                }
                set => return set.map(Some),
            },
        };
        skipped.skip_file(self.files()[0], why);
        Ok(None)
    }

    pub fn open(&self, choices: &Choices) -> Result<ScoredPairs> {
        let path = self.files()[0];
        if let Self::SemEval { gold, .. } = self {
            return Ok(ScoredPairs {
                reader: Pairs::open_semeval(path, choices)?,
                gold: Some(Lines::open(gold)?),
            });
        }
        let mut reader = Pairs::open(path, choices)?;
        if !reader.has_gold() {
            return Err(Error::data("no column is clearly the gold score")
                .file(path)
                .remedy(LAYOUTS));
        }
        if let Some(name) = reader.layout.guessed_gold.take() {
            reader.lines.ledger.record(Event::GuessedScores, 1, None, &name);
        }
        Ok(ScoredPairs { reader, gold: None })
    }
}

pub const LAYOUTS: &str = "give STS.input.NAME.txt beside STS.gs.NAME.txt, or a table of two texts and a score; --columns, or `columns` in a pipeline, names them";

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn renamed(path: &Path, from: &str, to: &str) -> PathBuf {
    let name = file_name(path);
    if name.contains(from) { path.with_file_name(name.replacen(from, to, 1)) } else { path.into() }
}

/// The pairs of one set with their gold scores, as they are read.
pub struct ScoredPairs {
    reader: Pairs,
    /// SemEval's file of scores. A table has them in a column.
    gold: Option<Lines>,
}

impl Iterator for ScoredPairs {
    type Item = Result<(Pair, f64)>;

    fn next(&mut self) -> Option<Self::Item> {
        match &mut self.gold {
            Some(gold) => next_of_semeval(&mut self.reader, gold).transpose(),
            None => next_of_table(&mut self.reader).transpose(),
        }
    }
}

impl ScoredPairs {
    /// Hands every pair to `take`. A table is a word set if nearly all its texts are single words.
    fn visit(mut self, name: String, take: &mut dyn FnMut(Pair, f64)) -> Result<Set> {
        let mut pairs = 0;
        let mut word_pairs = 0;
        for next in &mut self {
            let (pair, gold) = next?;
            pairs += 1;
            word_pairs += usize::from(is_one_word(&pair.first) && is_one_word(&pair.second));
            take(pair, gold);
        }
        let file = self.reader.lines.path().to_owned();
        if pairs == 0 {
            return Err(Error::data("there is no scored pair in this set")
                .file(file)
                .remedy(LAYOUTS));
        }
        let task = if self.gold.is_none() && word_pairs * 10 >= pairs * 9 {
            Task::Words
        } else {
            Task::Sentences
        };
        Ok(Set {
            name,
            task,
            pairs: Vec::new(),
            ledger: self.reader.lines.ledger.in_file(&file),
            file,
        })
    }
}

/// Chinese, Japanese and Thai put no spaces between words, so there the length tells, and the marks and
/// particles that only a sentence has.
fn is_one_word(text: &str) -> bool {
    static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
        let signs = r"\s|[。、，！？]|を|[\p{Han}\p{Katakana}ー]は.|(?:\p{Katakana}|ー|\p{Han})が\p{Han}|(?:[\p{Han}\p{Hiragana}].*){6}|(?:[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}].*){16}";
        Regex::new(signs).expect("the pattern is valid")
    });
    if text.is_ascii() { !text.contains(' ') } else { !SENTENCE.is_match(text) }
}

/// A blank line among the scores marks an unscored pair.
fn next_of_semeval(reader: &mut Pairs, gold: &mut Lines) -> Result<Option<(Pair, f64)>> {
    loop {
        match (reader.read()?, gold.read()?) {
            (None, None) => return Ok(None),
            (_, Some(line)) if line.trim().is_empty() => {}
            (Some(pair), None) if pair.first.is_empty() && pair.second.is_empty() => {}
            (Some(pair), Some(line)) => return Ok(Some((pair, gold_score(&line, gold)?))),
            _ => {
                let other = file_name(reader.lines.path());
                let problem = format!("this file and {other} do not have the same number of lines");
                return Err(gold
                    .error(problem)
                    .remedy("give a line for each pair, blank if it has no score"));
            }
        }
    }
}

fn next_of_table(reader: &mut Pairs) -> Result<Option<(Pair, f64)>> {
    while let Some(pair) = reader.read()? {
        // A spreadsheet's row of totals has a number and no second text.
        let is_whole = |field: &String| {
            [field, &pair.first, &pair.second].iter().all(|text| !text.trim().is_empty())
        };
        match pair.gold.clone().filter(is_whole) {
            Some(field) => return Ok(Some((pair, gold_score(&field, &reader.lines)?))),
            None => reader.lines.ledger.record(Event::UnscoredPairs, 1, Some(pair.line), ""),
        }
    }
    Ok(None)
}

fn gold_score(field: &str, lines: &Lines) -> Result<f64> {
    parse_score(field).ok_or_else(|| {
        lines
            .error(format!("{field:?} is not a score"))
            .remedy("give a number, yes or no, or leave it blank")
    })
}
