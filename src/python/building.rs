//! Builds, sweeps and the command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use pyo3::prelude::*;
use serde_json::json;

use super::dask::{self, Dask};
use super::errors::raised;
use crate::build::Build;
use crate::cli;
use crate::experiments::Sweep;
use crate::run::error::Error;

/// How soon Python's signal handlers run during a build.
const SIGNALS_EVERY: Duration = Duration::from_millis(50);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    file: PathBuf,
    is_sweep: bool,
    out: Option<PathBuf>,
    config: Vec<PathBuf>,
    set: Vec<String>,
    only: Vec<String>,
    threads: Option<usize>,
    memory: Option<String>,
    progress: bool,
    accept_changes: bool,
    cluster: Option<Py<PyAny>>,
}

/// Runs a build or a sweep, and returns what the command prints with `--json`.
#[pyfunction]
pub fn run(py: Python, options: Options) -> PyResult<String> {
    let Options {
        file,
        is_sweep,
        out,
        config,
        set,
        only,
        threads,
        memory,
        progress,
        accept_changes,
        cluster,
    } = options;
    let memory = memory.map(|text| text.parse().map_err(|why| raised(Error::usage(why))));
    let mut build = Build {
        out,
        overlays: config,
        set,
        only,
        threads,
        accepts_changes: accept_changes,
        memory: memory.transpose()?,
        ..Build::new(file)
    };
    build.cluster = cluster.map(|cluster| Arc::new(Dask(cluster)) as _);
    if progress {
        build.progress = cli::progress::display();
    }
    let report = interruptibly(py, &build.cancelled.clone(), || {
        if is_sweep {
            Sweep::read(build)?.run().map(|ranking| json!(ranking))
        } else {
            build.run().map(|outcome| json!(outcome.report()))
        }
    })?;
    report.map(|report| report.to_string()).map_err(raised)
}

/// Works on another thread. If a signal handler raises, the work is told to stop, and is waited for.
fn interruptibly<T: Send>(
    py: Python,
    cancelled: &AtomicBool,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    py.detach(|| {
        std::thread::scope(|scope| {
            // Nothing is sent: the channel closes when the work ends or panics.
            let (alive, ended) = mpsc::channel::<()>();
            let mut interruption = Ok(());
            let worker = scope.spawn(move || {
                let _alive = alive;
                work()
            });
            while ended.recv_timeout(SIGNALS_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
                interruption = interruption.and_then(|()| Python::attach(|py| py.check_signals()));
                cancelled.fetch_or(interruption.is_err(), Ordering::Relaxed);
            }
            let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            interruption.map(|()| result)
        })
    })
}

/// The `semspace` command. Returns its exit code.
#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cli::run(arguments, dask::connect))
}
