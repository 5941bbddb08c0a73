//! An output folder, with the threads and memory to fill its cache.

use std::collections::BTreeSet;

use super::cluster::Remote;
use super::config::{ModelConfig, Pipeline};
use super::execute::execute;
use super::graph::Graph;
use super::inventory::Inventory;
use super::metric::Metric;
use super::reasons;
use super::stage::Stage;
use crate::release::manifest::{Manifest, StageRecord};
use crate::release::{self, Out};
use crate::run::Run;
use crate::run::error::{Error, ErrorKind, IoContext, Result};

pub struct BuildContext {
    pub run: Run,
    pub out: Out,
    pub inventory: Inventory,
    /// The path of the processors that the stages run on.
    pub simd: String,
    /// Where they run, if not here.
    pub remote: Option<Remote>,
}

/// What has to run for some of a pipeline's models.
pub struct Plan<'a> {
    pub pipeline: &'a Pipeline,
    pub graph: Graph<'a>,
    /// Places in the graph, and a record for each.
    pub schedule: Vec<usize>,
    pub records: Vec<StageRecord>,
    /// What will be measured once the stages have run.
    pub metrics: &'a [&'a Metric],
}

impl BuildContext {
    /// `only` names the models, or is empty for all. Without `fetch`, nothing is downloaded.
    pub fn plan<'a>(
        &'a self,
        pipeline: &'a Pipeline,
        only: &[String],
        metrics: &'a [&'a Metric],
        fetch: bool,
    ) -> Result<Plan<'a>> {
        let Self { run, out, .. } = self;
        run.progress.begin("inputs");
        let is_wanted = |model: &ModelConfig| only.is_empty() || only.contains(&model.name);
        let graph = Graph::new(self, pipeline, |model| fetch && is_wanted(model))?;
        run.progress.end();
        let wanted = graph.models.iter().filter(|(model, _)| is_wanted(model));
        let schedule = graph.schedule(wanted.map(|model| model.1));
        let records =
            reasons::plan(&graph, &schedule, Manifest::read(&out.current()).ok().as_ref());
        Ok(Plan { pipeline, graph, schedule, records, metrics })
    }

    /// Runs the stages that are not cached, and then `finish`. The folder must be locked.
    pub fn build<T>(
        &self,
        pipeline: &Pipeline,
        only: &[String],
        metrics: &[&Metric],
        finish: impl Fn(&Plan) -> Result<T>,
    ) -> Result<T> {
        let Self { run, out, inventory, .. } = self;
        let (mut plan, mut removed) = (self.plan(pipeline, only, metrics, true)?, BTreeSet::new());
        inventory.save(run, &out.cache())?;
        loop {
            let executed = match &self.remote {
                Some(remote) => remote.execute(self, std::slice::from_mut(&mut plan), Err),
                None => execute(run, &mut plan, out),
            };
            let outcome = executed.and_then(|()| finish(&plan));
            let error = outcome.as_ref().err();
            let is_damage = error.is_some_and(|error| error.kind() == ErrorKind::Damaged);
            match error.and_then(Error::path) {
                Some(path)
                    if is_damage
                        && path.starts_with(out.cache())
                        && removed.insert(path.to_owned()) =>
                {
                    run.progress
                        .note(&format!("{} is damaged, and is built again", path.display()));
                    std::fs::remove_file(path).cannot("remove", path)?;
                }
                // A file that grew while it was read is read again, as a log.
                Some(path) if inventory.find_logs(run, path) => {
                    plan = self.plan(pipeline, only, metrics, true)?
                }
                _ => {
                    plan.graph.stages.iter().flat_map(Stage::paths).for_each(release::touch);
                    return outcome;
                }
            }
        }
    }
}
