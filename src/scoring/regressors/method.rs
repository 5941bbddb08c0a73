//! The regressors that a pipeline can ask for, with their settings. `train::scorer` fits them.

use serde::{Deserialize, Serialize};

use super::{mars, svr};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "regressor", rename_all = "snake_case")]
pub enum Method {
    Mean,
    Svr(svr::Settings),
    Network(NetworkSettings),
    /// With `neighbors`, a spline is fitted for each query to that many training pairs.
    Mars {
        #[serde(flatten)]
        spline: mars::Settings,
        neighbors: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkSettings {
    pub hidden: usize,
    /// Training stops when half the sum of squared errors changes by no more.
    pub tolerance: f64,
    pub seed: u64,
}

impl mars::Settings {
    /// The settings for this degree, with its usual penalty.
    pub fn of_degree(degree: usize) -> Self {
        Self { degree, penalty: if degree > 1 { 3.0 } else { 2.0 } }
    }
}
