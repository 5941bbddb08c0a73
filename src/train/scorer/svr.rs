//! Epsilon support vector regression, by sequential minimal optimization with second-order choice of
//! the pair (Fan, Chen and Lin 2005).
//!
//! It minimizes ½βᵀKβ − yᵀβ + ε Σ|β| with Σβ = 0 and |β| ≤ C. A prediction is Σ β K + bias.

use std::collections::VecDeque;
use std::rc::Rc;

use fearless_simd::{Level, dispatch};

use crate::run::Run;
use crate::run::error::Result;
use crate::scoring::regressors::Points;
use crate::scoring::regressors::svr::{Kernel, Settings};

/// No pair of coefficients is left whose slopes differ by more. It is libsvm's.
const TOLERANCE: f32 = 1e-3;
/// For each point. A large C with the linear kernel can crawl on for ever.
const MAX_STEPS: usize = 1000;
const LANES: usize = 16;

/// The rows of the kernel matrix, of which the latest are kept.
pub struct Rows<'a> {
    points: &'a Points,
    settings: Settings,
    diagonal: Vec<f32>,
    kept: Vec<Option<Rc<Vec<f32>>>>,
    order: VecDeque<usize>,
    memory: usize,
}

impl<'a> Rows<'a> {
    /// `memory` changes only the speed. A solver may take a third as much again.
    pub fn new(points: &'a Points, settings: Settings, memory: usize) -> Self {
        let own = |at| match settings.kernel {
            Kernel::Linear => points.row(at).iter().map(|x| x * x).sum(),
            Kernel::Rbf => 1.0,
        };
        let (diagonal, kept) = ((0..points.len()).map(own).collect(), vec![None; points.len()]);
        Self { points, settings, diagonal, kept, order: VecDeque::new(), memory }
    }

    fn get(&mut self, at: usize) -> Rc<Vec<f32>> {
        if let Some(row) = &self.kept[at] {
            return row.clone();
        }
        let row = Rc::new(match self.settings.kernel {
            Kernel::Linear => self.points.dots(&self.points.row(at)),
            Kernel::Rbf => self.points.gaussians(&self.points.row(at), self.settings.gamma as f32),
        });
        self.kept[at] = Some(row.clone());
        self.order.push_back(at);
        if self.order.len() * (4 * row.len() + 64) > self.memory {
            self.order.pop_front().into_iter().for_each(|oldest| self.kept[oldest] = None);
        }
        row
    }
}

pub struct Solution {
    pub coefficients: Vec<f64>,
    pub bias: f64,
    /// For every point, also those that were held out.
    pub predictions: Vec<f64>,
    pub converged: bool,
}

struct State {
    coefficients: Vec<f64>,
    /// Kβ − y
    gradient: Vec<f64>,
    /// What ε adds to the slope as a coefficient rises, and as it falls; infinite where it may not.
    edges: [Vec<f32>; 2],
    /// The slopes as each rises and falls.
    slopes: [Vec<f32>; 2],
    /// The least slope of rising, and the greatest of falling.
    extremes: [f32; 2],
    gains: Vec<f32>,
}

/// Fits the points for which `trains` is true.
pub fn solve(
    run: &Run,
    rows: &mut Rows,
    gold: &[f64],
    trains: impl Fn(usize) -> bool,
) -> Result<Solution> {
    let (mut state, mut steps) =
        (State::new(gold.iter().map(|y| -y).collect()), MAX_STEPS * gold.len());
    (0..gold.len()).filter(|&at| trains(at)).for_each(|at| state.set(at, 0.0, rows.settings));
    state.optimize(run, rows, &mut steps)?;
    let bias = -f64::from(state.extremes[0] + state.extremes[1]) / 2.0;
    Ok(Solution {
        predictions: state.gradient.iter().zip(gold).map(|(g, y)| g + y + bias).collect(),
        converged: state.is_optimal(),
        coefficients: state.coefficients,
        bias,
    })
}

impl State {
    /// No coefficient may move until it is set.
    fn new(gradient: Vec<f64>) -> Self {
        let len = gradient.len();
        let edges = [vec![f32::INFINITY; len], vec![f32::NEG_INFINITY; len]];
        let (coefficients, gains) = (vec![0.0; len], vec![0.0; len]);
        Self { coefficients, gradient, slopes: edges.clone(), edges, extremes: [0.0; 2], gains }
    }

    fn set(&mut self, at: usize, coefficient: f64, Settings { c, epsilon, .. }: Settings) {
        let edge = |toward: f64| match toward {
            ..0.0 => -epsilon as f32,
            _ if toward < c => epsilon as f32,
            _ => f32::INFINITY,
        };
        self.coefficients[at] = coefficient;
        (self.edges[0][at], self.edges[1][at]) = (edge(coefficient), -edge(-coefficient));
    }

    fn is_optimal(&self) -> bool {
        self.extremes[1] - self.extremes[0] < TOLERANCE
    }

