//! Means, dot products in `f64`, and the selection of the best few.

#[cfg(feature = "train")]
mod estimation;

use std::cmp::Ordering;

#[cfg(feature = "train")]
pub use self::estimation::{Ranking, digamma, fit_line, pearson};

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Keeps the first `top` in this order, which must have no ties, and sorts them.
pub fn keep_first<T>(items: &mut Vec<T>, top: usize, order: impl Fn(&T, &T) -> Ordering) {
    if top < items.len() {
        items.select_nth_unstable_by(top, &order);
        items.truncate(top);
    }
    items.sort_unstable_by(order);
}
