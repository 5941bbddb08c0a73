//! From labelled pairs to a scorer, in stages: measure the pairs, tune, search the subsets of the
//! measures, and fit. Each stage but the last writes the table of measures, with what is chosen so far.

mod alignment;
mod choosing;
mod fitting;
mod labelled;
mod least_squares;
mod measuring;
mod network;
mod regression;
pub mod stages;
mod svr;
mod table;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::choosing::{MAX_SUBSET_MEASURES, search_subsets, tune};
pub use self::fitting::{Trained, fit};
pub use self::labelled::{Labelled, Labels, read_sets};
pub use self::measuring::{measure, measuring_need};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::scoring::regressors::Method;

/// How the regressors are fitted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The methods among which cross-validation chooses.
    pub candidates: Vec<Method>,
    pub scale: bool,
    pub folds: usize,
    /// Whether each collection of sets with one name gets a regressor of its own.
    pub domains: bool,
    pub level_sets: bool,
}

/// The memory for rows of a kernel matrix that each worker can count on.
const MIN_ROW_CACHE: usize = 8 * MIB;
/// The most memory that a worker takes for those rows.
const MAX_ROW_CACHE: usize = 1024 * MIB;

pub fn fitting_need(pairs: usize, measures: usize) -> Need {
    // A copy of the table, or the terms of a spline and their basis.
    let copy = pairs * (200 + 16 * measures + 32 * measures.max(10));
    Need { fixed: 2 * copy + 4 * MIB, per_worker: copy + 2 * MIN_ROW_CACHE }
}

/// Does the jobs on as many workers as fit, and gives each job what memory is left for a kernel's rows.
fn in_parallel<J: Sync, O: Send>(
    run: &Run,
    label: &str,
    need: Need,
    jobs: &[J],
    work: &(dyn Fn(&J, usize) -> Result<O> + Sync),
) -> Result<Vec<O>> {
    let workers = run.workers(need, "to fit the regressors")?;
    let mut results = Vec::new();
    let spare = (run.budget.usable() - need.fixed) / workers - need.per_worker;
    let memory = (MIN_ROW_CACHE + spare / 2).min(MAX_ROW_CACHE);
    run.progress.step(label, jobs.len() as u64, Measure::Fits);
    let keep = |result| {
        run.progress.advance(1);
        results.push(result);
        Ok(())
    };
    run.ordered(workers, jobs.iter().map(Ok), || Ok(()), |(), job| work(job, memory), keep)?;
    Ok(results)
}
