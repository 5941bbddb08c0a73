//! Sends tasks to other processes that see the same files. A [`Cluster`] places them; nothing here does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Run;
use super::budget::{Budget, ByteSize};
use super::error::{Error, ErrorKind, Result};
use super::progress::Report;
use super::task::{Demand, Task};
use super::trace::Event;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// How long tasks that are no longer wanted are waited for.
const GRACE: Duration = Duration::from_secs(60);
/// How often the workers and the progress of running tasks are looked at.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const COMPLAIN_EVERY: Duration = Duration::from_secs(10);
/// The progress of so many unfinished tasks is followed. That of the others counts when they end.
const FOLLOWED_TASKS: usize = 64;

pub trait Cluster: Send + Sync {
    /// The workers that are there now, and that have semspace.
    fn workers(&self) -> Result<Vec<Capacity>>;

    /// Runs the tasks, and gives `take` each one's index and outcome as it ends, and None every so
    /// often in between. If `take` fails, the remaining tasks are called off.
    fn run(
        &self,
        tasks: &[Message],
        take: &mut dyn FnMut(Option<Ended>) -> Result<()>,
    ) -> Result<()>;
}

pub type Ended = (usize, Result<Done>);

/// What one worker has for tasks.
#[derive(Clone, Debug, Deserialize)]
pub struct Capacity {
    pub simd: String,
    pub threads: usize,
    pub memory: u64,
}

/// A task as a worker receives it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    pub version: String,
    pub name: String,
    /// The SIMD path that the task's worker must have, if the task computes in floats.
    pub simd: Option<String>,
    pub threads: usize,
    /// Its memory budget.
    pub memory: u64,
    /// The file that it reports its progress in. That file's folder is there for as long as the task is wanted.
    pub report: PathBuf,
    pub scratch: PathBuf,
    pub checkpoint_every: Duration,
    pub kind: String,
    pub task: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Done {
    pub worker: String,
    pub seconds: f64,
    /// The most memory that was resident in the worker while the task ran.
    pub memory: Option<u64>,
    pub report: Report,
    pub output: Value,
}

/// A cluster at work on one build.
pub struct WorkerPool {
    pub cluster: Arc<dyn Cluster>,
    /// The kind of worker that the build plans for. Its SIMD path is the build's.
    pub model: Capacity,
    /// The most threads and memory that one task gets.
    pub threads: usize,
    pub memory: ByteSize,
    /// How long the build waits while no worker can run its tasks.
    pub patience: Duration,
}

impl WorkerPool {
    /// The bytes that a task may use, if it has the share of a worker that goes with so many threads.
    pub fn memory_for(&self, threads: usize) -> usize {
        let share = self.model.memory / self.model.threads as u64 * threads as u64;
        Budget::new(self.memory.min(ByteSize(share)), threads).usable()
    }

    /// How many threads the workers have now.
    pub fn slots(&self) -> Result<usize> {
        Ok(self.cluster.workers()?.iter().map(|worker| worker.threads).sum::<usize>().max(1))
    }

    /// How many workers could run a task of this demand now.
    pub fn workers_for(&self, demand: Demand, computes_in_floats: bool) -> Result<usize> {
        let fits = |worker: &&Capacity| {
            worker.threads >= demand.threads
                && worker.memory >= self.budget_of(demand)
                && (!computes_in_floats || worker.simd == self.model.simd)
        };
        Ok(self.cluster.workers()?.iter().filter(fits).count())
    }

    fn budget_of(&self, demand: Demand) -> u64 {
        let reserve = Budget::new(self.memory, demand.threads).reserve();
        self.memory.0.min((demand.memory + reserve) as u64)
    }

    pub(super) fn each<T: Task>(
        &self,
        run: &Run,
        demand: Demand,
        tasks: Vec<T>,
        mut take: impl FnMut(T::Output) -> Result<()>,
    ) -> Result<()> {
        let computes_in_floats = tasks.iter().any(Task::computes_in_floats);
        let tasks = tasks.iter().map(portable).collect::<Result<_>>()?;
        let mut take = |output| take(serde_json::from_value(output).map_err(other_version)?);
        self.send(run, demand, (T::KIND, computes_in_floats), tasks, &mut take)
    }

