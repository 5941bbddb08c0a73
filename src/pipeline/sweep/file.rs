//! The file that describes a sweep.

use std::path::PathBuf;

use serde_json::Map;

use super::space::{self, Axis, MAX_RUNS};
use crate::input::files;
use crate::pipeline::Build;
use crate::pipeline::config::{Field, Node, Pipeline, Table, Value};
use crate::pipeline::metric::Metric;
use crate::run::error::Result;
use crate::run::redaction::HIDDEN;

pub struct Design {
    pub pipeline: PathBuf,
    /// The pipeline, and all that lies over it in every trial.
    base: Node,
    fixed: Node,
    pub axes: Vec<Axis>,
    /// A value for each axis.
    pub trials: Vec<Vec<Node>>,
    /// None stands for the pipeline's own.
    pub seeds: Vec<Option<i64>>,
    metrics: Field,
}

fn path(field: &Field) -> Result<PathBuf> {
    let mut resolved = Table::new(String::new(), field.node.clone().under("path").resolved()?)?;
    let field = Field { key: field.key.clone(), ..resolved.require("path", "")? };
    let path = field.path().map(|(path, base)| base.join(path))?;
    if path.exists() { Ok(path) } else { Err(field.locate(files::missing(&path))) }
}

impl Design {
    /// `build` has the sweep's file for its pipeline, and its own overlays come after that file's.
    pub fn read(build: &Build) -> Result<Self> {
        let mut table = Table::new("the sweep".into(), Node::load(&build.pipeline)?)?;
        let pipeline = path(&table.require("pipeline", "\"pipeline.toml\"")?)?;
        let mut fixed = Node { value: Value::Table(Vec::new()), origin: table.origin.clone() };
        let load = |path: &PathBuf| Node::load(path);
        table
            .list("config", path)?
            .iter()
            .try_for_each(|path| load(path).map(|over| fixed.overlay(over)))?;
        let set = Node { value: Value::Table(table.entries("set")?), ..fixed.clone() };
        space::leaves("", &set, |_| false)
            .into_iter()
            .for_each(|it| fixed.overlay(it.node.under(&it.key)));
        for over in build
            .overlays
            .iter()
            .map(load)
            .chain(build.set.iter().map(|flag| Node::from_flag(flag)))
        {
            fixed.overlay(over?);
        }

        let grid = table.require("grid", "{ model.NAME.dim = [100, 200] }")?;
        let metrics = table
            .require("metric", "{ model = \"NAME\", metric = \"sts\", data = \"pairs.csv\" }")?;
        let mut seeds = Vec::new();
        for seed in
            table.list("seeds", |field| Ok(Some(field.integer(0..=i64::MAX as usize)? as i64)))?
        {
            seeds.extend((!seeds.contains(&seed)).then_some(seed));
        }
        seeds.extend(seeds.is_empty().then_some(None));
        let most = MAX_RUNS / seeds.len();
        let (sample, seed) = (
            table.optional("sample", |field| field.integer(1..=most))?,
            table.integer("sample_seed", 1, 0..)?,
        );
        table.finish()?;
        let axes = Axis::all(&grid)?;
        let trials = sample
            .map(|count| space::sample(&axes, count, seed as u64))
            .or_else(|| space::grid(&axes, most));
        let trials = trials.ok_or_else(|| {
            grid.error(format_args!("it has a range, or more than {MAX_RUNS} trials times seeds"))
                .remedy("draw some of them with `sample = 20`, above the tables")
        })?;
        Ok(Self { base: Node::load(&pipeline)?, pipeline, fixed, axes, trials, seeds, metrics })
    }

    /// All that a trial lays over the pipeline.
    fn overlay(&self, trial: usize, seed: Option<i64>) -> Node {
        let mut overlay = self.fixed.clone();
        for (axis, value) in self.axes.iter().zip(&self.trials[trial]) {
            overlay.overlay(value.clone().under(&axis.field.key));
        }
        let seed =
            seed.map(|seed| Node { value: Value::Integer(seed), origin: overlay.origin.clone() });
        seed.into_iter().for_each(|seed| overlay.overlay(seed.under("seed")));
        overlay
    }

    /// The same as a file for any folder, with the first seed: the best seed would flatter it.
    pub fn overlay_file(&self, trial: usize) -> String {
        self.overlay(trial, self.seeds[0]).to_overlay(&self.base)
    }

    fn tree(&self, trial: usize, seed: Option<i64>) -> Node {
        let mut tree = self.base.clone();
        tree.overlay(self.overlay(trial, seed));
        tree
    }

    /// A sweep publishes nothing, so its pipelines have no gates.
    pub fn pipeline(&self, build: &Build, trial: usize, seed: Option<i64>) -> Result<Pipeline> {
        let mut tree = self.tree(trial, seed);
        tree.overlay(
            Node { value: Value::List(Vec::new()), origin: tree.origin.clone() }.under("gate"),
        );
        build.read(tree)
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

    /// They may use the variables of a trial's pipeline.
    pub fn metrics(&self, trial: usize, pipeline: &Pipeline) -> Result<Vec<Metric>> {
        let tree = self.tree_with_metrics(trial);
        let metrics = Table::new(String::new(), tree.resolved()?)?.list("metric", |field| {
            let mut table = Table::new("[metric]".into(), field.node.clone())?;
            Metric::read(&mut table, &pipeline.models)
                .and_then(|metric| table.finish().map(|()| metric))
        })?;
        if metrics.is_empty() {
            return Err(self
                .metrics
                .error("the list is empty")
                .remedy("name the metric to rank by"));
        }
        Ok(metrics)
    }
}
