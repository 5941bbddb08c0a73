//! The passes of the power iteration. The solver only hands out tasks, and holds what they give it.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::cut::Cut;
use super::dense::{Rotate, Sketch, Square, keep_largest};
use super::guess::{Guess, Origin};
use super::operand::Operand;
use super::product::{Factor, Product};
use super::sample;
use super::settings::{Report, Settings};
use super::small::{Decompose, Extract, NOISE, Rotation};
use super::tall::{Frame, TallBlock};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::run::task::Demand;
use crate::store::{Checkpoint, Container, Shared, Writer};

/// The shift after the second pass, the third and the later ones, as shares of the smallest estimate. A half
/// is safe for ever. Early estimates are low, and the first passes have damped what a larger share lets grow.
const SHIFTS: [f64; 3] = [0.95, 0.7, 0.5];

/// The passes over a sample, where the matrix has one that serves.
const REHEARSALS: usize = 4;

/// What stands between two passes, beside Q.
#[derive(Default, Serialize, Deserialize)]
struct State {
    /// The passes over the sample that are still to come.
    rehearsals: usize,
    /// The passes over the whole matrix, and all passes.
    passes: usize,
    steps: usize,
    shift: f64,
    /// The estimates of σ² from the last pass.
    values: Option<Vec<f64>>,
}

/// Q, or in the end the right singular vectors.
pub struct Basis {
    pub blocks: Vec<TallBlock>,
    /// Each column's entry of the largest magnitude.
    pub largest: Vec<f32>,
    /// On a cluster, it holds the blocks.
    _folder: TempDir,
}

impl Basis {
    fn save(&self, out: &mut Writer) -> Result<()> {
        out.begin::<f32>("q")?;
        self.blocks.iter().try_for_each(|block| {
            block.frame.leaves.clone().try_for_each(|leaf| out.append(&block.leaf(leaf)?))
        })
    }
}

pub struct Solver<'a> {
    pub run: &'a Run,
    pub matrix: &'a Operand,
    pub settings: &'a Settings,
    pub cut: Cut,
    pub demand: Demand,
    /// The parent that it starts from, if there is one.
    pub origin: Option<&'a Origin>,
    /// Whether the words are the rows of the matrix, and not its columns.
    pub are_words_rows: bool,
}

