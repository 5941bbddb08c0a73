//! Tests of the randomized SVD against an exact one, and of its kernels against sprs.

use proptest::prelude::*;
use rand::SeedableRng;

use super::*;
use crate::run::random::Stream;

const PRECISE: Settings =
    Settings { rank: 12, oversample: 10, tolerance: 1e-5, max_passes: 60, seed: 1 };

/// A tenth of the cells are set, and the early columns are heavier, as the common words are.
fn sample(rows: usize, columns: usize, seed: u64) -> DMatrix<f32> {
    let mut random = Stream::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, column| {
        let value = random.random::<f32>() / (column as f32 + 5.0).sqrt();
        if random.random_bool(0.1) { value } else { 0.0 }
    })
}

fn factorize(
    dense: &DMatrix<f32>,
    side: Side,
    settings: &Settings,
    threads: usize,
) -> (Report, DMatrix<f64>) {
    let (run, _folder) = crate::run::for_test(threads, "1G");
    let path = run.scratch.join("svd");
    let out = Writer::create(&path, &run.scratch).unwrap();
    let saved = Checkpoint::new(&run, &run.scratch.join("saved"));
    run.install(|| write(&run, &Sparse::from_dense(&run, dense), side, settings, saved, out))
        .unwrap();
    let Factors { report, vectors } = Factors::open(&path).unwrap();
    let rank = report.singular_values.len();
    let vectors = DMatrix::from_row_slice(vectors.len() / rank, rank, vectors.all().unwrap());
    (report, vectors.cast())
}

#[test]
fn values_and_vectors_agree_with_an_exact_svd() {
    for (rows, columns) in [(400, 150), (150, 400), (200, 20), (20, 515)] {
        let dense = sample(rows, columns, 7);
        let exact = dense.clone().cast::<f64>().svd(true, true);
        let sides =
            [(Side::Rows, exact.u.unwrap()), (Side::Columns, exact.v_t.unwrap().transpose())];
        for (side, exact_vectors) in sides {
            let (report, vectors) = factorize(&dense, side, &PRECISE, 2);
            assert!(report.converged && report.singular_values.len() == 12);
            assert!(
                (report.squared_norm / exact.singular_values.norm_squared() - 1.0).abs() < 1e-6
            );
            for (i, value) in report.singular_values.iter().enumerate() {
                assert!((value / exact.singular_values[i] - 1.0).abs() < 1e-4, "value {i}");
                let cosine = vectors.column(i).dot(&exact_vectors.column(i)).abs();
                assert!((cosine - 1.0).abs() < 1e-3, "{rows} x {columns}, vector {i}: {cosine}");
                assert!(report.residuals[i] < 0.01);
            }
        }
    }
}

#[test]
fn a_matrix_of_low_rank_gives_that_many_vectors() {
    let mut random = Stream::seed_from_u64(3);
    let mut factor = |rows, columns| DMatrix::from_fn(rows, columns, |_, _| random.random::<f32>());
    for columns in [20, 300] {
        let dense = factor(500, 5) * factor(5, columns);
        let (report, _) = factorize(&dense, Side::Columns, &PRECISE, 1);
        let exact = dense.cast::<f64>().singular_values();
        assert!(report.converged && report.singular_values.len() == 5, "{report:?}");
        assert!(report.singular_values.iter().zip(&exact).all(|(a, b)| (a / b - 1.0).abs() < 1e-3));
    }
}

#[test]
fn light_columns_are_not_lost_beside_very_heavy_ones() {
    let mut dense = sample(400, 150, 7);
    dense.columns_mut(0, 2).scale_mut(100.0);
    let (report, _) = factorize(&dense, Side::Columns, &PRECISE, 1);
    let exact = dense.cast::<f64>().singular_values();
    assert_eq!(report.singular_values.len(), 12);
    assert!(report.singular_values.iter().zip(&exact).all(|(a, b)| (a / b - 1.0).abs() < 0.02));
}

