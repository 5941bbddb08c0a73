//! The eigenpairs of a small symmetric matrix, by Householder reflections and then the implicit QL method.
//!
//! This is the one step of a pass that threads cannot share. It works on whole rows, so that the compiler vectorizes
//! it.

use fearless_simd::{Level, dispatch};
use nalgebra::DMatrix;

/// The QL method takes two or three rounds for a value. With NaN in the matrix it would never end.
const MAX_ROUNDS: usize = 60;

/// The leading eigenpairs of a symmetric matrix, largest first.
pub struct Eigen {
    pub values: Vec<f64>,
    vectors: DMatrix<f64>,
}

impl Eigen {
    /// The pairs whose value is above `share` of the largest.
    pub fn above(matrix: &DMatrix<f64>, share: f64) -> Self {
        let n = matrix.nrows();
        let mut rows = matrix.as_slice().to_vec();
        let (values, vectors) = dispatch!(Level::new(), _simd => decompose(&mut rows, n));
        let floor = values.iter().copied().fold(0.0, f64::max) * share;
        let mut order = Vec::from_iter((0..n).filter(|&i| values[i] > floor));
        order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        let vectors = DMatrix::from_vec(n, n, vectors).select_columns(&order);
        Self { values: order.iter().map(|&i| values[i]).collect(), vectors }
    }

    pub fn truncate(&mut self, len: usize) {
        self.values.truncate(len);
    }

    /// W Λ^(−1/2). If this matrix is XᵀX, then X times that has orthonormal columns.
    pub fn whitening(&self) -> DMatrix<f64> {
        let scales = Vec::from_iter(self.values.iter().map(|value| 1.0 / value.sqrt()));
        let scaled = |row, column: usize| self.vectors[(row, column)] * scales[column];
        DMatrix::from_fn(self.vectors.nrows(), self.values.len(), scaled)
    }
}

/// The values in no order, and their vectors as rows.
#[inline(always)]
fn decompose(rows: &mut [f64], n: usize) -> (Vec<f64>, Vec<f64>) {
    let (mut diagonal, mut beside) = tridiagonalize(rows, n);
    let mut vectors = vec![0.0; n * n];
    (0..n).for_each(|i| vectors[i * n + i] = 1.0);
    for k in (0..n).rev() {
        let normal = &rows[k * n..][k + 1..n];
        for row in vectors.chunks_exact_mut(n).skip(k + 1) {
            let scale = 2.0 * dot(&row[k + 1..], normal);
            row[k + 1..].iter_mut().zip(normal).for_each(|(x, v)| *x -= scale * v);
        }
    }
    diagonalize(&mut diagonal, &mut beside, &mut vectors);
    (diagonal, vectors)
}

/// Returns the diagonal and the entries beside it. Right of the diagonal, row k is left with the unit normal of the
/// kth reflection.
#[inline(always)]
fn tridiagonalize(rows: &mut [f64], n: usize) -> (Vec<f64>, Vec<f64>) {
    let mut diagonal = vec![0.0; n];
    let mut beside = vec![0.0; n];
    let mut image = Vec::new();
    for k in 0..n {
        let (row, below) = rows[k * n..].split_at_mut(n);
        diagonal[k] = row[k];
        let normal = &mut row[k + 1..];
        let length = dot(normal, normal).sqrt();
        if length == 0.0 {
            continue;
        }
        beside[k] = -length.copysign(normal[0]);
        normal[0] -= beside[k];
        let scale = 1.0 / dot(normal, normal).sqrt();
        normal.iter_mut().for_each(|v| *v *= scale);
        image.clear();
        for row in below.chunks_exact(n) {
            image.push(dot(&row[k + 1..], normal));
        }
        let along = dot(&image, normal);
        image.iter_mut().zip(&*normal).for_each(|(w, v)| *w = 2.0 * (*w - along * v));
        for (i, row) in below.chunks_exact_mut(n).enumerate() {
            let (own_normal, own_image) = (normal[i], image[i]);
            for ((x, v), w) in row[k + 1..].iter_mut().zip(&*normal).zip(&image) {
                *x -= own_normal * w + own_image * v;
            }
        }
    }
    (diagonal, beside)
}

