//! A build on a cluster. Each stage is a task, and so is each batch of files to read. Workers get the
//! pipeline and the build's view of its inputs in a file, and make the same graph from them.

mod stage;
#[cfg(test)]
mod tests;
#[cfg_attr(not(feature = "python"), allow(dead_code))]
pub mod worker;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use self::stage::{Job, StageWork};
use super::context::{BuildContext, Plan};
use super::execute::{check_room_to_read, note_run};
use super::source::CorpusFile;
use crate::math::simd;
use crate::run::Run;
use crate::run::budget::ByteSize;
use crate::run::cluster::{Cluster, Ended, Task, WorkerPool, portable};
use crate::run::error::{Error, IoContext, Result};
use crate::run::progress::Measure;

/// Files are read in batches of at least this size, and in at most about this many.
const BATCH_BYTES: u64 = 256 << 10;
const MAX_BATCHES: u64 = 1024;
/// How often a build says that it has no worker.
const COMPLAIN_EVERY: Duration = Duration::from_secs(10);

/// What holds for all tasks of a build.
#[derive(Serialize, Deserialize)]
pub struct ClusterOptions {
    version: String,
    /// For each task. None leaves it to the worker.
    threads: Option<usize>,
    memory: Option<u64>,
    checkpoint_every: Duration,
    scratch: PathBuf,
}

impl ClusterOptions {
    pub fn new(run: &Run, threads: Option<usize>, memory: Option<ByteSize>) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            threads,
            memory: memory.map(|bytes| bytes.0),
            checkpoint_every: run.checkpoint_every,
            scratch: run.scratch.clone(),
        }
    }
}

pub struct Remote {
    pub cluster: Arc<dyn Cluster>,
    pub options: ClusterOptions,
}

impl Remote {
    /// Waits for a worker. The path is this machine's if one has that, and else the commonest.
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
        let (all, fit, path) = (slots.len(), chosen.len(), &chosen[0]);
        run.progress.note(&format!("threads: {all}, of which {fit} have the path {path}"));
        Ok(path.clone())
    }

    /// Runs the plans' stages that are not cached, each once, and enters their costs in the records.
    /// `failed` says whether to go on without a stage.
    pub fn execute(
        &self,
        context: &BuildContext,
        plans: &mut [Plan],
        failed: impl Fn(Error) -> Result<()>,
    ) -> Result<()> {
        let (run, folder) = (&context.run, context.run.temporary_folder()?);
        let options = write(&folder.path().join("options"), &self.options)?;
        let workers = WorkerPool { cluster: self.cluster.clone(), options };
        let mut list = List { workers, tasks: Vec::new(), keys: Vec::new(), last: BTreeMap::new() };
        for (number, plan) in plans.iter().enumerate() {
            let job = write(&folder.path().join(number.to_string()), &Job::of(context, plan))?;
            if let Err(error) =
                check_room_to_read(context, plan).and_then(|()| list.add(plan, &job, &context.simd))
            {
                failed(error)?;
            }
        }
        if list.tasks.is_empty() {
            return Ok(());
        }
        run.progress.begin("cluster");
        run.progress.step("running", list.tasks.len() as u64, Measure::Tasks);
        let (mut seconds, mut looked) = (BTreeMap::<&str, f64>::new(), Instant::now());
        let mut take = |ended: Option<Ended>| {
            let Some((at, outcome)) = ended else { return self.idle(run, &mut looked) };
            run.progress.advance(1);
            let done = match outcome {
                Ok(done) => done,
                Err(error) => return failed(error).and(run.check()),
            };
            let (name, key) = (&list.tasks[at].name, &list.keys[at]);
            done.notes.iter().for_each(|note| run.progress.note(&format!("{name}: {note}")));
            let seconds = seconds.entry(key).or_default();
            *seconds += done.seconds;
            let records = plans.iter_mut().flat_map(|plan| &mut plan.records);
            let own = records.filter(|record| record.key == *key && list.last[key] == at);
            own.for_each(|record| note_run(record, *seconds, done.memory));
            if list.last[key] == at {
                run.progress.ended_elsewhere(name, *seconds);
            }
            run.check()
        };
        let call_off = |_: &Error| drop(std::fs::remove_file(&list.workers.options));
        list.workers.run(&list.tasks, |ended| take(ended).inspect_err(call_off))?;
        run.progress.end();
        Ok(())
    }

    /// Shows that the build is alive while no task ends.
    fn idle(&self, run: &Run, looked: &mut Instant) -> Result<()> {
        if looked.elapsed() > COMPLAIN_EVERY {
            *looked = Instant::now();
            if self.cluster.slots()?.is_empty() {
                run.progress.note("waiting for a worker");
            }
        }
        run.progress.advance(0);
        run.check()
    }
}

