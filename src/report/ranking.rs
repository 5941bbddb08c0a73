//! The results of a sweep.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::input::corpus::as_text;
use crate::input::spreadsheet::csv_cell;
use crate::math::statistics::mean;
use crate::release::diff::shown;
use crate::release::manifest::StageRecord;

#[derive(Default, Serialize)]
pub struct Ranking {
    pub sweep: String,
    /// Where the results are written.
    pub folder: String,
    /// The metrics that were measured. The first of them ranks the trials.
    pub metrics: Vec<Column>,
    /// The trials, the best first, and last those without a rank.
    pub trials: Vec<Trial>,
    /// What this run of the sweep computed, by the stages' names.
    pub stages: BTreeMap<String, Effort>,
}

#[derive(Serialize)]
pub struct Column {
    pub model: String,
    pub metric: String,
    pub lower_is_better: bool,
}

#[derive(Default, Serialize)]
pub struct Effort {
    pub runs: usize,
    pub seconds: f64,
}

#[derive(Default, Serialize)]
pub struct Trial {
    /// The rank, like the trial's number, counts from 1.
    pub rank: Option<usize>,
    pub trial: usize,
    pub settings: Map<String, Value>,
    /// A summary over the seeds for each metric, unless the metric is undefined for some seed.
    pub scores: Vec<Option<Summary>>,
    pub runs: Vec<Repeat>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Summary {
    pub mean: f64,
    /// The sample standard deviation, if there are several seeds.
    pub spread: Option<f64>,
}

/// A trial under one seed.
#[derive(Default, Serialize)]
pub struct Repeat {
    pub seed: Option<i64>,
    pub values: Vec<Option<f64>>,
    pub seconds: f64,
    pub artifacts: BTreeMap<String, Built>,
}

/// An artifact in the cache.
#[derive(Serialize)]
pub struct Built {
    pub file: String,
    pub blake3: String,
}

impl Summary {
    fn of(values: &[f64]) -> Self {
        let mean = mean(values);
        let freedom = values.len() as f64 - 1.0;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { mean, spread: (freedom > 0.0).then(|| (squares / freedom).sqrt()) }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = if self.mean.abs() < 100.0 { 4 } else { 1 };
        write!(f, "{:.digits$}", self.mean)?;
        if let Some(spread) = self.spread {
            write!(f, " ± {spread:.digits$}")?;
        }
        Ok(())
    }
}

impl Trial {
    pub fn summarize(&mut self) {
        let of_metric = |index: usize| {
            self.runs
                .iter()
                .map(|run| run.values[index])
                .collect::<Option<Vec<_>>>()
                .map(|it| Summary::of(&it))
        };
        self.scores =
            (0..self.runs.first().map_or(0, |run| run.values.len())).map(of_metric).collect();
    }

    pub fn score(&self, metric: usize) -> Option<Summary> {
        self.scores.get(metric).copied().flatten()
    }

    fn seconds(&self) -> f64 {
        self.runs.iter().fold(0.0, |sum, run| sum + run.seconds)
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = self.settings.iter().map(|(key, value)| format!("{key}={}", shown(value)));
        f.write_str(&Vec::from_iter(settings).join(" "))?;
        if let Some(score) = self.score(0) {
            write!(f, ": {score}")?;
        }
        if let Some(error) = &self.error {
            write!(f, ": {error}")?;
        }
        Ok(())
    }
}

impl Ranking {
    /// Two trials that built the same artifacts and scored the same, if there are such.
    pub fn twins(&self) -> Option<[usize; 2]> {
        let mut seen = BTreeMap::new();
        self.trials.iter().find_map(|trial| {
            let run = trial.runs.first()?;
            let hashes = Vec::from_iter(run.artifacts.values().map(|it| &it.blake3));
            Some([seen.insert((hashes, format!("{:?}", run.values)), trial.trial)?, trial.trial])
        })
    }

    /// Ranks the trials, and adds up the effort of the stages that `ran`. Of equal trials, the earlier
    /// wins.
    pub fn rank<'a>(&mut self, ran: impl Iterator<Item = &'a StageRecord>) {
        let sign = if self.metrics[0].lower_is_better { 1.0 } else { -1.0 };
        let loss = |trial: &Trial| trial.score(0).map_or(f64::INFINITY, |score| sign * score.mean);
        self.trials.sort_by(|a, b| loss(a).total_cmp(&loss(b)));
        for (trial, rank) in self.trials.iter_mut().zip(1..) {
            trial.rank = trial.score(0).map(|_| rank);
        }
        for stage in ran {
            let effort = self.stages.entry(stage.name.clone()).or_default();
            effort.runs += 1;
            effort.seconds += stage.seconds;
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.trials.iter().take(1).flat_map(|trial| trial.settings.keys())
    }

    /// The metrics' names, such as `words.sts`, with a number after one that comes again.
    pub fn metric_names(&self) -> Vec<String> {
        let name = |(index, own): (usize, &Column)| {
            let same = self.metrics[..index]
                .iter()
                .filter(|it| it.model == own.model && it.metric == own.metric)
                .count();
            format!(
                "{}.{}{}",
                own.model,
                own.metric,
                if same > 0 { format!("_{}", same + 1) } else { String::new() }
            )
        };
        self.metrics.iter().enumerate().map(name).collect()
    }

    /// A row of titles and a row for each trial, for people.
    pub fn table(&self) -> Vec<Vec<String>> {
        let titles = ["rank".into()]
            .into_iter()
            .chain(self.keys().cloned())
            .chain(self.metric_names())
            .chain(["seconds".into()]);
        let row = |trial: &Trial| {
            let lacking = if trial.error.is_some() { "failed" } else { "undefined" };
            let scores = (0..self.metrics.len())
                .map(|index| trial.score(index).map_or(lacking.into(), |it| it.to_string()));
            let cells =
                [shown(&trial.rank.into())].into_iter().chain(trial.settings.values().map(shown));
            cells.chain(scores).chain([format!("{:.1}", trial.seconds())]).collect()
        };
        [titles.collect()].into_iter().chain(self.trials.iter().map(row)).collect()
    }

    pub fn to_csv(&self) -> String {
        let metrics = self
            .metric_names()
            .into_iter()
            .flat_map(|name| [format!("{name}.mean"), format!("{name}.spread")]);
        let titles = ["rank", "trial"]
            .map(String::from)
            .into_iter()
            .chain(self.keys().cloned())
            .chain(metrics);
        let titles =
            Vec::from_iter(titles.chain(["seconds", "error"].map(String::from)).map(Value::from));
        let row = |trial: &Trial| {
            let scores = (0..self.metrics.len()).map(|index| trial.score(index));
            let scores = scores
                .flat_map(|it| [it.map(|it| it.mean), it.and_then(|it| it.spread)])
                .map(Value::from);
            let cells = [trial.rank.into(), trial.trial.into()]
                .into_iter()
                .chain(trial.settings.values().cloned());
            Vec::from_iter(
                cells.chain(scores).chain([trial.seconds().into(), trial.error.clone().into()]),
            )
        };
        let line = |row: Vec<Value>| {
            Vec::from_iter(row.iter().map(|value| csv_cell(&as_text(value)))).join(",") + "\n"
        };
        [titles].into_iter().chain(self.trials.iter().map(row)).map(line).collect()
    }
}
