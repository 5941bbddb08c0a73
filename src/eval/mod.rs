//! Scores against human judgements: the SemEval STS sets, word-similarity sets, analogies, judged searches and
//! treebanks.

pub mod accuracy;
mod agreement;
mod analogies;
mod baseline;
pub mod continuity;
mod duplicates;
pub mod held_out;
pub mod metrics;
mod retrieval;
pub mod treebanks;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

pub use self::agreement::{Interval, OfSet, Overall};
use self::agreement::{Scores, agreement};
pub use self::analogies::Analogies;
use self::baseline::baseline;
pub use self::duplicates::Duplicates;
pub use self::retrieval::Retrieval;
use crate::input::files;
use crate::input::judgements::Collection;
use crate::input::pairs::Choices;
use crate::input::pairs::sets::{LAYOUTS, Set, SetSource, Task};
use crate::models::Comparison;
use crate::models::index::{self, Index};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::scoring::search::{CANDIDATES, Search};
use crate::scoring::{PairScorer, Question, Scorer, Verdict};
use crate::text::Pair;

pub const RESAMPLES: usize = 1000;

pub struct Options<'a> {
    pub resamples: usize,
    /// Whether each of a scorer's measures is evaluated alone too.
    pub measures: bool,
    /// The collection whose regressor scores every set. Without it, each set's name chooses the regressor.
    pub domain: Option<&'a str>,
    /// The scorer that ranks the search's hits again, for judged queries and for sets whose pairs are ids.
    pub reranker: Option<&'a Scorer>,
    /// The file of the queries that qrels judge.
    pub queries: Option<&'a Path>,
}

#[derive(Debug, Default, Serialize)]
pub struct Evaluation {
    /// The correlations over all the STS sets.
    #[serde(flatten)]
    pub overall: Overall,
    pub sets: Vec<SetResult>,
    pub word_sets: Vec<SetResult>,
    pub analogies: Vec<Analogies>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub duplicates: Vec<Duplicates>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retrieval: Vec<Retrieval>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub measures: Vec<MeasureResult>,
    pub warnings: Vec<String>,
    /// The score of each pair of each set, and NaN for a pair that does not count.
    #[serde(skip)]
    pub scores: Vec<f32>,
    #[serde(skip)]
    pub ledger: Ledger,
}

#[derive(Clone, Debug, Serialize)]
pub struct SetResult {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub file: String,
    /// The pairs that the correlations are taken over.
    pub pairs: usize,
    /// Pairs with a side of which no word is known. An STS set counts them; a word set skips them.
    pub unknown_pairs: usize,
    pub unknown_token_share: f64,
    /// Pairs that the scorer was trained on.
    pub training_pairs: usize,
    /// The collection whose regressor scored it.
    pub domain: Option<String>,
    #[serde(flatten)]
    pub figures: OfSet,
}

#[derive(Debug, Serialize)]
pub struct MeasureResult {
    pub name: String,
    #[serde(flatten)]
    pub overall: Overall,
    pub sets: Vec<SetResult>,
}

