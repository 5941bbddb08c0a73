//! The file that describes a sweep.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Map;

use super::grid::{self, Axis, MAX_RUNS};
use crate::build::Build;
use crate::config::{Field, MetricKeys, Node, Pipeline, Table, Text, Value};
use crate::eval::metrics::Metric;
use crate::input::files;
use crate::run::error::Result;
use crate::run::redaction::HIDDEN;

#[derive(Deserialize, JsonSchema)]
struct SweepKeys {
    /// The pipeline's file. Paths start from the sweep's folder.
    #[schemars(example = &"pipeline.toml")]
    pipeline: Text,
    /// Overlays for every trial.
    #[serde(default)]
    config: Vec<Text>,
    /// A table of keys for every trial, which is laid over those overlays. Then come `--config`, `--set`, and
    /// the trial's own values.
    #[schemars(extend("type" = "object", "additionalProperties" = true))]
    set: Option<Field>,
    /// A table of any keys of the pipeline, each with a list of values or a range.
    #[schemars(example = serde_json::json!({ "model": { "NAME": { "dim": [100, 200] } } }))]
    grid: Field,
    /// This many different trials are drawn. A larger sample starts with the smaller one.
    ///
    /// Default: the whole grid
    #[schemars(range(min = 1, max = MAX_RUNS))]
    sample: Option<usize>,
    /// The seed of that drawing.
    ///
    /// Default: 1
    sample_seed: Option<u64>,
    /// Each trial is built with each of these seeds. Trials times seeds may be up to 1,000.
    ///
    /// Default: the pipeline's, and in a sweep over `topics` the next one too
    #[serde(default)]
    seeds: Vec<u64>,
    /// A table with `model`, `metric` and `data`, as in a [gate](operations.md#gates). With several `[[metric]]`
    /// tables, the first ranks. `data` may use the trial's variables.
    #[schemars(example = serde_json::json!({ "model": "NAME", "metric": "sts", "data": "pairs.csv" }))]
    metric: Field,
}

pub struct SweepFile {
    pub pipeline: PathBuf,
    /// The pipeline as it is written.
    base: Node,
    /// All that lies over the pipeline in every trial.
    fixed: Node,
    axes: Vec<Axis>,
    /// Each trial's value for each axis.
    pub trials: Vec<Vec<Node>>,
    /// None stands for the pipeline's own seed.
    pub seeds: Vec<Option<i64>>,
    metrics: Field,
}

/// The file that a path stands for. It may use the environment, but a sweep has no `[vars]` of its own.
fn existing_file(text: &Text) -> Result<PathBuf> {
    let resolved = text.node.clone().under("path").resolved()?;
    let Some(Value::Text(path, folder)) = resolved.get("path").map(|node| &node.value) else {
        unreachable!("the environment gives only text")
    };
    let path = folder.join(path);
    if path.exists() { Ok(path) } else { Err(text.locate(files::missing(&path))) }
}

impl SweepFile {
    /// `build` has the sweep's file for its pipeline, and its own overlays come after that file's.
    pub fn read(build: &Build) -> Result<Self> {
        let root = Node::load(&build.pipeline)?;
        let mut fixed = root.with_value(Value::Table(Vec::new()));
        let mut table = Table::new("the sweep".into(), root)?;
        let keys: SweepKeys = table.read()?;
        let pipeline = existing_file(&keys.pipeline)?;
        for overlay in &keys.config {
            fixed.overlay(Node::load(&existing_file(overlay)?)?);
        }
        for leaf in keys.set.iter().flat_map(|set| grid::leaves("", &set.node, |_| false)) {
            fixed.overlay(leaf.node.under(&leaf.key));
        }
        fixed.add_layers(&build.overlays, &build.set)?;

        let mut seeds = Vec::new();
        for seed in keys.seeds.iter().map(|&seed| Some(seed as i64)) {
            if !seeds.contains(&seed) {
                seeds.push(seed);
            }
        }
        if seeds.is_empty() {
            seeds.push(None);
        }
        let axes = Axis::all(&keys.grid)?;
        let most = MAX_RUNS / seeds.len();
        let trials = match keys.sample {
            Some(count) if count > most => {
                let problem =
                    format!("with these seeds, it may be from 1 up to {most}, not {count}");
                return Err(table.error_at("sample", problem));
            }
            Some(count) => grid::sample(&axes, count, keys.sample_seed.unwrap_or(1)),
            None => grid::combinations(&axes, most).ok_or_else(|| {
                let problem = format!("it has a range, or more than {MAX_RUNS} trials times seeds");
                let remedy = "draw some of them with `sample = 20`, above the tables";
                keys.grid.error(problem).remedy(remedy)
            })?,
        };
        let base = Node::load(&pipeline)?;
        Ok(Self { base, pipeline, fixed, axes, trials, seeds, metrics: keys.metric })
    }

