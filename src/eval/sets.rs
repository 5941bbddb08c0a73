//! Finds and reads evaluation sets.

use std::path::{Path, PathBuf};

use super::analogies;
use crate::formats::files::{self, How};
use crate::formats::lines::Lines;
use crate::formats::pairs::{Choices, Pair, Pairs, parse_score};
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

/// The sets in a file or a folder.
#[derive(Default)]
pub struct Found {
    pub sets: Vec<Set>,
    pub analogies: Vec<PathBuf>,
}

impl Found {
    /// A folder with SemEval's files stands for those alone.
    pub fn at(path: &Path, choices: &Choices, skipped: &mut Ledger) -> Result<Self> {
        let (files, mut found) = (files::expand(Path::new(""), path)?, Self::default());
        let is_input =
            |path: &Path| file_name(path).contains(".input.") && file_name(path).ends_with(".txt");
        let has_semeval = files.iter().any(|file| file.how == How::Listed && is_input(&file.path));
        for files::Found { path, how } in files {
            let input = path.with_file_name(file_name(&path).replacen(".gs.", ".input.", 1));
            match how {
                How::Named if file_name(&input).contains(".input.") => {
                    found.sets.push(semeval(&input)?)
                }
                How::Listed if is_input(&path) => found.sets.push(semeval(&path)?),
                _ if how == How::Hidden || has_semeval => {}
                _ if path.is_file() && analogies::is_likely(&path) => found.analogies.push(path),
                _ => match table(&path, choices) {
                    // A fault this early means another kind of file. A later one is a fault in a set.
                    Err(error) if how == How::Listed && error.is_in_first_lines(2) => {
                        skipped.skip_file(&path, "not scored pairs")
                    }
                    set => found.sets.push(set?),
                },
            }
        }
        if found.sets.is_empty() && found.analogies.is_empty() {
            return Err(Error::data("there is no evaluation set here").file(path).remedy(LAYOUTS));
        }
        Ok(found)
    }
}

const LAYOUTS: &str = "give STS.input.NAME.txt beside STS.gs.NAME.txt, or a table of two texts and a score; --columns names them";

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `STS.input.NAME.txt` beside `STS.gs.NAME.txt`, where a blank line marks an unscored pair.
fn semeval(input: &Path) -> Result<Set> {
    let name = file_name(input);
    let gold_path = input.with_file_name(name.replacen(".input.", ".gs.", 1));
    let (mut reader, mut gold) = (Pairs::open_semeval(input)?, Lines::open(&gold_path)?);
    let mut pairs = Vec::new();
    loop {
        match (reader.read()?, gold.read()?) {
            (None, None) => break,
            (_, Some(line)) if line.trim().is_empty() => {}
            (Some(pair), None) if pair.first.is_empty() && pair.second.is_empty() => {}
            (Some(pair), Some(line)) => pairs.push((pair, gold_score(&line, &gold)?)),
            _ => {
                let problem = format!("this file and {name} do not have the same number of lines");
                return Err(gold
                    .error(problem)
                    .remedy("give a line for each pair, blank if it has no score"));
            }
        }
    }
    let name = name.split_once(".input.").map_or("", |parts| parts.1);
    let name = name.trim_end_matches(".txt").trim_start_matches("surprise.").to_owned();
    finish(name, Task::Sentences, pairs, reader.lines)
}

/// A table of two texts and a score. It is a word set if nearly all its texts are single words.
fn table(path: &Path, choices: &Choices) -> Result<Set> {
    let (mut reader, mut pairs) = (Pairs::open(path, choices)?, Vec::new());
    if !reader.has_gold() {
        return Err(Error::data("no column is clearly the gold score").file(path).remedy(LAYOUTS));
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
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    finish(name, if is_word_set { Task::Words } else { Task::Sentences }, pairs, reader.lines)
}

fn gold_score(field: &str, lines: &Lines) -> Result<f64> {
    parse_score(field).ok_or_else(|| {
        lines.error(format!("{field:?} is not a score")).remedy("give a number, or leave it blank")
    })
}

fn finish(name: String, task: Task, pairs: Vec<(Pair, f64)>, lines: Lines) -> Result<Set> {
    let file = lines.path().to_owned();
    if pairs.is_empty() {
        return Err(Error::data("there is no scored pair in this set").file(file).remedy(LAYOUTS));
    }
    Ok(Set { name, task, pairs, ledger: lines.ledger.in_file(&file), file })
}
