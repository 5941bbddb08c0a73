//! What has to run for some of a pipeline's models.

use super::context::BuildContext;
use super::graph::{Graph, PlannedStage};
use super::{reasons, wiring};
use crate::config::{Pipeline, Recipe};
use crate::eval::metrics::Metric;
use crate::release::manifest::{Manifest, StageRecord};
use crate::run::error::Result;

pub struct Plan<'a> {
    pub graph: Graph<'a>,
    /// The stages that are wanted, in the order in which they run.
    pub schedule: Vec<usize>,
    /// A record for each stage of the schedule.
    pub records: Vec<StageRecord>,
    /// What will be measured once the stages have run.
    pub metrics: &'a [&'a Metric],
}

impl<'a> Plan<'a> {
    /// `only` names the models, or is empty for all. Without `fetch`, nothing is downloaded.
    pub fn new(
        context: &BuildContext,
        pipeline: &'a Pipeline,
        only: &[String],
        metrics: &'a [&'a Metric],
        fetch: bool,
    ) -> Result<Self> {
        let is_wanted = |recipe: &Recipe| only.is_empty() || only.contains(&recipe.name);
        context.run.progress.begin("inputs");
        let graph = wiring::graph_of(context, pipeline, &|recipe| fetch && is_wanted(recipe))?;
        context.run.progress.end();
        let wanted = graph.models.iter().filter(|(recipe, _)| is_wanted(recipe));
        let schedule = graph.schedule(wanted.map(|&(_, index)| index));
        let current = Manifest::read(&context.out.current()).ok();
        let records = reasons::records(&graph, &schedule, current.as_ref());
        Ok(Self { graph, schedule, records, metrics })
    }

    /// The stages of the schedule.
    pub fn stages(&self) -> impl Iterator<Item = &PlannedStage<'a>> + Clone {
        self.schedule.iter().map(|&index| &self.graph.stages[index])
    }
}
