//! "a is to b as c is to d", answered by 3CosAdd: the word, other than those three, whose unit
//! vector is nearest to b − a + c.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::Serialize;

use crate::input::lines::Lines;
use crate::models::{Artifact, Vectors, WordId};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::text::numbers::number;

/// Only this many of the commonest words take part, as in gensim.
const CANDIDATES: usize = 300_000;
/// Questions are answered this many at a time, which bounds the memory.
const BATCH: usize = 2048;

#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub name: String,
    /// The questions whose four words are all known.
    pub questions: usize,
    pub unknown_questions: usize,
    pub correct: usize,
    pub accuracy: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Analogies {
    #[serde(flatten)]
    pub total: Tally,
    pub file: String,
    pub sections: Vec<Tally>,
}

/// Whether a file starts with `: section`, or mostly with lines of four words.
pub fn is_likely(path: &Path) -> bool {
    let head = Lines::open(path).map(|lines| lines.head().0).unwrap_or_default();
    let lines = Vec::from_iter(
        head.lines().filter(|line| !line.trim().is_empty() && !is_comment(line)).take(20),
    );
    let is_word = |word: &&str| number(word).is_none() && !word.contains([',', ';']);
    let is_question = |line: &str| {
        line.split_whitespace().count() == 4 && line.split_whitespace().all(|word| is_word(&word))
    };
    lines.first().is_some_and(|first| first.starts_with(": "))
        || 2 * lines.iter().filter(|line| is_question(line)).count() > lines.len()
}

fn is_comment(line: &str) -> bool {
    line.starts_with("# ")
}

pub fn evaluate(path: &Path, model: &Artifact, ledger: &mut Ledger) -> Result<Analogies> {
    let vectors = model.vectors()?;
    let words = model.vocabulary.len().min(CANDIDATES);
    let mut lines = Lines::open(path)?;
    let mut sections = Vec::<Tally>::new();
    let mut questions = Vec::new();
    let mut section_of_question = Vec::new();
    while let Some(line) = lines.read()? {
        let fields = Vec::from_iter(line.split_whitespace().filter(|_| !is_comment(&line)));
        if let Some(name) = line.strip_prefix(':').filter(|_| fields.len() != 4 || fields[0] == ":")
        {
            sections.push(Tally { name: name.trim().into(), ..Tally::default() });
        } else if fields.len() == 4 {
            sections.resize_with(sections.len().max(1), Tally::default);
            let ids = fields.iter().filter_map(|word| model.word_id(word).transpose());
            let mut ids: Vec<WordId> = ids.collect::<Result<_>>()?;
            ids.retain(|id| id.index() < words);
            let section = sections.len() - 1;
            match <[WordId; 4]>::try_from(ids) {
                Ok(question) => {
                    questions.push(question);
                    section_of_question.push(section);
                }
                Err(_) => sections[section].unknown_questions += 1,
            }
        } else if !fields.is_empty() {
            let problem = format!("an analogy has four words, not {}", fields.len());
            return Err(lines
                .error(problem)
                .remedy("write `man king woman queen`, or `: name` to start a section"));
        }
    }
    if questions.is_empty() && sections.iter().all(|section| section.unknown_questions == 0) {
        return Err(Error::data("there is no analogy in this set")
            .file(path)
            .remedy("give four words a line"));
    }
    let answers = questions.chunks(BATCH).map(|batch| answer(batch, vectors, words));
    let answers = answers.collect::<Result<Vec<_>>>()?.concat();
    for ((question, section), answer) in questions.iter().zip(section_of_question).zip(answers) {
        sections[section].questions += 1;
        sections[section].correct += usize::from(answer == Some(question[3]));
    }
    ledger.merge(lines.ledger.in_file(path));
    Ok(summary(path, sections))
}

fn summary(path: &Path, mut sections: Vec<Tally>) -> Analogies {
    let sum = |part: fn(&Tally) -> usize| sections.iter().map(part).sum();
    let mut total = Tally {
        name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        questions: sum(|section| section.questions),
        unknown_questions: sum(|section| section.unknown_questions),
        correct: sum(|section| section.correct),
        accuracy: None,
    };
    sections.retain(|section| !section.name.is_empty());
    for tally in sections.iter_mut().chain([&mut total]).filter(|tally| tally.questions > 0) {
        tally.accuracy = Some(tally.correct as f64 / tally.questions as f64);
    }
    Analogies { total, file: path.display().to_string(), sections }
}

/// Scales vectors to unit length, and makes them the columns of a matrix.
fn units(dim: usize, values: Vec<f32>) -> DMatrix<f32> {
    let mut columns = DMatrix::from_vec(dim, values.len() / dim, values);
    for mut column in columns.column_iter_mut() {
        column.try_normalize_mut(0.0);
    }
    columns
}

/// The best answer to a question among the words seen so far.
#[derive(Clone, Copy)]
struct Best {
    score: f32,
    word: Option<WordId>,
}

impl Best {
    const NONE: Self = Self { score: f32::MIN, word: None };
}

/// Answers each question from the first `words` words. Questions share most of their words, so each word's
/// cosines are taken once.
fn answer(
    questions: &[[WordId; 4]],
    vectors: &Vectors,
    words: usize,
) -> Result<Vec<Option<WordId>>> {
    let mut asked = BTreeMap::from_iter(questions.iter().flat_map(|q| &q[..3]).map(|&id| (id, 0)));
    for (index, column) in asked.values_mut().enumerate() {
        *column = index;
    }
    let values =
        asked.keys().map(|&id| vectors.sum([Ok((id, 1.0))])).collect::<Result<Vec<_>>>()?;
    let queries = units(vectors.dim, values.concat());
    let best_in = |part: Range<usize>| {
        let cosines = units(vectors.dim, vectors.read(part.clone())?).transpose() * &queries;
        let best = |question: &[WordId; 4]| {
            let [a, b, c] = [0, 1, 2]
                .map(|at| &cosines.as_slice()[asked[&question[at]] * part.len()..][..part.len()]);
            let mut best = Best::NONE;
            for (((a, b), c), id) in a.iter().zip(b).zip(c).zip(part.start as u32..) {
                if b - a + c > best.score && !question[..3].contains(&WordId(id)) {
                    best = Best { score: b - a + c, word: Some(WordId(id)) };
                }
            }
            best
        };
        Ok(Vec::from_iter(questions.iter().map(best)))
    };
    let better = |first: Vec<Best>, later: Vec<Best>| {
        Ok(first
            .into_iter()
            .zip(later)
            .map(|(a, b)| if b.score > a.score { b } else { a })
            .collect())
    };
    let parts = Vec::from_iter(vectors.parts(words)).into_par_iter();
    let best = parts.map(best_in).try_reduce(|| vec![Best::NONE; questions.len()], better)?;
    Ok(best.into_iter().map(|best| best.word).collect())
}
