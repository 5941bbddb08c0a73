//! Multivariate adaptive regression splines (Friedman 1991): a forward pass adds pairs of hinges, and
//! a backward pass drops terms by generalized cross-validation. The limits are those of R's `earth`.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::points::Points;
use crate::math::statistics::dot;

/// The forward pass ends when R² gains less than this, or comes this near to 1.
const THRESHOLD: f64 = 0.001;
/// A column with no larger share of its squares outside the model adds nothing.
const DEPENDENT: f64 = 1e-8;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The most hinges in a product.
    pub degree: usize,
    /// What a knot costs in the backward pass, in parameters.
    pub penalty: f64,
}

/// max(0, sign × (x − knot))
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Hinge {
    column: usize,
    knot: f64,
    sign: f64,
}

/// A sum of terms, each of which is a coefficient times a product of hinges.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spline(Vec<(f64, Vec<Hinge>)>);

impl Hinge {
    fn of(self, x: f32) -> f64 {
        (self.sign * (f64::from(x) - self.knot)).max(0.0)
    }
}

impl Spline {
    pub fn fit(points: &Points, gold: &[f64], Settings { degree, penalty }: Settings) -> Self {
        backward(forward(points, gold, degree), gold, penalty)
    }

    pub fn fits(&self, inputs: usize) -> bool {
        self.0.iter().flat_map(|(_, hinges)| hinges).all(|hinge| hinge.column < inputs)
    }

    pub fn predict(&self, row: &[f32]) -> f64 {
        let product =
            |hinges: &[Hinge]| hinges.iter().map(|h| h.of(row[h.column])).product::<f64>();
        self.0.iter().map(|(coefficient, hinges)| coefficient * product(hinges)).sum()
    }
}

struct Term {
    hinges: Vec<Hinge>,
    values: Vec<f64>,
}

/// An orthonormal basis of the terms so far, and what it leaves of the gold scores.
struct Subspace {
    basis: Vec<Vec<f64>>,
    residual: Vec<f64>,
}

#[derive(Default)]
struct Knot {
    /// How much a pair of hinges at this knot lowers the sum of squared errors.
    gain: f64,
    value: f64,
}

/// A pair of hinges that the forward pass could multiply a term by.
#[derive(Default)]
struct Candidate {
    /// The index of that term.
    parent: usize,
    column: usize,
    knot: Knot,
}

/// Takes from a vector its projection on a unit vector.
fn remove(unit: &[f64], from: &mut [f64]) {
    let share = dot(unit, from);
    from.iter_mut().zip(unit).for_each(|(x, unit)| *x -= share * unit);
}

impl Subspace {
    /// The unit vector that `values` would add.
    fn direction(&self, values: &[f64]) -> Option<Vec<f64>> {
        let mut rest = values.to_vec();
        self.basis.iter().for_each(|unit| remove(unit, &mut rest));
        let squares = dot(&rest, &rest);
        let is_new = squares > DEPENDENT * dot(values, values);
        is_new.then(|| rest.iter().map(|x| x / squares.sqrt()).collect())
    }

    fn add(&mut self, values: &[f64]) -> bool {
        let Some(unit) = self.direction(values) else { return false };
        remove(&unit, &mut self.residual);
        self.basis.push(unit);
        true
    }

    /// The knot at which a pair of hinges times `parent` lowers the sum of squares most. `order`
    /// has the points by falling `x`. The pair spans the same space as `x` and the upper hinge.
    fn best_knot(&self, parent: &[f64], x: &[f32], order: &[usize], width: usize) -> Knot {
        let order = Vec::from_iter(order.iter().copied().filter(|&index| parent[index] > 0.0));
        let least = f64::from(x[order[order.len() - 1]]);
        let line = parent.iter().zip(x).map(|(parent, &x)| parent * (f64::from(x) - least));
        let line = self.direction(&Vec::from_iter(line));
        let mut residual = self.residual.clone();
        let of_line = line.as_ref().map_or(0.0, |unit| dot(unit, &residual).powi(2));
        if let Some(unit) = &line {
            remove(unit, &mut residual);
        }

        // Friedman's spans keep a knot from following a run of errors, at a chance of 5%.
        // A product keeps twice as far from the ends.
        let bits = libm::log2(width as f64 / 0.05);
        let end = 3.0 + bits;
        let step = (bits + libm::log2(order.len() as f64)) / 2.5;
        let is_product = parent.iter().any(|&value| value != 1.0);
        let end = end as usize * if is_product { 2 } else { 1 };
        let step = step as usize;
        let vectors = Vec::from_iter([&residual].into_iter().chain(&self.basis).chain(&line));
        // Over the points above the knot: the products of `parent`, and of the hinge, with each vector.
        let mut plain = vec![0.0; vectors.len()];
        let mut hinged = vec![0.0; vectors.len()];
        let mut weight = 0.0;
        let mut first = 0.0;
        let mut squares = 0.0;
        let mut best = Knot { gain: of_line, value: least };
        for (above, pair) in (1..order.len().saturating_sub(end)).zip(order.windows(2)) {
            let own = parent[pair[0]];
            let knot = f64::from(x[pair[1]]);
            let fall = f64::from(x[pair[0]]) - knot;
            for (vector, (plain, hinged)) in vectors.iter().zip(plain.iter_mut().zip(&mut hinged)) {
                *plain += own * vector[pair[0]];
                *hinged += fall * *plain;
            }
            weight += own * own;
            squares += fall * (2.0 * first + fall * weight);
            first += fall * weight;
            if above >= end && (above - end).is_multiple_of(step) {
                let outside = squares - dot(&hinged[1..], &hinged[1..]);
                let gain = of_line + hinged[0] * hinged[0] / outside;
                if outside > 100.0 * DEPENDENT * squares && gain > best.gain {
                    best = Knot { gain, value: knot };
                }
            }
        }
        best
    }
}

