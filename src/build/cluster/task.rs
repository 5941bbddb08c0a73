//! A stage as a task. It carries all that it needs, so a worker knows nothing of the pipeline.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::build::forecast::{DiskUse, check_disk};
use crate::build::graph::in_stage;
use crate::build::room::check_budget;
use crate::release::Out;
use crate::run::Run;
use crate::run::cluster::Work;
use crate::run::error::Result;
use crate::train::job::Job;

#[derive(Serialize, Deserialize)]
pub struct StageWork {
    pub name: String,
    pub job: Job,
    /// Whether it is only one of the [parts](Job::parts) of its stage.
    pub is_part: bool,
    /// The steps that train on the same token ids, itself among them. What they will take is known at the first.
    pub siblings: Vec<Sibling>,
    pub out: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Sibling {
    pub name: String,
    pub job: Job,
    pub writes_artifact: bool,
}

impl Work for StageWork {
    const KIND: &str = "stage";

    fn run(self, run: &Run) -> Result<Vec<PathBuf>> {
        let pending = self.job.outputs().filter(|entry| !entry.exists());
        let written = Vec::from_iter(pending.map(|entry| entry.path.clone()));
        if !written.is_empty() {
            if !self.is_part {
                self.check_room(run)?;
            }
            self.job.run(run).map_err(|error| in_stage(&self.name, error))?;
        }
        if !self.is_part {
            self.job.check_records()?;
        }
        Ok(written)
    }
}

impl StageWork {
    fn check_room(&self, run: &Run) -> Result<()> {
        let pending = Vec::from_iter(self.siblings.iter().filter(|it| !it.job.is_cached()));
        let jobs = pending.iter().map(|sibling| (&*sibling.name, &sibling.job));
        check_budget(run, jobs.chain([(&*self.name, &self.job)]))?;
        let mut disk = DiskUse::default();
        for sibling in pending {
            let step = sibling.job.as_step().expect("it is a model's step");
            let cost = step.stage.cost(&step.inputs.corpus()?.outline);
            disk.add(cost.unwrap_or_default(), sibling.writes_artifact);
        }
        check_disk(disk.most(), &Out { root: self.out.clone() })
    }
}
