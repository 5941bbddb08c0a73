//! Where the rows of the matrix that is factored come from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::transpose::Transposed;
use crate::run::error::Result;
use crate::train::matrix::stages::Matrix;
use crate::train::matrix::weighted::Weighted;

#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    /// A model's matrix, and the output of the stage before.
    Model(Matrix, PathBuf),
    Transposed(Transposed),
}

impl Source {
    pub fn open(&self) -> Result<Box<dyn Weighted>> {
        match self {
            Self::Model(matrix, path) => matrix.open(path),
            Self::Transposed(matrix) => Ok(Box::new(matrix.clone())),
        }
    }
}