/// Rotates a tridiagonal matrix until `diagonal` has its eigenvalues, and rotates the rows of `vectors` with it.
#[inline(always)]
fn diagonalize(diagonal: &mut [f64], beside: &mut [f64], vectors: &mut [f64]) {
    let n = diagonal.len();
    let largest = diagonal.iter().chain(&*beside).fold(0.0, |most: f64, x| most.max(x.abs()));
    let negligible = f64::EPSILON * largest;
    for first in 0..n {
        for _ in 0..MAX_ROUNDS {
            let last = (first..n).find(|&i| beside[i].abs() <= negligible).unwrap_or(n - 1);
            if last == first {
                break;
            }
            // Wilkinson's shift: the eigenvalue of the leading 2 × 2 block that is nearer to its first entry.
            let gap = (diagonal[first + 1] - diagonal[first]) / (2.0 * beside[first]);
            let root = (gap * gap + 1.0).sqrt().copysign(gap);
            let mut pivot = diagonal[last] - diagonal[first] + beside[first] / (gap + root);
            let mut sine = 1.0;
            let mut cosine = 1.0;
            let mut moved = 0.0;
            for i in (first..last).rev() {
                let bulge = sine * beside[i];
                let kept = cosine * beside[i];
                let radius = (bulge * bulge + pivot * pivot).sqrt();
                beside[i + 1] = radius;
                (sine, cosine) =
                    if radius > 0.0 { (bulge / radius, pivot / radius) } else { (0.0, 1.0) };
                let lower = diagonal[i + 1] - moved;
                let mixed = (diagonal[i] - lower) * sine + 2.0 * cosine * kept;
                moved = sine * mixed;
                diagonal[i + 1] = lower + moved;
                pivot = cosine * mixed - kept;
                let (upper, lower) = vectors[i * n..][..2 * n].split_at_mut(n);
                for (x, y) in upper.iter_mut().zip(lower) {
                    (*x, *y) = (cosine * *x - sine * *y, sine * *x + cosine * *y);
                }
            }
            diagonal[first] -= moved;
            beside[first] = pivot;
            beside[last] = 0.0;
        }
    }
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (a, rest_of_a) = a.as_chunks::<16>();
    let (b, rest_of_b) = b.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest = rest_of_a.iter().zip(rest_of_b).map(|(a, b)| a * b);
    sums.into_iter().chain(rest).sum()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::run::random::Stream;

    #[test]
    fn the_pairs_agree_with_nalgebra_at_any_rank_and_scale() {
        let mut random = Stream::seed_from_u64(1);
        for (n, rank, decay) in
            [(1, 1, 1.0), (2, 2, 1.0), (50, 50, 1.0), (70, 70, 0.85), (64, 5, 1.0)]
        {
            let entry =
                |_, column| (random.random::<f64>() - 0.5) * f64::powi(decay, column as i32);
            let factor = DMatrix::from_fn(n, rank, entry);
            let matrix = &factor * factor.transpose();
            let Eigen { values, vectors } = Eigen::above(&matrix, 1e-12);
            let mut exact = matrix.symmetric_eigenvalues().as_slice().to_vec();
            exact.sort_by(|a, b| b.total_cmp(a));
            assert_eq!(values.len(), exact.iter().filter(|&&it| it > 1e-12 * exact[0]).count());
            assert!(
                values.iter().zip(&exact).all(|(a, b)| (a - b).abs() < 1e-13 * exact[0]),
                "{n}"
            );
            let diagonal = DMatrix::from_diagonal(&values.clone().into());
            assert!((&matrix * &vectors - &vectors * diagonal).amax() < 1e-13 * exact[0], "{n}");
            assert!((vectors.transpose() * &vectors).is_identity(1e-13), "{n}");
        }
        assert_eq!(Eigen::above(&DMatrix::identity(9, 9), 0.5).values, [1.0; 9]);
        assert!(Eigen::above(&DMatrix::zeros(0, 0), 0.5).values.is_empty());
    }
}
