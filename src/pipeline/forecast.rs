//! The memory and disk that stages will take, before they run.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::graph::Graph;
use super::kinds::Used;
use super::metric::{self, Metric};
use super::stage::{Job, Phase, Stage};
use crate::release::Out;
use crate::run::budget::{ByteSize, Cost, MIB, Need};
use crate::run::error::{Error, ErrorKind, FREE_DISK, Result};
use crate::run::{Run, machine};
use crate::store::Container;
use crate::train::corpus::sample::Sample;
use crate::train::corpus::{Corpus, Outline, census};

/// A generous size for what a scorer has learned.
const REGRESSOR_BYTES: usize = 8 * MIB;

/// In bytes. Of a stage, what cannot be told yet is None.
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
    /// At the most, with temporary files and the release.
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
    /// `places` are those of the stages, of which the cached ones take nothing. The `metrics` come after them.
    pub(super) fn of(
        run: &Run,
        graph: &Graph,
        places: &[usize],
        metrics: &[&Metric],
        out: &Out,
    ) -> Self {
        let mut forecaster = Forecaster::new(run, graph, out);
        let (mut stages, mut kept, mut peak, mut release) = (Vec::new(), 0, 0, 0);
        for &place in places {
            let stage = &graph.stages[place];
            if stage.is_cached() {
                stages.push(Estimate::default());
                continue;
            }
            let cost = forecaster.cost(place);
            let Cost { output, temporary, .. } = cost.unwrap_or_default();
            (kept, peak) = (kept + output, peak.max(kept + output + temporary));
            release += if graph.models.iter().any(|model| model.1 == place) { output } else { 0 };
            let least = forecaster.least_memory(place).ok().max(cost.map(|cost| cost.need.least()));
            let memory = least.map(|bytes| run.budget.enough_for(bytes).0);
            stages.push(Estimate { memory, disk: cost.map(|cost| cost.output as u64) });
        }
        let of_metrics = metrics
            .iter()
            .map(|metric| run.budget.enough_for(forecaster.memory_to_measure(metric)).0);
        Self {
            memory: stages
                .iter()
                .filter_map(|stage| stage.memory)
                .chain(of_metrics)
                .max()
                .unwrap_or(0),
            stages,
            disk: peak.max(kept + release) as u64,
            memory_budget: run.budget.total().0,
            free_disk: machine::free_disk(&out.cache()),
            excessive_budget: None,
        }
    }

    /// What is likely not to fit.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let (memory, budget) = (ByteSize(self.memory), ByteSize(self.memory_budget));
        let memory = (memory > budget).then(|| {
            format!("the build needs about {memory} of memory, and its budget is {budget}")
        });
        let excess = self.excessive_budget.map(|asked| excess(asked, budget));
        excess.into_iter().chain(memory).chain(self.lack_of_disk(1))
    }

    fn lack_of_disk(&self, times: u64) -> Option<String> {
        let (disk, free) =
            (ByteSize(self.disk), self.free_disk.filter(|free| times * free < self.disk)?);
        Some(format!("the build needs about {disk} of disk, and {} is free", ByteSize(free)))
    }

    /// Refuses what would not fit even if it took half of the estimate.
    pub(super) fn check_disk(&self, out: &Out) -> Result<()> {
        let refusal =
            |problem| Error::new(ErrorKind::Failure, problem).file(&out.root).remedy(FREE_DISK);
        self.lack_of_disk(2).map(refusal).map_or(Ok(()), Err)
    }
}

pub fn excess(asked: ByteSize, limit: ByteSize) -> String {
    format!(
        "the memory budget of {asked} is above this process's limit, so it is lowered to {limit}"
    )
}

pub struct Forecaster<'a> {
    run: &'a Run,
    graph: &'a Graph<'a>,
    out: &'a Out,
    /// By the place of the stage that tokenizes the corpus.
    samples: BTreeMap<usize, Sample>,
}

impl<'a> Forecaster<'a> {
    pub fn new(run: &'a Run, graph: &'a Graph<'a>, out: &'a Out) -> Self {
        Self { run, graph, out, samples: BTreeMap::new() }
    }

    /// The least memory of a stage, with the models that it will map once they are built.
    pub fn least_memory(&mut self, place: usize) -> Result<usize> {
        let graph = self.graph;
        let unbuilt = self.used_by(place).filter(|&used| !graph.stages[used].is_cached());
        let mapped: usize = unbuilt.map(|used| self.queried_bytes(used)).sum();
        Ok(graph.stages[place].least_memory(self.run)? + mapped)
    }

