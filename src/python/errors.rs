//! Our errors as Python's exceptions, and back.

use pyo3::prelude::*;

use crate::run::error::{Error, ErrorKind, Result};

/// The error as an exception, of the class that `semspace._errors` has for its kind.
pub fn raised(error: Error) -> PyErr {
    let kind = format!("{:?}", error.kind());
    let path = error.path();
    let arguments = (kind, error.to_string(), path, error.line_number());
    let make = |py: Python| {
        Ok(PyErr::from_value(py.import("semspace._errors")?.call_method1("of_kind", arguments)?))
    };
    Python::attach(make).unwrap_or_else(|failure| failure)
}

/// Runs Python code that speaks to Dask.
pub fn from_dask<T>(call: impl FnOnce(Python) -> PyResult<T>) -> Result<T> {
    Python::attach(call).map_err(|cause| {
        Error::new(ErrorKind::Failure, format!("Dask: {cause}")).remedy(
            "see the logs of the scheduler and the workers; a build goes on from where it stopped",
        )
    })
}
