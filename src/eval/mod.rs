//! Scores against human judgements: the SemEval STS sets, word-similarity sets, analogies and treebanks.

mod analogies;
mod baseline;
mod sets;
pub mod treebanks;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

pub use self::analogies::Analogies;
use self::baseline::baseline;
use self::sets::{Found, Set, Task};
use crate::formats::pairs::{Choices, Pair};
use crate::math::statistics::{fit_line, pearson, spearman};
use crate::models::{Artifact, Comparison};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;

/// A correlation is `None` where it is undefined, as when every pair scores the same.
#[derive(Debug, Serialize)]
pub struct Evaluation {
    /// Each STS set's Pearson, weighted by its pairs.
    pub mean: Option<f64>,
    /// Pearson over the STS sets joined.
    pub all: Option<f64>,
    /// The same after a least-squares line is fitted to the gold scores within each set.
    pub allnrm: Option<f64>,
    pub sets: Vec<SetResult>,
    pub word_sets: Vec<SetResult>,
    pub analogies: Vec<Analogies>,
    #[serde(skip)]
    pub ledger: Ledger,
}

#[derive(Debug, Serialize)]
pub struct SetResult {
    pub name: String,
    pub file: String,
    /// Those that the correlations are taken over.
    pub pairs: usize,
    /// Pairs with a side of which no word is known. An STS set counts them; a word set skips them.
    pub unknown_pairs: usize,
    pub unknown_token_share: f64,
    pub pearson: Option<f64>,
    pub spearman: Option<f64>,
    #[serde(skip)]
    scores: Vec<f64>,
    #[serde(skip)]
    gold: Vec<f64>,
}

/// Without a model, pairs get the baseline's scores.
pub fn evaluate(
    paths: &[PathBuf],
    choices: &Choices,
    model: Option<&Artifact>,
) -> Result<Evaluation> {
    let compare =
        |pair: &Pair| model.map_or_else(|| Ok(baseline(pair)), |model| model.compare(pair));
    let (mut sets, mut word_sets, mut analogies, mut ledger) =
        (Vec::new(), Vec::new(), Vec::new(), Ledger::default());
    for path in paths {
        let found = Found::at(path, choices, &mut ledger)?;
        for path in &found.analogies {
            match model.filter(|model| model.vectors().is_ok()) {
                Some(model) => analogies.push(analogies::evaluate(path, model, &mut ledger)?),
                None if !found.sets.is_empty() => {
                    ledger.skip_file(path, "analogies need word vectors")
                }
                None => {
                    return Err(Error::usage("analogies need word vectors").file(path).remedy(
                        "name a model of kind `lsa`, `wordspace`, `word2vec` or `import`",
                    ));
                }
            }
        }
        for mut set in found.sets {
            ledger.merge(std::mem::take(&mut set.ledger));
            let results = if set.task == Task::Sentences { &mut sets } else { &mut word_sets };
            results.push(measure(set, &compare)?);
        }
    }
    let joined = |part: &dyn Fn(&SetResult) -> Vec<f64>| Vec::from_iter(sets.iter().flat_map(part));
    let gold = joined(&|set| set.gold.clone());
    let weighted: Option<f64> = sets.iter().map(|set| Some(set.pearson? * set.pairs as f64)).sum();
    Ok(Evaluation {
        mean: weighted.filter(|_| !gold.is_empty()).map(|sum| sum / gold.len() as f64),
        all: pearson(&joined(&|set| set.scores.clone()), &gold),
        allnrm: pearson(&joined(&|set| fit_line(&set.scores, &set.gold)), &gold),
        sets,
        word_sets,
        analogies,
        ledger,
    })
}

fn measure(set: Set, compare: &(impl Fn(&Pair) -> Result<Comparison> + Sync)) -> Result<SetResult> {
    let file: &Path = &set.file;
    let compared =
        set.pairs.par_iter().map(|(pair, _)| compare(pair).map_err(|error| error.file(file)));
    let compared: Vec<Comparison> = compared.collect::<Result<_>>()?;
    let counted = compared
        .iter()
        .zip(&set.pairs)
        .filter(|(c, _)| set.task == Task::Sentences || c.unknown_texts == 0);
    let (scores, gold): (Vec<f64>, Vec<f64>) =
        counted.map(|(c, pair)| (f64::from(c.score), pair.1)).unzip();
    let total = |count: fn(&Comparison) -> usize| compared.iter().map(count).sum::<usize>();
    Ok(SetResult {
        file: file.display().to_string(),
        name: set.name,
        pairs: scores.len(),
        unknown_pairs: total(|c| c.unknown_texts.min(1)),
        unknown_token_share: total(|c| c.unknown_tokens) as f64 / total(|c| c.tokens).max(1) as f64,
        pearson: pearson(&scores, &gold),
        spearman: spearman(&scores, &gold),
        scores,
        gold,
    })
}