impl Solver<'_> {
    pub fn solve(&self, checkpoint: &mut Checkpoint) -> Result<(Basis, Report)> {
        let Self { run, matrix, .. } = self;
        if matrix.weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::data("the matrix is all zeros, so there is nothing to factorize")
                .remedy("use more text, or a weighting that leaves some cells above zero"));
        }
        let (mut q, mut state) = match checkpoint.load::<State>() {
            Some((state, file)) => {
                run.progress.note(&format!("going on after pass {}", state.passes));
                (self.load(&file)?, state)
            }
            None => match self.origin {
                Some(origin) => (self.start_from(origin)?, State::default()),
                None => {
                    (self.start(run)?, State { rehearsals: self.rehearsals(), ..State::default() })
                }
            },
        };
        loop {
            let (label, stripes) = match state.rehearsals {
                0 => (format!("pass {}", state.passes + 1), &matrix.whole),
                _ => (format!("pass {} over a sample", state.steps + 1), &matrix.sample),
            };
            run.progress.step(&label, stripes.items as u64, Measure::Cells);
            let folder = run.temporary_folder()?;
            let how = (self.cut, self.demand);
            let factor = Factor::Right(Cow::Borrowed(&q.blocks));
            let y = match Product::of(run, how, stripes, factor, -state.shift as f32, folder.path())
            {
                Ok(y) => y,
                Err(error) => {
                    // The pass may have ended for a full disk, and then there can be no checkpoint either.
                    let _ = checkpoint.save(&state, |out| q.save(out));
                    return Err(error);
                }
            };
            let report;
            (q, report) = self.advance(q, &y, &mut state)?;
            y.discard(run);
            if let Some(report) = report {
                return Ok((q, report));
            } else if checkpoint.is_due() {
                checkpoint.save(&state, |out| q.save(out))?;
            }
        }
    }

    /// The squared length of the first column that Q has no room for. The least σ² in view is about as large.
    fn border_weight(&self) -> f64 {
        let mut weights = self.matrix.weights.clone();
        let place = self.cut.width.min(weights.len() - 1);
        *weights.select_nth_unstable_by(place, |a, b| b.total_cmp(a)).1
    }

    fn suits_sample(&self, least_value: f64) -> bool {
        least_value >= sample::MIN_SUPPORT * self.matrix.heaviest_row
    }

    fn rehearsals(&self) -> usize {
        let has_sample = self.matrix.sample.items > 0 && self.cut.rows > self.cut.width;
        if has_sample && self.suits_sample(self.border_weight()) { REHEARSALS } else { 0 }
    }

    fn frames(&self) -> impl Iterator<Item = Frame> {
        Frame::cut(self.cut.rows, self.cut.width, self.cut.blocks)
    }

    /// The identity if Q is as wide as the matrix. Otherwise random rows scaled by their columns'
    /// weights, since the leading singular vectors lean on the heavy columns.
    /// The range of the scales is limited, or light columns could be lost in rounding.
    fn start(&self, run: &Run) -> Result<Basis> {
        let weights = &self.matrix.weights;
        let heavy = self.border_weight().max(1e-30);
        let scale = |weight: &f64| (weight / heavy).powi(2).clamp(0.01, 1.0) as f32;
        let folder = run.temporary_folder()?;
        let sketch = |frame: Frame| Sketch {
            scales: (weights.len() > frame.width)
                .then(|| weights[frame.rows()].iter().map(scale).collect()),
            frame,
            seed: self.settings.seed,
            folder: folder.path().into(),
        };
        let blocks = run.all(self.demand, self.frames().map(sketch))?;
        Ok(Basis { blocks, largest: Vec::new(), _folder: folder })
    }

    /// An orthonormal basis of the parent's word vectors, or if the words are the rows, of Aᵀ times those.
    fn start_from(&self, origin: &Origin) -> Result<Basis> {
        let Self { run, matrix, cut, demand, .. } = *self;
        let folder = run.temporary_folder()?;
        let path = folder.path().to_owned();
        let guess = |frame| Guess {
            origin: origin.clone(),
            frame,
            seed: self.settings.seed,
            folder: path.clone(),
        };
        let rows = matrix.whole.blocks.iter().flatten().map(|block| block.rows).sum();
        let words = if self.are_words_rows { rows } else { cut.rows };
        // One guess is in the parent's memory, and the others take that of the sums, which are not there yet.
        let (each, spare) =
            (Guess::BYTES_PER_WORD * words, cut.rows * cut.width * size_of::<f32>());
        let guessing = Demand {
            memory: demand.memory + each,
            at_once: demand.at_once.min(1 + spare / each),
            ..demand
        };
        let (q, y, _left) = if self.are_words_rows {
            // They may be far more than Q has rows, so they go into files, in blocks no larger than Q's.
            let count = (cut.blocks * usize::div_ceil(words, cut.rows)).next_power_of_two();
            let frames = Frame::cut(words, cut.width, count.min(Frame::count_leaves(words)));
            let left =
                Run { is_distributed: true, ..run.clone() }.all(guessing, frames.map(guess))?;
            run.progress.step(
                "starting from the parent",
                matrix.whole.items as u64,
                Measure::Cells,
            );
            let y = Product::of(
                run,
                (cut, demand),
                &matrix.whole,
                Factor::Left(left.into()),
                0.0,
                &path,
            )?;
            (self.start(run)?, y, Some(folder))
        } else {
            let blocks = run.all(guessing, self.frames().map(guess))?;
            (Basis { blocks, largest: Vec::new(), _folder: folder }, Product::identity(), None)
        };
        let small = run.temporary_folder()?;
        let squares = self.square(run, &q, &y, false, small.path())?;
        let whitening =
            run.one(demand, Decompose { squares, width: cut.width, folder: small.path().into() })?;
        self.rotate(run, q, &y, 0.0, &whitening)
    }

    fn load(&self, file: &Container) -> Result<Basis> {
        let Cut { rows, width, .. } = self.cut;
        let saved = file.sized::<f32>("q", rows * width)?;
        let folder = self.run.temporary_folder()?;
        let load = |frame: Frame| {
            frame.clone().fill(self.run, folder.path(), |leaf, values| {
                let rows = frame.rows_of(leaf);
                values.copy_from_slice(&saved.window(rows.start * width..rows.end * width)?);
                Ok(())
            })
        };
        let blocks = self.frames().map(load).collect::<Result<_>>()?;
        Ok(Basis { blocks, largest: Vec::new(), _folder: folder })
    }

    /// Ends a pass. It gives the next Q, or with the report the singular vectors. Here it does so whatever signal
    /// comes, but a cluster may have no worker left for that.
    fn advance(&self, q: Basis, y: &Product, state: &mut State) -> Result<(Basis, Option<Report>)> {
        let run =
            &if self.run.cluster.is_some() { self.run.clone() } else { self.run.uninterrupted() };
        let Self { settings, demand, .. } = *self;
        let width = self.cut.width;
        let is_rehearsal = state.rehearsals > 0;
        let passes = state.passes + usize::from(!is_rehearsal);
        let steps = state.steps + 1;
        let shift = state.shift;
        let small = run.temporary_folder()?;
        let folder = || small.path().to_owned();
        let square = |is_with_q| self.square(run, &q, y, is_with_q, small.path());
        let squares = square(false)?;
        let whitening =
            run.one(demand, Decompose { squares: squares.clone(), width, folder: folder() })?;
        let values = Vec::from_iter(whitening.values.iter().map(|value| value + shift));
        let mut change =
            state.values.as_ref().map(|previous| change(previous, &values, settings.rank));
        let is_met = |change: Option<f64>| {
            self.cut.rows <= width || change.is_some_and(|change| change <= settings.tolerance)
        };
        let follows_sample = passes == 1 && steps > 1;
        let is_judged_alone = follows_sample || self.origin.is_some();
        if !is_rehearsal && (is_met(change) || is_judged_alone || passes == settings.max_passes) {
            let projections = square(true)?;
            let rank = settings.rank;
            let extract = Extract { squares, projections, shift, rank, width, folder: folder() };
            let (rotation, residuals) = run.one(demand, extract)?;
            if follows_sample {
                change = Some(change_within_pass(&values, &residuals, rank));
            } else if self.origin.is_some() {
                change = Some(change_after_parent(&residuals));
            }
            let converged = is_met(change);
            if converged || passes == settings.max_passes {
                let v = self.rotate(run, q, y, shift as f32, &rotation)?;
                let squared_norm = self.matrix.weights.iter().sum();
                let singular_values = rotation.values;
                let report = Report {
                    singular_values,
                    residuals,
                    passes,
                    change,
                    converged,
                    squared_norm,
                    course: None,
                };
                return Ok((v, Some(report)));
            }
        }
        // The first Q is not orthonormal, so its values say nothing about A.
        let least = values.get(width - 1).copied().filter(|_| steps > 1);
        if is_rehearsal && steps > 1 && !least.is_some_and(|least| self.suits_sample(least)) {
            *state = State::default();
            drop(q);
            return Ok((self.start(run)?, None));
        }
        let next = self.rotate(run, q, y, 0.0, &whitening)?;
        *state = State {
            rehearsals: state.rehearsals.saturating_sub(1),
            passes,
            steps,
            shift: least.map_or(shift, |least| SHIFTS[steps.min(4) - 2] * least),
            values: (!is_rehearsal).then_some(values),
        };
        Ok((next, None))
    }

    fn square(
        &self,
        run: &Run,
        q: &Basis,
        y: &Product,
        is_with_q: bool,
        folder: &Path,
    ) -> Result<Vec<Shared<f64>>> {
        let task = |q: &TallBlock| Square {
            y: Cow::Borrowed(y),
            q: q.clone(),
            is_with_q,
            folder: folder.into(),
        };
        run.all(self.demand, q.blocks.iter().map(task))
    }

    /// Each task takes its block of `q` along, so that the old blocks go as the new ones come.
    fn rotate(&self, run: &Run, q: Basis, y: &Product, shift: f32, by: &Rotation) -> Result<Basis> {
        let folder = run.temporary_folder()?;
        let path = folder.path().to_owned();
        let rotate = |q| Rotate {
            y: Cow::Borrowed(y),
            q,
            shift,
            factor: by.factor.clone(),
            folder: path.clone(),
        };
        let mut next =
            Basis { blocks: Vec::new(), largest: vec![0.0; self.cut.width], _folder: folder };
        run.each(self.demand, q.blocks.into_iter().map(rotate), |(block, largest)| {
            keep_largest(&mut next.largest, &largest);
            next.blocks.push(block);
            Ok(())
        })?;
        Ok(next)
    }
}