    /// The same, but generous where it rests on a sample.
    pub fn safe_memory(&mut self, place: usize) -> usize {
        let is_estimated = self.graph.stages[place].corpus().is_some_and(|ids| !ids.exists());
        let estimate = self.cost(place).map_or(0, |cost| cost.need.least());
        let estimate = if is_estimated { with_margin(estimate) } else { estimate };
        self.least_memory(place).unwrap_or(0).max(estimate)
    }

    /// The least memory in which a model, and the current release's of its name, can be measured.
    pub fn memory_to_measure(&mut self, metric: &Metric) -> usize {
        let released = Container::open(&self.out.current().join(format!("{}.ssm", metric.model)));
        let before = released.and_then(|file| metric::queried_bytes(&file)).unwrap_or(0);
        metric.need(self.queried_bytes(self.graph.place_of(&metric.model)).max(before)).least()
    }

    /// The stages that write the artifacts that a scorer's step opens.
    fn used_by(&self, place: usize) -> impl Iterator<Item = usize> + use<'a> {
        let graph = self.graph;
        let uses = graph.stages[place].step().into_iter().flat_map(|step| &step.uses);
        uses.filter_map(|used| {
            if let Used::Model(name) = used { Some(graph.place_of(name)) } else { None }
        })
    }

    /// How much of a stage's artifact queries can touch, at the most. It is 0 where nothing tells yet.
    fn queried_bytes(&mut self, place: usize) -> usize {
        let stage = &self.graph.stages[place];
        if let Some(Ok(built)) = stage.output().map(Container::open) {
            return metric::queried_bytes(&built).unwrap_or(0);
        } else if stage.step().is_some_and(|step| step.reads_records) {
            return self.queried_bytes(stage.inputs[0]);
        }
        let size = |path: &Path| path.metadata().map_or(0, |file| file.len() as usize);
        let own = match (&stage.job, self.cost(place)) {
            (Job::Step(job), Some(cost)) => {
                with_margin(cost.output) + job.annotator.as_deref().map_or(0, size)
            }
            _ if stage.phase() == Phase::Scorers => {
                REGRESSOR_BYTES + stage.files().iter().map(|it| size(&it.path)).sum::<usize>()
            }
            _ => 0,
        };
        own + self.used_by(place).map(|used| self.queried_bytes(used)).sum::<usize>()
    }

    /// Of the corpora that a stage comes from.
    fn sample(&mut self, place: usize) -> Sample {
        self.graph.schedule([place]).into_iter().fold(Sample::default(), |all, place| {
            let Some(sources) =
                self.graph.stages[place].sources().filter(|it| it.records.is_none())
            else {
                return all;
            };
            all.with(
                self.samples
                    .entry(place)
                    .or_insert_with(|| sources.sample(self.run, &self.out.scratch_or_temporary())),
                1.0,
            )
        })
    }

    /// Of the corpus that a stage writes or works on: exact if it is built, and else from a sample.
    fn outline(&mut self, place: usize) -> Option<Outline> {
        let graph = self.graph;
        graph.schedule([place]).into_iter().find_map(|place| {
            let Job::Vocabulary { recipe, entry, .. } = &graph.stages[place].job else {
                return None;
            };
            let built = Corpus::open(&entry.path).map(|corpus| corpus.outline);
            Some(built.unwrap_or_else(|_| self.sample(place).outline(&recipe.pruning)))
        })
    }

    fn cost(&mut self, place: usize) -> Option<Cost> {
        let Stage { job, .. } = &self.graph.stages[place];
        let of_output = |output: f64| Cost { output: output as usize, ..Cost::default() };
        match job {
            Job::Tokenize(sources) if sources.records.is_some() => None,
            Job::Tokenize(sources) => {
                let pending: u64 = sources.pending().iter().map(|file| file.bytes()).sum();
                let all: u64 = sources.files.iter().map(|file| file.bytes()).sum();
                (all > 0).then(|| {
                    of_output(self.sample(place).shard_bytes * pending as f64 / all as f64)
                })
            }
            Job::Empty { .. } => Some(of_output(self.sample(place).shard_bytes)),
            Job::Vocabulary { .. } => {
                let outline = self.outline(place)?;
                let need = Need { fixed: census::least_memory(outline.words), per_worker: 0 };
                Some(Cost { need, ..of_output(outline.bytes() as f64) })
            }
            Job::Step(job) => Some(job.step.cost.as_ref()?(&self.outline(place)?)),
        }
    }
}
