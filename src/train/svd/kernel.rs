//! Sparse rows or tiles times a dense panel. A panel is a few columns of Q, as many as fit in registers.

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};

use super::tiles::{Columns, Item};
use crate::math::simd::{prefetch, prefetch_far};
use crate::math::sparse::Cell;

/// The floats of a vector, which fill a cache line.
const LANES: usize = 16;
/// Panels are one, two or three of these wide.
pub const UNIT: usize = 2 * LANES;
pub const MAX_PANEL: usize = 3 * UNIT;
/// How many columns of a tile ahead, or cells of a block, a row of Q or Z is fetched.
const AHEAD: usize = 8;
const CELLS_AHEAD: usize = 10;

/// Some columns of a dense matrix, as a row-major matrix of their own.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub data: &'a [f32],
    pub width: usize,
}

/// Some rows of a sparse matrix.
#[derive(Clone, Copy)]
pub struct RowBlock<'a> {
    pub cells: &'a [Cell],
    /// Where each row ends in `cells`.
    pub ends: &'a [usize],
}

impl RowBlock<'_> {
    #[inline(always)]
    fn ranges(self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let mut start = 0;
        self.ends.iter().map(move |&end| std::mem::replace(&mut start, end)..end)
    }
}

/// `product += tile * q`, with `product` as wide as the panel.
pub fn multiply(tile: &[Item], q: Panel, product: &mut [f32]) {
    dispatch!(Level::new(), simd => match q.width / UNIT {
        1 => scatter::<_, 2>(simd, tile, q, product),
        2 => scatter::<_, 4>(simd, tile, q, product),
        _ => scatter::<_, 6>(simd, tile, q, product),
    });
}

/// `z += tileᵀ * product`, with both `width` wide.
pub fn multiply_transposed(tile: &[Item], width: usize, product: &[f32], z: &mut [f32]) {
    dispatch!(Level::new(), simd => match width / UNIT {
        1 => gather::<_, 2>(simd, tile, product, z),
        2 => gather::<_, 4>(simd, tile, product, z),
        _ => gather::<_, 6>(simd, tile, product, z),
    });
}

/// `z += blockᵀ * (block * q)`, a row at a time, with `z` as wide as the panel.
pub fn add_gram(block: RowBlock, q: Panel, z: &mut [f32]) {
    dispatch!(Level::new(), simd => match q.width / UNIT {
        1 => by_rows::<_, 2>(simd, block, q, z),
        2 => by_rows::<_, 4>(simd, block, q, z),
        _ => by_rows::<_, 6>(simd, block, q, z),
    });
}

/// `product += block * q`, with `product` as wide as the panel.
pub fn multiply_rows(block: RowBlock, q: Panel, product: &mut [f32]) {
    dispatch!(Level::new(), _simd => {
        for (row, sums) in block.ranges().zip(product.chunks_exact_mut(q.width)) {
            for cell in &block.cells[row] {
                let values = &q.data[cell.column as usize * q.width..][..q.width];
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += cell.value * value);
            }
        }
    });
}

#[inline(always)]
fn by_rows<S: Simd, const VECTORS: usize>(simd: S, block: RowBlock, q: Panel, z: &mut [f32]) {
    let cells = block.cells;
    let ahead = |at: usize| cells.get(at + CELLS_AHEAD).map(|cell| cell.column as usize);
    for row in block.ranges() {
        let mut sums = [f32x16::splat(simd, 0.0); VECTORS];
        for (at, cell) in row.clone().zip(&cells[row.clone()]) {
            fetch::<VECTORS>(q.data, LANES * VECTORS, ahead(at), prefetch);
            add_to_vectors(
                simd,
                &mut sums,
                cell.value,
                &q.data[cell.column as usize * LANES * VECTORS..][..LANES * VECTORS],
            );
        }
        for (at, cell) in row.clone().zip(&cells[row]) {
            fetch::<VECTORS>(z, LANES * VECTORS, ahead(at), prefetch);
            add_to_row(
                simd,
                &mut z[cell.column as usize * LANES * VECTORS..][..LANES * VECTORS],
                cell.value,
                &sums,
            );
        }
    }
}

#[inline(always)]
fn scatter<S: Simd, const VECTORS: usize>(simd: S, tile: &[Item], q: Panel, product: &mut [f32]) {
    let mut ahead = Columns(tile);
    ahead.nth(AHEAD - 1);
    for (column, cells) in Columns(tile) {
        fetch::<VECTORS>(
            q.data,
            LANES * VECTORS,
            ahead.next().map(|(column, _)| column),
            prefetch_far,
        );
        let row = load::<S, VECTORS>(simd, &q.data[column * LANES * VECTORS..][..LANES * VECTORS]);
        for cell in cells {
            add_to_row(
                simd,
                &mut product[cell.index as usize * LANES * VECTORS..][..LANES * VECTORS],
                cell.value,
                &row,
            );
        }
    }
}

#[inline(always)]
fn gather<S: Simd, const VECTORS: usize>(simd: S, tile: &[Item], product: &[f32], z: &mut [f32]) {
    let mut ahead = Columns(tile);
    ahead.nth(AHEAD - 1);
    for (column, cells) in Columns(tile) {
        fetch::<VECTORS>(z, LANES * VECTORS, ahead.next().map(|(column, _)| column), prefetch_far);
        let row = &mut z[column * LANES * VECTORS..][..LANES * VECTORS];
        let mut sums = load::<S, VECTORS>(simd, row);
        for cell in cells {
            add_to_vectors(
                simd,
                &mut sums,
                cell.value,
                &product[cell.index as usize * LANES * VECTORS..][..LANES * VECTORS],
            );
        }
        for (sum, row) in sums.iter().zip(row.as_chunks_mut::<LANES>().0) {
            sum.store_slice(row);
        }
    }
}

#[inline(always)]
fn load<S: Simd, const VECTORS: usize>(simd: S, row: &[f32]) -> [f32x16<S>; VECTORS] {
    let mut vectors = [f32x16::splat(simd, 0.0); VECTORS];
    for (vector, values) in vectors.iter_mut().zip(row.as_chunks::<LANES>().0) {
        *vector = f32x16::from_slice(simd, values);
    }
    vectors
}

#[inline(always)]
fn add_to_vectors<S: Simd, const VECTORS: usize>(
    simd: S,
    sums: &mut [f32x16<S>; VECTORS],
    scale: f32,
    row: &[f32],
) {
    for (sum, values) in sums.iter_mut().zip(row.as_chunks::<LANES>().0) {
        *sum = f32x16::from_slice(simd, values).mul_add(scale, *sum);
    }
}

#[inline(always)]
fn add_to_row<S: Simd, const VECTORS: usize>(
    simd: S,
    row: &mut [f32],
    scale: f32,
    vectors: &[f32x16<S>; VECTORS],
) {
    for (sum, vector) in row.as_chunks_mut::<LANES>().0.iter_mut().zip(vectors) {
        vector.mul_add(scale, f32x16::from_slice(simd, sum)).store_slice(sum);
    }
}

/// Prefetches a row of a dense matrix, if there is a row.
#[inline(always)]
fn fetch<const VECTORS: usize>(
    dense: &[f32],
    stride: usize,
    row: Option<usize>,
    prefetch: impl Fn(*const f32),
) {
    if let Some(row) = row.map(|row| dense.as_ptr().wrapping_add(row * stride)) {
        (0..VECTORS).for_each(|line| prefetch(row.wrapping_add(LANES * line)));
    }
}
