//! The kernels of a transformer.
//!
//! A library of matrix products would copy the weights into panels at each call, and choose its order of summation
//! by the matrices' shapes. Here the artifact has the panels, and each sum runs from its first term to its last. So one
//! short text is encoded at full speed, and to the same bits as in a batch.

use fearless_simd::{Level, dispatch};

use crate::math::simd;
use crate::math::wide::{self, Kernel, Wide};

/// The right factor of a product is stored in panels of so many columns, each of them row after row.
pub const PANEL: usize = 16;
/// How many rows of the left factor meet a panel at a time. With AVX2 their sums take 12 of the 16 registers.
const ROWS: usize = 6;

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub columns: usize,
    /// How far apart its rows start.
    pub stride: usize,
}

/// Lays a matrix out in panels. The last is filled up with zeros.
pub fn pack([rows, columns]: [usize; 2], value: impl Fn(usize, usize) -> f32, out: &mut Vec<f32>) {
    out.clear();
    out.resize(rows * columns.next_multiple_of(PANEL), 0.0);
    for (panel, first) in out.chunks_exact_mut(rows * PANEL).zip((0..).step_by(PANEL)) {
        for (row, line) in panel.chunks_exact_mut(PANEL).enumerate() {
            line.iter_mut().zip(first..columns).for_each(|(out, column)| *out = value(row, column));
        }
    }
}

/// Writes `left` times `panels`, plus a row of `biases`. The product has so many `columns`, and its rows in `out`
/// start `stride` apart.
pub fn multiply(
    left: Matrix,
    panels: &[f32],
    biases: Option<&[f32]>,
    out: &mut [f32],
    [columns, stride]: [usize; 2],
) {
    wide::run(Product { left, panels, biases, out, columns, stride });
}

struct Product<'a> {
    left: Matrix<'a>,
    panels: &'a [f32],
    biases: Option<&'a [f32]>,
    out: &'a mut [f32],
    columns: usize,
    stride: usize,
}

impl Kernel for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn run<W: Wide>(self, wide: W) {
        match PANEL / W::LANES {
            1 => self.in_vectors::<W, 1>(wide),
            2 => self.in_vectors::<W, 2>(wide),
            _ => self.in_vectors::<W, 4>(wide),
        }
    }
}

impl Product<'_> {
    /// A row of a panel has `N` vectors.
    #[inline(always)]
    fn in_vectors<W: Wide, const N: usize>(self, wide: W) {
        let Self { left, panels, biases, out, columns, stride } = self;
        let depth = left.columns;
        for (index, panel) in panels.chunks_exact(depth * PANEL).enumerate() {
            let first = index * PANEL;
            let bias = biases.map_or(&[0.0; PANEL][..], |biases| &biases[first..first + PANEL]);
            let bias: &[W::Lanes] = bytemuck::cast_slice(bias);
            let lines = &bytemuck::cast_slice::<_, [W::Lanes; N]>(panel)[..depth];
            // A short text would otherwise wait for each panel to come from memory.
            let next = panel.as_ptr().wrapping_add(panel.len());
            for top in (0..left.rows).step_by(ROWS) {
                let mut rows = [&left.values[..depth]; ROWS];
                let mut sums = [[wide.splat(0.0); N]; ROWS];
                for row in 0..ROWS {
                    rows[row] =
                        &left.values[(top + row).min(left.rows - 1) * left.stride..][..depth];
                    for part in 0..N {
                        sums[row][part] = wide.load(bias[part]);
                    }
                }
                for (at, line) in lines.iter().enumerate() {
                    simd::prefetch_far(next.wrapping_add(at * PANEL));
                    for (row, sums) in rows.iter().zip(&mut sums) {
                        let value = wide.splat(row[at]);
                        for (sum, &lanes) in sums.iter_mut().zip(line) {
                            *sum = wide.mul_add(value, wide.load(lanes), *sum);
                        }
                    }
                }
                let mut tile = [[0.0; PANEL]; ROWS];
                for (line, sums) in tile.iter_mut().zip(sums) {
                    for (lanes, sum) in bytemuck::cast_slice_mut(line).iter_mut().zip(sums) {
                        *lanes = wide.lanes(sum);
                    }
                }
                for (row, line) in (top..left.rows).zip(&tile) {
                    let out = &mut out[row * stride + first..];
                    match columns - first {
                        PANEL.. => out[..PANEL].copy_from_slice(line),
                        width => out[..width].copy_from_slice(&line[..width]),
                    }
                }
            }
        }
    }
}

