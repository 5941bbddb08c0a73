//! A figure of one model, which a gate holds against its limits or a sweep ranks by.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::config::{Field, ModelConfig, Table};
use super::kinds::scorer;
use crate::eval::held_out::{HeldOut, scoring_need};
use crate::input::pairs::sets::Task;
use crate::models::{Header, SCORER, annotator};
use crate::release::manifest::ArtifactRecord;
use crate::report::Predictions;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::{Run, machine};
use crate::scoring::PairScorer;
use crate::store::Container;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Sts,
    WordSimilarity,
    CrossValidation,
    Coherence,
    Perplexity,
    Tokens,
}

pub struct Metric {
    pub model: String,
    pub kind: Kind,
    sets: Vec<HeldOut>,
    /// For a scorer, whether it corrects spelling.
    scorer: Option<bool>,
}

#[derive(Default)]
pub struct Measured {
    /// None where it is undefined.
    pub value: Option<f64>,
    pub predictions: Option<Predictions>,
}

impl Kind {
    pub fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().to_owned()
    }

    fn task(self) -> Option<Task> {
        match self {
            Self::Sts => Some(Task::Sentences),
            Self::WordSimilarity => Some(Task::Words),
            _ => None,
        }
    }

    fn suits(self, model: &ModelConfig) -> bool {
        match self {
            Self::Sts | Self::WordSimilarity => model.recipe.kind != annotator::KIND,
            Self::CrossValidation => model.recipe.kind == SCORER,
            Self::Coherence | Self::Perplexity => model.recipe.kind == "lda",
            Self::Tokens => !model.corpora.is_empty(),
        }
    }
}

fn sets(field: &Field, kind: Kind) -> Result<Vec<HeldOut>> {
    let sources = field.items().iter().map(scorer::sources).collect::<Result<Vec<_>>>()?.concat();
    let surveyed = sources.into_iter().filter_map(|source| HeldOut::survey(source).transpose());
    let mut sets: Vec<_> = surveyed.collect::<Result<_>>()?;
    sets.retain(|set| Some(set.task) == kind.task());
    if sets.is_empty() {
        let remedy = "`sts` takes pairs of sentences, `word_similarity` pairs of words, and the others no `data`";
        return Err(field.error("no set here suits this metric").remedy(remedy));
    }
    Ok(sets)
}

impl Metric {
    /// Takes its keys from a table that may have more.
    pub fn read(table: &mut Table, models: &[ModelConfig]) -> Result<Self> {
        let (named, measured) =
            (table.require("model", "\"NAME\"")?, table.require("metric", "\"sts\"")?);
        let (name, kind): (_, Kind) = (named.text()?, measured.choice()?);
        let names = models.iter().map(|model| model.name.as_str());
        let model = models.iter().find(|model| model.name == name);
        let model = model.ok_or_else(|| named.not_among(name, names))?;
        if !kind.suits(model) {
            let remedy = "`coherence` and `perplexity` are of an `lda` model, `cross_validation` of a scorer, and `tokens` of a model with a corpus";
            return Err(measured.error(format_args!("`{name}` has no such figure")).remedy(remedy));
        }
        let sets = table.optional("data", |field| sets(field, kind))?.unwrap_or_default();
        if sets.is_empty() && kind.task().is_some() {
            return Err(table.missing("data", "\"pairs.csv\""));
        }
        let corrects_spelling = || model.recipe.steps[0].settings["correct"] == true;
        let scorer = (model.recipe.kind == SCORER).then(corrects_spelling);
        Ok(Self { model: name.to_owned(), kind, sets, scorer })
    }

    /// Keeps a model from gaining by not knowing the hard words.
    pub fn count_unknown_pairs(&mut self) {
        self.sets.iter_mut().for_each(|set| set.counts_all = true);
    }

    /// What it takes to measure an artifact of which queries can touch `mapped` bytes.
    pub fn need(&self, mapped: usize) -> Need {
        if self.sets.is_empty() {
            return Need::default();
        }
        let most = |of_set: fn(&HeldOut) -> usize| self.sets.iter().map(of_set).max().unwrap_or(0);
        // Ranking the pairs of a word set takes more than their scores do.
        let per_pair = if self.kind == Kind::Sts { 48 } else { 112 };
        let pairs: usize = self.sets.iter().map(|set| set.pairs).sum();
        let held = mapped + per_pair * pairs;
        let need = match self.scorer {
            Some(corrects_spelling) => {
                scoring_need(held, corrects_spelling, most(|set| set.most_words))
            }
            None => Need { fixed: held + 7 * MIB, per_worker: MIB },
        };
        Need { per_worker: need.per_worker + 64 * most(|set| set.longest), ..need }
    }

    pub fn measure(&self, run: &Run, artifact: &Path) -> Result<Measured> {
        let file = Container::open(artifact)?;
        if !self.sets.is_empty() {
            return self.evaluate(run, &file);
        }
        let Header { corpus, metrics, .. } = file.meta()?;
        Ok(Measured { value: self.stored(corpus.tokens_read, &metrics), predictions: None })
    }

    /// The figure in a manifest's record of an artifact. One that needs `data` is not there.
    pub fn recorded(&self, artifact: &ArtifactRecord) -> Option<f64> {
        self.stored(artifact.corpus.tokens_read, &artifact.metrics)
    }

    fn stored(&self, tokens: u64, metrics: &Value) -> Option<f64> {
        match self.kind {
            Kind::Sts | Kind::WordSimilarity => None,
            Kind::Tokens => Some(tokens as f64),
            Kind::Coherence | Kind::Perplexity => metrics[self.kind.name()].as_f64(),
            Kind::CrossValidation => metrics["regressors"][0]["held_out_mean"].as_f64(),
        }
    }

    fn evaluate(&self, run: &Run, file: &Container) -> Result<Measured> {
        machine::release_memory();
        let workers =
            run.workers(self.need(queried_bytes(file)?), &format!("to evaluate {}", self.model))?;
        let pair_scorer = PairScorer::open(file.path())?;
        let scored = self.sets.iter().map(|set| set.score(run, workers, &pair_scorer));
        let scored: Vec<_> = scored.collect::<Result<_>>()?;
        for (set, own) in
            self.sets.iter().zip(&scored).filter(|(set, own)| own.gold.len() < set.pairs)
        {
            let (file, name, count) =
                (file.path().display(), &set.name, set.pairs - own.gold.len());
            run.progress.note(&format!("pairs of {name} that {file} does not know: {count}"));
        }
        let value = if self.kind == Kind::Sts {
            let weighted = scored.iter().map(|set| Some(set.pearson()? * set.gold.len() as f64));
            let pairs: usize = scored.iter().map(|set| set.gold.len()).sum();
            weighted.sum::<Option<f64>>().map(|sum| sum / pairs as f64)
        } else {
            let sum: Option<f64> = scored.iter().map(|set| set.spearman()).sum();
            sum.map(|sum| sum / scored.len() as f64)
        };
        let pairs_at = |set: usize, indices: &[usize]| self.sets[set].pairs_at(indices);
        Ok(Measured {
            value,
            predictions: Predictions::new(&self.model, &pair_scorer, &scored, pairs_at)?,
        })
    }
}

/// Scoring pairs touches all of an artifact but its documents.
pub fn queried_bytes(artifact: &Container) -> Result<usize> {
    artifact.bytes_of(|section| !section.starts_with("index"))
}
