//! The extension module `semspace._native`. The package in `python/` gives it its public face.

mod artifact;
mod building;
mod dask;
mod errors;

use pyo3::prelude::*;

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::artifact::Artifact;
    #[pymodule_export]
    use super::building::{main, run};
    #[pymodule_export]
    use super::dask::{simd, work};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
