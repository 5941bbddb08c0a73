//! The keys of each regressor, and the candidates that cross-validation chooses among.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smart_default::SmartDefault;

use crate::config::keys::schema_of;
use crate::config::table::Table;
use crate::run::error::Result;
use crate::scoring::regressors::svr::{self, Kernel};
use crate::scoring::regressors::{Method, mars, network};

/// The most values of one key to choose among.
const MAX_VALUES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Regressor {
    Svr,
    Network,
    Mars,
    Mean,
}

pub enum RegressorKeys {
    Svr(SvrKeys),
    Network(NetworkKeys),
    Mars(MarsKeys),
    Mean,
}

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SvrKeys {
    /// The kernel of an `svr`.
    #[default(vec![Kernel::Rbf])]
    #[schemars(length(min = 1, max = MAX_VALUES))]
    kernel: Vec<Kernel>,
    /// What an error costs an `svr`.
    #[default([0.3, 1.0, 3.0, 10.0].map(Positive).into())]
    #[schemars(length(min = 1, max = MAX_VALUES))]
    c: Vec<Positive>,
    /// The error that costs an `svr` nothing.
    #[default(vec![0.2, 0.5])]
    #[schemars(length(min = 1, max = MAX_VALUES), inner(range(min = 0, max = 10_000)))]
    epsilon: Vec<f64>,
    /// How fast the kernel `rbf` falls with the distance.
    ///
    /// Default: 0.1, 0.3 and 1, each over the number of measures
    #[schemars(length(min = 1, max = MAX_VALUES))]
    gamma: Vec<Positive>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("exclusiveMinimum" = 0, "maximum" = 10_000))]
struct Positive(f64);

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NetworkKeys {
    /// The hidden units of a `network`.
    #[default = 3]
    #[schemars(range(min = 1, max = 20))]
    hidden: usize,
    /// The training of a `network` stops when its error changes by no more than this.
    #[default = 1e-5]
    #[schemars(range(min = 0, max = 1))]
    tolerance: f64,
}

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MarsKeys {
    /// How many of the nearest training pairs `mars` is fitted to for each pair.
    #[default = 100]
    #[schemars(range(max = 10_000))]
    neighbors: usize,
    /// The most hinges in one term of `mars`.
    #[default = 1]
    #[schemars(range(min = 1, max = 3))]
    degree: usize,
    /// What a knot costs in the backward pass of `mars`.
    ///
    /// Default: 2, or 3 for a higher `degree`
    #[schemars(length(min = 1, max = MAX_VALUES), inner(range(min = 0, max = 10_000)))]
    penalty: Vec<f64>,
}

pub fn schemas() -> [Value; 3] {
    [schema_of::<SvrKeys>(), schema_of::<NetworkKeys>(), schema_of::<MarsKeys>()]
}

impl Regressor {
    pub fn read_keys(self, table: &mut Table) -> Result<RegressorKeys> {
        Ok(match self {
            Self::Svr => RegressorKeys::Svr(table.read_some()?),
            Self::Network => RegressorKeys::Network(table.read_some()?),
            Self::Mars => RegressorKeys::Mars(table.read_some()?),
            Self::Mean => RegressorKeys::Mean,
        })
    }
}

impl RegressorKeys {
    /// Every combination of the keys' values, for a scorer with so many measures.
    pub fn candidates(self, table: &Table, measures: usize, seed: u64) -> Result<Vec<Method>> {
        Ok(match self {
            Self::Svr(keys) => keys.grid(table, measures)?,
            Self::Network(NetworkKeys { hidden, tolerance }) => {
                vec![Method::Network(network::Settings { hidden, tolerance, seed })]
            }
            Self::Mars(MarsKeys { neighbors, degree, mut penalty }) => {
                if penalty.is_empty() {
                    penalty.push(mars::Settings::of_degree(degree).penalty);
                }
                let splines = penalty.into_iter().map(|penalty| mars::Settings { degree, penalty });
                splines.map(|spline| Method::Mars { spline, neighbors }).collect()
            }
            Self::Mean => vec![Method::Mean],
        })
    }
}

impl SvrKeys {
    fn grid(mut self, table: &Table, measures: usize) -> Result<Vec<Method>> {
        if !self.kernel.contains(&Kernel::Rbf) {
            table.refuse_idle_keys(&["gamma"], &["kernel"], "`kernel = \"rbf\"`")?;
        }
        if self.gamma.is_empty() {
            self.gamma.extend([0.1, 0.3, 1.0].map(|gamma| Positive(gamma / measures as f64)));
        }
        let mut grid = Vec::new();
        for &kernel in &self.kernel {
            let gammas = if kernel == Kernel::Rbf { &self.gamma[..] } else { &[Positive(0.0)] };
            for &Positive(gamma) in gammas {
                for &Positive(c) in &self.c {
                    let method =
                        |&epsilon| Method::Svr(svr::Settings { kernel, c, epsilon, gamma });
                    grid.extend(self.epsilon.iter().map(method));
                }
            }
        }
        Ok(grid)
    }
}
