//! Randomized truncated SVD of a mapped sparse matrix, by shifted power iteration.
//!
//! With the short side as A's columns, each pass computes Z = Aᵀ(AQ) a few rows of A at a time, and
//! takes for the next Q an orthonormal basis of Z − αQ. The shift α is a share of the smallest
//! eigenvalue in view, which sharpens a flat spectrum for nothing (dashSVD, Feng et al.). The
//! result is the SVD of PᵀA, for P an orthonormal basis of AQ, which the last Q and Z determine.

mod dense;
mod kernel;
mod product;
pub mod stage;
mod stripe;
#[cfg(test)]
mod tests;
mod tiles;
mod transpose;

use std::path::Path;

use nalgebra::DMatrix;
use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use self::dense::{Eigen, Tall};
use self::product::Operand;
pub use self::stripe::Stripe;
use crate::math::span::Span;
use crate::math::sparse::{Cell, Shape, Sparse};
use crate::run::budget::{Cost, Need};
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::run::random::{self, Purpose};
use crate::run::{Run, machine};
use crate::store::{Checkpoint, Container, Section, Writer};

pub const MAX_RANK: usize = 4096;
/// Eigenvalues of AᵀA below this share of the largest are lost in f32's rounding, and count as 0.
const NOISE: f64 = 1e-6;
/// The shift after the second pass, the third and the later ones, as shares of the smallest estimate. A half
/// is safe for ever. Early estimates are low, and the first passes have damped what a larger share lets grow.
const SHIFTS: [f64; 3] = [0.95, 0.7, 0.5];

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How many singular vectors the SVD computes. With it fixed, a change of `dim` only truncates them.
    ///
    /// Default: `dim`
    #[schemars(range(min = 1, max = MAX_RANK))]
    pub rank: usize,
    /// The least number of columns beyond `rank`. Their sum is rounded up to a multiple of 32.
    #[default = 32]
    #[schemars(range(min = 1, max = MAX_RANK))]
    pub oversample: usize,
    /// The SVD stops when no wanted σ² moves by more than this share of the first unwanted one.
    #[default = 0.07]
    #[schemars(range(min = 0, max = 1))]
    pub tolerance: f64,
    /// The most passes over the matrix. Reaching it gives a warning.
    #[default = 20]
    #[schemars(range(min = 2, max = 1000))]
    pub max_passes: usize,
    /// The pipeline's seed, which is no key of the model's table.
    #[schemars(skip)]
    pub seed: u64,
}

impl Settings {
    fn width(&self, columns: usize) -> usize {
        (self.rank + self.oversample).min(columns).next_multiple_of(kernel::UNIT)
    }
}

/// Whose singular vectors are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Rows,
    Columns,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// As many as were asked for, or as the matrix has.
    pub singular_values: Vec<f64>,
    /// ‖AᵀAq − λq‖ / λ for the Ritz pairs of the last Q. The vectors returned are a step better.
    pub residuals: Vec<f64>,
    pub passes: usize,
    /// What the stopping rule saw last. None where one pass was exact.
    pub change: Option<f64>,
    pub converged: bool,
    /// The sum of all squared singular values.
    pub squared_norm: f64,
}

/// Singular vectors as rows of `report.singular_values.len()` floats.
pub struct Factors {
    pub report: Report,
    pub vectors: Section<f32>,
}

impl Factors {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path)?;
        Ok(Self { report: file.meta()?, vectors: file.section("vectors")? })
    }
}

/// For a matrix with about so many cells.
pub fn cost((shape, cells): (Shape, usize), side: Side, settings: &Settings) -> Cost {
    let short = shape.rows.min(shape.columns);
    let is_wide = shape.columns > shape.rows;
    let width = settings.width(short);
    let per_worker = product::memory(short, width).max(dense::memory(width));
    let small = 8 * width * width * size_of::<f64>();
    let fixed = 2 * Tall::memory(short, width) + 8 * short + small;
    let transposing = if is_wide { transpose::need(shape) } else { 0 };
    let copies = usize::from(is_wide)
        + usize::from(product::has_long_rows(cells, shape.rows.max(shape.columns)));
    Cost {
        need: Need { fixed: fixed.max(transposing.saturating_sub(per_worker)), per_worker },
        output: Tall::memory(
            if side == Side::Rows { shape.rows } else { shape.columns },
            settings.rank,
        ),
        temporary: copies * Sparse::bytes(shape, cells) + Tall::memory(short, width),
    }
}

