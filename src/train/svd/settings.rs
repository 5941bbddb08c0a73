//! What the SVD is asked for, and what it reports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::kernel;
use crate::train::follow::Course;

pub const MAX_RANK: usize = 4096;

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How many singular vectors the SVD computes. With it fixed, a change of `dim` only truncates them.
    ///
    /// Default: `dim`
    #[schemars(range(min = 1, max = MAX_RANK))]
    pub rank: usize,
    /// The least number of columns beyond `rank`. Their sum is rounded up to a multiple of 32.
    #[default = 32]
    #[schemars(range(min = 1, max = MAX_RANK))]
    pub oversample: usize,
    /// The SVD stops when no wanted σ² moves by more than this share of the first unwanted one.
    #[default = 0.07]
    #[schemars(range(min = 0, max = 1))]
    pub tolerance: f64,
    /// The most passes over the matrix. Reaching it gives a warning.
    #[default = 20]
    #[schemars(range(min = 2, max = 1000))]
    pub max_passes: usize,
    /// The pipeline's seed, which is no key of the model's table.
    #[schemars(skip)]
    pub seed: u64,
}

impl Settings {
    /// The number of columns of Q.
    pub(super) fn width(&self, columns: usize) -> usize {
        (self.rank + self.oversample).min(columns).next_multiple_of(kernel::UNIT)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// As many as were asked for, or as the matrix has.
    pub singular_values: Vec<f64>,
    /// ‖AᵀAq − λq‖ / λ for the Ritz pairs of the last Q. The vectors returned are a step better.
    pub residuals: Vec<f64>,
    pub passes: usize,
    /// What the stopping rule saw last. None where one pass was exact.
    pub change: Option<f64>,
    pub converged: bool,
    /// The sum of all squared singular values.
    pub squared_norm: f64,
    /// It is there if the model has a parent.
    #[serde(default)]
    pub course: Option<Course>,
}
