//! The tasks on blocks of Q's rows. They work in f32, but for the small Gram matrices, which are in f64.
//!
//! A leaf of a row-major matrix is, to nalgebra, its transpose.

use std::borrow::Cow;
use std::path::PathBuf;

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, Dyn};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::product::Product;
use super::tall::{Frame, TallBlock};
use super::tree;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::random::{self, Purpose};
use crate::run::task::Task;
use crate::store::Shared;

/// A symmetric product is computed in strips this wide, each down to the diagonal only.
const STRIP: usize = 48;

/// The task of making a block of the first Q.
#[derive(Serialize, Deserialize)]
pub struct Sketch {
    pub frame: Frame,
    /// The scale of each of the block's random rows. Without them, Q is the identity.
    pub scales: Option<Vec<f32>>,
    pub seed: u64,
    pub folder: PathBuf,
}

impl Task for Sketch {
    const KIND: &'static str = "sketch";
    type Output = TallBlock;

    fn run(self, run: &Run) -> Result<TallBlock> {
        let frame = &self.frame;
        frame.clone().fill(run, &self.folder, |leaf, values| {
            for (index, row) in frame.rows_of(leaf).zip(values.chunks_exact_mut(frame.width)) {
                let Some(scales) = &self.scales else {
                    row[index] = 1.0;
                    continue;
                };
                let scale = scales[index - frame.rows().start];
                let mut random = random::stream(self.seed, Purpose::Sketch, 0, index as u64);
                row.fill_with(|| scale * (random.random::<f32>() - 0.5));
            }
            Ok(())
        })
    }
}

/// The task of computing a block's share of YᵀY, or of QᵀY, which is symmetric too. Only the upper half is filled.
#[derive(Serialize, Deserialize)]
pub struct Square<'a> {
    pub y: Cow<'a, Product>,
    pub q: TallBlock,
    pub is_with_q: bool,
    pub folder: PathBuf,
}

impl Task for Square<'_> {
    const KIND: &'static str = "square";
    type Output = Shared<f64>;

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<Shared<f64>> {
        let frame = &self.q.frame;
        let width = frame.width;
        let widen = |values: &[f32]| Vec::from_iter(values.iter().map(|&value| f64::from(value)));
        let sum = tree::sum(frame.leaves.clone(), |leaf, spare| {
            let rows = frame.rows_of(leaf);
            let q = self.q.leaf(leaf)?;
            let y = widen(&self.y.rows(rows.clone(), &q)?);
            let q = self.is_with_q.then(|| widen(&q));
            let left = DMatrixView::from_slice(q.as_ref().unwrap_or(&y), width, rows.len());
            let right = DMatrixView::<_, Dyn, Dyn>::from_slice_with_strides(
                &y,
                rows.len(),
                width,
                width,
                1,
            );
            let mut square = spare.unwrap_or_else(|| vec![0.0; width * width]);
            let mut product = DMatrixViewMut::from_slice(&mut square, width, width);
            for start in (0..width).step_by(STRIP) {
                let end = width.min(start + STRIP);
                let mut strip = product.view_range_mut(..end, start..end);
                strip.gemm(1.0, &left.rows_range(..end), &right.columns_range(start..end), 0.0);
            }
            Ok(square)
        })?;
        Shared::copy_of(run, &self.folder, &sum)
    }
}

/// The whole of a symmetric matrix, from the outputs of [`Square`].
pub fn add_squares(squares: &[Shared<f64>], width: usize) -> Result<DMatrix<f64>> {
    let read = |block: usize, spare| Ok(tree::copy(&squares[block].read(0..width * width)?, spare));
    let mut sum = DMatrix::from_vec(width, width, tree::sum(0..squares.len(), read)?);
    sum.fill_lower_triangle_with_upper_triangle();
    Ok(sum)
}

/// The task of replacing a block of Q by that of (Y + shift Q) times a small matrix.
#[derive(Serialize, Deserialize)]
pub struct Rotate<'a> {
    pub y: Cow<'a, Product>,
    pub q: TallBlock,
    pub shift: f32,
    /// The small matrix, row by row.
    pub factor: Shared<f32>,
    pub folder: PathBuf,
}

impl Task for Rotate<'_> {
    const KIND: &'static str = "rotate";
    /// The block, and each column's entry of the largest magnitude in it.
    type Output = (TallBlock, Vec<f32>);

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<Self::Output> {
        let frame = &self.q.frame;
        let width = frame.width;
        let factor = self.factor.read(0..width * width)?;
        let factor = DMatrixView::from_slice(&factor, width, width);
        let mut largest = vec![0.0; width];
        let block = frame.clone().fill(run, &self.folder, |leaf, values| {
            let rows = frame.rows_of(leaf);
            let q = self.q.leaf(leaf)?;
            let mut sum = self.y.rows(rows.clone(), &q)?;
            sum.iter_mut().zip(q).for_each(|(sum, q)| *sum += self.shift * q);
            let sum = DMatrixView::from_slice(&sum, width, rows.len());
            DMatrixViewMut::from_slice(values, width, rows.len()).gemm(1.0, &factor, &sum, 0.0);
            values.chunks_exact(width).for_each(|row| keep_largest(&mut largest, row));
            Ok(())
        })?;
        Ok((block, largest))
    }
}

/// Of two entries with the same magnitude, the earlier stays.
pub fn keep_largest(largest: &mut [f32], row: &[f32]) {
    for (largest, &x) in largest.iter_mut().zip(row) {
        *largest = if x.abs() > largest.abs() { x } else { *largest };
    }
}
