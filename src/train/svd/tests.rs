//! Tests of the randomized SVD against an exact one, and of its kernels against sprs.

use nalgebra::DMatrix;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

use super::product::Product;
use super::tall::Frame;
use super::*;
use crate::math::sparse::{Cell, Rows};
use crate::models::tfidf::{Idf, Norm, Tf, TfIdf};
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

fn factors(path: &Path) -> (Report, DMatrix<f64>) {
    let factors = Factors::open(path).unwrap();
    let mut values = Vec::new();
    for window in factors.windows().unwrap() {
        factors.for_each_row(&window, |row| values.extend_from_slice(row)).unwrap();
    }
    let rank = factors.report.singular_values.len();
    (factors.report, DMatrix::from_row_slice(values.len() / rank, rank, &values).cast())
}

fn lay_out(run: &Run, dense: &DMatrix<f32>) -> Operand {
    let source = Source::Transposed(Transposed::from_dense(dense, &run.scratch));
    run.install(|| Operand::lay_out(run, &source, &run.scratch)).unwrap()
}

fn factorize(
    dense: &DMatrix<f32>,
    side: Side,
    settings: &Settings,
    threads: usize,
) -> (Report, DMatrix<f64>) {
    let (run, _folder) = crate::run::for_test(threads, "4G");
    let path = run.scratch.join("svd");
    let out = Writer::create(&path, &run.scratch).unwrap();
    let saved = Checkpoint::new(&run, &run.scratch.join("saved"));
    let matrix = lay_out(&run, dense);
    run.install(|| {
        factor(
            &run,
            &matrix,
            side == Side::Rows,
            settings,
            Start { checkpoint: saved, parent: None },
            out,
        )
    })
    .unwrap();
    factors(&path)
}

#[test]
fn a_wide_matrix_is_transposed_in_spills_and_gives_the_exact_vectors_of_its_columns() {
    let mut random = Stream::seed_from_u64(4);
    let mut word = |line: usize| 3000f64.powf(random.random()) as usize + line % 5 * 40;
    let lines = Vec::from_iter((0..40).map(|line| Vec::from_iter((0..9000).map(|_| word(line)))));
    let text = lines
        .iter()
        .map(|words| String::from_iter(words.iter().map(|it| format!("w{it} "))) + "\n");
    let (run, _folder) = crate::run::for_test(3, "1G");
    let corpus = crate::train::corpus::tests::corpus(&run, &String::from_iter(text));
    let mut dense = DMatrix::<f64>::zeros(40, corpus.vocabulary.len());
    for (row, words) in lines.iter().enumerate() {
        let id = |word| corpus.vocabulary.id(&format!("w{word}")).unwrap().unwrap().index();
        words.iter().for_each(|word| dense[(row, id(word))] += 1.0);
    }
    let matrix = Matrix::Documents(TfIdf { tf: Tf::Raw, idf: Idf::None, norm: Norm::None });
    let path = run.scratch.join("svd");
    let out = Writer::create(&path, &run.scratch).unwrap();
    let saved = Checkpoint::new(&run, &run.scratch.join("saved"));
    let settings = Settings { rank: 5, ..PRECISE };
    run.install(|| {
        write(
            &run,
            (matrix, &corpus.path),
            Side::Columns,
            &settings,
            Start { checkpoint: saved, parent: None },
            out,
        )
    })
    .unwrap();
    let (_, vectors) = factors(&path);
    let cosines = (dense.svd(false, true).v_t.unwrap() * vectors).rows(0, 5).diagonal();
    assert!(cosines.iter().all(|cosine| (cosine.abs() - 1.0).abs() < 1e-3), "{cosines}");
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
    for (dense, side) in [(dense, Side::Columns), (sample(3000, 2500, 6), Side::Rows)] {
        let (_, one) = factorize(&dense, side, &settings, 1);
        assert!(
            [2, 7, 64].iter().all(|&threads| one == factorize(&dense, side, &settings, threads).1)
        );
        assert!(side == Side::Rows || one.column_iter().all(|vector| vector[vector.iamax()] > 0.0));
    }
}