pub fn write(
    run: &Run,
    matrix: &Sparse,
    side: Side,
    settings: &Settings,
    mut checkpoint: Checkpoint,
    mut out: Writer,
) -> Result<()> {
    let workers =
        run.workers(cost((matrix.shape, matrix.cells()), side, settings).need, "for the SVD")?;
    let is_wide = matrix.shape.columns > matrix.shape.rows;
    let folder = run.temporary_folder()?;
    let matrix =
        if is_wide { transpose::transpose(run, matrix, folder.path())? } else { matrix.clone() };
    machine::release_memory();
    let weights = squared_column_norms(run, workers, &matrix)?;
    let operand = Operand::of(run, workers, matrix, folder.path())?;
    machine::release_memory();
    let (mut vectors, report) =
        Solver { run, workers, matrix: &operand, weights, settings }.solve(&mut checkpoint)?;
    let rank = report.singular_values.len();
    out.begin::<f32>("vectors")?;
    if (side == Side::Columns) != is_wide {
        vectors.rows().try_for_each(|row| out.append(&row[..rank]))?;
    } else {
        // U = A V Σ⁻¹ streams to the file, and is never whole in memory. As long as a pass, it is not
        // worth a state of its own, so a stop waits for it.
        let run = &run.uninterrupted();
        let inverses = report.singular_values.iter().map(|sigma| (1.0 / sigma) as f32);
        vectors.scale_columns(run, workers, &Vec::from_iter(inverses))?;
        let tiles = operand.into_tiles(run, workers, folder.path())?;
        product::project(run, workers, &tiles, &vectors, rank, |rows| out.append(rows))?;
    }
    out.finish("svd", &report)
}

fn squared_column_norms(run: &Run, workers: usize, matrix: &Sparse) -> Result<Vec<f64>> {
    let spans = matrix.spans()?;
    let columns = matrix.shape.columns;
    let squares = |_: &mut (), spans: &[Span]| {
        let mut sums = vec![0.0; columns];
        for span in spans {
            let square =
                |cell: &Cell| sums[cell.column as usize] += f64::from(cell.value * cell.value);
            matrix.block(span)?.cells.iter().for_each(square);
        }
        Ok(sums)
    };
    let mut norms = vec![0.0; columns];
    run.ordered(
        workers,
        spans.chunks(8).map(Ok),
        || Ok(()),
        squares,
        |sums| {
            norms.iter_mut().zip(sums).for_each(|(norm, sum)| *norm += sum);
            Ok(())
        },
    )?;
    Ok(norms)
}

/// What stands between two passes, beside Q.
#[derive(Default, Serialize, Deserialize)]
struct State {
    passes: usize,
    shift: f64,
    /// The estimates of σ² from the last pass.
    values: Option<Vec<f64>>,
}

struct Solver<'a> {
    run: &'a Run,
    workers: usize,
    matrix: &'a Operand,
    /// The squared length of each column.
    weights: Vec<f64>,
    settings: &'a Settings,
}

