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
    /// The fold that holds each out.
    pub folds: Vec<usize>,
}

/// One way to fit a regressor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    pub method: Method,
    /// The places of the measures that it uses.
    pub columns: Vec<usize>,
    pub scale: bool,
}

impl Data {
    pub fn rows(&self, chosen: &[usize]) -> Self {
        let (gold, folds) = chosen.iter().map(|&at| (self.gold[at], self.folds[at])).unzip();
        Self { points: self.points.rows(chosen), gold, folds }
    }

    pub fn places(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.folds.len()).filter(|&at| is_chosen(self.folds[at])).collect()
    }
}

impl Fit {
    /// Also says whether it converged. `memory` is for rows of a kernel matrix.
    pub fn to(&self, run: &Run, data: &Data, memory: usize) -> Result<(Regressor, bool)> {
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
                let solution =
                    svr::solve(run, &mut Rows::new(&points, settings, memory), &data.gold, |_| {
                        true
                    })?;
                let (function, points, values) = expansion(&points, &solution, settings);
                return Ok((Regressor { points, values, ..plain(function) }, solution.converged));
            }
        };
        Ok((regressor, true))
    }

    /// The place of each pair in these folds, with the score that the other folds give it.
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
            let points = Scaling::of(&data.points, &self.columns, self.scale).1;
            let mut rows = Rows::new(&points, settings, memory);
            for fold in folds {
                let solution = svr::solve(run, &mut rows, &data.gold, |at| data.folds[at] != fold)?;
                let score = |at: usize| (at, bounded(solution.predictions[at]));
                scores.extend(data.places(|own| own == fold).into_iter().map(score));
            }
        } else {
            for fold in folds {
                let regressor =
                    self.to(run, &data.rows(&data.places(|own| own != fold)), memory)?.0;
                let score =
                    |at: usize| run.check().map(|()| (at, regressor.predict(&data.points.row(at))));
                scores.extend(
                    data.places(|own| own == fold)
                        .into_iter()
                        .map(score)
                        .collect::<Result<Vec<_>>>()?,
                );
            }
        }
        Ok(scores)
    }
}

fn expansion(
    points: &Points,
    solution: &svr::Solution,
    settings: Settings,
) -> (Function, Points, Vec<f64>) {
    let (coefficients, bias) = (&solution.coefficients, solution.bias);
    if settings.kernel == Kernel::Linear {
        let weights = points.columns().map(|column| weighted_sum(coefficients, column) as f32);
        return (Function::Linear { bias }, Points::new(1, weights.collect()), vec![1.0]);
    }
    let support = Vec::from_iter((0..points.len()).filter(|&at| coefficients[at] != 0.0));
    let values = support.iter().map(|&at| coefficients[at]).collect();
    (Function::Rbf { gamma: settings.gamma as f32, bias }, points.rows(&support), values)
}

impl Points {
    pub fn from_rows<R: AsRef<[f32]>>(rows: &[R]) -> Self {
        let width = rows.first().map_or(0, |row| row.as_ref().len());
        let values = (0..width).flat_map(|at| rows.iter().map(move |row| row.as_ref()[at]));
        Self::new(rows.len(), values.collect())
    }

    pub fn row(&self, at: usize) -> Vec<f32> {
        self.columns().map(|column| column[at]).collect()
    }
}
