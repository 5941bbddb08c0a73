//! Fits a regressor to training pairs, and cross-validates it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::network;
use super::svr::{self, Rows};
use crate::run::Run;
use crate::run::error::Result;
use crate::scoring::regressors::mars::Spline;
use crate::scoring::regressors::svr::{Kernel, Settings};
use crate::scoring::regressors::{
    Function, Method, Points, Regressor, Scaling, bounded, weighted_sum,
};

/// Training pairs, by all their measures.
pub struct Data {
    pub points: Points,
    pub gold: Vec<f64>,
    /// For each pair, the fold that holds it out.
    pub folds: Vec<usize>,
}

/// One way to fit a regressor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    pub method: Method,
    /// The indices of the measures that the regressor uses.
    pub columns: Vec<usize>,
    pub scale: bool,
}

pub struct Fitted {
    pub regressor: Regressor,
    /// False if the solver ran out of steps.
    pub converged: bool,
}

impl Data {
    pub fn rows(&self, chosen: &[usize]) -> Self {
        let (gold, folds) =
            chosen.iter().map(|&index| (self.gold[index], self.folds[index])).unzip();
        Self { points: self.points.rows(chosen), gold, folds }
    }

    pub fn indices(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.folds.len()).filter(|&index| is_chosen(self.folds[index])).collect()
    }
}

impl Fit {
    /// Fits a regressor to all of `data`. `memory` is for rows of a kernel matrix.
    pub fn to(&self, run: &Run, data: &Data, memory: usize) -> Result<Fitted> {
        let (scaling, points) = Scaling::of(&data.points, &self.columns, self.scale);
        let plain = |function| Regressor {
            scaling: scaling.clone(),
            function,
            points: Points::default(),
            values: Vec::new(),
        };
        let regressor = match self.method {
            Method::Mean => {
                Regressor { scaling: Scaling::none(&self.columns), ..plain(Function::Mean) }
            }
            Method::Network(settings) => {
                plain(Function::Network(network::train(run, &points, &data.gold, settings)?))
            }
            Method::Mars { spline, neighbors } if (1..points.len()).contains(&neighbors) => {
                Regressor {
                    points,
                    values: data.gold.clone(),
                    ..plain(Function::LocalSplines { spline, neighbors })
                }
            }
            Method::Mars { spline, .. } => {
                plain(Function::Spline(Spline::fit(&points, &data.gold, spline)))
            }
            Method::Svr(settings) => {
                let mut rows = Rows::new(&points, settings, memory);
                let solution = svr::solve(run, &mut rows, &data.gold, &|_| true)?;
                let regressor = expansion(scaling, &points, &solution, settings);
                return Ok(Fitted { regressor, converged: solution.converged });
            }
        };
        Ok(Fitted { regressor, converged: true })
    }

    /// The index of each pair in these folds, with the score that the other folds give it.
    pub fn held_out(
        &self,
        run: &Run,
        data: &Data,
        folds: Range<usize>,
        memory: usize,
    ) -> Result<Vec<(usize, f64)>> {
        let mut scores = Vec::new();
        if let Method::Svr(settings) = self.method {
            // The folds share one scaling, and so one kernel matrix.
            let (_, points) = Scaling::of(&data.points, &self.columns, self.scale);
            let mut rows = Rows::new(&points, settings, memory);
            for fold in folds {
                let solution =
                    svr::solve(run, &mut rows, &data.gold, &|index| data.folds[index] != fold)?;
                let score = |index: usize| (index, bounded(solution.predictions[index]));
                scores.extend(data.indices(|own| own == fold).into_iter().map(score));
            }
        } else {
            for fold in folds {
                let regressor =
                    self.to(run, &data.rows(&data.indices(|own| own != fold)), memory)?.regressor;
                for index in data.indices(|own| own == fold) {
                    run.check()?;
                    scores.push((index, regressor.predict(&data.points.row(index))));
                }
            }
        }
        Ok(scores)
    }
}

/// The regressor that an SVR's solution stands for: its weights, or its support vectors.
fn expansion(
    scaling: Scaling,
    points: &Points,
    solution: &svr::Solution,
    settings: Settings,
) -> Regressor {
    let coefficients = &solution.coefficients;
    let bias = solution.bias;
    if settings.kernel == Kernel::Linear {
        let weights = points.columns().map(|column| weighted_sum(coefficients, column) as f32);
        let points = Points::new(1, weights.collect());
        return Regressor {
            scaling,
            function: Function::Linear { bias },
            points,
            values: vec![1.0],
        };
    }
    let support = Vec::from_iter((0..points.len()).filter(|&index| coefficients[index] != 0.0));
    let values = support.iter().map(|&index| coefficients[index]).collect();
    let function = Function::Rbf { gamma: settings.gamma as f32, bias };
    Regressor { scaling, function, points: points.rows(&support), values }
}

impl Points {
    pub fn from_rows<R: AsRef<[f32]>>(rows: &[R]) -> Self {
        let width = rows.first().map_or(0, |row| row.as_ref().len());
        let values = (0..width).flat_map(|index| rows.iter().map(move |row| row.as_ref()[index]));
        Self::new(rows.len(), values.collect())
    }

    pub fn row(&self, index: usize) -> Vec<f32> {
        self.columns().map(|column| column[index]).collect()
    }
}
