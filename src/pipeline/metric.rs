//! A figure of one model, which a gate holds against its limits or a sweep ranks by.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::config::{Field, ModelConfig, Table};
use super::kinds::scorer;
use crate::eval;
use crate::formats::pairs::sets::{Set, Task};
use crate::models::{Header, SCORER, annotator};
use crate::report::Predictions;
use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::scoring::Judge;
use crate::scoring::training::read_sets;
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
    sets: Vec<Set>,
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

fn sets(field: &Field, kind: Kind) -> Result<Vec<Set>> {
    let sources = field.items().iter().map(scorer::sources).collect::<Result<Vec<_>>>()?.concat();
    let mut sets = read_sets(&sources, &Default::default(), &mut Vec::new())?;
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
        if !kind.suits(model.ok_or_else(|| named.not_among(name, names))?) {
            let remedy = "`coherence` and `perplexity` are of an `lda` model, `cross_validation` of a scorer, and `tokens` of a model with a corpus";
            return Err(measured.error(format_args!("`{name}` has no such figure")).remedy(remedy));
        }
        let sets = table.optional("data", |field| sets(field, kind))?.unwrap_or_default();
        if sets.is_empty() && kind.task().is_some() {
            return Err(table.missing("data", "\"pairs.csv\""));
        }
        Ok(Self { model: name.to_owned(), kind, sets })
    }

    pub fn measure(&self, run: &Run, artifact: &Path) -> Result<Measured> {
        let file = Container::open(artifact)?;
        let header: Header = file.meta()?;
        let value = match self.kind {
            Kind::Sts | Kind::WordSimilarity => return self.evaluate(run, &file),
            Kind::Tokens => Some(header.corpus.tokens_read as f64),
            Kind::Coherence | Kind::Perplexity => header.metrics[self.kind.name()].as_f64(),
            Kind::CrossValidation => header.metrics["regressors"][0]["held_out_mean"].as_f64(),
        };
        Ok(Measured { value, predictions: None })
    }

    fn evaluate(&self, run: &Run, file: &Container) -> Result<Measured> {
        run.budget
            .require(file.bytes() as usize + 8 * MIB, &format!("to evaluate {}", self.model))?;
        let options = eval::Options { resamples: 0, measures: false, domain: None, reranker: None };
        let found = eval::of_sets(&self.sets, Some(&Judge::open(file.path())?), &options)?;
        for set in found.word_sets.iter().filter(|set| set.unknown_pairs > 0) {
            let (file, name, count) = (file.path().display(), &set.name, set.unknown_pairs);
            run.progress.note(&format!("pairs of {name} that {file} does not know: {count}"));
        }
        let sum: Option<f64> = found.word_sets.iter().map(|set| set.figures.spearman).sum();
        let value = if self.kind == Kind::Sts {
            found.overall.mean
        } else {
            sum.map(|sum| sum / found.word_sets.len() as f64)
        };
        Ok(Measured {
            value,
            predictions: Predictions::new(&self.model, &self.sets, &found.scores),
        })
    }
}
