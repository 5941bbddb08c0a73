//! The `[[gate]]` tables: checks that a build must pass to be published.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::config::{Field, ModelConfig, Table};
use super::kinds::scorer;
use crate::eval;
use crate::formats::pairs::sets::{Set, Task};
use crate::models::{Header, annotator};
use crate::release::{self, manifest::GateRecord};
use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::scoring::Judge;
use crate::scoring::training::read_sets;
use crate::store::Container;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Metric {
    Sts,
    WordSimilarity,
    Coherence,
    Tokens,
}

#[derive(Clone, Copy)]
enum Fall {
    By(f64),
    ByShare(f64),
}

pub struct Gate {
    pub model: String,
    metric: Metric,
    sets: Vec<Set>,
    min: Option<f64>,
    max_drop: Option<Fall>,
}

impl Metric {
    fn task(self) -> Option<Task> {
        match self {
            Self::Sts => Some(Task::Sentences),
            Self::WordSimilarity => Some(Task::Words),
            Self::Coherence | Self::Tokens => None,
        }
    }

    fn suits(self, model: &ModelConfig) -> bool {
        match self {
            Self::Sts | Self::WordSimilarity => model.recipe.kind != annotator::KIND,
            Self::Coherence => model.recipe.kind == "lda",
            Self::Tokens => !model.corpora.is_empty(),
        }
    }
}

fn fall(field: &Field, metric: Metric) -> Result<Fall> {
    let Some(percent) = field.text().ok().and_then(|text| text.trim().strip_suffix('%')) else {
        let amount =
            if metric == Metric::Tokens { field.float(0.0..) } else { field.float(0.0..1.0) };
        return amount
            .map(Fall::By)
            .map_err(|error| error.remedy("give an amount, or a share as in \"5%\""));
    };
    let percent = percent.trim().parse().ok().filter(|it| (0.0..=100.0).contains(it));
    let share = percent.map(|percent: f64| Fall::ByShare(percent / 100.0));
    share.ok_or_else(|| field.error("this is no share").remedy("write it as in \"5%\""))
}

fn sets(field: &Field, task: Task) -> Result<Vec<Set>> {
    let sources = field.items().iter().map(scorer::sources).collect::<Result<Vec<_>>>()?.concat();
    let mut sets = read_sets(&sources, &Default::default(), &mut Vec::new())?;
    sets.retain(|set| set.task == task);
    if sets.is_empty() {
        let remedy = "`sts` takes pairs of sentences, and `word_similarity` pairs of words";
        return Err(field.error("no set here suits this metric").remedy(remedy));
    }
    Ok(sets)
}

impl Gate {
    pub fn read(field: &Field, models: &[ModelConfig]) -> Result<Self> {
        let mut table = Table::new("[[gate]]".into(), field.node.clone())?;
        let (named, measured) =
            (table.require("model", "\"NAME\"")?, table.require("metric", "\"tokens\"")?);
        let (name, metric): (_, Metric) = (named.text()?, measured.choice()?);
        let names = models.iter().map(|model| model.name.as_str());
        let model = models.iter().find(|model| model.name == name);
        if !metric.suits(model.ok_or_else(|| named.not_among(name, names))?) {
            let remedy = "`coherence` is of an `lda` model, and `tokens` of a model with a corpus";
            return Err(measured.error(format_args!("`{name}` has no such figure")).remedy(remedy));
        }
        let sets = match metric.task() {
            Some(task) => sets(&table.require("data", "\"pairs.csv\"")?, task)?,
            None => Vec::new(),
        };
        let min = table.optional("min", |field| field.float(-1.0..))?;
        let (max_drop, origin) =
            (table.optional("max_drop", |field| fall(field, metric))?, table.origin.clone());
        table.finish()?;
        if min.is_none() && max_drop.is_none() {
            return Err(origin.error("this gate has no limit").remedy("add `min` or `max_drop`"));
        }
        Ok(Self { model: name.to_owned(), metric, sets, min, max_drop })
    }

    /// Holds `artifact` against the limits. The one of its name in `current` is measured in the same way.
    pub fn check(&self, run: &Run, artifact: &Path, current: &Path) -> Result<GateRecord> {
        let value = self.measure(run, artifact)?;
        // A damaged artifact must not keep out the one that would mend it.
        let released = current.join(format!("{}.ssm", self.model));
        let before = match self.max_drop {
            Some(_) if release::verify(&released).is_ok() => self.measure(run, &released)?,
            _ => None,
        };
        if self.max_drop.is_some() && before.is_none() {
            let name = &self.model;
            run.progress.note(&format!(
                "`max_drop` does not apply: the current release has no figure for {name}"
            ));
        }
        let after_drop = self.max_drop.zip(before).map(|(fall, before)| match fall {
            Fall::By(amount) => before - amount,
            Fall::ByShare(share) => before - share * before.abs(),
        });
        let floor = self.min.into_iter().chain(after_drop).reduce(f64::max);
        Ok(GateRecord {
            model: self.model.clone(),
            metric: json!(self.metric).as_str().unwrap_or_default().to_owned(),
            value,
            before,
            floor,
            passed: value.is_some_and(|value| floor.is_none_or(|floor| value >= floor)),
        })
    }

    /// None where the figure is undefined.
    fn measure(&self, run: &Run, artifact: &Path) -> Result<Option<f64>> {
        let file = Container::open(artifact)?;
        let header: Header = file.meta()?;
        let evaluate = || {
            let task = format!("for the gate of {}", self.model);
            run.budget.require(file.bytes() as usize + 8 * MIB, &task)?;
            let options =
                eval::Options { resamples: 0, measures: false, domain: None, reranker: None };
            eval::of_sets(&self.sets, Some(&Judge::open(artifact)?), &options)
        };
        Ok(match self.metric {
            Metric::Tokens => Some(header.corpus.tokens_read as f64),
            Metric::Coherence => header.metrics["coherence"].as_f64(),
            Metric::Sts => evaluate()?.overall.mean,
            Metric::WordSimilarity => {
                let sets = evaluate()?.word_sets;
                for set in sets.iter().filter(|set| set.unknown_pairs > 0) {
                    let (file, name, count) = (artifact.display(), &set.name, set.unknown_pairs);
                    run.progress
                        .note(&format!("pairs of {name} that {file} does not know: {count}"));
                }
                let sum: Option<f64> = sets.iter().map(|set| set.figures.spearman).sum();
                sum.map(|sum| sum / sets.len() as f64)
            }
        })
    }
}
