//! Levenberg-Marquardt, for the least squares of a model with few parameters.

use nalgebra::{DMatrix, DVector};

use crate::run::error::Result;

/// The damping starts here, and is multiplied or divided by ten.
const DAMPING: f64 = 0.1;
const MAX_DAMPING: f64 = 1e10;

/// The sum of squared residuals, with JᵀJ and Jᵀr.
pub struct Linearized {
    pub squares: f64,
    curvature: DMatrix<f64>,
    slope: DVector<f64>,
}

impl Linearized {
    pub fn new(parameters: usize) -> Self {
        let curvature = DMatrix::zeros(parameters, parameters);
        Self { squares: 0.0, curvature, slope: DVector::zeros(parameters) }
    }

    /// Adds one residual, with its derivative by each parameter.
    pub fn add(&mut self, residual: f64, gradient: &[f64]) {
        self.squares += residual * residual;
        let columns = self.curvature.as_mut_slice().chunks_exact_mut(gradient.len());
        for (index, (column, &own)) in
            columns.zip(gradient).enumerate().filter(|&(_, (_, &own))| own != 0.0)
        {
            // Cholesky reads the lower triangle alone.
            column[index..].iter_mut().zip(&gradient[index..]).for_each(|(sum, x)| *sum += own * x);
            self.slope[index] += own * residual;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.squares += other.squares;
        self.curvature += &other.curvature;
        self.slope += &other.slope;
    }

    /// Adds `weight` times the square of one parameter's distance from where it should be.
    pub fn penalize(&mut self, parameter: usize, distance: f64, weight: f64) {
        self.squares += weight * distance * distance;
        self.curvature[(parameter, parameter)] += weight;
        self.slope[parameter] += weight * distance;
    }

    fn step(&self, from: &[f64], damping: f64) -> Option<Vec<f64>> {
        let damped = &self.curvature + DMatrix::identity(from.len(), from.len()) * damping;
        let step = damped.cholesky()?.solve(&self.slope);
        Some(from.iter().zip(&step).map(|(x, step)| x - step).collect())
    }
}

/// Stops when a step lowers the sum of squares by no more than `tolerance`, or after `max_steps`.
pub fn minimize(
    mut parameters: Vec<f64>,
    tolerance: f64,
    max_steps: usize,
    linearize: &dyn Fn(&[f64]) -> Result<Linearized>,
) -> Result<Vec<f64>> {
    let mut here = linearize(&parameters)?;
    let mut damping = DAMPING;
    let mut steps = 0;
    while steps < max_steps && damping < MAX_DAMPING {
        if let Some(next) = here.step(&parameters, damping)
            && let there = linearize(&next)?
            && there.squares < here.squares
        {
            let gain = here.squares - there.squares;
            here = there;
            parameters = next;
            damping /= 10.0;
            steps += 1;
            if gain <= tolerance {
                break;
            }
        } else {
            damping = damping.max(1e-12) * 10.0;
        }
    }
    Ok(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_bottom_of_rosenbrocks_valley_and_a_penalty_moves_it() {
        let bottom = |weight| {
            let valley = |p: &[f64]| {
                let mut sum = Linearized::new(2);
                sum.add(10.0 * (p[1] - p[0] * p[0]), &[-20.0 * p[0], 10.0]);
                sum.add(1.0 - p[0], &[-1.0, 0.0]);
                sum.penalize(0, p[0], weight);
                Ok(sum)
            };
            minimize(vec![-1.2, 1.0], 1e-20, 200, &valley).unwrap()
        };
        for (weight, x) in [(0.0, 1.0), (1.0, 0.5)] {
            let found = bottom(weight);
            assert!((found[0] - x).abs() < 1e-6 && (found[1] - x * x).abs() < 1e-6, "{found:?}");
        }
    }
}
