//! What every stage is handed: threads, a memory budget, cancellation, progress and scratch space.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::budget::{Budget, ByteSize, Need};
use super::cluster::WorkerPool;
use super::cores::Cores;
use super::error::{Error, ErrorKind, IoContext, Result};
use super::machine;
use super::progress::{self, Progress};
use super::trace::Strand;

/// The resources of one build. None of them may change the bytes that a stage writes.
#[derive(Clone)]
pub struct Run {
    pub threads: usize,
    /// How many tasks could run at once. A stage cuts itself into enough tasks for them.
    pub slots: usize,
    pub budget: Budget,
    pub progress: Arc<dyn Progress>,
    /// A folder for temporary files, on the same file system as the stage outputs.
    pub scratch: PathBuf,
    pub cancelled: Arc<AtomicBool>,
    /// How long a stage goes between checkpoints.
    pub checkpoint_every: Duration,
    /// The workers that take this run's tasks, unless they run here.
    pub cluster: Option<Arc<WorkerPool>>,
    /// Whether its tasks, or it as a task, cross between processes.
    pub is_distributed: bool,
    /// The cores that its tasks share with other stages. This run holds one of them.
    pub cores: Option<Arc<Cores>>,
    pub strand: Arc<Strand>,
    /// The nanoseconds that threads have spent on work that more threads could share.
    pub parallel_time: Arc<AtomicU64>,
    /// The most memory that was resident in a worker during one of its tasks.
    pub worker_memory: Arc<AtomicU64>,
}

impl Run {
    pub fn new(threads: usize, memory: ByteSize, scratch: PathBuf) -> Self {
        Self {
            threads,
            budget: Budget::new(memory, threads),
            progress: Arc::new(progress::Silent),
            scratch,
            cancelled: Arc::default(),
            checkpoint_every: Duration::from_secs(600),
            slots: threads,
            cluster: None,
            is_distributed: false,
            cores: None,
            strand: Strand::root(None),
            worker_memory: Arc::default(),
            parallel_time: Arc::default(),
        }
    }

    /// A run with all of the machine's cores and its default memory budget.
    pub fn outside_a_build() -> Self {
        Self::new(machine::cores(), machine::default_memory(), std::env::temp_dir())
    }

    /// A copy of this run that cannot be cancelled, for work that must not be left half done.
    pub fn uninterrupted(&self) -> Self {
        Self { cancelled: Arc::default(), ..self.clone() }
    }

    /// A run for one of the units of [`Self::ordered`], whose time is counted already.
    pub fn on_one_thread(&self) -> Self {
        let strand = Strand::root(None);
        Self { threads: 1, cores: None, strand, parallel_time: Arc::default(), ..self.clone() }
    }

    /// Runs `work` on a pool of this run's threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build();
        let pool = pool.map_err(|cause| {
            Error::new(
                ErrorKind::Failure,
                format!("cannot start {} threads: {cause}", self.threads),
            )
            .remedy("ask for fewer with --threads")
        })?;
        pool.install(work)
    }

    /// Times one of many units of work that threads can do side by side. The rest of a stage is its serial share.
    pub fn spread<T>(&self, unit: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = unit();
        let time = start.elapsed();
        self.add_parallel(time);
        self.strand.add_parallel(time);
        result
    }

    pub fn add_parallel(&self, time: Duration) {
        self.parallel_time.fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
    }

    /// The time that all threads together have spent on work that more threads could share.
    pub fn parallel(&self) -> Duration {
        Duration::from_nanos(self.parallel_time.load(Ordering::Relaxed))
    }

    pub(super) fn note_worker_memory(&self, bytes: Option<u64>) {
        self.worker_memory.fetch_max(bytes.unwrap_or(0), Ordering::Relaxed);
    }

    /// How many workers of this need fit in the budget: at least one, at most one a thread.
    pub fn workers(&self, need: Need, task: &str) -> Result<usize> {
        self.budget.require(need.least(), task)?;
        let fit = (self.budget.usable() - need.fixed) / need.per_worker.max(1);
        Ok(fit.clamp(1, self.threads))
    }

    pub fn temporary_folder(&self) -> Result<tempfile::TempDir> {
        tempfile::tempdir_in(&self.scratch).cannot("create a folder", &self.scratch)
    }

    /// Fails once the build has been told to stop.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::TryAgain, "the work was told to stop")
                .remedy("run it again; a build goes on from where it stopped"));
        }
        Ok(())
    }
}

/// A run for a unit test, with the folder that keeps its files alive.
#[cfg(test)]
pub fn for_test(threads: usize, memory: &str) -> (Run, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Run::new(threads, memory.parse().unwrap(), folder.path().to_owned()), folder)
}
