//! A graph while it is being made.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::build::context::BuildContext;
use crate::build::graph::{Graph, PlannedStage, Role};
use crate::config::CorpusConfig;
use crate::train::inputs::Inputs;
use crate::train::job::{Job, Step};
use crate::train::stage::Stage;

/// The stages of one corpus.
#[derive(Clone, Copy)]
pub struct CorpusStages<'a> {
    pub config: &'a CorpusConfig,
    /// Whether its inputs are downloaded.
    pub fetch: bool,
    pub tokenize: usize,
    pub select: Option<usize>,
    pub deduplicate: Option<usize>,
}

impl CorpusStages<'_> {
    /// The one that has the shards of the corpus's whole documents so far.
    pub fn last(self) -> usize {
        self.deduplicate.or(self.select).unwrap_or(self.tokenize)
    }
}

/// A graph that is being made. Each `add` returns the index of the stage that it has added, or found.
pub struct Wiring<'a, 'c> {
    pub context: &'c BuildContext,
    pub cache: PathBuf,
    pub graph: Graph<'a>,
    /// The corpora that have been added, by their indices in the pipeline.
    pub corpora: BTreeMap<usize, CorpusStages<'a>>,
}

impl<'a> Wiring<'a, '_> {
    pub fn add(&mut self, stage: PlannedStage<'a>) -> usize {
        let is_same = |known: &PlannedStage| match stage.role {
            // Each corpus has a ledger of its own, even if another has the same text.
            Role::Shards(_) => false,
            Role::Records(_) => matches!(known.role, Role::Records(_)) && known.name == stage.name,
            Role::Passages | Role::Vocabulary(_) | Role::Step { .. } => {
                known.output() == stage.output()
            }
        };
        self.graph.stages.iter().position(is_same).unwrap_or_else(|| {
            self.graph.stages.push(stage);
            self.graph.stages.len() - 1
        })
    }

    /// The cache keys of all that these stages write.
    pub fn keys(&self, stages: &[usize]) -> Vec<&str> {
        let entries = stages.iter().flat_map(|&index| self.graph.stages[index].job.outputs());
        entries.map(|entry| &*entry.key).collect()
    }

    /// The paths of all that these stages write.
    pub fn paths(&self, stages: &[usize]) -> Vec<PathBuf> {
        let entries = stages.iter().flat_map(|&index| self.graph.stages[index].job.outputs());
        entries.map(|entry| entry.path.clone()).collect()
    }

    pub fn output(&self, stage: Option<usize>) -> Option<PathBuf> {
        self.graph.stages[stage?].output().map(Into::into)
    }

    pub fn job(&self, stage: Arc<dyn Stage>, inputs: Inputs, keys: &[&str]) -> Job {
        Job::Step(Step::new(stage, inputs, keys, &self.cache).into())
    }
}
