//! Trains a network with one hidden layer. It starts by Nguyen and Widrow's rule, and learns by
//! Levenberg-Marquardt.

use rand::RngExt;

use super::least_squares::{Linearized, minimize};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::random::{Purpose, stream};
use crate::scoring::MAX_SCORE;
use crate::scoring::regressors::Points;
use crate::scoring::regressors::network::{Settings, output};

const MAX_STEPS: usize = 1000;

/// Returns the weights in the order in which [`output`] reads them.
pub fn train(run: &Run, points: &Points, gold: &[f64], settings: Settings) -> Result<Vec<f64>> {
    let rows = Vec::from_iter((0..points.len()).map(|index| points.row(index)));
    let linearize = |weights: &[f64]| {
        let mut sum = Linearized::new(weights.len());
        let mut gradient = vec![0.0; weights.len()];
        for (row, gold) in rows.iter().zip(gold) {
            sum.add(output(weights, row, &mut gradient) - gold / MAX_SCORE, &gradient);
        }
        run.check()?;
        Ok(sum)
    };
    let start = start(points.columns().len(), settings);
    minimize(start, 2.0 * settings.tolerance, MAX_STEPS, &linearize)
}

/// Each hidden unit's weights get the length 0.7 hidden^(1/inputs), and its bias falls within that.
fn start(inputs: usize, Settings { hidden, seed, .. }: Settings) -> Vec<f64> {
    let mut random = stream(seed, Purpose::Network, 0, 0);
    let mut weights = Vec::new();
    let mut draw = || random.random_range(-0.5..0.5);
    let length = 0.7 * libm::pow(hidden as f64, 1.0 / inputs as f64);
    for _ in 0..hidden {
        let own: Vec<f64> = (0..inputs).map(|_| draw()).collect();
        let scale = length / own.iter().map(|x| x * x).sum::<f64>().sqrt();
        weights.extend(own.iter().map(|x| x * scale).chain([2.0 * length * draw(), draw()]));
    }
    weights.push(draw());
    weights
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scoring::regressors::network::predict;

    const SETTINGS: Settings = Settings { hidden: 3, tolerance: 1e-9, seed: 1 };

    #[test]
    fn the_start_has_nguyen_and_widrows_lengths_and_the_gradient_is_the_slope() {
        let weights = start(2, SETTINGS);
        let row = [0.3, -1.2];
        let mut gradient = [0.0; 13];
        assert_eq!(weights.len(), 13);
        for unit in weights.chunks_exact(4) {
            assert!((unit[0].hypot(unit[1]) - 0.7 * 3f64.sqrt()).abs() < 1e-12);
        }
        let here = output(&weights, &row, &mut gradient);
        for index in 0..13 {
            let mut moved = weights.clone();
            moved[index] += 1e-6;
            let slope = (output(&moved, &row, &mut [0.0; 13]) - here) / 1e-6;
            assert!((slope - gradient[index]).abs() < 1e-6, "{index}");
        }
    }

    #[test]
    fn it_learns_exclusive_or() {
        let rows = [[-1., -1.], [-1., 1.], [1., -1.], [1., 1.]];
        let gold = [1., 4., 4., 1.];
        let run = crate::run::for_test(1, "1G").0;
        let weights = train(&run, &Points::from_rows(&rows), &gold, SETTINGS).unwrap();
        assert!(rows.iter().zip(gold).all(|(row, y)| (predict(&weights, row) - y).abs() < 1e-3));
    }
}
