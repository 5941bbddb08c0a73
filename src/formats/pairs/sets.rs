//! Finds and reads sets of pairs with gold scores.

use std::path::{Path, PathBuf};

use super::{Choices, Pair, Pairs, parse_score};
use crate::formats::files::{Found, How};
use crate::formats::lines::Lines;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Sentences,
    Words,
}

pub struct Set {
    pub name: String,
    pub file: PathBuf,
    pub task: Task,
    /// With their gold scores.
    pub pairs: Vec<(Pair, f64)>,
    pub ledger: Ledger,
}

/// Where a set is.
#[derive(Clone)]
pub enum Source {
    SemEval {
        input: PathBuf,
        gold: PathBuf,
    },
    Table(Found),
    /// A table in a folder of SemEval's files.
    Beside(PathBuf),
}

impl Source {
    /// `files` are what one path stands for. A folder with SemEval's files stands for those alone.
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
                How::Hidden => None,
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
                let name = name.split_once(".input.").map_or("", |parts| parts.1);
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

    /// None for a folder's file of another kind, which is entered in `skipped`.
    pub fn read(&self, choices: &Choices, skipped: &mut Ledger) -> Result<Option<Set>> {
        match self {
            Self::SemEval { input, gold } => semeval(self.name(), input, gold).map(Some),
            Self::Beside(path) => {
                skipped.skip_file(path, "beside SemEval's files, a table must be named by itself");
                Ok(None)
            }
            Self::Table(Found { path, how }) => match table(self.name(), path, choices) {
                // A fault this early means another kind of file. A later one is a fault in a set.
                Err(error) if *how == How::Listed && error.is_in_first_lines(2) => {
                    skipped.skip_file(path, "not scored pairs");
                    Ok(None)
                }
                set => set.map(Some),
            },
        }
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

/// `STS.input.NAME.txt` beside `STS.gs.NAME.txt`, where a blank line marks an unscored pair.
fn semeval(name: String, input: &Path, gold: &Path) -> Result<Set> {
    let (mut reader, mut gold) = (Pairs::open_semeval(input)?, Lines::open(gold)?);
    let mut pairs = Vec::new();
    loop {
        match (reader.read()?, gold.read()?) {
            (None, None) => break,
            (_, Some(line)) if line.trim().is_empty() => {}
            (Some(pair), None) if pair.first.is_empty() && pair.second.is_empty() => {}
            (Some(pair), Some(line)) => pairs.push((pair, gold_score(&line, &gold)?)),
            _ => {
                let other = file_name(input);
                let problem = format!("this file and {other} do not have the same number of lines");
                return Err(gold
                    .error(problem)
                    .remedy("give a line for each pair, blank if it has no score"));
            }
        }
    }
    finish(name, Task::Sentences, pairs, reader.lines)
}

/// A table of two texts and a score. It is a word set if nearly all its texts are single words.
fn table(name: String, path: &Path, choices: &Choices) -> Result<Set> {
    let (mut reader, mut pairs) = (Pairs::open(path, choices)?, Vec::new());
    if !reader.has_gold() {
        return Err(Error::data("no column is clearly the gold score").file(path).remedy(LAYOUTS));
    }
    if let Some(name) = reader.layout.guessed_gold.take() {
        reader.lines.ledger.record(Event::GuessedScores, 1, None, &name);
    }
    while let Some(pair) = reader.read()? {
        // A spreadsheet's row of totals has a number and no second text.
        let is_whole = |field: &String| {
            [field, &pair.first, &pair.second].iter().all(|text| !text.trim().is_empty())
        };
        let Some(field) = pair.gold.clone().filter(is_whole) else {
            reader.lines.ledger.record(Event::UnscoredPairs, 1, Some(pair.line), "");
            continue;
        };
        pairs.push((pair, gold_score(&field, &reader.lines)?));
    }
    let is_words =
        |(pair, _): &&(Pair, f64)| !pair.first.contains(' ') && !pair.second.contains(' ');
    let is_word_set = pairs.iter().filter(is_words).count() * 10 >= pairs.len() * 9;
    finish(name, if is_word_set { Task::Words } else { Task::Sentences }, pairs, reader.lines)
}

fn gold_score(field: &str, lines: &Lines) -> Result<f64> {
    parse_score(field).ok_or_else(|| {
        lines
            .error(format!("{field:?} is not a score"))
            .remedy("give a number, yes or no, or leave it blank")
    })
}

fn finish(name: String, task: Task, pairs: Vec<(Pair, f64)>, lines: Lines) -> Result<Set> {
    let file = lines.path().to_owned();
    if pairs.is_empty() {
        return Err(Error::data("there is no scored pair in this set").file(file).remedy(LAYOUTS));
    }
    Ok(Set { name, task, pairs, ledger: lines.ledger.in_file(&file), file })
}
