//! Work for other processes that see the same files. A [`Cluster`] schedules it; nothing here does.
//!
//! A task names its files and writes them under a temporary name first, so it may run twice, or be killed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Run;
use super::error::{Error, Result};

/// How long tasks that are no longer wanted are waited for.
const GRACE: Duration = Duration::from_secs(60);

pub trait Cluster: Send + Sync {
    /// The SIMD path of each thread of each worker that is there now.
    fn slots(&self) -> Result<Vec<String>>;

    /// Runs the tasks, and gives `take` each one's index and outcome as it ends, and None every so
    /// often in between. A task that comes after a failed one gets that one's error. If `take`
    /// fails, the remaining tasks are called off.
    fn run(&self, tasks: &[Task], take: &mut dyn FnMut(Option<Ended>) -> Result<()>) -> Result<()>;
}

pub type Ended = (usize, Result<Done>);

/// One kind of task.
pub trait Work: Serialize + DeserializeOwned {
    const KIND: &'static str;

    /// Returns the files that it has written.
    fn run(self, run: &Run) -> Result<Vec<PathBuf>>;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub name: String,
    /// The indices of the earlier tasks in the same list that this one waits for.
    pub after: Vec<usize>,
    /// The SIMD path that the task's worker must have, if the task computes in floats.
    pub simd: Option<String>,
    /// Whether it hands out tasks of its own, and waits for them.
    pub leads: bool,
    /// The file of the build's options. It is there for as long as the build wants its tasks.
    pub options: PathBuf,
    pub kind: String,
    pub work: Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Done {
    pub seconds: f64,
    pub bytes_written: u64,
    /// The most memory that was resident in the worker while the task ran.
    pub memory: Option<u64>,
    pub notes: Vec<String>,
}

/// A cluster at work on one build.
#[derive(Clone)]
pub struct WorkerPool {
    pub cluster: Arc<dyn Cluster>,
    pub options: PathBuf,
}

impl WorkerPool {
    pub fn task<W: Work>(&self, name: &str, work: &W) -> Result<Task> {
        Ok(Task {
            name: name.to_owned(),
            after: Vec::new(),
            simd: None,
            leads: false,
            options: self.options.clone(),
            kind: W::KIND.to_owned(),
            work: portable(work)?,
        })
    }

    /// Tells a task to stop if its build has ended.
    pub fn stop_if_ended(options: &Path, run: &Run) {
        run.cancelled.fetch_or(options.try_exists().is_ok_and(|exists| !exists), Ordering::Relaxed);
    }

    /// Runs tasks as [`Cluster::run`] does, but once `take` has failed it waits for the other
    /// tasks: they may be saving their state, or reading files that the caller is about to remove.
    pub fn run(
        &self,
        tasks: &[Task],
        mut take: impl FnMut(Option<Ended>) -> Result<()>,
    ) -> Result<()> {
        let mut failure: Option<(Error, Instant)> = None;
        let ran = self.cluster.run(tasks, &mut |ended| {
            match &failure {
                None => failure = take(ended).err().map(|error| (error, Instant::now())),
                Some((_, since))
                    if since.elapsed() > GRACE
                        || ended.is_none() && self.cluster.slots()?.is_empty() =>
                {
                    let (error, _) = failure.take().expect("there is one");
                    return Err(error);
                }
                Some(_) => {}
            }
            Ok(())
        });
        failure.map_or(ran, |(error, _)| Err(error))
    }

    /// Runs the parts of a stage, and gives `merge` their indices in order, each once that part has
    /// ended.
    pub fn ordered<W: Work>(
        &self,
        run: &Run,
        (parts, simd): (&[W], Option<&str>),
        mut merge: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let task = |part| Ok(Task { simd: simd.map(Into::into), ..self.task(W::KIND, part)? });
        let tasks: Vec<_> = parts.iter().map(task).collect::<Result<_>>()?;
        let mut waiting = BTreeMap::new();
        let mut next = 0;
        self.run(&tasks, |ended| {
            waiting.extend(ended);
            while let Some(outcome) = waiting.remove(&next) {
                outcome.inspect_err(|_| Self::stop_if_ended(&self.options, run))?;
                merge(next)?;
                next += 1;
            }
            run.check()
        })
    }
}

pub fn portable(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|cause| {
        Error::usage(format!("this build cannot be sent to a cluster: {cause}"))
            .remedy("give its files and folders names in UTF-8")
    })
}
