//! Dask as a [`Cluster`], through `semspace._cluster`. Tasks and outcomes cross as JSON.

use std::sync::Arc;

use pyo3::exceptions::{PyImportError, PyValueError};
use pyo3::prelude::*;
use serde_json::json;

use super::errors::from_dask;

use crate::build::cluster::worker::Worker;
use crate::run::budget::ByteSize;
use crate::run::cluster::{Cluster, Done, Ended, Task};
use crate::run::error::{Details, Error, ErrorKind, Result};
use crate::run::machine;

/// A `semspace._cluster.Cluster`.
pub struct Dask(pub Py<PyAny>);

impl Cluster for Dask {
    fn slots(&self) -> Result<Vec<String>> {
        from_dask(|py| self.0.bind(py).call_method0("slots")?.extract())
    }

    fn run(&self, tasks: &[Task], take: &mut dyn FnMut(Option<Ended>) -> Result<()>) -> Result<()> {
        let batch = from_dask(|py| self.0.call_method1(py, "submit", (json!(tasks).to_string(),)))?;
        let outcome = tasks.iter().try_for_each(|_| {
            loop {
                let ended = from_dask(|py| {
                    let ended: Option<(usize, String)> =
                        batch.bind(py).call_method0("wait")?.extract()?;
                    let Some((index, text)) = ended else { return Ok(None) };
                    Ok(Some((index, parse::<Result<Done, Details>>(&text)?)))
                })?;
                match ended {
                    Some((index, done)) => {
                        return take(Some((index, done.map_err(Details::into_error))));
                    }
                    None => take(None)?,
                }
            }
        });
        outcome.and(from_dask(|py| batch.call_method0(py, "close").map(drop)))
    }
}

fn parse<T: serde::de::DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|cause| {
        PyValueError::new_err(format!("the workers have another version of semspace: {cause}"))
    })
}

pub fn connect(address: &str) -> Result<Arc<dyn Cluster>> {
    Python::attach(|py| {
        let cluster =
            py.import("semspace._cluster").and_then(|it| it.call_method1("connect", (address,)));
        let explain = |cause: PyErr| {
            if cause.is_instance_of::<PyImportError>(py) {
                return Error::usage(format!("--scheduler: {cause}"))
                    .remedy("pip install 'semspace[dask]'");
            }
            let remedy = "start it with `dask scheduler`, and give the address that it prints, or its scheduler file";
            Error::new(ErrorKind::Failure, format!("cannot use the scheduler {address}: {cause}"))
                .remedy(remedy)
        };
        Ok(Arc::new(Dask(cluster.map_err(explain)?.unbind())) as _)
    })
}

/// The SIMD path of this machine.
#[pyfunction]
pub fn simd() -> &'static str {
    crate::math::simd::path()
}

/// Runs a task on a Dask worker. A task that hands out tasks of its own gets a `cluster`. `memory` is None
/// where the worker has no limit.
#[pyfunction]
pub fn work(
    py: Python,
    task: &str,
    threads: usize,
    memory: Option<u64>,
    cluster: Option<Py<PyAny>>,
) -> PyResult<String> {
    // A worker runs a task for each thread and one more that hands out tasks. They share 70% of its limit, since
    // Dask pauses it at 80%.
    let shared = memory.map_or_else(|| machine::default_memory().0, |bytes| bytes / 10 * 7);
    let task = parse(task)?;
    let memory = ByteSize(shared / (threads as u64 + 1));
    let cluster = cluster.map(|cluster| Arc::new(Dask(cluster)) as _);
    let worker = Worker { simd: crate::math::simd::path(), threads, memory, cluster };
    Ok(json!(py.detach(|| worker.work(task)).map_err(Details::of)).to_string())
}
