//! Dask as a [`Cluster`], through `semspace._cluster`. Tasks and outcomes cross as JSON.

use std::sync::Arc;

use pyo3::exceptions::{PyImportError, PyValueError};
use pyo3::prelude::*;
use serde_json::json;

use super::errors::from_dask;

use crate::build::cluster::worker::Worker;
use crate::run::cluster::{Capacity, Cluster, Done, Ended, Message};
use crate::run::error::{Details, Error, ErrorKind, Result};

/// A `semspace._cluster.Cluster`.
pub struct Dask(pub Py<PyAny>);

impl Cluster for Dask {
    fn workers(&self) -> Result<Vec<Capacity>> {
        from_dask(|py| parse(&self.0.bind(py).call_method0("workers")?.extract::<String>()?))
    }

    fn run(
        &self,
        tasks: &[Message],
        take: &mut dyn FnMut(Option<Ended>) -> Result<()>,
    ) -> Result<()> {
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
    crate::math::wide::path()
}

/// Runs a task on the Dask worker `name`. `is_leaving` is called now and then, and says whether to save and stop.
#[pyfunction]
pub fn work(py: Python, task: &str, name: String, is_leaving: Py<PyAny>) -> PyResult<String> {
    let message = parse(task)?;
    let is_leaving =
        || Python::attach(|py| is_leaving.bind(py).call0()?.is_truthy()).unwrap_or(true);
    let worker = Worker { name, simd: simd(), is_leaving: &is_leaving };
    Ok(json!(py.detach(|| worker.work(message)).map_err(Details::of)).to_string())
}
