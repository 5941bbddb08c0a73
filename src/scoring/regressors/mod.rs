//! From a pair's measures to its score.

pub mod mars;
#[cfg(feature = "train")]
mod method;
pub mod network;
mod points;
mod scaling;
#[cfg(feature = "train")]
pub mod svr;

use serde::{Deserialize, Serialize};

use self::mars::Spline;
#[cfg(feature = "train")]
pub use self::method::Method;
pub use self::points::Points;
use self::points::WeightedSum;
pub use self::scaling::Scaling;
use super::MAX_SCORE;
use crate::run::error::Result;
use crate::store::Container;

pub struct Regressor {
    pub scaling: Scaling,
    pub function: Function,
    /// Support vectors with their coefficients, or training pairs with their gold scores.
    pub points: Points,
    pub values: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    Mean,
    /// A linear function, whose weights are the regressor's only point.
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

pub fn weighted_sum(weights: &[f64], values: &[f32]) -> f64 {
    WeightedSum::default().add(weights, values).total()
}

pub fn bounded(score: f64) -> f64 {
    if score > 0.0 { score.min(MAX_SCORE) } else { 0.0 }
}

impl Regressor {
    /// Does [`Self::predict`] for each row of measures, but faster than one at a time.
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
        let row = self.scaling.apply(measures);
        let Self { points, values, .. } = self;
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
                let gold = Vec::from_iter(nearest.iter().map(|&index| values[index]));
                let (own, near) =
                    Scaling::of(&points.rows(&nearest), &Vec::from_iter(0..row.len()), false);
                Spline::fit(&near, &gold, spline).predict(&own.apply(&row))
            }
        })
    }

    pub fn open(file: &Container, number: usize, measures: usize) -> Result<Self> {
        let (scaling, function): (Scaling, Function) = file.json(&format!("regressor{number}"))?;
        let inputs = scaling.len();
        let values = file.section(&format!("regressor{number}_values"))?.all()?.to_vec();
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
