//! Runs one stage with threads, memory and progress of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::context::BuildContext;
use super::graph::{PlannedStage, in_stage};
use crate::run::cores::Cores;
use crate::run::error::Result;
use crate::run::task::Demand;
use crate::run::trace::EventId;
use crate::run::{Run, machine};
use crate::train::job::Job;
use crate::train::stage::Threads;

/// What a stage has taken.
pub struct Ran {
    pub seconds: f64,
    pub parallel_seconds: Option<f64>,
    pub memory: Option<u64>,
    pub peak_memory: Option<u64>,
}

pub struct Launcher<'a> {
    context: &'a BuildContext,
    cores: Arc<Cores>,
    stop: Arc<AtomicBool>,
}

impl<'a> Launcher<'a> {
    pub fn new(context: &'a BuildContext, stop: Arc<AtomicBool>) -> Self {
        Self { context, cores: Arc::new(Cores::new(context.run.threads)), stop }
    }

    /// Runs a stage that may use `memory` bytes here, and that comes after the events `inputs`. It returns no figures
    /// if another stage has written the output meanwhile.
    pub fn run(
        &self,
        stage: &PlannedStage,
        memory: usize,
        inputs: Vec<EventId>,
    ) -> (Result<Option<Ran>>, EventId) {
        let BuildContext { run: build, cluster, .. } = self.context;
        let mut run = Run {
            progress: build.progress.beside(),
            cancelled: self.stop.clone(),
            parallel_time: Arc::default(),
            worker_memory: Arc::default(),
            ..build.clone()
        };
        let _held = match (cluster, stage.job.threads()) {
            (Some(cluster), _) => {
                run.threads = cluster.threads;
                run.cluster = Some(cluster.clone());
                run.is_distributed = true;
                None
            }
            (None, Threads::InTasks | Threads::InLocalTasks) => {
                run.budget = run.budget.limited_to(memory);
                run.cores = Some(self.cores.clone());
                Some(self.cores.hold())
            }
            (None, Threads::UpTo(most)) => {
                run.budget = run.budget.limited_to(memory);
                run.threads = run.threads.min(most);
                Some(self.cores.hold_long(run.threads))
            }
        };
        run.strand = build.strand.branch(stage.name.as_str().into(), stage.name.clone(), inputs);
        let ran = match stage.job.is_cached() {
            true => stage.job.check_records().map(|()| None),
            false => measure(&mut run, stage).map(Some),
        };
        build.add_parallel(run.parallel());
        (ran, run.strand.pause())
    }
}

fn measure(run: &mut Run, stage: &PlannedStage) -> Result<Ran> {
    run.check()?;
    let start = Instant::now();
    run.progress.begin(&stage.name);
    let (outcome, memory) = match run.cluster.clone() {
        Some(cluster) => {
            run.slots = cluster.slots()?;
            let outcome = lead(run, &stage.job);
            (outcome, Some(run.worker_memory.load(Relaxed)).filter(|&bytes| bytes > 0))
        }
        None => machine::with_peak_memory(|| {
            run.install(|| {
                let outcome = stage.job.run(run);
                machine::release_memory();
                outcome
            })
        }),
    };
    outcome.map_err(|error| in_stage(&stage.name, error))?;
    stage.job.check_records()?;
    run.progress.end();
    Ok(Ran {
        seconds: start.elapsed().as_secs_f64(),
        parallel_seconds: run.cluster.is_none().then(|| run.parallel().as_secs_f64()),
        memory,
        peak_memory: machine::peak_memory(),
    })
}

/// Has a cluster run a job.
fn lead(run: &Run, job: &Job) -> Result<()> {
    let (step, threads) = match (job, job.threads()) {
        (Job::Step(step), Threads::UpTo(threads)) => (step, threads),
        (Job::Step(step), Threads::InLocalTasks) => (step, 1),
        _ => return job.run(run),
    };
    let demand = run.wide(job.need(run)?, threads, "for this stage")?;
    match run.one(demand, (**step).clone()) {
        // Some stages learn what they need only as they run.
        Err(error) if error.shortage().is_some() && demand.memory < run.budget.usable() => {
            run.one(Demand { memory: run.budget.usable(), ..demand }, (**step).clone())
        }
        outcome => outcome,
    }
}
