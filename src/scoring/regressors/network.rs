//! A network with one hidden layer and sigmoid units.
//!
//! Its weights are one list. Each hidden unit has its inputs' weights, its bias, and the weight of
//! its output. The bias of the output unit comes last.

#[cfg(feature = "train")]
pub use super::method::NetworkSettings as Settings;
use crate::scoring::MAX_SCORE;

pub fn fits(weights: &[f64], inputs: usize) -> bool {
    weights.len() % (inputs + 2) == 1
}

pub fn predict(weights: &[f64], row: &[f32]) -> f64 {
    MAX_SCORE * output(weights, row, &mut vec![0.0; weights.len()])
}

/// The network's output from 0 to 1. Its derivative by each weight is written to `gradient`.
pub fn output(weights: &[f64], row: &[f32], gradient: &mut [f64]) -> f64 {
    let inputs = row.iter().map(|&x| f64::from(x)).chain([1.0]);
    let last = weights.len() - 1;
    let mut sum = weights[last];
    let width = row.len() + 2;
    for (unit, slopes) in weights.chunks_exact(width).zip(gradient.chunks_exact_mut(width)) {
        let activation = sigmoid(unit.iter().zip(inputs.clone()).map(|(w, x)| w * x).sum());
        let inner = unit[width - 1] * activation * (1.0 - activation);
        slopes.iter_mut().zip(inputs.clone()).for_each(|(slope, x)| *slope = inner * x);
        slopes[width - 1] = activation;
        sum += unit[width - 1] * activation;
    }
    let result = sigmoid(sum);
    gradient[last] = 1.0;
    gradient.iter_mut().for_each(|slope| *slope *= result * (1.0 - result));
    result
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-x))
}