/// Only its owner can read it, since a pipeline's addresses may hold passwords.
fn write(path: &Path, value: &impl Serialize) -> Result<PathBuf> {
    let mut options = std::fs::File::options();
    std::os::unix::fs::OpenOptionsExt::mode(options.write(true).create_new(true), 0o600);
    let (mut file, text) = (options.open(path).cannot("create", path)?, portable(value)?);
    std::io::Write::write_all(&mut file, text.to_string().as_bytes()).cannot("write", path)?;
    Ok(path.to_owned())
}

struct List {
    workers: WorkerPool,
    tasks: Vec<Task>,
    /// Of each task's stage.
    keys: Vec<String>,
    /// The place of each stage's last task, by the stage's key.
    last: BTreeMap<String, usize>,
}

impl List {
    fn add(&mut self, plan: &Plan, job: &Path, simd: &str) -> Result<()> {
        for (&place, record) in plan.schedule.iter().zip(&plan.records) {
            let (stage, key) = (&plan.graph.stages[place], &record.key);
            if stage.is_cached() {
                stage.check_records()?;
                continue;
            } else if self.last.contains_key(key) {
                continue;
            }
            let inputs = stage.inputs.iter().map(|&input| plan.graph.stages[input].key());
            let mut after = Vec::from_iter(inputs.filter_map(|key| self.last.get(&key).copied()));
            let task = |files| {
                let work = StageWork { job: job.into(), key: key.clone(), files };
                self.workers.task(&stage.name, &work)
            };
            let first = self.tasks.len();
            for files in stage.sources().map(|it| batches(&it.pending())).unwrap_or_default() {
                self.tasks.push(Task { after: after.clone(), ..task(Some(files))? });
            }
            after.extend(first..self.tasks.len());
            let (floats, leads) = stage.step().map_or((false, false), |it| (it.floats, it.leads));
            self.tasks.push(Task {
                after,
                simd: floats.then(|| simd.into()),
                leads,
                ..task(None)?
            });
            self.keys.resize(self.tasks.len(), key.clone());
            self.last.insert(key.clone(), self.tasks.len() - 1);
        }
        Ok(())
    }
}

/// The keys of the files of each batch.
fn batches(files: &[&CorpusFile]) -> Vec<Vec<String>> {
    let least = BATCH_BYTES.max(files.iter().map(|file| file.bytes()).sum::<u64>() / MAX_BATCHES);
    let (mut batches, mut bytes) = (Vec::<Vec<String>>::new(), least);
    for file in files {
        if bytes >= least {
            batches.push(Vec::new());
            bytes = 0;
        }
        batches.last_mut().expect("one is open").push(file.shards.key.clone());
        bytes += file.bytes();
    }
    batches
}

fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = std::fs::read(path).cannot("read this file of the build on a worker", path).map_err(|error| {
        error.remedy("put the inputs and --out where all workers see them, by the same path and as the same user")
    })?;
    serde_json::from_slice(&text).map_err(|cause| other_version(&cause.to_string()))
}

fn other_version(sign: &str) -> Error {
    Error::usage(format!("a worker does not understand the build: {sign}"))
        .remedy("install the same version of semspace on all workers")
}