impl Solver<'_> {
    /// The right singular vectors.
    fn solve(&self, checkpoint: &mut Checkpoint) -> Result<(Tall, Report)> {
        let columns = self.weights.len();
        let run = self.run;
        let width = self.settings.width(columns);
        if self.weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::data("the matrix is all zeros, so there is nothing to factorize")
                .remedy("use more text, or a weighting that leaves some cells above zero"));
        }
        let (mut q, mut state) = match checkpoint.load::<State>() {
            Some((state, file)) => {
                run.progress.note(&format!("going on after pass {}", state.passes));
                let mut q = Tall::zeroed(columns, width)?;
                file.sized("q", q.data.len())?.copy_to(&mut q.data)?;
                (q, state)
            }
            None => (self.start(width)?, State::default()),
        };
        let mut z = Tall::zeroed(columns, width)?;
        loop {
            let label = format!("pass {}", state.passes + 1);
            run.progress.step(&label, product::items(self.matrix.spans()) as u64, Measure::Cells);
            let shift = -state.shift as f32;
            let multiplied = match &run.workers {
                Some(workers) => stripe::gram(run, workers, self.matrix, &q, shift, &mut z),
                None => product::gram(run, self.workers, self.matrix, &q, shift, &mut z),
            };
            if multiplied.is_ok()
                && let Some(report) = self.advance(&mut q, &z, &mut state)?
            {
                return Ok((q, report));
            }
            if checkpoint.is_due() {
                checkpoint.save(&state, |out| out.section("q", &q.data))?;
            }
            multiplied?;
        }
    }

    /// Ends a pass, whatever signal comes. `q` becomes the next Q, or with the report the singular vectors.
    fn advance(&self, q: &mut Tall, z: &Tall, state: &mut State) -> Result<Option<Report>> {
        let run = &self.run.uninterrupted();
        let workers = self.workers;
        let settings = self.settings;
        let passes = state.passes + 1;
        let shift = state.shift;
        let squares = z.gram(run, workers, z)?;
        let eigen = Eigen::above(&squares, NOISE * NOISE);
        let values = Vec::from_iter(eigen.values.iter().map(|value| value.sqrt() + shift));
        let change = state.values.as_ref().map(|previous| change(previous, &values, settings.rank));
        let converged =
            self.weights.len() <= q.width || change.is_some_and(|c| c <= settings.tolerance);
        if converged || passes == settings.max_passes {
            let (singular_values, residuals) = self.extract(run, q, z, squares, shift)?;
            let squared_norm = self.weights.iter().sum();
            return Ok(Some(Report {
                singular_values,
                residuals,
                passes,
                change,
                converged,
                squared_norm,
            }));
        }
        q.set_product(run, workers, z, &eigen.whitening())?;
        // The first Q is not orthonormal, so its values say nothing about A.
        let least = values.get(q.width - 1).filter(|_| passes > 1);
        *state = State {
            passes,
            shift: least.map_or(shift, |least| SHIFTS[passes.min(4) - 2] * least),
            values: Some(values),
        };
        Ok(None)
    }

    /// The identity if Q is as wide as the matrix. Otherwise random rows scaled by their columns'
    /// weights, since the leading singular vectors lean on the heavy columns.
    /// The range of the scales is limited, or light columns could be lost in rounding.
    fn start(&self, width: usize) -> Result<Tall> {
        let weights = &self.weights;
        let mut q = Tall::zeroed(weights.len(), width)?;
        let place = width.min(weights.len() - 1);
        let heavy =
            weights.clone().select_nth_unstable_by(place, |a, b| b.total_cmp(a)).1.max(1e-30);
        let seed = self.settings.seed;
        q.change_rows(self.run, self.workers, |index, row| {
            if weights.len() <= width {
                row[index] = 1.0;
                return;
            }
            let mut random = random::stream(seed, Purpose::Sketch, 0, index as u64);
            let share = weights[index] / heavy;
            let scale = (share * share).clamp(0.01, 1.0) as f32;
            row.fill_with(|| scale * (random.random::<f32>() - 0.5));
        })?;
        Ok(q)
    }

    /// Turns `q` into the singular vectors, and returns their values and residuals.
    /// `y` is Z − αQ, and `squares` is YᵀY.
    fn extract(
        &self,
        run: &Run,
        q: &mut Tall,
        y: &Tall,
        squares: DMatrix<f64>,
        shift: f64,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let workers = self.workers;
        // With a shift, Q is orthonormal: so QᵀZ and ZᵀZ follow from QᵀY and YᵀY.
        let mut projected = q.gram(run, workers, y)?;
        let identity = DMatrix::identity(squares.nrows(), squares.nrows());
        let squares = squares + &projected * (2.0 * shift) + &identity * (shift * shift);
        projected += identity * shift;

        let ritz = Eigen::above(&projected, NOISE);
        let basis = ritz.whitening();
        let reduced = basis.transpose() * squares * &basis;
        let mut eigen = Eigen::above(&reduced, NOISE);
        eigen.truncate(self.settings.rank);
        let residual = |i: usize| (reduced[(i, i)] / ritz.values[i] - 1.0).max(0.0).sqrt();
        let residuals = (0..eigen.values.len()).map(residual).collect();

        q.set_shifted_product(run, workers, y, shift as f32, &(basis * eigen.whitening()))?;
        q.fix_signs(run, workers)?;
        Ok((eigen.values.iter().map(|value| value.sqrt()).collect(), residuals))
    }
}

/// The largest move of a wanted eigenvalue, relative to the first unwanted one.
fn change(previous: &[f64], values: &[f64], rank: usize) -> f64 {
    let moves = values.iter().zip(previous).take(rank).map(|(now, before)| (now - before).abs());
    // Rounding alone moves the large values by this much.
    let floor = values.first().map_or(1.0, |largest| largest * 100.0 * NOISE);
    moves.fold(0.0, f64::max) / values.get(rank).or(values.last()).map_or(floor, |v| v.max(floor))
}
