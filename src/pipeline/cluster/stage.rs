//! A stage as a task.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::pipeline::config::{Node, Pipeline, Value};
use crate::pipeline::context::{BuildContext, Plan};
use crate::pipeline::execute::{check_budget, check_disk};
use crate::pipeline::graph::Graph;
use crate::pipeline::inventory::Inventory;
use crate::pipeline::source::CorpusFile;
use crate::pipeline::stage::{Phase, Stage};
use crate::release::Out;
use crate::run::Run;
use crate::run::cluster::Work;
use crate::run::error::{Error, Result};

/// All that a plan was made from. The build lends its inventory, and a worker owns one.
#[derive(Serialize, Deserialize)]
pub struct Job<I> {
    tree: Node,
    out: PathBuf,
    simd: String,
    schedule: Vec<usize>,
    inventory: I,
    corpora: BTreeMap<String, Vec<CorpusFile>>,
}

impl<'a> Job<&'a Inventory> {
    pub fn of(context: &'a BuildContext, plan: &Plan) -> Self {
        let sources = plan.graph.stages.iter().filter_map(Stage::sources);
        let corpora = sources.filter(|it| it.records.is_none());
        Self {
            tree: plan.pipeline.tree.clone(),
            out: context.out.root.clone(),
            simd: context.simd.clone(),
            schedule: plan.schedule.clone(),
            inventory: &context.inventory,
            corpora: corpora.map(|it| (it.config.name.clone(), it.files.clone())).collect(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StageWork {
    pub job: PathBuf,
    pub key: String,
    /// The keys of some of its files, to read only those.
    pub files: Option<Vec<String>>,
}

impl Work for StageWork {
    const KIND: &str = "stage";

    fn run(self, run: &Run) -> Result<Vec<PathBuf>> {
        let Job::<Inventory> { mut tree, out, simd, schedule, mut inventory, corpora } =
            super::read(&self.job)?;
        // The corpora's folders are not searched again, so any file stands in for them.
        for name in corpora.keys() {
            let file = Node {
                value: Value::Text(self.job.display().to_string(), PathBuf::new()),
                origin: tree.origin.clone(),
            };
            tree.overlay(file.under(&format!("corpus.{name}.files")));
        }
        inventory.surveyed = corpora;
        let (pipeline, out) = (Pipeline::read(tree)?, Out { root: out });
        let context = BuildContext { run: run.clone(), out, inventory, simd, remote: None };
        let graph = Graph::new(&context, &pipeline, |_| false)?;
        let stage = graph.stages.iter().find(|stage| stage.key() == self.key).ok_or_else(|| {
            Error::usage("a worker finds other input files than the build did")
                .remedy("let all workers see the same files, and leave them alone during a build")
        })?;
        let name = |error| stage.name_in(error);
        if let Some((sources, keys)) = stage.sources().zip(self.files.map(BTreeSet::from_iter)) {
            let mut some = sources.clone();
            some.files.retain(|file| keys.contains(&file.shards.key));
            let written = some.pending().iter().map(|file| file.shards.path.clone()).collect();
            return some.tokenize(run).map(|()| written).map_err(name);
        }
        if stage.is_cached() {
            return stage.check_records().map(|()| Vec::new());
        }
        // What the models of one vocabulary will take is known at the first of their steps, but for their documents.
        let is_kin = |it: &Stage| {
            it.step().is_some_and(|step| !step.reads_records)
                && it.corpus().is_some_and(|own| Some(own) == stage.corpus())
                && !it.is_cached()
        };
        let kin =
            Vec::from_iter(schedule.into_iter().filter(|&place| is_kin(&graph.stages[place])));
        check_budget(run, kin.iter().map(|&place| &graph.stages[place]).chain([stage]))?;
        check_disk(run, &graph, (&kin, Phase::Models), &context.out)?;
        stage.run(run).map_err(name)?;
        stage.check_records().map(|()| stage.output().into_iter().map(Into::into).collect())
    }
}