/// Evaluates every set that `paths` name. Without a model or a scorer, pairs get the baseline's scores.
pub fn evaluate(
    paths: &[PathBuf],
    choices: &Choices,
    pair_scorer: Option<&PairScorer>,
    options: &Options,
) -> Result<Evaluation> {
    let model = pair_scorer.and_then(PairScorer::model).filter(|model| model.vectors().is_ok());
    let mut sets = Vec::new();
    let mut analogies = Vec::new();
    let mut ledger = Ledger::default();
    let mut retrieval = Vec::new();
    for path in paths {
        if let Some(collection) = Collection::read(path, options.queries)? {
            let Some(model) = pair_scorer.and_then(PairScorer::model) else {
                return Err(Error::usage("judged queries need a model that holds its documents")
                    .file(path)
                    .remedy("name a model of kind `search`, and give a scorer as --rerank"));
            };
            let search =
                Search::new(Index::of(model)?, options.reranker.map(|it| (it, CANDIDATES)))?;
            retrieval.push(retrieval::evaluate(&search, &collection, options.resamples)?);
            continue;
        }
        let before = sets.len();
        let mut questions = Vec::new();
        for source in SetSource::among(files::expand(Path::new(""), path)?) {
            match source {
                SetSource::Table(file)
                    if file.path.is_file() && analogies::is_likely(&file.path) =>
                {
                    questions.push(file.path)
                }
                _ => sets.extend(source.read(choices, &mut ledger)?),
            }
        }
        if sets.len() == before && questions.is_empty() {
            return Err(Error::data("there is no evaluation set here").file(path).remedy(LAYOUTS));
        }
        for path in &questions {
            match model {
                Some(model) => analogies.push(analogies::evaluate(path, model, &mut ledger)?),
                None if sets.len() > before => {
                    ledger.skip_file(path, "analogies need word vectors")
                }
                None => {
                    return Err(Error::usage("analogies need word vectors").file(path).remedy(
                        "name a model of kind `lsa`, `wordspace`, `word2vec`, `distilled` or `import`",
                    ));
                }
            }
        }
    }
    for set in &sets {
        ledger.merge(set.ledger.clone());
    }
    let (sets, duplicates) = of_duplicates(sets, pair_scorer, options)?;
    Ok(Evaluation {
        analogies,
        duplicates,
        retrieval,
        ledger,
        ..of_sets(&sets, pair_scorer, options)?
    })
}

/// Evaluates the sets that are marked yes or no. Returns the sets whose pairs are texts, and the results.
fn of_duplicates(
    sets: Vec<Set>,
    pair_scorer: Option<&PairScorer>,
    options: &Options,
) -> Result<(Vec<Set>, Vec<Duplicates>)> {
    let model = pair_scorer.and_then(PairScorer::model).filter(|model| index::is_in(&model.file));
    let search = model
        .map(|model| Search::new(Index::of(model)?, options.reranker.map(|it| (it, CANDIDATES))))
        .transpose()?;
    let mut of_texts = Vec::new();
    let mut results = Vec::new();
    for set in sets {
        let is_marked = duplicates::is_marked(&set);
        if is_marked
            && let Some(search) = &search
            && let Some(result) = duplicates::by_ids(&set, search)?
        {
            results.push(result);
            continue;
        } else if options.reranker.is_some() {
            return Err(Error::usage("--rerank is for pairs of ids that are marked yes or no")
                .file(&set.file)
                .remedy(
                    "name a model with these documents; pairs of texts go to the scorer itself",
                ));
        }
        if is_marked && set.task == Task::Sentences {
            let set_scorer = SetScorer::new(&set.name, &set.file, pair_scorer, options.domain);
            let score = |pair: &Pair| Ok(set_scorer.verdict(pair)?.comparison.score);
            results.push(duplicates::by_texts(&set, &score)?);
        }
        of_texts.push(set);
    }
    Ok((of_texts, results))
}

/// Correlates the scores of sets that are in memory with their gold scores.
pub fn of_sets(
    sets: &[Set],
    pair_scorer: Option<&PairScorer>,
    options: &Options,
) -> Result<Evaluation> {
    let scored = sets.iter().map(|set| ScoredSet::new(set, pair_scorer, options.domain));
    let scored: Vec<ScoredSet> = scored.collect::<Result<_>>()?;
    let results = |task: Task, score: &dyn Fn(&Verdict) -> f32| {
        let chosen = scored.iter().filter(|set| set.task == task);
        let scores = Vec::from_iter(chosen.clone().map(|set| set.scores(score)));
        let (overall, figures) = agreement(&scores, options.resamples);
        let result = |(set, figures): (&ScoredSet, _)| SetResult { figures, ..set.result.clone() };
        (overall, Vec::from_iter(chosen.zip(figures).map(result)))
    };
    let names =
        pair_scorer.filter(|_| options.measures).map(PairScorer::measure_names).unwrap_or_default();
    let measure = |(index, name): (usize, &str)| {
        let (overall, sets) = results(Task::Sentences, &|verdict| verdict.measures[index]);
        MeasureResult { name: name.to_owned(), overall, sets }
    };
    let mut warnings = Vec::new();
    for set in &scored {
        let SetResult { name, pairs, training_pairs, .. } = &set.result;
        if *training_pairs > 0 {
            warnings.push(format!(
                "{name}: test pairs that were among the scorer's training pairs: {training_pairs}"
            ));
        }
        if *pairs == 0 {
            warnings.push(format!(
                "{name}: no pair is known; pairs of ids need a model that was built with `documents = true` and those ids"
            ));
        }
    }
    let (overall, sets) = results(Task::Sentences, &|verdict| verdict.comparison.score);
    let (_, word_sets) = results(Task::Words, &|verdict| verdict.comparison.score);
    Ok(Evaluation {
        overall,
        sets,
        word_sets,
        measures: names.into_iter().enumerate().map(measure).collect(),
        warnings,
        scores: scored.iter().flat_map(|set| set.all_scores.iter().copied()).collect(),
        ..Evaluation::default()
    })
}