/// Gives each row a mean of 0 and a variance of 1, and then the scales and shifts of `norm`.
pub fn normalize_rows(rows: &mut [f32], norm: &[f32], epsilon: f32) {
    let (scales, shifts) = norm.split_at(norm.len() / 2);
    let shares = vec![1.0 / scales.len() as f32; scales.len()];
    dispatch!(Level::new(), _simd => for row in rows.chunks_exact_mut(scales.len()) {
        let mean = simd::dot(row, &shares);
        row.iter_mut().for_each(|value| *value -= mean);
        let factor = 1.0 / (simd::dot(row, row) * shares[0] + epsilon).sqrt();
        for (value, (scale, shift)) in row.iter_mut().zip(scales.iter().zip(shifts)) {
            *value = *value * factor * scale + shift;
        }
    });
}

/// The length of the rows is a multiple of [`PANEL`].
pub fn softmax_rows(rows: &mut [f32], len: usize) {
    #[inline(always)]
    fn fold(row: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
        let mut lanes = [start; 8];
        for part in row.as_chunks::<8>().0 {
            lanes.iter_mut().zip(part).for_each(|(lane, &value)| *lane = join(*lane, value));
        }
        lanes.into_iter().fold(start, join)
    }
    dispatch!(Level::new(), _simd => for row in rows.chunks_exact_mut(len) {
        let most = fold(row, f32::MIN, |a, b| if a > b { a } else { b });
        row.iter_mut().for_each(|value| *value = decay(*value - most));
        let factor = 1.0 / fold(row, 0.0, |a, b| a + b);
        row.iter_mut().for_each(|value| *value *= factor);
    });
}

/// x Φ(x), with the normal distribution's tail from formula 26.2.17 of Abramowitz and Stegun.
pub fn gelu(values: &mut [f32]) {
    const TERMS: [f32; 5] = [1.330_274_5, -1.821_255_9, 1.781_477_9, -0.356_563_78, 0.319_381_54];
    dispatch!(Level::new(), _simd => for x in values {
        let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
        let series = t * TERMS[1..].iter().fold(TERMS[0], |sum, term| sum * t + term);
        let tail = 0.398_942_3 * decay(-0.5 * *x * *x) * series;
        *x *= if *x > 0.0 { 1.0 - tail } else { tail };
    });
}

/// eˣ for an x of at most 0, in plain arithmetic that the compiler vectorizes. It stops at e⁻⁴⁰, since processors
/// are slow with products that come near the least float.
#[inline(always)]
fn decay(x: f32) -> f32 {
    /// Adding it rounds a float to a whole number, which is then in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const TERMS: [f32; 6] = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let x = if x > -40.0 { x } else { -40.0 };
    let halvings = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (halvings - ROUNDER) * std::f32::consts::LN_2;
    let power = f32::from_bits(halvings.to_bits().wrapping_add(127) << 23);
    power * TERMS[1..].iter().fold(TERMS[0], |sum, term| sum * rest + term)
}

#[cfg(all(test, feature = "train"))]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::run::seeded(100))]
        #[test]
        fn a_product_is_that_of_three_plain_loops(rows in 1..15usize, depth in 1..40usize, columns in 1..40usize) {
            let left = Vec::from_iter((0..rows * (depth + 2)).map(|at| (at * 7 % 11) as f32 - 5.0));
            let right = |row: usize, column: usize| ((row * 3 + column * 5) % 13) as f32 - 6.0;
            let biases = Vec::from_iter((0..48).map(|column| column as f32));
            let mut panels = Vec::new();
            pack([depth, columns], right, &mut panels);
            let mut out = vec![-1.0; rows * (columns + 1)];
            let matrix = Matrix { values: &left, rows, columns: depth, stride: depth + 2 };
            multiply(matrix, &panels, Some(&biases), &mut out, [columns, columns + 1]);
            for (row, found) in out.chunks(columns + 1).enumerate() {
                let cell = |column| (0..depth).map(|at| left[row * (depth + 2) + at] * right(at, column)).sum::<f32>() + biases[column];
                prop_assert_eq!(found, Vec::from_iter((0..columns).map(cell).chain([-1.0])));
            }
        }
    }

    #[test]
    fn gelu_and_softmax_are_those_of_the_exact_functions() {
        let inputs = Vec::from_iter((-160..160).map(|step| step as f32 / 13.0));
        let [mut activated, mut shares] = [inputs.clone(), inputs.clone()];
        gelu(&mut activated);
        softmax_rows(&mut shares, inputs.len());
        let total: f32 = inputs.iter().map(|x| x.exp()).sum();
        for ((x, activated), share) in inputs.iter().zip(activated).zip(shares) {
            assert!(
                (activated - 0.5 * x * (1.0 + libm::erff(x / 2f32.sqrt()))).abs() < 1e-5,
                "{x}"
            );
            assert!((share * total / x.exp() - 1.0).abs() < 2e-5, "{x}");
        }
    }
}
