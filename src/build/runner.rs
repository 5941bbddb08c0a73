//! Runs a plan here or on a cluster, and starts it over where that mends a failure.

use std::collections::BTreeSet;

use super::context::BuildContext;
use super::plan::Plan;
use super::scheduler::{self, OnFailure};
use crate::config::Pipeline;
use crate::eval::metrics::Metric;
use crate::release;
use crate::run::error::{Error, ErrorKind, IoContext, Result};

pub struct Runner {
    pub context: BuildContext,
}

impl Runner {
    /// Runs the stages that are not cached, and then `finish`. The output folder must be locked.
    pub fn build<T>(
        &self,
        pipeline: &Pipeline,
        only: &[String],
        metrics: &[&Metric],
        finish: impl Fn(&Plan) -> Result<T>,
    ) -> Result<T> {
        let context = &self.context;
        let BuildContext { run, out, inventory, .. } = context;
        let planned = Plan::new(context, pipeline, only, metrics, true);
        if let Err(error) = &planned {
            self.blame_downloads(error)?;
        }
        let mut plan = planned?;
        inventory.save(run, &out.cache())?;
        let mut removed = BTreeSet::new();
        loop {
            let plans = std::slice::from_mut(&mut plan);
            let executed = scheduler::execute(context, plans, OnFailure::Stop);
            let outcome = executed.and_then(|()| finish(&plan));
            let error = outcome.as_ref().err();
            let is_damage = error.is_some_and(|error| error.kind() == ErrorKind::Damaged);
            match error.and_then(Error::path) {
                Some(path)
                    if is_damage
                        && path.starts_with(out.cache())
                        && removed.insert(path.to_owned()) =>
                {
                    let note = format!("{} is damaged, and is built again", path.display());
                    run.progress.note(&note);
                    std::fs::remove_file(path).cannot("remove", path)?;
                    // What a following model starts from depends on what the cache has.
                    if !plan.graph.lineages.is_empty() {
                        plan = Plan::new(context, pipeline, only, metrics, true)?;
                    }
                }
                // A file that grew while it was read is read again, as a log.
                Some(path) if inventory.find_logs(run, path) => {
                    plan = Plan::new(context, pipeline, only, metrics, true)?
                }
                _ => {
                    let jobs = plan.graph.stages.iter().map(|stage| &stage.job);
                    jobs.flat_map(|job| job.cached_paths()).for_each(release::touch);
                    match error {
                        Some(error) => self.blame_downloads(error)?,
                        None if only.is_empty() => inventory.downloads.judge(true)?,
                        // A partial build has not been through the gates.
                        None => {}
                    }
                    return outcome;
                }
            }
        }
    }

    /// A fault in the data may be that of a download which came incomplete.
    fn blame_downloads(&self, error: &Error) -> Result<()> {
        match error.kind() {
            ErrorKind::Data | ErrorKind::Gate => self.context.inventory.downloads.judge(false),
            _ => Ok(()),
        }
    }
}