/// What scores one set's pairs: the model or scorer in the set's domain, or else the baseline.
struct SetScorer<'a> {
    file: &'a Path,
    pair_scorer: Option<&'a PairScorer>,
    domain: Option<&'a str>,
}

impl<'a> SetScorer<'a> {
    fn new(
        set: &str,
        file: &'a Path,
        pair_scorer: Option<&'a PairScorer>,
        domain: Option<&str>,
    ) -> Self {
        let domain =
            pair_scorer.and_then(|pair_scorer| pair_scorer.domain(domain.unwrap_or(set)).ok());
        Self { file, pair_scorer, domain }
    }

    fn verdict(&self, pair: &Pair) -> Result<Verdict> {
        let Some(pair_scorer) = self.pair_scorer else { return Ok(baseline(pair).into()) };
        let verdict = pair_scorer.compare(pair, Question { domain: self.domain, aligns: false });
        verdict.map_err(|error| error.at(self.file, pair.line))
    }
}

/// Whether a pair counts towards its set's correlations. A word set skips the pairs with an unknown word.
fn counts(task: Task, comparison: &Comparison) -> bool {
    task == Task::Sentences || comparison.unknown_texts == 0
}

/// A set whose pairs have been scored.
struct ScoredSet {
    task: Task,
    /// The set's result, with its correlations still to be filled in.
    result: SetResult,
    /// The pairs that count, with their gold scores.
    verdicts: Vec<(Verdict, f64)>,
    all_scores: Vec<f32>,
}

impl ScoredSet {
    fn new(set: &Set, pair_scorer: Option<&PairScorer>, domain: Option<&str>) -> Result<Self> {
        let set_scorer = SetScorer::new(&set.name, &set.file, pair_scorer, domain);
        let verdict = |(pair, gold): &(Pair, f64)| Ok((set_scorer.verdict(pair)?, *gold));
        let verdicts: Vec<Result<_>> = set.pairs.par_iter().map(verdict).collect();
        let mut verdicts: Vec<(Verdict, f64)> = verdicts.into_iter().collect::<Result<_>>()?;
        let total = |count: fn(&Verdict) -> usize| {
            verdicts.iter().map(|(verdict, _)| count(verdict)).sum::<usize>()
        };
        let unknown_pairs = total(|it| it.comparison.unknown_texts.min(1));
        let training_pairs = total(|it| it.was_trained_on.into());
        let unknown_token_share = total(|it| it.comparison.unknown_tokens) as f64
            / total(|it| it.comparison.tokens).max(1) as f64;
        let score = |Verdict { comparison, .. }: &Verdict| {
            if counts(set.task, comparison) { comparison.score } else { f32::NAN }
        };
        let all_scores = verdicts.iter().map(|(verdict, _)| score(verdict)).collect();
        verdicts.retain(|(verdict, _)| counts(set.task, &verdict.comparison));
        let result = SetResult {
            name: set.name.clone(),
            file: set.file.display().to_string(),
            pairs: verdicts.len(),
            unknown_pairs,
            unknown_token_share,
            training_pairs,
            domain: set_scorer.domain.map(str::to_owned),
            figures: OfSet::default(),
        };
        Ok(Self { task: set.task, result, verdicts, all_scores })
    }

    fn scores(&self, score: &dyn Fn(&Verdict) -> f32) -> Scores {
        let (scores, gold) =
            self.verdicts.iter().map(|(verdict, gold)| (f64::from(score(verdict)), *gold)).unzip();
        [scores, gold]
    }
}
