//! The memory and disk that stages will take, before they run.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::graph::Graph;
use super::stage::{Job, Stage};
use crate::corpus::sample::Sample;
use crate::corpus::{Corpus, Outline, census};
use crate::release::Out;
use crate::run::budget::{ByteSize, Cost, Need};
use crate::run::error::{Error, ErrorKind, FREE_DISK, Result};
use crate::run::{Run, machine};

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
}

impl Forecast {
    /// `places` are those of the stages, of which the cached ones take nothing.
    pub(super) fn of(run: &Run, graph: &Graph, places: &[usize], out: &Out) -> Self {
        let scratch = out.scratch_or_temporary();
        let mut forecaster = Forecaster { run, graph, scratch: &scratch, samples: BTreeMap::new() };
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
            let least = stage.least_memory(run).ok().max(cost.map(|cost| cost.need.least()));
            let memory = least.map(|bytes| run.budget.enough_for(bytes).0);
            stages.push(Estimate { memory, disk: cost.map(|cost| cost.output as u64) });
        }
        Self {
            memory: stages.iter().filter_map(|stage| stage.memory).max().unwrap_or(0),
            stages,
            disk: peak.max(kept + release) as u64,
            memory_budget: run.budget.total().0,
            free_disk: machine::free_disk(&out.cache()),
        }
    }

    /// What is likely not to fit.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let (memory, budget) = (ByteSize(self.memory), ByteSize(self.memory_budget));
        let memory = (memory > budget).then(|| {
            format!("the build needs about {memory} of memory, and its budget is {budget}")
        });
        memory.into_iter().chain(self.lack_of_disk(1))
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

struct Forecaster<'a> {
    run: &'a Run,
    graph: &'a Graph<'a>,
    scratch: &'a Path,
    /// By the place of the stage that tokenizes the corpus.
    samples: BTreeMap<usize, Sample>,
}

impl Forecaster<'_> {
    /// Of the corpora that a stage comes from.
    fn sample(&mut self, place: usize) -> Sample {
        self.graph.schedule([place]).into_iter().fold(Sample::default(), |all, place| {
            let Some(sources) =
                self.graph.stages[place].sources().filter(|it| it.records.is_none())
            else {
                return all;
            };
            all.with(
                self.samples.entry(place).or_insert_with(|| sources.sample(self.run, self.scratch)),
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
