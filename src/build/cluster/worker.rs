//! What a cluster's worker does with a task.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::run::budget::ByteSize;
use crate::run::cluster::{Done, Message, VERSION, other_version, portable};
use crate::run::error::{Error, IoContext, Result};
use crate::run::progress::{Measure, Progress, Report};
use crate::run::task::Task;
use crate::run::{Run, machine};
use crate::store::folder_of;
use crate::train::corpus::{census, encode, portions, ranges};
use crate::train::job::Step;
use crate::train::matrix::cooccurrence;
use crate::train::{lda, svd};

/// How often a task reports its progress, and looks whether it is to stop.
const WATCH_EVERY: Duration = Duration::from_millis(500);

pub struct Worker<'a> {
    pub name: String,
    pub simd: &'a str,
    /// Whether the worker is about to end, so that its tasks should save their state.
    pub is_leaving: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Default)]
struct Reporter(Mutex<Report>);

impl Reporter {
    fn report(&self) -> MutexGuard<'_, Report> {
        self.0.lock().expect("no thread panicked")
    }
}

impl Progress for Reporter {
    fn step(&self, label: &str, total: u64, measure: Measure) {
        let mut report = self.report();
        report.step = Some((label.into(), total, measure));
        report.done = 0;
    }

    fn advance(&self, units: u64) {
        self.report().done += units;
    }

    fn note(&self, message: &str) {
        self.report().notes.push(message.to_owned());
    }
}

impl Worker<'_> {
    pub fn work(self, message: Message) -> Result<Done> {
        self.check(&message)?;
        let start = Instant::now();
        let reporter = Arc::new(Reporter::default());
        let run = Run {
            progress: reporter.clone(),
            checkpoint_every: message.checkpoint_every,
            is_distributed: true,
            ..Run::new(message.threads, ByteSize(message.memory), message.scratch.clone())
        };
        let (output, memory) = std::thread::scope(|scope| {
            let (_alive, ended) = mpsc::channel::<()>();
            let watch = || self.watch(&run, &reporter, &message.report);
            scope.spawn(move || {
                while ended.recv_timeout(WATCH_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
                    watch();
                }
            });
            machine::with_peak_memory(|| {
                run.install(|| {
                    let output = dispatch(&run, &message);
                    machine::release_memory();
                    output
                })
            })
        });
        let report = reporter.report().clone();
        let seconds = start.elapsed().as_secs_f64();
        Ok(Done { worker: self.name, seconds, memory, report, output: output? })
    }

    fn check(&self, message: &Message) -> Result<()> {
        if message.version != VERSION {
            return Err(other_version(format!(
                "it has version {VERSION}, not {}",
                message.version
            )));
        } else if let Some(needed) = message.simd.as_ref().filter(|needed| *needed != self.simd) {
            return Err(Error::usage(format!(
                "a worker with the SIMD path {} refuses {}, which needs {needed} for the same bytes",
                self.simd, message.name
            ))
            .remedy("ask for workers with one kind of processor"));
        }
        let folder = folder_of(&message.report);
        let seen = folder.read_dir().cannot("read this folder of the build on a worker", folder);
        let remedy = "put the inputs and --out where all workers see them, by the same path and as the same user";
        seen.map(drop).map_err(|error| error.remedy(remedy))
    }

    fn watch(&self, run: &Run, reporter: &Reporter, path: &Path) {
        let is_unwanted = folder_of(path).try_exists().is_ok_and(|exists| !exists);
        run.cancelled.fetch_or(is_unwanted || (self.is_leaving)(), Ordering::Relaxed);
        let report = json!(*reporter.report()).to_string();
        // A report that is lost or half written is only missing from the display.
        let _ = std::fs::write(path, report);
    }
}

fn dispatch(run: &Run, message: &Message) -> Result<Value> {
    fn of_kind<T: Task>(run: &Run, message: &Message) -> Result<Value> {
        portable(&T::deserialize(&message.task).map_err(other_version)?.run(run)?)
    }
    macro_rules! kinds {
        ($($task:ty),* $(,)?) => {
            $(if message.kind == <$task>::KIND {
                return of_kind::<$task>(run, message);
            })*
        };
    }
    kinds!(
        Step,
        ranges::FindBoundaries,
        portions::ReadPortions,
        census::CountWords,
        census::MergeWords,
        encode::NumberShards,
        cooccurrence::CountStretch,
        cooccurrence::MergeBands,
        svd::Transpose,
        svd::LayOut,
        svd::Sketch,
        svd::Guess,
        svd::Multiply,
        svd::Square,
        svd::Decompose,
        svd::Extract,
        svd::Rotate,
        svd::Project,
        svd::Store,
        lda::Sample,
    );
    Err(other_version(format!("it knows no task `{}`", message.kind)))
}
