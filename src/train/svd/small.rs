//! The tasks on the small matrices between two passes, which are as wide and as high as Q is wide.

use std::path::{Path, PathBuf};

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::dense::add_squares;
use super::eigen::Eigen;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::task::Task;
use crate::store::Shared;

/// Eigenvalues of AᵀA below this share of the largest are lost in f32's rounding, and count as 0.
pub const NOISE: f64 = 1e-6;

/// Values, and the matrix that turns Y into their vectors. That has zeros in the columns that have no value.
#[derive(Serialize, Deserialize)]
pub struct Rotation {
    pub values: Vec<f64>,
    pub factor: Shared<f32>,
}

impl Rotation {
    fn new(run: &Run, folder: &Path, eigen: &Eigen, factor: DMatrix<f64>) -> Result<Self> {
        let width = factor.nrows();
        let by_rows = factor.transpose().cast::<f32>().resize(width, width, 0.0);
        let values = eigen.values.iter().map(|value| value.sqrt()).collect();
        Ok(Self { values, factor: Shared::copy_of(run, folder, by_rows.as_slice())? })
    }
}

/// The task of finding Y's singular values, and what makes its columns orthonormal.
#[derive(Serialize, Deserialize)]
pub struct Decompose {
    /// The blocks' shares of YᵀY.
    pub squares: Vec<Shared<f64>>,
    pub width: usize,
    pub folder: PathBuf,
}

impl Task for Decompose {
    const KIND: &'static str = "decompose";
    type Output = Rotation;

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<Rotation> {
        let eigen = Eigen::above(&add_squares(&self.squares, self.width)?, NOISE * NOISE);
        Rotation::new(run, &self.folder, &eigen, eigen.whitening())
    }
}

/// The task of finding A's singular values after the last pass, and what turns Z into their vectors. Y is Z − αQ.
#[derive(Serialize, Deserialize)]
pub struct Extract {
    /// The blocks' shares of YᵀY, and of QᵀY.
    pub squares: Vec<Shared<f64>>,
    pub projections: Vec<Shared<f64>>,
    pub shift: f64,
    pub rank: usize,
    pub width: usize,
    pub folder: PathBuf,
}

impl Task for Extract {
    const KIND: &'static str = "extract";
    /// It also gives the residuals.
    type Output = (Rotation, Vec<f64>);

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<Self::Output> {
        let Self { shift, width, .. } = self;
        // With a shift, Q is orthonormal: so QᵀZ and ZᵀZ follow from QᵀY and YᵀY.
        let mut projected = add_squares(&self.projections, width)?;
        let identity = DMatrix::identity(width, width);
        let squares = add_squares(&self.squares, width)?;
        let squares = squares + &projected * (2.0 * shift) + &identity * (shift * shift);
        projected += identity * shift;

        let ritz = Eigen::above(&projected, NOISE);
        let basis = ritz.whitening();
        let mut reduced = basis.transpose() * squares * &basis;
        reduced.fill_upper_triangle_with_lower_triangle();
        let mut eigen = Eigen::above(&reduced, NOISE);
        eigen.truncate(self.rank);
        let residual = |i: usize| (reduced[(i, i)] / ritz.values[i] - 1.0).max(0.0).sqrt();
        let residuals = (0..eigen.values.len()).map(residual).collect();
        Ok((Rotation::new(run, &self.folder, &eigen, basis * eigen.whitening())?, residuals))
    }
}
