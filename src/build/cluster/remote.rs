//! Hands the stages of plans to a cluster, and waits for them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::options::ClusterOptions;
use super::task::{Sibling, StageWork};
use crate::build::context::BuildContext;
use crate::build::graph::PlannedStage;
use crate::build::plan::Plan;
use crate::build::reasons::note_run;
use crate::build::room::check_start_on_cluster;
use crate::math::simd;
use crate::run::Run;
use crate::run::cluster::{Cluster, Ended, Task, WorkerPool};
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;

/// How often a build says that it has no worker.
const COMPLAIN_EVERY: Duration = Duration::from_secs(10);

pub struct Remote {
    pub cluster: Arc<dyn Cluster>,
    pub options: ClusterOptions,
}

impl Remote {
    /// Waits for a worker, and chooses the SIMD path of the build. It is this machine's if a worker has that, and
    /// else the commonest.
    pub fn choose_simd(&self, run: &Run) -> Result<String> {
        run.progress.begin("workers");
        let mut slots = self.cluster.slots()?;
        if slots.is_empty() {
            run.progress.note("waiting for a worker");
        }
        while slots.is_empty() {
            std::thread::sleep(Duration::from_millis(200));
            slots = run.check().and_then(|()| self.cluster.slots())?;
        }
        slots.sort();
        let groups = slots.chunk_by(PartialEq::eq);
        let most = groups.max_by_key(|same| (same[0] == simd::path(), same.len()));
        let chosen = most.expect("there is a worker");
        let path = &chosen[0];
        let note =
            format!("threads: {}, of which {} have the path {path}", slots.len(), chosen.len());
        run.progress.note(&note);
        Ok(path.clone())
    }

    /// Runs the plans' stages that are not cached, each once, and enters their costs in the records.
    /// `on_failure` says whether to go on without a stage.
    pub fn execute(
        &self,
        context: &BuildContext,
        plans: &mut [Plan],
        on_failure: &dyn Fn(Error) -> Result<()>,
    ) -> Result<()> {
        let run = &context.run;
        let folder = run.temporary_folder()?;
        let options = folder.path().join("options");
        self.options.write(&options)?;
        let workers = WorkerPool { cluster: self.cluster.clone(), options };
        let mut list = TaskList::default();
        for plan in plans.iter() {
            check_start_on_cluster(context, plan)
                .and_then(|()| list.add(context, plan, &workers))
                .or_else(on_failure)?;
        }
        if list.tasks.is_empty() {
            return Ok(());
        }

        run.progress.begin("cluster");
        run.progress.step("running", list.tasks.len() as u64, Measure::Tasks);
        let mut seconds_by_key = BTreeMap::<&str, f64>::new();
        let mut last_look = Instant::now();
        let mut take = |ended: Option<Ended>| {
            let Some((index, outcome)) = ended else { return self.idle(run, &mut last_look) };
            run.progress.advance(1);
            let done = match outcome {
                Ok(done) => done,
                Err(error) => return on_failure(error).and(run.check()),
            };
            let name = &list.tasks[index].name;
            let key = &list.keys[index];
            done.notes.iter().for_each(|note| run.progress.note(&format!("{name}: {note}")));
            let seconds = seconds_by_key.entry(key).or_default();
            *seconds += done.seconds;
            if list.last_tasks[key] == index {
                let records = plans.iter_mut().flat_map(|plan| &mut plan.records);
                for record in records.filter(|record| record.key == *key) {
                    note_run(record, *seconds, done.memory);
                }
                run.progress.ended_elsewhere(name, *seconds);
            }
            run.check()
        };
        let call_off = |_: &Error| drop(std::fs::remove_file(&workers.options));
        workers.run(&list.tasks, |ended| take(ended).inspect_err(call_off))?;
        run.progress.end();
        Ok(())
    }

    /// Shows that the build is alive while no task ends.
    fn idle(&self, run: &Run, last_look: &mut Instant) -> Result<()> {
        if last_look.elapsed() > COMPLAIN_EVERY {
            *last_look = Instant::now();
            if self.cluster.slots()?.is_empty() {
                run.progress.note("waiting for a worker");
            }
        }
        run.progress.advance(0);
        run.check()
    }
}

#[derive(Default)]
struct TaskList {
    tasks: Vec<Task>,
    /// The cache key of each task's stage.
    keys: Vec<String>,
    /// The index of each stage's last task, by the stage's key.
    last_tasks: BTreeMap<String, usize>,
}

impl TaskList {
    fn add(&mut self, context: &BuildContext, plan: &Plan, workers: &WorkerPool) -> Result<()> {
        for (stage, record) in plan.stages().zip(&plan.records) {
            if stage.job.is_cached() {
                stage.job.check_records()?;
                continue;
            } else if self.last_tasks.contains_key(&record.key) {
                continue;
            }
            let task = |job, is_part, siblings| {
                let out = context.out.root.clone();
                let work = StageWork { name: stage.name.clone(), job, is_part, siblings, out };
                workers.task(&stage.name, &work)
            };
            let inputs = stage.inputs.iter().map(|&input| plan.graph.stages[input].job.key());
            let mut after =
                Vec::from_iter(inputs.filter_map(|key| self.last_tasks.get(&key).copied()));
            let first = self.tasks.len();
            for part in stage.job.parts() {
                self.tasks.push(Task { after: after.clone(), ..task(part, true, Vec::new())? });
            }
            after.extend(first..self.tasks.len());

            let mut whole =
                Task { after, ..task(stage.job.clone(), false, siblings(plan, stage))? };
            if let Some(descriptor) = stage.job.as_step().map(|step| step.stage.descriptor()) {
                whole.simd = descriptor.computes_in_floats.then(|| context.simd.clone());
                whole.leads = descriptor.hands_out_tasks;
            }
            self.tasks.push(whole);
            self.keys.resize(self.tasks.len(), record.key.clone());
            self.last_tasks.insert(record.key.clone(), self.tasks.len() - 1);
        }
        Ok(())
    }
}

/// The steps that train on the same token ids as this one. Those that add documents also need the records, which
/// may not have been read by then.
fn siblings(plan: &Plan, stage: &PlannedStage) -> Vec<Sibling> {
    let Some(token_ids) = stage.token_ids() else { return Vec::new() };
    let stages = plan.schedule.iter().zip(plan.stages());
    let alike = stages.filter(|(_, it)| it.token_ids() == Some(token_ids) && !it.reads_records());
    let sibling = |(&index, stage): (&usize, &PlannedStage)| Sibling {
        name: stage.name.clone(),
        job: stage.job.clone(),
        writes_artifact: plan.graph.writes_artifact(index),
    };
    alike.map(sibling).collect()
}
