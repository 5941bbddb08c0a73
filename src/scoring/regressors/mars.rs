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

/// Coefficients, each of a product of hinges.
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
        self.0.iter().flat_map(|term| &term.1).all(|hinge| hinge.column < inputs)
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
struct Span {
    basis: Vec<Vec<f64>>,
    residual: Vec<f64>,
}

fn remove(unit: &[f64], from: &mut [f64]) {
    let share = dot(unit, from);
    from.iter_mut().zip(unit).for_each(|(x, unit)| *x -= share * unit);
}

impl Span {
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

    /// The fall in the sum of squares that a pair of hinges times `parent` can give, and its knot.
    /// `order` has the points by falling `x`. The pair spans the same as `x` and the upper hinge.
    fn best_knot(&self, parent: &[f64], x: &[f32], order: &[usize], width: usize) -> (f64, f64) {
        let order = Vec::from_iter(order.iter().copied().filter(|&at| parent[at] > 0.0));
        let least = f64::from(x[order[order.len() - 1]]);
        let line = parent.iter().zip(x).map(|(parent, &x)| parent * (f64::from(x) - least));
        let (line, mut residual) = (self.direction(&Vec::from_iter(line)), self.residual.clone());
        let of_line = line.as_ref().map_or(0.0, |unit| dot(unit, &residual).powi(2));
        line.iter().for_each(|unit| remove(unit, &mut residual));

        // Friedman's spans keep a knot from following a run of errors, at a chance of 5%.
        // A product keeps twice as far from the ends.
        let bits = libm::log2(width as f64 / 0.05);
        let (end, step) = (3.0 + bits, (bits + libm::log2(order.len() as f64)) / 2.5);
        let is_product = parent.iter().any(|&value| value != 1.0);
        let (end, step) = (end as usize * if is_product { 2 } else { 1 }, step as usize);
        let vectors = Vec::from_iter([&residual].into_iter().chain(&self.basis).chain(&line));
        // Over the points above the knot: the products of `parent`, and of the hinge, with each vector.
        let (mut plain, mut hinged) = (vec![0.0; vectors.len()], vec![0.0; vectors.len()]);
        let ([mut weight, mut first, mut squares], mut best) = ([0.0; 3], (of_line, least));
        for (above, pair) in (1..order.len().saturating_sub(end)).zip(order.windows(2)) {
            let (own, knot) = (parent[pair[0]], f64::from(x[pair[1]]));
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
                if outside > 100.0 * DEPENDENT * squares && gain > best.0 {
                    best = (gain, knot);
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
    let mut span = Span { basis: Vec::new(), residual: gold.to_vec() };
    span.add(&terms[0].values);
    let enough = THRESHOLD * dot(&span.residual, &span.residual) + 1e-20;
    for _ in 0..columns.len().clamp(10, 100) {
        let mut best = (0.0, 0, 0, 0.0);
        for (place, parent) in terms.iter().enumerate().filter(|it| it.1.hinges.len() < degree) {
            let is_free = |column: &usize| parent.hinges.iter().all(|it| it.column != *column);
            for column in (0..columns.len()).filter(is_free) {
                let (x, order) = (columns[column], &orders[column]);
                let (gain, knot) = span.best_knot(&parent.values, x, order, columns.len());
                if gain > best.0 {
                    best = (gain, place, column, knot);
                }
            }
        }
        let (gain, parent, column, knot) = best;
        if gain < enough || dot(&span.residual, &span.residual) < enough {
            break;
        }
        for hinge in [1.0, -1.0].map(|sign| Hinge { column, knot, sign }) {
            let Term { hinges, values } = &terms[parent];
            let values = values.iter().zip(columns[column]).map(|(own, &x)| own * hinge.of(x));
            let term = Term { hinges: [&hinges[..], &[hinge]].concat(), values: values.collect() };
            terms.extend(span.add(&term.values).then_some(term));
        }
    }
    terms
}

fn backward(terms: Vec<Term>, gold: &[f64], penalty: f64) -> Spline {
    let gram =
        DMatrix::from_fn(terms.len(), terms.len(), |a, b| dot(&terms[a].values, &terms[b].values));
    let pulls =
        DVector::from_iterator(terms.len(), terms.iter().map(|term| dot(&term.values, gold)));
    let (mut kept, mut best) = (Vec::from_iter(0..terms.len()), (f64::INFINITY, Vec::new()));
    while !kept.is_empty() {
        let Some(factor) = gram.select_rows(&kept).select_columns(&kept).cholesky() else {
            kept.pop();
            continue;
        };
        let pulls = pulls.select_rows(&kept);
        let (coefficients, inverse) = (factor.solve(&pulls), factor.inverse());
        let squares = (dot(gold, gold) - coefficients.dot(&pulls)).max(0.0);
        let freedom =
            gold.len() as f64 - kept.len() as f64 - penalty * (kept.len() - 1) as f64 / 2.0;
        let cost = if freedom > 0.0 { squares / (freedom * freedom) } else { f64::INFINITY };
        if cost <= best.0 {
            let hinges = kept.iter().map(|&term| terms[term].hinges.clone());
            best = (cost, coefficients.iter().copied().zip(hinges).collect());
        }
        let loss = |at: usize| coefficients[at] * coefficients[at] / inverse[(at, at)];
        kept.remove((1..kept.len()).min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(0));
    }
    Spline(best.1)
}
