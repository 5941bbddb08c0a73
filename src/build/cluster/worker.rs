//! What a cluster's worker does with a task.

use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use super::options::{ClusterOptions, other_version};
use super::task::StageWork;
use crate::run::budget::ByteSize;
use crate::run::cluster::{Cluster, Done, Task, Work, WorkerPool};
use crate::run::error::{Error, Result};
use crate::run::progress::Progress;
use crate::run::{Run, machine};
use crate::train::matrix::stretches::{Bands, Stretch};
use crate::train::svd::Stripe;

/// How often a task looks whether its build is still there.
const WATCH_EVERY: Duration = Duration::from_millis(500);

pub struct Worker {
    pub simd: &'static str,
    /// The threads and the memory that a task gets, unless the build says otherwise.
    pub threads: usize,
    pub memory: ByteSize,
    /// The cluster that a task hands its own tasks to, if it has any.
    pub cluster: Option<Arc<dyn Cluster>>,
}

#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

impl Progress for Notes {
    fn note(&self, message: &str) {
        self.0.lock().expect("no worker panicked").push(message.to_owned());
    }
}

impl Worker {
    pub fn work(self, task: Task) -> Result<Done> {
        if let Some(needed) = task.simd.as_ref().filter(|needed| *needed != self.simd) {
            return Err(Error::usage(format!(
                "a worker with the SIMD path {} refuses {}, which needs {needed} for the same bytes",
                self.simd, task.name
            ))
            .remedy("ask for workers with one kind of processor"));
        }
        let start = Instant::now();
        let options = ClusterOptions::read(&task.options)?;
        let threads = options.threads.unwrap_or(self.threads);
        let memory = options.memory.map_or(self.memory, ByteSize);
        let memory = machine::memory_limit().map_or(memory, |limit| limit.min(memory));
        let notes = Arc::new(Notes::default());
        let run = Run {
            progress: notes.clone(),
            checkpoint_every: options.checkpoint_every,
            workers: self
                .cluster
                .map(|cluster| WorkerPool { cluster, options: task.options.clone() }),
            ..Run::new(threads, memory, options.scratch)
        };
        let (written, memory) = watched(&run, &task, || run.install(|| dispatch(&run, &task)));
        let sizes = written?.into_iter().filter_map(|path| Some(path.metadata().ok()?.len()));
        let notes = std::mem::take(&mut *notes.0.lock().expect("no worker panicked"));
        Ok(Done {
            seconds: start.elapsed().as_secs_f64(),
            bytes_written: sizes.sum(),
            memory,
            notes,
        })
    }
}

/// Tells `work` to stop once its build has ended, and takes its peak memory.
fn watched<T>(run: &Run, task: &Task, work: impl FnOnce() -> T) -> (T, Option<u64>) {
    std::thread::scope(|scope| {
        let (_alive, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(WATCH_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
                WorkerPool::stop_if_ended(&task.options, run);
            }
        });
        machine::with_peak_memory(work)
    })
}

fn dispatch(run: &Run, task: &Task) -> Result<Vec<std::path::PathBuf>> {
    fn of_kind<W: Work>(run: &Run, task: &Task) -> Result<Vec<std::path::PathBuf>> {
        W::deserialize(&task.work).map_err(other_version)?.run(run)
    }
    let written = match &*task.kind {
        StageWork::KIND => of_kind::<StageWork>(run, task),
        Stretch::KIND => of_kind::<Stretch>(run, task),
        Bands::KIND => of_kind::<Bands>(run, task),
        Stripe::KIND => of_kind::<Stripe>(run, task),
        other => Err(other_version(format!("it knows no task `{other}`"))),
    };
    machine::release_memory();
    written
}
