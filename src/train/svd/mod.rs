//! Randomized truncated SVD of a mapped sparse matrix, by shifted power iteration.
//!
//! With the short side as A's columns, each pass computes Z = Aᵀ(AQ) a few rows of A at a time, and
//! takes for the next Q an orthonormal basis of Z − αQ. The shift α is a share of the smallest
//! eigenvalue in view, which sharpens a flat spectrum for nothing (dashSVD, Feng et al.). The
//! result is the SVD of PᵀA, for P an orthonormal basis of AQ, which the last Q and Z determine.

mod cut;
mod dense;
mod eigen;
mod factors;
mod guess;
mod kernel;
mod operand;
mod product;
mod sample;
mod settings;
mod small;
mod solver;
mod source;
pub mod stage;
mod tall;
#[cfg(test)]
mod tests;
mod tiles;
mod transpose;
mod tree;

use std::borrow::Cow;
use std::path::Path;

use self::cut::Cut;
pub use self::dense::{Rotate, Sketch, Square};
pub use self::factors::{Factors, Project, Store, Window};
pub use self::guess::Guess;
use self::guess::Origin;
pub use self::operand::LayOut;
use self::operand::Operand;
pub use self::product::Multiply;
pub use self::settings::{MAX_RANK, Report, Settings};
pub use self::small::{Decompose, Extract};
use self::solver::Solver;
use self::source::Source;
pub use self::transpose::Transpose;
use self::transpose::Transposed;
use crate::math::sparse::{Shape, Sparse};
use crate::run::budget::{Cost, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::run::{Run, machine};
use crate::store::{Checkpoint, Parts, Writer};
use crate::train::follow::Course;
use crate::train::matrix::stages::Matrix;

/// Whose singular vectors are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Rows,
    Columns,
}

/// What an SVD starts from.
pub struct Start<'a> {
    checkpoint: Checkpoint<'a>,
    /// The model's parent, if it has one, and whether to go on from that.
    parent: Option<(Origin, Course)>,
}

/// For a matrix with about so many cells.
pub fn cost((shape, cells): (Shape, usize), side: Side, settings: &Settings) -> Cost {
    let is_wide = shape.columns > shape.rows;
    let short = shape.rows.min(shape.columns);
    let tall = Shape { rows: shape.rows.max(shape.columns), columns: short };
    let of_passes =
        Cut::frugal(short, settings.width(short), operand::stripes(cells, short)).need(false);
    let transposing = if is_wide { transpose::need(shape).least() } else { 0 };
    let before = transposing.max(operand::need(tall).least());
    let vectors = if side == Side::Rows { shape.rows } else { shape.columns };
    Cost {
        need: Need {
            fixed: of_passes.fixed.max(before.saturating_sub(of_passes.per_worker)),
            ..of_passes
        },
        output: vectors * settings.rank.next_multiple_of(kernel::UNIT) * size_of::<f32>(),
        temporary: Sparse::bytes(shape, cells + cells / sample::ONE_IN)
            + if is_wide { 12 * cells } else { 0 },
    }
}

/// `path` is the output of the stage before.
pub fn write(
    run: &Run,
    (matrix, path): (Matrix, &Path),
    side: Side,
    settings: &Settings,
    start: Start,
    out: Writer,
) -> Result<()> {
    let shape = matrix.open(path)?.shape();
    let is_wide = shape.columns > shape.rows;
    let folder = run.temporary_folder()?;
    let operand = if is_wide {
        let spills = run.temporary_folder()?;
        let transposed = Transposed::of(run, matrix, path, spills.path())?;
        machine::release_memory();
        let operand = Operand::lay_out(run, &Source::Transposed(transposed), folder.path())?;
        run.discard_folder(spills);
        operand
    } else {
        Operand::lay_out(run, &Source::Model(matrix, path.into()), folder.path())?
    };
    machine::release_memory();
    factor(run, &operand, (side == Side::Rows) != is_wide, settings, start, out)?;
    run.discard_folder(folder);
    Ok(())
}

fn factor(
    run: &Run,
    matrix: &Operand,
    wants_rows: bool,
    settings: &Settings,
    Start { mut checkpoint, parent }: Start,
    out: Writer,
) -> Result<()> {
    let columns = matrix.weights.len();
    let cut = Cut::frugal(columns, settings.width(columns), matrix.whole.blocks.len())
        .for_run(run, matrix.is_tiled);
    let demand = run.narrow(cut.need(run.cluster.is_some()), "for the SVD")?;
    // One pass is exact if Q is as wide as the matrix.
    let origin = parent
        .as_ref()
        .filter(|(_, course)| course.goes_on() && cut.rows > cut.width)
        .map(|(origin, _)| origin);
    let solver = Solver { run, matrix, settings, cut, demand, origin, are_words_rows: wants_rows };
    let (v, report) = solver.solve(&mut checkpoint)?;
    let report = Report { course: parent.map(|(_, course)| course), ..report };

    // Writing takes no longer than a pass and is not worth a state of its own, so here a stop waits for it.
    let run = &if run.cluster.is_some() { run.clone() } else { run.uninterrupted() };
    let rank = report.singular_values.len();
    let parts = Parts::beside(&out)?;
    // On the short side, each vector's entry of the largest magnitude is made positive.
    let mut scales = Vec::from_iter(v.largest[..rank].iter().map(|largest| largest.signum()));
    let written = if wants_rows {
        // U = A V Σ⁻¹
        scales
            .iter_mut()
            .zip(&report.singular_values)
            .for_each(|(scale, sigma)| *scale /= *sigma as f32);
        run.progress.step("projecting", matrix.whole.items as u64, Measure::Cells);
        let blocks = matrix.whole.blocks.concat();
        let runs = blocks.chunks(blocks.len().div_ceil(3 * run.slots)).enumerate();
        let tasks = runs.map(|(part, blocks)| Project {
            blocks: Cow::Borrowed(blocks),
            v: Cow::Borrowed(&v.blocks),
            rank,
            panel: cut.panel,
            parts: parts.clone(),
            part,
        });
        run.all(demand, tasks)?
    } else {
        let blocks = v.blocks.iter().cloned().enumerate();
        run.all(demand, blocks.map(|(part, v)| Store { v, rank, parts: parts.clone(), part }))?
    };
    Factors::write_index(&report, &scales, written.len(), out)
}