#[test]
fn a_loose_result_says_so_and_never_overstates() {
    let dense = sample(400, 150, 7);
    let exact = dense.clone().cast::<f64>().singular_values();
    let (report, _) = factorize(&dense, Side::Columns, &Settings { max_passes: 2, ..PRECISE }, 1);
    assert!(!report.converged && report.residuals[11] > 0.05);
    assert!(
        report.singular_values.iter().zip(&exact).all(|(found, exact)| found / exact < 1.0 + 1e-6)
    );
}

#[test]
fn stripes_give_the_same_bits_on_any_number_of_threads_and_signs_are_fixed() {
    let dense = sample(120_000, 100, 5);
    let settings = Settings { rank: 40, max_passes: 3, ..PRECISE };
    let (_, one) = factorize(&dense, Side::Columns, &settings, 1);
    assert_eq!(one, factorize(&dense, Side::Columns, &settings, 7).1);
    assert!(one.column_iter().all(|vector| vector[vector.iamax()] > 0.0));
}

proptest! {
    #![proptest_config(crate::run::seeded(10))]
    #[test]
    fn the_kernels_agree_with_the_products_of_sprs(rows in 1..1500usize, columns in 1..90usize, seed: u64, tiled: bool) {
        let (run, _folder) = crate::run::for_test(1, "1G");
        let dense = sample(rows, columns, seed);
        let width = 5 * kernel::UNIT;
        let matrix = Sparse::from_dense(&run, &dense);
        let tiles = || tiles::Tiles::of(&run, 1, &matrix, &run.scratch).unwrap();
        let operand = if tiled { Operand::Tiles(tiles()) } else { Operand::Rows(matrix.clone(), matrix.spans().unwrap()) };
        let mut q = Tall::zeroed(columns, width).unwrap();
        let mut z = Tall::zeroed(columns, width).unwrap();
        q.data.copy_from_slice(sample(width, columns, !seed).as_slice());
        product::gram(&run, 1, &operand, &q, -0.5, &mut z).unwrap();
        let mut projected = Vec::new();
        product::project(&run, 1, &tiles(), &q, width, |rows| {
            projected.extend_from_slice(rows);
            Ok(())
        }).unwrap();

        let sprs = |shape: (usize, usize), value: &dyn Fn(usize, usize) -> f32| {
            let mut triplets = sprs::TriMat::new(shape);
            (0..shape.0).for_each(|r| (0..shape.1).for_each(|c| triplets.add_triplet(r, c, value(r, c))));
            triplets.to_csr::<usize>()
        };
        let a = sprs((rows, columns), &|r, c| dense[(r, c)]);
        let aq = &a * &sprs((columns, width), &|r, c| q.data[r * width + c]);
        for (expected, (r, c)) in aq.iter() {
            prop_assert!((projected[r * width + c] - expected).abs() < 1e-3);
        }
        for (expected, (r, c)) in (&a.transpose_view() * &aq).iter() {
            prop_assert!((z.data[r * width + c] + 0.5 * q.data[r * width + c] - expected).abs() < 1e-3);
        }
    }
}

#[test]
fn a_flat_spectrum_survives_the_largest_shift() {
    // 64 equal values fill Q exactly, and the rest lie well below them.
    let value = |at: usize| if at < 64 { 1.0 } else { 0.5 };
    let dense =
        DMatrix::from_fn(300, 300, |row, column| if row == column { value(row) } else { 0.0 });
    for dense in [dense, DMatrix::identity(300, 300)] {
        let (report, _) = factorize(&dense, Side::Columns, &Settings { rank: 40, ..PRECISE }, 1);
        assert!(report.converged && report.singular_values.len() == 40, "{report:?}");
        assert!(
            report.singular_values.iter().all(|value| (value - 1.0).abs() < 1e-4),
            "{report:?}"
        );
    }
}
