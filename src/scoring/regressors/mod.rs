//! From a pair's measures to its score.

pub mod mars;
pub mod network;
mod points;
mod scaling;
pub mod svr;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::mars::Spline;
pub use self::points::Points;
use self::points::WeightedSum;
use self::scaling::Scaling;
use self::svr::{Kernel, Rows};
use super::MAX_SCORE;
use crate::run::Run;
use crate::run::error::Result;
use crate::store::{Container, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "regressor", rename_all = "snake_case")]
pub enum Method {
    Mean,
    Svr(svr::Settings),
    Network(network::Settings),
    /// With `neighbors`, a spline is fitted for each query to that many training pairs.
    Mars {
        #[serde(flatten)]
        spline: mars::Settings,
        neighbors: usize,
    },
}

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

pub struct Regressor {
    scaling: Scaling,
    function: Function,
    /// Support vectors with their coefficients, or training pairs with their gold scores.
    points: Points,
    values: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Function {
    Mean,
    /// Its one point is the weights.
    Linear {
        bias: f64,
    },
    Rbf {
        gamma: f32,
        bias: f64,
    },
    Network(Vec<f64>),
    Spline(Spline),
    LocalSplines {
        spline: mars::Settings,
        neighbors: usize,
    },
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
    settings: svr::Settings,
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

fn weighted_sum(weights: &[f64], values: &[f32]) -> f64 {
    WeightedSum::default().add(weights, values).total()
}

fn bounded(score: f64) -> f64 {
    if score > 0.0 { score.min(MAX_SCORE) } else { 0.0 }
}

impl Regressor {
    /// The same as [`Self::predict`] for each, but faster.
    pub fn predict_all(&self, measures: &[&[f32]]) -> Vec<f64> {
        match self.function {
            Function::Rbf { gamma, bias } if measures.len() > 1 => {
                let rows = Vec::from_iter(measures.iter().map(|own| self.scaling.apply(own)));
                let sums = self.points.expansions(&rows, gamma, &self.values);
                sums.into_iter().map(|sum| bounded(bias + sum)).collect()
            }
            _ => measures.iter().map(|own| self.predict(own)).collect(),
        }
    }

    pub fn predict(&self, measures: &[f32]) -> f64 {
        let (row, Self { points, values, .. }) = (self.scaling.apply(measures), self);
        bounded(match self.function {
            Function::Mean => {
                MAX_SCORE * row.iter().copied().map(f64::from).sum::<f64>() / row.len() as f64
            }
            Function::Linear { bias } => bias + weighted_sum(values, &points.dots(&row)),
            Function::Rbf { gamma, bias } => {
                bias + weighted_sum(values, &points.gaussians(&row, gamma))
            }
            Function::Network(ref weights) => network::predict(weights, &row),
            Function::Spline(ref spline) => spline.predict(&row),
            Function::LocalSplines { spline, neighbors } => {
                let nearest = points.nearest(&row, neighbors);
                let gold = Vec::from_iter(nearest.iter().map(|&at| values[at]));
                let (own, near) =
                    Scaling::of(&points.rows(&nearest), &Vec::from_iter(0..row.len()), false);
                Spline::fit(&near, &gold, spline).predict(&own.apply(&row))
            }
        })
    }

    /// `number` tells a scorer's regressors apart.
    pub fn write(&self, number: usize, out: &mut Writer) -> Result<()> {
        out.json(&format!("regressor{number}"), &(&self.scaling, &self.function))?;
        out.section(&format!("regressor{number}_points"), self.points.values())?;
        out.section(&format!("regressor{number}_values"), &self.values)
    }

    pub fn open(file: &Container, number: usize, measures: usize) -> Result<Self> {
        let (scaling, function): (Scaling, Function) = file.json(&format!("regressor{number}"))?;
        let (inputs, values) =
            (scaling.len(), file.section(&format!("regressor{number}_values"))?.all()?.to_vec());
        let points = file.sized(&format!("regressor{number}_points"), values.len() * inputs)?;
        let fits = match &function {
            Function::Network(weights) => network::fits(weights, inputs),
            Function::Spline(spline) => spline.fits(inputs),
            Function::LocalSplines { neighbors, .. } => (1..values.len()).contains(neighbors),
            _ => true,
        };
        if !fits || !scaling.fits(measures) {
            return Err(file.damaged("a regressor does not fit the measures"));
        }
        Ok(Self {
            scaling,
            function,
            points: Points::new(values.len(), points.all()?.to_vec()),
            values,
        })
    }
}