proptest! {
    #![proptest_config(crate::run::seeded(10))]
    #[test]
    fn the_kernels_agree_with_the_products_of_sprs(rows in 1..1500usize, columns in 1..140usize, seed: u64, tiled: bool) {
        let (run, _folder) = crate::run::for_test(1, "1G");
        let dense = sample(rows, columns, seed).map(|value| if tiled { value + 0.01 } else { value });
        let width = 5 * kernel::UNIT;
        let operand = lay_out(&run, &dense);
        let values = sample(width, columns, !seed);
        let q = values.as_slice();
        let fill = |frame: Frame| frame.fill(&run, &run.scratch, |_, leaf| {
            leaf.copy_from_slice(q);
            Ok(())
        });
        let blocks = Vec::from_iter(Frame::cut(columns, width, 1).map(|frame| fill(frame).unwrap()));
        let cut = Cut::frugal(columns, width, operand.whole.blocks.len()).for_run(&run, operand.is_tiled);
        let demand = run.narrow(cut.need(false), "to test").unwrap();
        let y = Product::of(&run, (cut, demand), &operand.whole, super::product::Factor::Right((&blocks).into()), -0.5, &run.scratch).unwrap();
        let y = y.rows(0..columns, q).unwrap();
        let panel = tall::panel(&blocks, &(32..96)).unwrap();
        let mut projected = Vec::new();
        let mut space = operand::Block::space(64).unwrap();
        for block in operand.whole.blocks.concat() {
            projected.extend_from_slice(block.multiply(kernel::Panel { data: &panel, width: 64 }, &mut space).unwrap());
        }

        let sprs = |shape: (usize, usize), value: &dyn Fn(usize, usize) -> f32| {
            let mut triplets = sprs::TriMat::new(shape);
            (0..shape.0).for_each(|r| (0..shape.1).for_each(|c| triplets.add_triplet(r, c, value(r, c))));
            triplets.to_csr::<usize>()
        };
        let a = sprs((rows, columns), &|r, c| dense[(r, c)]);
        let aq = &a * &sprs((columns, width), &|r, c| q[r * width + c]);
        for (expected, (r, c)) in aq.iter().filter(|(_, (_, c))| (32..96).contains(c)) {
            prop_assert!((projected[r * 64 + c - 32] - expected).abs() < 1e-3);
        }
        for (expected, (r, c)) in (&a.transpose_view() * &aq).iter() {
            prop_assert!((y[r * width + c] + 0.5 * q[r * width + c] - expected).abs() < 1e-3);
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

proptest! {
    #![proptest_config(crate::run::seeded(20))]
    #[test]
    fn a_tile_has_each_cell_once(rows in 1..900usize, columns in 1..5000usize, seed: u64) {
        let mut random = Stream::seed_from_u64(seed);
        let mut matrix = Rows::default();
        let mut expected = Vec::new();
        for row in 0..rows as u16 {
            for column in (0..columns as u32).filter(|&it| random.random_bool(9.0 / (9.0 + f64::from(it)))) {
                matrix.cells.push(Cell { column, value: expected.len() as f32 });
                expected.push((expected.len(), row, column));
            }
            matrix.end_row();
        }
        let mut tiler = tiles::Tiler::new(columns);
        for _ in 0..2 {
            let tile = tiler.tile(&matrix);
            let of_items = tile.runs.iter().flat_map(|run| std::iter::repeat_n(run.column, run.len.into()));
            let mut found = Vec::from_iter(tile.items.iter().zip(of_items).map(|(it, column)| (it.value as usize, it.row, column)));
            found.sort_unstable();
            prop_assert_eq!(&found, &expected);
        }
    }
}

/// Enough rows for a sample, of length 1. Each has a few of the first `columns` of 150.
fn many_rows(columns: usize) -> DMatrix<f32> {
    let mut random = Stream::seed_from_u64(9);
    let mut dense = DMatrix::zeros(60_000, 150);
    for mut row in dense.row_iter_mut() {
        (0..4).for_each(|_| row[(columns as f64 * random.random::<f64>().powi(2)) as usize] += 1.0);
        row.normalize_mut();
    }
    dense
}

fn exact_values(dense: &DMatrix<f32>) -> Vec<f64> {
    let wide = dense.clone().cast::<f64>();
    let mut squares = (wide.transpose() * &wide).symmetric_eigenvalues().as_slice().to_vec();
    squares.sort_by(|a, b| b.total_cmp(a));
    squares.into_iter().map(f64::sqrt).collect()
}

#[test]
fn passes_over_a_sample_spare_whole_ones_and_leave_the_result_exact() {
    let dense = many_rows(150);
    let exact = exact_values(&dense);
    for (tolerance, most_passes, error) in [(0.07, 2, 5e-3), (1e-5, 60, 1e-4)] {
        let settings = Settings { tolerance, ..PRECISE };
        let (report, vectors) = factorize(&dense, Side::Columns, &settings, 1);
        assert!(report.converged && report.passes <= most_passes, "{report:?}");
        let shares = report.singular_values.iter().zip(&exact).map(|(found, exact)| found / exact);
        assert!(
            shares.into_iter().all(|share| (1.0 - error..1.0 + 1e-6).contains(&share)),
            "{report:?}"
        );
        assert!(vectors == factorize(&dense, Side::Columns, &settings, 7).1);
    }
}

#[test]
fn a_vector_that_only_rows_outside_the_sample_make_is_found() {
    let outside =
        (0..).filter(|&row| !crate::run::random::mix(row).is_multiple_of(sample::ONE_IN as u64));
    // In the first matrix a few rows are heavy. In the second, the heavy columns have a low rank.
    let mut heavy_row = many_rows(149);
    let mut low_rank = many_rows(2);
    for column in 2..140 {
        let copy = low_rank.column(column % 2).clone_owned();
        low_rank.set_column(column, &copy);
    }
    low_rank.row_iter_mut().for_each(|mut row| _ = row.normalize_mut());
    for (row, column) in outside.zip((145..150).cycle()).take(300) {
        heavy_row.row_mut(row as usize).fill(0.0);
        heavy_row[(row as usize, 149)] = 10.0;
        low_rank.row_mut(row as usize).fill(0.0);
        low_rank[(row as usize, column)] = 1.0;
    }
    for (dense, rank) in [(heavy_row, 12), (low_rank, 7)] {
        let (report, _) =
            factorize(&dense, Side::Columns, &Settings { tolerance: 0.07, ..PRECISE }, 2);
        assert_eq!(report.singular_values.len(), rank);
        let mut both = report.singular_values.iter().zip(exact_values(&dense));
        assert!(both.all(|(found, exact)| (found / exact - 1.0).abs() < 0.05), "{report:?}");
    }
}