/// The largest move of a wanted eigenvalue, relative to the first unwanted one.
fn change(previous: &[f64], values: &[f64], rank: usize) -> f64 {
    // Rounding alone moves each value by up to its share `NOISE`.
    let moved = |(now, before): (&f64, &f64)| (now - before).abs() - NOISE * now;
    let moves = values.iter().zip(previous).take(rank).map(moved);
    // The first unwanted value may be no more than rounding.
    let floor = values.first().map_or(1.0, |largest| largest * 100.0 * NOISE);
    moves.fold(0.0, f64::max) / values.get(rank).or(values.last()).map_or(floor, |v| v.max(floor))
}

/// What stands for [`change`] after passes over a sample, whose values cannot be compared. A pass itself raises a value
/// by its residual's square, which is about a fifth of its move since the pass before.
fn change_within_pass(values: &[f64], residuals: &[f64], rank: usize) -> f64 {
    let before = |(value, residual): (&f64, &f64)| value * (1.0 - 5.0 * residual * residual);
    change(&Vec::from_iter(values.iter().zip(residuals).map(before)), values, rank)
}

/// What stands for [`change`] after a start from a parent. The spare columns are then still far from any singular
/// vector, so each value's move is held against the value itself. With this factor, the passes end with about the Σσ² of
/// a random start or more.
fn change_after_parent(residuals: &[f64]) -> f64 {
    residuals.iter().map(|residual| 10.0 * residual * residual).fold(0.0, f64::max)
}
