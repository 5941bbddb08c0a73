//! Which measures a regressor takes, and how they are brought to one scale.

use serde::{Deserialize, Serialize};

use super::points::Points;
use crate::math::statistics::mean;

#[derive(Clone, Serialize, Deserialize)]
pub struct Scaling(Vec<Input>);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Input {
    measure: usize,
    /// A regressor knows nothing beyond its training pairs, so a value is held to their range.
    range: [f32; 2],
    centre: f32,
    spread: f32,
}

impl Input {
    fn apply(self, value: f32) -> f32 {
        (value.max(self.range[0]).min(self.range[1]) - self.centre) / self.spread
    }
}

impl Scaling {
    pub fn none(measures: &[usize]) -> Self {
        let input =
            |&measure| Input { measure, range: [f32::MIN, f32::MAX], centre: 0.0, spread: 1.0 };
        Self(measures.iter().map(input).collect())
    }

    /// Learns the scaling of some measures, and also returns the scaled points. With
    /// `standardizes`, each measure gets a mean of 0 and a deviation of 1.
    pub fn of(points: &Points, measures: &[usize], standardizes: bool) -> (Self, Points) {
        let mut scaling = Self::none(measures);
        let mut scaled = Vec::new();
        for (input, column) in scaling.0.iter_mut().zip(points.with_columns(measures).columns()) {
            input.range =
                [f32::min, f32::max].map(|end| column.iter().copied().fold(column[0], end));
            if standardizes {
                let values = Vec::from_iter(column.iter().copied().map(f64::from));
                let centre = mean(&values);
                let spread =
                    mean(&Vec::from_iter(values.iter().map(|x| (x - centre) * (x - centre))))
                        .sqrt();
                input.centre = centre as f32;
                input.spread = if spread > 1e-6 { spread as f32 } else { 1.0 };
            }
            scaled.extend(column.iter().map(|&value| input.apply(value)));
        }
        (scaling, Points::new(points.len(), scaled))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn fits(&self, measures: usize) -> bool {
        self.0.iter().all(|input| input.measure < measures)
    }

    pub fn apply(&self, measures: &[f32]) -> Vec<f32> {
        self.0.iter().map(|input| input.apply(measures[input.measure])).collect()
    }
}