    /// `steps` are those that are left. Most coefficients soon rest at 0 or ±C, so from time to time the
    /// others are solved as a problem of their own, whose steps are cheaper.
    fn optimize(&mut self, run: &Run, rows: &mut Rows, steps: &mut usize) -> Result<()> {
        let len = self.gradient.len();
        self.find_slopes();
        for done in 1usize.. {
            if self.is_optimal() || *steps == 0 {
                break;
            }
            run.check()?;
            *steps -= 1;
            self.step(rows);
            if len > 2 * LANES && done.is_multiple_of(len / 4) && !self.is_optimal() {
                let [least, greatest] = self.extremes;
                let could_move =
                    |&at: &usize| self.slopes[0][at] <= greatest || self.slopes[1][at] >= least;
                let active = Vec::from_iter((0..len).filter(could_move));
                if active.len() <= len / 3 {
                    self.optimize_some(run, rows, &active, steps)?;
                }
            }
        }
        Ok(())
    }

    fn optimize_some(
        &mut self,
        run: &Run,
        rows: &mut Rows,
        active: &[usize],
        steps: &mut usize,
    ) -> Result<()> {
        let (points, settings) = (rows.points.rows(active), rows.settings);
        let mut part = Self::new(active.iter().map(|&at| self.gradient[at]).collect());
        active
            .iter()
            .enumerate()
            .for_each(|(own, &at)| part.set(own, self.coefficients[at], settings));
        part.optimize(run, &mut Rows::new(&points, settings, rows.memory / 4), steps)?;
        for (&at, coefficient) in active.iter().zip(part.coefficients) {
            let change = coefficient - self.coefficients[at];
            if change != 0.0 {
                self.gradient
                    .iter_mut()
                    .zip(&*rows.get(at))
                    .for_each(|(sum, &x)| *sum += change * f64::from(x));
                self.set(at, coefficient, settings);
            }
        }
        self.find_slopes();
        Ok(())
    }

    /// Raises one coefficient, and lowers another as much.
    fn step(&mut self, rows: &mut Rows) {
        let rising = position(&self.slopes[0], self.extremes[0]);
        let first = rows.get(rising);
        let falling = self.partner(rising, &first, &rows.diagonal);
        let (second, c) = (rows.get(falling), rows.settings.c);

        let curvature = rows.diagonal[rising] + rows.diagonal[falling] - 2.0 * first[falling];
        let ideal = (self.slopes[1][falling] - self.extremes[0]) / curvature.max(1e-9);
        // The slope changes where a coefficient crosses zero, so a step ends there.
        let room = |toward: f64| if toward < 0.0 { -toward } else { c - toward };
        let (up, down) = (self.coefficients[rising], -self.coefficients[falling]);
        let step = f64::from(ideal).min(room(up)).min(room(down));
        let moved = |from: f64| if from >= 0.0 && step == c - from { c } else { from + step };
        self.set(rising, moved(up), rows.settings);
        self.set(falling, -moved(down), rows.settings);
        dispatch!(Level::new(), _simd => {
            for (sum, (a, b)) in self.gradient.iter_mut().zip(first.iter().zip(&*second)) {
                *sum += step * (f64::from(*a) - f64::from(*b));
            }
        });
        self.find_slopes();
    }

    fn find_slopes(&mut self) {
        self.extremes = dispatch!(Level::new(), _simd => {
            for (slopes, edges) in self.slopes.iter_mut().zip(&self.edges) {
                for (slope, (gradient, edge)) in slopes.iter_mut().zip(self.gradient.iter().zip(edges)) {
                    *slope = *gradient as f32 + edge;
                }
            }
            [-greatest(&self.slopes[0], -1.0), greatest(&self.slopes[1], 1.0)]
        });
    }

    /// The coefficient whose fall would gain the most.
    fn partner(&mut self, rising: usize, row: &[f32], diagonal: &[f32]) -> usize {
        let (least, own) = (self.slopes[0][rising], diagonal[rising]);
        let best = dispatch!(Level::new(), _simd => {
            let others = self.slopes[1].iter().zip(row.iter().zip(diagonal));
            for (gain, (slope, (shared, other))) in self.gains.iter_mut().zip(others) {
                let (gap, curvature) = (larger(slope - least, 0.0), own + other - 2.0 * shared);
                *gain = gap * gap / larger(curvature, 1e-9);
            }
            greatest(&self.gains, 1.0)
        });
        position(&self.gains, best)
    }
}

/// Unlike `f32::max`, one instruction.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Of the values times `sign`.
#[inline(always)]
fn greatest(values: &[f32], sign: f32) -> f32 {
    let (mut best, (chunks, rest)) = ([f32::NEG_INFINITY; LANES], values.as_chunks::<LANES>());
    for chunk in chunks {
        (0..LANES).for_each(|lane| best[lane] = larger(sign * chunk[lane], best[lane]));
    }
    best.into_iter().chain(rest.iter().map(|x| sign * x)).fold(f32::NEG_INFINITY, larger)
}

fn position(values: &[f32], wanted: f32) -> usize {
    let has_it = |chunk: &&[f32; LANES]| chunk.iter().fold(false, |any, &x| any | (x == wanted));
    let passed = LANES * values.as_chunks().0.iter().take_while(|chunk| !has_it(chunk)).count();
    passed + values[passed..].iter().position(|&x| x == wanted).expect("it is one of them")
}
