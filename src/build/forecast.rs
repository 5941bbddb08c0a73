//! The memory and disk that stages will take, before they run.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::context::BuildContext;
use super::graph::{Graph, Role};
use super::plan::Plan;
use crate::eval::metrics::Metric;
use crate::models::query_memory;
use crate::release::Out;
use crate::run::budget::{ByteSize, Cost, MIB};
use crate::run::error::{Error, ErrorKind, FREE_DISK, Result};
use crate::run::machine;
use crate::store::Container;
use crate::train::corpus::sample::Sample;
use crate::train::corpus::{Corpus, Outline};
use crate::train::job::Job;
use crate::train::stage::Phase;

/// A generous size for what a scorer has learned.
const REGRESSOR_BYTES: usize = 8 * MIB;

/// What one stage will take, in bytes. What cannot be told yet is None.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Estimate {
    /// The least budget that it runs in.
    pub memory: Option<u64>,
    /// What it adds to the cache.
    pub disk: Option<u64>,
}

#[derive(Serialize)]
pub struct Forecast {
    #[serde(skip)]
    pub stages: Vec<Estimate>,
    pub memory: u64,
    /// The most disk that the build takes at once, with its temporary files and its release.
    pub disk: u64,
    pub memory_budget: u64,
    pub free_disk: Option<u64>,
    /// A budget that was asked for, and is more than this process may use.
    #[serde(skip)]
    pub excessive_budget: Option<ByteSize>,
}

/// What is added to a size or a need that is only estimated, where a refusal rests on it.
fn with_margin(bytes: usize) -> usize {
    bytes + bytes / 4
}

impl Forecast {
    pub(super) fn of_plan(context: &BuildContext, plan: &Plan) -> Self {
        Self::of(context, &plan.graph, &plan.schedule, plan.metrics)
    }

    /// The forecast of these stages, of which the cached ones take nothing, and of the metrics after them.
    pub(super) fn of(
        context: &BuildContext,
        graph: &Graph,
        stages: &[usize],
        metrics: &[&Metric],
    ) -> Self {
        let budget = context.run.budget;
        let mut forecaster = Forecaster::new(context, graph);
        let mut estimates = Vec::new();
        let mut disk = DiskUse::default();
        for &index in stages {
            if graph.stages[index].job.is_cached() {
                estimates.push(Estimate::default());
                continue;
            }
            let cost = forecaster.cost(index);
            disk.add(cost.unwrap_or_default(), graph.writes_artifact(index));
            let least = forecaster.least_memory(index).ok().max(cost.map(|cost| cost.need.least()));
            let memory = least.map(|bytes| budget.enough_for(bytes).0);
            estimates.push(Estimate { memory, disk: cost.map(|cost| cost.output as u64) });
        }
        let of_stages = estimates.iter().filter_map(|estimate| estimate.memory);
        let of_metrics =
            metrics.iter().map(|it| budget.enough_for(forecaster.memory_to_measure(it)).0);
        Self {
            memory: of_stages.chain(of_metrics).max().unwrap_or(0),
            stages: estimates,
            disk: disk.most(),
            memory_budget: budget.total().0,
            free_disk: machine::free_disk(&context.out.cache()),
            excessive_budget: None,
        }
    }

    /// What is likely not to fit.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let memory = ByteSize(self.memory);
        let budget = ByteSize(self.memory_budget);
        let excess = self.excessive_budget.map(|asked| excess(asked, budget));
        let lack_of_memory = (memory > budget).then(|| {
            format!("the build needs about {memory} of memory, and its budget is {budget}")
        });
        let too_little = self.free_disk.filter(|&free| free < self.disk);
        let lack_of_disk = too_little.map(|free| lack_of_disk(self.disk, free));
        [excess, lack_of_memory, lack_of_disk].into_iter().flatten()
    }
}

/// Adds up the disk that stages take, one after another.
#[derive(Default)]
pub struct DiskUse {
    cached: usize,
    /// The most that was taken while a stage ran.
    peak: usize,
    /// The bytes of the artifacts, which are copied into the release.
    released: usize,
}

impl DiskUse {
    pub fn add(&mut self, cost: Cost, is_released: bool) {
        self.cached += cost.output;
        self.peak = self.peak.max(self.cached + cost.temporary);
        self.released += if is_released { cost.output } else { 0 };
    }

    pub fn most(&self) -> u64 {
        self.peak.max(self.cached + self.released) as u64
    }
}

/// Refuses what would not fit even if it took only half of the estimated `bytes`.
pub fn check_disk(bytes: u64, out: &Out) -> Result<()> {
    let Some(free) = machine::free_disk(&out.cache()).filter(|free| 2 * free < bytes) else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Failure, lack_of_disk(bytes, free)).file(&out.root).remedy(FREE_DISK))
}

fn lack_of_disk(needed: u64, free: u64) -> String {
    format!("the build needs about {} of disk, and {} is free", ByteSize(needed), ByteSize(free))
}

