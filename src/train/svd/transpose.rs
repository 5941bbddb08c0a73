//! Transposes a mapped matrix, as many columns at a time as the budget holds.

use std::ops::Range;
use std::path::Path;

use sprs::CsMatI;

use crate::math::sparse::{Cell, Rows, Shape, Sparse, SparseWriter};
use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::{Container, Writer};

/// A cell is held three times: by rows, by columns, and on its way to the file.
const BYTES_PER_CELL: usize = 3 * size_of::<Cell>();

/// The memory to transpose a column at a time.
pub fn need(shape: Shape) -> usize {
    32 * shape.columns
        + (8 + BYTES_PER_CELL) * shape.rows
        + Sparse::block_memory(shape.columns)
        + MIB
}

/// Writes the transpose to a file in `folder`, and opens it.
pub fn transpose(run: &Run, matrix: &Sparse, folder: &Path) -> Result<Sparse> {
    run.budget.require(need(matrix.shape), "to transpose the matrix")?;
    let spare = (run.budget.usable() - need(matrix.shape)).min(256 * MIB);
    let most = matrix.shape.rows + spare / BYTES_PER_CELL;
    let mut heights = vec![0; matrix.shape.columns];
    matrix.for_each_row(|row| {
        row.iter().for_each(|cell| heights[cell.column as usize] += 1);
        Ok(())
    })?;

    run.progress.step("transposing", matrix.cells() as u64, Measure::Cells);
    let path = folder.join("transposed");
    let mut out = Writer::temporary(&path, &run.scratch)?;
    let mut transposed = SparseWriter::new(&mut out, &run.scratch)?;
    let mut columns = 0..0;
    while columns.end < heights.len() {
        run.check()?;
        let start = columns.end;
        let mut cells = 0;
        while heights.get(columns.end).is_some_and(|height| cells + height <= most) {
            cells += heights[columns.end];
            columns = start..columns.end + 1;
        }
        transposed.append(&transpose_columns(matrix, columns.clone(), cells)?)?;
        run.progress.advance(cells as u64);
    }
    transposed.finish(matrix.shape.rows)?;
    out.finish("matrix", &())?;
    Sparse::open(&Container::open(&path)?)
}

fn transpose_columns(matrix: &Sparse, columns: Range<usize>, cells: usize) -> Result<Rows> {
    let mut offsets = vec![0];
    let mut indices = Vec::with_capacity(cells);
    let mut values = Vec::with_capacity(cells);
    matrix.for_each_row(|row| {
        let index_of = |column| row.partition_point(|cell| (cell.column as usize) < column);
        let part = &row[index_of(columns.start)..index_of(columns.end)];
        indices.extend(part.iter().map(|cell| cell.column - columns.start as u32));
        values.extend(part.iter().map(|cell| cell.value));
        offsets.push(values.len());
        Ok(())
    })?;
    let shape = (matrix.shape.rows, columns.len());
    let by_columns = CsMatI::<f32, u32, usize>::new(shape, offsets, indices, values).to_csc();
    let mut rows = Rows::with_capacity(cells);
    for column in by_columns.outer_iterator() {
        rows.cells.extend(column.iter().map(|(row, &value)| Cell { column: row as u32, value }));
        rows.end_row();
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_that_takes_many_passes_gives_the_transpose() {
        let dense = nalgebra::DMatrix::from_fn(300, 900, |r, c| ((r * c + r) % 5) as f32);
        let (run, _folder) = crate::run::for_test(1, "22M");
        let transposed = transpose(&run, &Sparse::from_dense(&run, &dense), &run.scratch).unwrap();
        assert_eq!(transposed.to_dense(), dense.transpose());
    }
}
