//! The dense side of the SVD: tall blocks in f32, and their small Gram matrices in f64.
//!
//! Work is cut into fixed blocks of rows, and sums are taken in the blocks' order. A block of a
//! row-major matrix is, to nalgebra, its transpose.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, Dyn};

use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::buffer::Buffer;
use crate::run::error::Result;

const BLOCK_ROWS: usize = 512;
/// A symmetric product is computed in strips this wide, each down to the diagonal only.
const STRIP: usize = 48;

/// The bytes that one worker needs for the dense products.
pub fn memory(width: usize) -> usize {
    (2 * BLOCK_ROWS + 3 * width) * width * size_of::<f64>() + 2 * MIB
}

/// A row-major matrix with many rows and few columns.
pub struct Tall {
    pub data: Buffer<f32>,
    pub width: usize,
}

impl Tall {
    pub fn memory(rows: usize, width: usize) -> usize {
        rows * width * size_of::<f32>()
    }

    pub fn zeroed(rows: usize, width: usize) -> Result<Self> {
        Ok(Self { data: Buffer::zeroed(rows * width)?, width })
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.data.chunks_exact(self.width)
    }

    /// Hands each row to `change`, with its number.
    pub fn change_rows(
        &mut self,
        run: &Run,
        workers: usize,
        change: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Result<()> {
        let width = self.width;
        let blocks = self.data.chunks_mut(BLOCK_ROWS * width).enumerate();
        let change_block = |_: &mut (), (block, rows): (usize, &mut [f32])| {
            let numbered = (block * BLOCK_ROWS..).zip(rows.chunks_exact_mut(width));
            numbered.for_each(|(number, row)| change(number, row));
            Ok(())
        };
        run.ordered(workers, blocks.map(Ok), || Ok(()), change_block, Ok)
    }

    /// `selfᵀ other`, which must be symmetric.
    pub fn gram(&self, run: &Run, workers: usize, other: &Self) -> Result<DMatrix<f64>> {
        let width = self.width;
        let blocks =
            self.data.chunks(BLOCK_ROWS * width).zip(other.data.chunks(BLOCK_ROWS * width));
        let multiply = |[left, right]: &mut [Vec<f64>; 2], (a, b): (&[f32], &[f32])| {
            for (wide, block) in [(&mut *left, a), (&mut *right, b)] {
                wide.clear();
                wide.extend(block.iter().map(|&value| f64::from(value)));
            }
            let rows = a.len() / width;
            let left = DMatrixView::from_slice(left, width, rows);
            let right =
                DMatrixView::<_, Dyn, Dyn>::from_slice_with_strides(right, rows, width, width, 1);
            let mut product = DMatrix::zeros(width, width);
            for start in (0..width).step_by(STRIP) {
                let end = width.min(start + STRIP);
                let mut strip = product.view_range_mut(..end, start..end);
                strip.gemm(1.0, &left.rows_range(..end), &right.columns_range(start..end), 0.0);
            }
            Ok(product)
        };
        let mut sum = DMatrix::zeros(width, width);
        run.ordered(
            workers,
            blocks.map(Ok),
            || Ok(Default::default()),
            multiply,
            |product| {
                sum += product;
                Ok(())
            },
        )?;
        sum.fill_lower_triangle_with_upper_triangle();
        Ok(sum)
    }

    /// `self = left * right`, with zeros in the columns that `right` lacks.
    pub fn set_product(
        &mut self,
        run: &Run,
        workers: usize,
        left: &Self,
        right: &DMatrix<f64>,
    ) -> Result<()> {
        self.set_shifted_product(run, workers, left, 0.0, right)
    }

    /// `self = (left + shift * self) * right`
    pub fn set_shifted_product(
        &mut self,
        run: &Run,
        workers: usize,
        left: &Self,
        shift: f32,
        right: &DMatrix<f64>,
    ) -> Result<()> {
        let width = self.width;
        let factor = right.transpose().cast::<f32>().resize(width, width, 0.0);
        let blocks =
            self.data.chunks_mut(BLOCK_ROWS * width).zip(left.data.chunks(BLOCK_ROWS * width));
        let multiply = |sum: &mut Vec<f32>, (own, left): (&mut [f32], &[f32])| {
            sum.clear();
            sum.extend(left.iter().zip(&*own).map(|(left, own)| left + shift * own));
            let rows = left.len() / width;
            let sum = DMatrixView::from_slice(sum, width, rows);
            DMatrixViewMut::from_slice(own, width, rows).gemm(1.0, &factor, &sum, 0.0);
            Ok(())
        };
        run.ordered(workers, blocks.map(Ok), || Ok(Vec::new()), multiply, Ok)
    }

    pub fn scale_columns(&mut self, run: &Run, workers: usize, scales: &[f32]) -> Result<()> {
        self.change_rows(run, workers, |_, row| {
            row.iter_mut().zip(scales).for_each(|(x, scale)| *x *= scale);
        })
    }

    /// Makes each column's entry of the largest magnitude positive; the first of them, in a tie.
    pub fn fix_signs(&mut self, run: &Run, workers: usize) -> Result<()> {
        fn keep_largest(largest: &mut [f32], row: &[f32]) {
            for (largest, &x) in largest.iter_mut().zip(row) {
                *largest = if x.abs() > largest.abs() { x } else { *largest };
            }
        }
        let width = self.width;
        let of_block = |_: &mut (), block: &[f32]| {
            let mut largest = vec![0f32; width];
            block.chunks_exact(width).for_each(|row| keep_largest(&mut largest, row));
            Ok(largest)
        };
        let mut largest = vec![0f32; width];
        let merge = |block: Vec<f32>| {
            keep_largest(&mut largest, &block);
            Ok(())
        };
        let blocks = self.data.chunks(BLOCK_ROWS * width).map(Ok);
        run.ordered(workers, blocks, || Ok(()), of_block, merge)?;
        self.scale_columns(run, workers, &Vec::from_iter(largest.into_iter().map(f32::signum)))
    }
}

/// The leading eigenpairs of a symmetric matrix, largest first.
pub struct Eigen {
    pub values: Vec<f64>,
    vectors: DMatrix<f64>,
}

impl Eigen {
    /// The pairs whose value is above `share` of the largest.
    pub fn above(matrix: &DMatrix<f64>, share: f64) -> Self {
        let eigen = matrix.clone().symmetric_eigen();
        let floor = eigen.eigenvalues.max().max(0.0) * share;
        let mut order =
            Vec::from_iter((0..matrix.nrows()).filter(|&i| eigen.eigenvalues[i] > floor));
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        let values = order.iter().map(|&i| eigen.eigenvalues[i]).collect();
        Self { values, vectors: eigen.eigenvectors.select_columns(&order) }
    }

    pub fn truncate(&mut self, len: usize) {
        self.values.truncate(len);
    }

    /// W Λ^(−1/2). If this matrix is XᵀX, then X times that has orthonormal columns.
    pub fn whitening(&self) -> DMatrix<f64> {
        let scaled = |row, column: usize| self.vectors[(row, column)] / self.values[column].sqrt();
        DMatrix::from_fn(self.vectors.nrows(), self.values.len(), scaled)
    }
}