    /// All that a trial lays over the pipeline.
    fn overlay(&self, trial: usize, seed: Option<i64>) -> Node {
        let mut overlay = self.fixed.clone();
        for (axis, value) in self.axes.iter().zip(&self.trials[trial]) {
            overlay.overlay(value.clone().under(&axis.field.key));
        }
        if let Some(seed) = seed {
            overlay.overlay(self.fixed.with_value(Value::Integer(seed)).under("seed"));
        }
        overlay
    }

    /// A trial's overlay as a file for any folder. It has the first seed, since the best one would flatter it.
    pub fn overlay_file(&self, trial: usize) -> String {
        self.overlay(trial, self.seeds[0]).to_overlay(&self.base)
    }

    fn tree(&self, trial: usize, seed: Option<i64>) -> Node {
        let mut tree = self.base.clone();
        tree.overlay(self.overlay(trial, seed));
        tree
    }

    /// Each trial's pipelines, one for each seed.
    pub fn pipelines(&self, build: &Build) -> Vec<Result<Vec<Pipeline>>> {
        let of_trial =
            |trial| self.seeds.iter().map(|&seed| self.pipeline(build, trial, seed)).collect();
        (0..self.trials.len()).map(of_trial).collect()
    }

    /// A sweep publishes nothing, so its pipelines have no gates. Nor do they follow a release, which would favour
    /// the trial that has its settings.
    fn pipeline(&self, build: &Build, trial: usize, seed: Option<i64>) -> Result<Pipeline> {
        let mut tree = self.tree(trial, seed);
        tree.overlay(tree.with_value(Value::List(Vec::new())).under("gate"));
        let mut pipeline = build.read(tree)?;
        pipeline.recipes.iter_mut().for_each(|recipe| recipe.follows = false);
        Ok(pipeline)
    }

    fn tree_with_metrics(&self, trial: usize) -> Node {
        let mut tree = self.tree(trial, None);
        tree.overlay(self.metrics.node.clone().under("metric"));
        tree
    }

    /// Fails if `--set` gives a variable that no trial uses.
    pub fn check_set_variables(&self) -> Result<()> {
        let checks =
            (0..self.trials.len()).map(|it| self.tree_with_metrics(it).check_set_variables());
        checks.reduce(|any, next| any.or(next)).unwrap_or(Ok(()))
    }

    /// A trial's value for each key of the grid, as it may be shown.
    pub fn shown_settings(&self, trial: usize) -> Map<String, serde_json::Value> {
        let tree = self.tree(trial, None);
        let show = |(axis, value): (&Axis, &Node)| {
            let key = &axis.field.key;
            let is_secret =
                key.strip_prefix("vars.").is_some_and(|name| tree.becomes_secret(name, value));
            (key.clone(), if is_secret { HIDDEN.into() } else { value.to_json() })
        };
        self.axes.iter().zip(&self.trials[trial]).map(show).collect()
    }

    /// A trial's metrics, which may use the variables of its pipeline.
    pub fn metrics(&self, trial: usize, pipeline: &Pipeline) -> Result<Vec<Metric>> {
        let mut root = Table::new(String::new(), self.tree_with_metrics(trial).resolved()?)?;
        let mut metrics = Vec::new();
        for field in root.take("metric").iter().flat_map(Field::items) {
            let mut table = Table::new("[metric]".into(), field.node)?;
            metrics.push(table.read::<MetricKeys>()?.metric(&table, &pipeline.recipes)?);
        }
        if metrics.is_empty() {
            return Err(self
                .metrics
                .error("the list is empty")
                .remedy("name the metric to rank by"));
        }
        Ok(metrics)
    }
}

#[test]
fn the_reference_of_a_sweep_has_its_keys() {
    use crate::config::reference::{check_page, schema_of};

    check_page("experiments.md", "sweep", &schema_of::<SweepKeys>());
}