    /// Once a task or `take` has failed, this still waits for the running tasks: they may be saving their state, or
    /// reading files that the caller is about to remove.
    fn send(
        &self,
        run: &Run,
        demand: Demand,
        (kind, computes_in_floats): (&str, bool),
        tasks: Vec<Value>,
        take: &mut dyn FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        run.check()?;
        let folder = run.temporary_folder()?;
        let message = |(index, task): (usize, Value)| Message {
            version: VERSION.into(),
            name: run.strand.task_name(kind),
            simd: computes_in_floats.then(|| self.model.simd.clone()),
            threads: demand.threads,
            memory: self.budget_of(demand),
            report: folder.path().join(index.to_string()),
            scratch: run.scratch.clone(),
            checkpoint_every: run.checkpoint_every,
            kind: kind.into(),
            task,
        };
        let messages = Vec::from_iter(tasks.into_iter().enumerate().map(message));
        let fork = run.strand.pause();
        let mut events = vec![fork];
        let mut reports =
            BTreeMap::from_iter((0..messages.len()).map(|it| (it, Report::default())));
        let mut waiting = BTreeMap::new();
        let mut taken = 0;
        let mut wait = WaitForWorkers::new(self.patience);
        let mut last_look = Instant::now();
        let mut go_on = |ended: Option<Ended>| {
            if let Some((index, outcome)) = ended {
                let shown = reports.remove(&index).unwrap_or_default();
                if let Ok(done) = &outcome {
                    done.report.show_after(&shown, &*run.progress);
                    run.note_worker_memory(done.memory);
                    events.push(run.strand.record(event(run, &messages[index], done, fork)));
                }
                waiting.insert(index, outcome);
            }
            while let Some(outcome) = waiting.remove(&taken) {
                take(outcome?.output)?;
                taken += 1;
            }
            if last_look.elapsed() > LOOK_EVERY {
                last_look = Instant::now();
                for (&index, shown) in reports.iter_mut().take(FOLLOWED_TASKS) {
                    if let Some(report) = read_report(&messages[index].report) {
                        report.show_after(shown, &*run.progress);
                        *shown = report;
                    }
                }
                wait.check(run, self.workers_for(demand, computes_in_floats)? > 0)?;
            }
            run.check()
        };
        let mut failure: Option<(Error, Instant)> = None;
        let mut folder = Some(folder);
        let ran = self.cluster.run(&messages, &mut |ended| {
            match &failure {
                None => {
                    failure = go_on(ended).err().map(|error| (error, Instant::now()));
                    folder.take_if(|_| failure.is_some());
                }
                Some((_, since))
                    if since.elapsed() > GRACE
                        || ended.is_none()
                            && self.workers_for(demand, computes_in_floats)? == 0 =>
                {
                    return Err(failure.take().expect("there is one").0);
                }
                Some(_) => {}
            }
            Ok(())
        });
        run.strand.resume(events);
        failure.map_or(ran, |(error, _)| Err(error))
    }
}

/// The workers' clocks are not this machine's, so a task is taken to have ended when its outcome came.
fn event(run: &Run, message: &Message, done: &Done, fork: usize) -> Event {
    let duration = Duration::from_secs_f64(done.seconds);
    let now = Instant::now();
    Event {
        name: message.name.clone(),
        stage: run.strand.stage.clone(),
        start: now.checked_sub(duration).unwrap_or(now),
        duration,
        inputs: vec![fork],
        parallel: Duration::ZERO,
        worker: Some(done.worker.clone()),
    }
}

fn read_report(path: &Path) -> Option<Report> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

/// Keeps a build from holding its lock for ever when its workers are gone.
pub struct WaitForWorkers {
    patience: Duration,
    last_seen: Instant,
    last_complaint: Option<Instant>,
}

impl WaitForWorkers {
    pub fn new(patience: Duration) -> Self {
        Self { patience, last_seen: Instant::now(), last_complaint: None }
    }

    pub fn check(&mut self, run: &Run, has_worker: bool) -> Result<()> {
        if has_worker {
            self.last_seen = Instant::now();
        } else if self.last_seen.elapsed() > self.patience {
            let time = humantime::format_duration(self.patience);
            let problem =
                format!("for {time}, the cluster has had no worker that can run the build");
            return Err(Error::new(ErrorKind::TryAgain, problem).remedy(
                "start workers that have semspace, as large as the first ones, or raise `build.wait_for_workers`",
            ));
        } else if self.last_complaint.is_none_or(|last| last.elapsed() > COMPLAIN_EVERY) {
            self.last_complaint = Some(Instant::now());
            run.progress.note("waiting for a worker that has semspace");
        }
        run.check()
    }
}

pub fn portable(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|cause| {
        Error::usage(format!("this build cannot be sent to a cluster: {cause}"))
            .remedy("give its files and folders names in UTF-8")
    })
}

/// The error for this sign that a worker has another version.
pub fn other_version(sign: impl std::fmt::Display) -> Error {
    Error::usage(format!("a worker does not understand the build: {sign}"))
        .remedy("install the same version of semspace on all workers")
}