fn forward(points: &Points, gold: &[f64], degree: usize) -> Vec<Term> {
    let columns = Vec::from_iter(points.columns());
    let orders = Vec::from_iter(columns.iter().map(|x| {
        let mut order = Vec::from_iter(0..x.len());
        order.sort_by(|&a, &b| x[b].total_cmp(&x[a]));
        order
    }));
    let mut terms = vec![Term { hinges: Vec::new(), values: vec![1.0; gold.len()] }];
    let mut subspace = Subspace { basis: Vec::new(), residual: gold.to_vec() };
    subspace.add(&terms[0].values);
    let enough = THRESHOLD * dot(&subspace.residual, &subspace.residual) + 1e-20;
    for _ in 0..columns.len().clamp(10, 100) {
        let mut best = Candidate::default();
        for (term_index, parent) in
            terms.iter().enumerate().filter(|(_, term)| term.hinges.len() < degree)
        {
            let is_free =
                |column: &usize| parent.hinges.iter().all(|hinge| hinge.column != *column);
            for column in (0..columns.len()).filter(is_free) {
                let x = columns[column];
                let order = &orders[column];
                let knot = subspace.best_knot(&parent.values, x, order, columns.len());
                if knot.gain > best.knot.gain {
                    best = Candidate { parent: term_index, column, knot };
                }
            }
        }
        let Candidate { parent, column, knot: Knot { gain, value: knot } } = best;
        if gain < enough || dot(&subspace.residual, &subspace.residual) < enough {
            break;
        }
        for hinge in [1.0, -1.0].map(|sign| Hinge { column, knot, sign }) {
            let Term { hinges, values } = &terms[parent];
            let values = values.iter().zip(columns[column]).map(|(own, &x)| own * hinge.of(x));
            let term = Term { hinges: [&hinges[..], &[hinge]].concat(), values: values.collect() };
            if subspace.add(&term.values) {
                terms.push(term);
            }
        }
    }
    terms
}

fn backward(terms: Vec<Term>, gold: &[f64], penalty: f64) -> Spline {
    let gram =
        DMatrix::from_fn(terms.len(), terms.len(), |a, b| dot(&terms[a].values, &terms[b].values));
    let pulls =
        DVector::from_iterator(terms.len(), terms.iter().map(|term| dot(&term.values, gold)));
    let mut kept = Vec::from_iter(0..terms.len());
    let mut least_cost = f64::INFINITY;
    let mut best = Vec::new();
    while !kept.is_empty() {
        let Some(factor) = gram.select_rows(&kept).select_columns(&kept).cholesky() else {
            kept.pop();
            continue;
        };
        let pulls = pulls.select_rows(&kept);
        let coefficients = factor.solve(&pulls);
        let inverse = factor.inverse();
        let squares = (dot(gold, gold) - coefficients.dot(&pulls)).max(0.0);
        let freedom =
            gold.len() as f64 - kept.len() as f64 - penalty * (kept.len() - 1) as f64 / 2.0;
        let cost = if freedom > 0.0 { squares / (freedom * freedom) } else { f64::INFINITY };
        if cost <= least_cost {
            let hinges = kept.iter().map(|&term| terms[term].hinges.clone());
            least_cost = cost;
            best = coefficients.iter().copied().zip(hinges).collect();
        }
        let loss =
            |index: usize| coefficients[index] * coefficients[index] / inverse[(index, index)];
        kept.remove((1..kept.len()).min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(0));
    }
    Spline(best)
}
