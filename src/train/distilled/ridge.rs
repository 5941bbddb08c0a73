//! Ridge regression on a sparse matrix, by conjugate gradients. Each column of the targets is a problem of its own.

use fearless_simd::{Level, dispatch};

use crate::math::sparse::{Cell, Rows};

/// How many columns are solved together.
pub const LANES: usize = 16;
pub type Lanes = [f32; LANES];
/// The memory of a solution's row, with those of its four helpers.
pub const BYTES_PER_COLUMN: usize = 5 * size_of::<Lanes>() + size_of::<f32>();

/// Search is no better after more steps.
const STEPS: usize = 24;

#[inline(always)]
fn each(value: impl FnMut(usize) -> f32) -> Lanes {
    std::array::from_fn(value)
}

#[inline(always)]
fn product(row: &[Cell], vectors: &[Lanes]) -> Lanes {
    let add = |sum: Lanes, cell: &Cell| {
        each(|lane| sum[lane] + cell.value * vectors[cell.column as usize][lane])
    };
    row.iter().fold([0.0; LANES], add)
}

#[inline(always)]
fn spread(row: &[Cell], lanes: Lanes, sums: &mut [Lanes]) {
    for cell in row {
        let sum = &mut sums[cell.column as usize];
        *sum = each(|lane| sum[lane] + cell.value * lanes[lane]);
    }
}

/// Σ a b / divisor, for each lane.
#[inline(always)]
fn dots(a: &[Lanes], b: &[Lanes], divisor: impl Fn(usize) -> f32) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for (index, (a, b)) in a.iter().zip(b).enumerate() {
        (0..LANES).for_each(|lane| sums[lane] += f64::from(a[lane] * b[lane] / divisor(index)));
    }
    sums
}

/// A lane whose targets are met already has nothing to divide.
#[inline(always)]
fn ratios(a: [f64; LANES], b: [f64; LANES]) -> Lanes {
    each(|lane| if b[lane] > 1e-24 { (a[lane] / b[lane]) as f32 } else { 0.0 })
}

/// Minimizes |rows W − targets|² + penalty |W − prior|². `vectors` comes with the prior, and is left with W.
pub fn solve(rows: &Rows, targets: &[Lanes], penalty: f32, vectors: &mut [Lanes]) {
    dispatch!(Level::new(), _simd => {
        let mut diagonal = vec![penalty; vectors.len()];
        rows.cells.iter().for_each(|cell| diagonal[cell.column as usize] += cell.value * cell.value);
        let mut residuals = vec![[0.0; LANES]; vectors.len()];
        for (row, target) in rows.iter().zip(targets) {
            let fitted = product(row, vectors);
            spread(row, each(|lane| target[lane] - fitted[lane]), &mut residuals);
        }
        let mut directions = vec![[0.0; LANES]; vectors.len()];
        let mut images = directions.clone();
        let mut before = [0.0; LANES];
        for _ in 0..STEPS {
            let size = dots(&residuals, &residuals, |index| diagonal[index]);
            let kept = ratios(size, before);
            before = size;
            for (index, direction) in directions.iter_mut().enumerate() {
                *direction = each(|lane| residuals[index][lane] / diagonal[index] + kept[lane] * direction[lane]);
                images[index] = each(|lane| penalty * direction[lane]);
            }
            for row in rows.iter() {
                spread(row, product(row, &directions), &mut images);
            }
            let step = ratios(size, dots(&directions, &images, |_| 1.0));
            for (index, vector) in vectors.iter_mut().enumerate() {
                *vector = each(|lane| vector[lane] + step[lane] * directions[index][lane]);
                residuals[index] = each(|lane| residuals[index][lane] - step[lane] * images[index][lane]);
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;

    #[test]
    fn the_solution_is_that_of_the_normal_equations() {
        let noise = |a: usize, b: usize| ((a * 31 + b * b * 17 + a * b * 7) % 23) as f32 / 23.0;
        // No row has the last word, and the last lane has nothing to learn.
        let x =
            DMatrix::from_fn(
                60,
                40,
                |i, j| if j < 39 && noise(i, j) > 0.8 { noise(j, i) } else { 0.0 },
            );
        let y =
            DMatrix::from_fn(
                60,
                LANES,
                |i, j| if j < LANES - 1 { noise(i + 3, j) - 0.5 } else { 0.0 },
            );
        let prior =
            DMatrix::from_fn(40, LANES, |i, j| if j < LANES - 1 { noise(j, i + 5) } else { 0.0 });
        let normal = x.transpose() * &x + DMatrix::identity(40, 40) * 0.3;
        let exact = normal.cholesky().unwrap().solve(&(x.transpose() * &y + &prior * 0.3));

        let mut rows = Rows::default();
        for row in x.row_iter() {
            let cells = (0..).zip(&row).map(|(column, &value)| Cell { column, value });
            rows.cells.extend(cells.filter(|cell| cell.value != 0.0));
            rows.end_row();
        }
        let lanes = |matrix: &DMatrix<f32>| {
            Vec::from_iter(matrix.row_iter().map(|row| each(|lane| row[lane])))
        };
        let mut found = lanes(&prior);
        solve(&rows, &lanes(&y), 0.3, &mut found);
        for (found, exact) in found.as_flattened().iter().zip(lanes(&exact).as_flattened()) {
            assert!((found - exact).abs() < 1e-3, "{found} for {exact}");
        }
    }
}