pub fn excess(asked: ByteSize, limit: ByteSize) -> String {
    format!(
        "the memory budget of {asked} is above this process's limit, so it is lowered to {limit}"
    )
}

/// Tells what the stages of a graph will take, from what is built and else from samples of the corpora.
pub struct Forecaster<'a> {
    context: &'a BuildContext,
    graph: &'a Graph<'a>,
    /// The sample of each corpus, by the stage that tokenizes it.
    samples: BTreeMap<usize, Sample>,
}

impl<'a> Forecaster<'a> {
    pub fn new(context: &'a BuildContext, graph: &'a Graph<'a>) -> Self {
        Self { context, graph, samples: BTreeMap::new() }
    }

    /// The least memory of a stage, with the models that it will map once they are built.
    pub fn least_memory(&mut self, index: usize) -> Result<usize> {
        let stages = &self.graph.stages;
        let used = stages[index].used_stages().iter();
        let unbuilt = used.filter(|&&used| !stages[used].job.is_cached());
        let mapped: usize = unbuilt.map(|&used| self.queried_bytes(used)).sum();
        Ok(stages[index].job.least_memory(&self.context.run)? + mapped)
    }

    /// The least memory of a stage, with a margin where it rests on a sample.
    pub fn safe_memory(&mut self, index: usize) -> usize {
        let is_estimated = self.graph.stages[index].token_ids().is_some_and(|ids| !ids.exists());
        let estimate = self.cost(index).map_or(0, |cost| cost.need.least());
        let estimate = if is_estimated { with_margin(estimate) } else { estimate };
        self.least_memory(index).unwrap_or(0).max(estimate)
    }

    /// The least memory in which a model, and the current release's of its name, can be measured.
    pub fn memory_to_measure(&mut self, metric: &Metric) -> usize {
        let released = self.context.out.released(metric.model());
        let before = Container::open(&released).and_then(|file| metric.queried_bytes(&file));
        let now = self.queried_bytes(self.graph.index_of(metric.model()));
        metric.need(now.max(before.unwrap_or(0))).least()
    }

    /// How much of a stage's artifact queries can touch, at the most. It is 0 where nothing tells yet.
    fn queried_bytes(&mut self, index: usize) -> usize {
        let stage = &self.graph.stages[index];
        let Job::Step(step) = &stage.job else { return 0 };
        let descriptor = step.stage.descriptor();
        if let Ok(built) = Container::open(&step.output.path) {
            return query_memory(&built).unwrap_or(0);
        } else if stage.reads_records()
            && stage.used_stages().is_empty()
            && !descriptor.reads_shards
        {
            return self.queried_bytes(stage.inputs[0]);
        }
        let size = |path: &Path| path.metadata().map_or(0, |file| file.len() as usize);
        let own = if stage.job.phase() == Phase::Scorers {
            REGRESSOR_BYTES + step.inputs.files.iter().map(|file| size(&file.path)).sum::<usize>()
        } else {
            let tagger = step.inputs.annotator.as_deref().map_or(0, size);
            self.cost(index).map_or(0, |cost| with_margin(cost.output) + tagger)
        };
        own + stage.used_stages().iter().map(|&used| self.queried_bytes(used)).sum::<usize>()
    }

    /// A sample of all the corpora that a stage comes from.
    fn sample(&mut self, index: usize) -> Sample {
        let BuildContext { run, out, .. } = self.context;
        let mut all = Sample::default();
        for earlier in self.graph.schedule([index]) {
            if let Some(read) = self.graph.stages[earlier].tokenizing() {
                let take = || read.sample(run, &out.scratch_or_temporary());
                all = all.with(self.samples.entry(earlier).or_insert_with(take), 1.0);
            }
        }
        all
    }

    /// The sizes of the corpus that a stage writes or trains on: exact if it is built, and else from a sample.
    fn outline(&mut self, index: usize) -> Option<Outline> {
        let graph = self.graph;
        let ids = graph.stages[index].token_ids().or(graph.stages[index].output());
        graph.stages.iter().enumerate().find_map(|(index, stage)| {
            let Role::Vocabulary(words) = stage.role else { return None };
            let built = Corpus::open(ids.filter(|_| stage.output() == ids)?);
            Some(built.map_or_else(|_| self.sample(index).outline(&words.pruning), |it| it.outline))
        })
    }

    fn cost(&mut self, index: usize) -> Option<Cost> {
        let stage = &self.graph.stages[index];
        let share_of_shards = match (&stage.job, &stage.role) {
            (_, Role::Records(_)) => return None,
            (Job::Read(read), _) => {
                let pending: u64 = read.pending().iter().map(|file| file.bytes()).sum();
                let all: u64 = read.files.iter().map(|file| file.bytes()).sum();
                (all > 0).then(|| pending as f64 / all as f64)?
            }
            (Job::Step(_), Role::Shards(_) | Role::Passages) => 1.0,
            (Job::Step(step), _) => return step.stage.cost(&self.outline(index)?),
        };
        let output = self.sample(index).shard_bytes * share_of_shards;
        Some(Cost { output: output as usize, ..Cost::default() })
    }
}
