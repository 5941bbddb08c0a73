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

/// The solver stops when no two coefficients are left whose slopes differ by more than this. The
/// value is libsvm's.
const TOLERANCE: f32 = 1e-3;
/// The most steps for each point. A large C with the linear kernel could crawl on for ever.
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
    /// Keeps rows in up to `memory` bytes, which changes only the speed. A solver may take a third
    /// as much again.
    pub fn new(points: &'a Points, settings: Settings, memory: usize) -> Self {
        let own = |index| match settings.kernel {
            Kernel::Linear => points.row(index).iter().map(|x| x * x).sum(),
            Kernel::Rbf => 1.0,
        };
        let diagonal = (0..points.len()).map(own).collect();
        let kept = vec![None; points.len()];
        Self { points, settings, diagonal, kept, order: VecDeque::new(), memory }
    }

    fn get(&mut self, index: usize) -> Rc<Vec<f32>> {
        if let Some(row) = &self.kept[index] {
            return row.clone();
        }
        let row = Rc::new(match self.settings.kernel {
            Kernel::Linear => self.points.dots(&self.points.row(index)),
            Kernel::Rbf => {
                self.points.gaussians(&self.points.row(index), self.settings.gamma as f32)
            }
        });
        self.kept[index] = Some(row.clone());
        self.order.push_back(index);
        if self.order.len() * (4 * row.len() + 64) > self.memory
            && let Some(oldest) = self.order.pop_front()
        {
            self.kept[oldest] = None;
        }
        row
    }
}

pub struct Solution {
    pub coefficients: Vec<f64>,
    pub bias: f64,
    /// The prediction for every point, including those that were held out.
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
    trains: &dyn Fn(usize) -> bool,
) -> Result<Solution> {
    let mut state = State::new(gold.iter().map(|y| -y).collect());
    let mut steps = MAX_STEPS * gold.len();
    for index in (0..gold.len()).filter(|&index| trains(index)) {
        state.set(index, 0.0, rows.settings);
    }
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
        let coefficients = vec![0.0; len];
        let gains = vec![0.0; len];
        Self { coefficients, gradient, slopes: edges.clone(), edges, extremes: [0.0; 2], gains }
    }

    fn set(&mut self, index: usize, coefficient: f64, Settings { c, epsilon, .. }: Settings) {
        let edge = |toward: f64| match toward {
            ..0.0 => -epsilon as f32,
            _ if toward < c => epsilon as f32,
            _ => f32::INFINITY,
        };
        self.coefficients[index] = coefficient;
        self.edges[0][index] = edge(coefficient);
        self.edges[1][index] = -edge(-coefficient);
    }

    fn is_optimal(&self) -> bool {
        self.extremes[1] - self.extremes[0] < TOLERANCE
    }

    /// Optimizes until `steps`, the number that are left, runs out. Most coefficients soon rest at
    /// 0 or ±C, so from time to time the others are solved as a problem of their own, whose steps
    /// are cheaper.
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
                let could_move = |&index: &usize| {
                    self.slopes[0][index] <= greatest || self.slopes[1][index] >= least
                };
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
        let points = rows.points.rows(active);
        let settings = rows.settings;
        let mut part = Self::new(active.iter().map(|&index| self.gradient[index]).collect());
        for (own, &index) in active.iter().enumerate() {
            part.set(own, self.coefficients[index], settings);
        }
        part.optimize(run, &mut Rows::new(&points, settings, rows.memory / 4), steps)?;
        for (&index, coefficient) in active.iter().zip(part.coefficients) {
            let change = coefficient - self.coefficients[index];
            if change != 0.0 {
                self.gradient
                    .iter_mut()
                    .zip(&*rows.get(index))
                    .for_each(|(sum, &x)| *sum += change * f64::from(x));
                self.set(index, coefficient, settings);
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
        let second = rows.get(falling);
        let c = rows.settings.c;

        let curvature = rows.diagonal[rising] + rows.diagonal[falling] - 2.0 * first[falling];
        let ideal = (self.slopes[1][falling] - self.extremes[0]) / curvature.max(1e-9);
        // The slope changes where a coefficient crosses zero, so a step ends there.
        let room = |toward: f64| if toward < 0.0 { -toward } else { c - toward };
        let up = self.coefficients[rising];
        let down = -self.coefficients[falling];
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
        let least = self.slopes[0][rising];
        let own = diagonal[rising];
        let best = dispatch!(Level::new(), _simd => {
            let others = self.slopes[1].iter().zip(row.iter().zip(diagonal));
            for (gain, (slope, (shared, other))) in self.gains.iter_mut().zip(others) {
                let gap = larger(slope - least, 0.0);
                let curvature = own + other - 2.0 * shared;
                *gain = gap * gap / larger(curvature, 1e-9);
            }
            greatest(&self.gains, 1.0)
        });
        position(&self.gains, best)
    }
}

/// The larger of two numbers. Unlike `f32::max`, it is one instruction.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The greatest of the values, each multiplied by `sign`.
#[inline(always)]
fn greatest(values: &[f32], sign: f32) -> f32 {
    let mut best = [f32::NEG_INFINITY; LANES];
    let (chunks, rest) = values.as_chunks::<LANES>();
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
