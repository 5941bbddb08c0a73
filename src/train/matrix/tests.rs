//! Tests of the co-occurrence, PMI and tf-idf matrices against brute force and their formulas.

use std::path::{Path, PathBuf};

use nalgebra::DMatrix;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

use super::counts::{Counts, CountsIndex};
use super::pmi::PmiMatrix;
use super::tfidf::TfIdfMatrix;
use super::weighted::Weighted;
use super::*;
use crate::math::sparse::Cell;
use crate::models::WordId;
use crate::models::tfidf::{Idf, Norm, Tf, TfIdf};
use crate::run::random::Stream;
use crate::run::task::Task;
use crate::run::{self, Run};
use crate::store::{Parts, SegmentWriter};
use crate::train::corpus::Corpus;
use crate::train::corpus::tests::{corpus, output};

fn rows(matrix: &dyn Weighted) -> Vec<Vec<Cell>> {
    let mut tally = Tally::new(matrix.shape().columns);
    let spans = matrix.spans(7, 1000).unwrap().into_iter();
    spans
        .flat_map(|span| {
            Vec::from_iter(matrix.rows(&span, &mut tally).unwrap().iter().map(Vec::from))
        })
        .collect()
}

fn dense(rows: &[Vec<Cell>], columns: usize) -> DMatrix<f32> {
    let mut dense = DMatrix::zeros(rows.len(), columns);
    for (row, cells) in rows.iter().enumerate() {
        assert!(cells.is_sorted_by(|a, b| a.column < b.column));
        cells.iter().for_each(|cell| dense[(row, cell.column as usize)] = cell.value);
    }
    dense
}

fn counted(path: &Path) -> DMatrix<f32> {
    let counts = Counts::open(path).unwrap();
    let mut rows = Vec::new();
    let add = |row: &[Cell]| {
        rows.push(row.to_vec());
        Ok(())
    };
    counts.scan(add).unwrap();
    dense(&rows, counts.shape.columns)
}

fn pmi_of(path: &Path, settings: pmi::Settings) -> DMatrix<f64> {
    let matrix = PmiMatrix::new(Counts::open(path).unwrap(), settings).unwrap();
    dense(&rows(&matrix), matrix.shape().columns).cast()
}

fn tfidf_of(corpus: &Corpus, scheme: TfIdf) -> Vec<Vec<Cell>> {
    rows(&TfIdfMatrix::new(Corpus::open(&corpus.path).unwrap(), scheme).unwrap())
}

fn count(run: &Run, corpus: &Corpus, settings: &cooccurrence::Settings) -> PathBuf {
    let (out, path) = output(run, "counts");
    run.install(|| cooccurrence::write(run, corpus, settings, out)).unwrap();
    path
}

/// Sentences of skewed word numbers, and their text.
fn sentences(count: usize, words: f64) -> (Vec<Vec<String>>, String) {
    let mut random = Stream::seed_from_u64(1);
    let mut sentence = |_| {
        let len = random.random_range(1..20);
        Vec::from_iter((0..len).map(|_| format!("w{}", words.powf(random.random()) as u32)))
    };
    let sentences = Vec::from_iter((0..count).map(&mut sentence));
    let ending = |n: usize| [" . ", "\n"][n % 2];
    let text = sentences.iter().enumerate().map(|(n, s)| s.join(" ") + ending(n)).collect();
    (sentences, text)
}

#[test]
fn cooccurrence_counts_match_brute_force_under_any_budget() {
    let (sentences, text) = sentences(30_000, 900.0);
    let (run, _folder) = run::for_test(1, "1G");
    let corpus = corpus(&run, &text);
    let id = |word: &String| corpus.vocabulary.id(word).unwrap().unwrap().index();
    for (window, features, directional) in [(3, 700, true), (5, 10_000, false)] {
        let settings = cooccurrence::Settings { window, features, directional };
        let shape = settings.shape(&corpus.outline);
        let mut expected = DMatrix::zeros(shape.rows, shape.columns);
        for sentence in sentences.iter().map(|words| Vec::from_iter(words.iter().map(id))) {
            for (i, j) in (0..sentence.len()).flat_map(|i| (0..sentence.len()).map(move |j| (i, j)))
            {
                if (1..=window).contains(&i.abs_diff(j)) && sentence[j] < features {
                    let column = if directional {
                        2 * sentence[j] + usize::from(j > i)
                    } else {
                        sentence[j]
                    };
                    expected[(sentence[i], column)] += 1.0;
                }
            }
        }
        for (threads, memory) in [(1, "1G"), (7, "1G"), (1, "37.5M")] {
            let (run, _folder) = run::for_test(threads, memory);
            assert!(counted(&count(&run, &corpus, &settings)) == expected, "{threads} {memory}");
        }
    }
}

#[test]
fn pmi_follows_its_formula() {
    let (run, _folder) = run::for_test(2, "1G");
    let corpus = corpus(&run, &sentences(300, 40.0).1);
    let file = count(
        &run,
        &corpus,
        &cooccurrence::Settings { window: 2, features: 30, directional: true },
    );
    let counts = counted(&file).cast::<f64>();
    for (positive, smoothing, shift) in [(false, 1.0, 1.0), (true, 0.75, 1.0), (true, 0.75, 2.0)] {
        let settings = pmi::Settings { positive, smoothing, shift };
        let contexts = counts.row_sum().map(|n| n.powf(smoothing));
        let expected = counts.map_with_location(|w, c, n| {
            let pmi = (n / counts.row(w).sum() / (contexts[c] / contexts.sum()) / shift).ln();
            if n == 0.0 || positive && pmi < 0.0 { 0.0 } else { pmi }
        });
        assert!((pmi_of(&file, settings) - expected).amax() < 1e-5);
    }
}

#[test]
fn tfidf_variants_of_a_small_case() {
    let (run, _folder) = run::for_test(2, "1G");
    let corpus = corpus(&run, "a a a a b\n\na c\na c");
    let ln2 = 2f32.ln();
    let ln3 = 3f32.ln();
    let length = 4f32.hypot(1.0 + ln2);
    for (tf, idf, norm, a, b) in [
        (Tf::Raw, Idf::Smooth, Norm::L2, 4.0 / length, (1.0 + ln2) / length),
        (Tf::Log, Idf::None, Norm::None, 1.0 + 2.0 * ln2, 1.0),
        (Tf::Sqrt, Idf::None, Norm::L1, 2.0 / 3.0, 1.0 / 3.0),
        (Tf::Binary, Idf::Probabilistic, Norm::None, 0.0, ln2),
        (Tf::Augmented, Idf::Plain, Norm::None, 0.0, 0.625 * ln3),
    ] {
        let scheme = TfIdf { tf, idf, norm };
        let matrix = tfidf_of(&corpus, scheme);
        let first = dense(&matrix, 3).row(0).into_owned();
        assert!((first[0] - a).abs() + first[1].abs() + (first[2] - b).abs() < 1e-6, "{scheme:?}");
        assert!(matrix.len() == 4 && matrix[1].is_empty());

        let weights = idf.weights(&corpus).unwrap();
        let query = scheme.row(&[0, 2, 0, 0, 0].map(WordId), |word| Ok(weights[word as usize]));
        assert_eq!(query.unwrap(), matrix[0]);
    }
}

#[test]
fn a_document_longer_than_a_window_is_counted_whole() {
    let (run, _folder) = run::for_test(2, "1G");
    let corpus = corpus(&run, &format!("b\n{}\nb", "a a b ".repeat(400_000)));
    let matrix = tfidf_of(&corpus, TfIdf { tf: Tf::Raw, idf: Idf::None, norm: Norm::None });
    let expected = DMatrix::from_row_slice(3, 2, &[0.0, 1.0, 800_000.0, 400_000.0, 0.0, 1.0]);
    assert_eq!(dense(&matrix, 2), expected);
}

#[test]
fn made_up_counts_past_32_bits_and_past_what_f32_can_add_give_the_right_pmi() {
    let (run, _folder) = run::for_test(1, "1G");
    // Each of 1000 stretches has these counts. Added up in f32, the ones would be lost.
    let count = |row: usize, column: usize| {
        if row == 0 || column == 0 { 3u64 << (24 + (row + column) % 7) } else { 1 }
    };
    let side = 300;
    let mut segment = Vec::new();
    let mut tally = Tally::new(side);
    for row in 0..side {
        (0..side).for_each(|column| tally.add(column as u32, count(row, column)));
        segment::write_row(&mut segment, &mut tally, |_, _| true);
    }
    let mut spill = SegmentWriter::create(&run.scratch).unwrap();
    spill.push(&segment).unwrap();
    let stretches =
        crate::store::SegmentsList::new(&vec![spill.finish().unwrap(); 1000], &run.scratch)
            .unwrap();
    let (out, file) = output(&run, "counts");
    let parts = Parts::beside(&out).unwrap();
    let merge = cooccurrence::MergeBands {
        stretches,
        bands: vec![(0, side)],
        columns: side,
        parts,
        part: 0,
    };
    let mut index = CountsIndex::new(side);
    index.add_part(merge.run(&run).unwrap());
    index.finish(out).unwrap();
    let settings = pmi::Settings { positive: false, smoothing: 1.0, shift: 1.0 };

    let exact = DMatrix::from_fn(side, side, |row, column| 1000.0 * count(row, column) as f64);
    assert_eq!(counted(&file).cast::<f64>(), exact);
    let sums = exact.row_sum();
    let total = exact.sum();
    let stored = Counts::open(&file).unwrap().column_sums;
    assert!(stored.all().unwrap().iter().map(|&sum| sum as f64).eq(sums.iter().copied()));
    let expected = exact.map_with_location(|w, c, n| (n * total / (sums[w] * sums[c])).ln());
    assert!((pmi_of(&file, settings) - expected).amax() < 1e-5);
}

proptest! {
    #![proptest_config(run::seeded(30))]
    #[test]
    fn documents_of_any_length_are_counted_as_queries_are(
        documents in prop::collection::vec(prop::collection::vec(0..40u8, 1..80), 1..20),
    ) {
        let (run, _folder) = run::for_test(1, "1G");
        let line = |words: &Vec<u8>| String::from_iter(words.iter().map(|word| format!("w{word} "))) + "\n";
        let corpus = corpus(&run, &String::from_iter(documents.iter().map(line)));
        let scheme = TfIdf { idf: Idf::None, ..TfIdf::default() };
        let matrix = tfidf_of(&corpus, scheme);
        for (row, words) in documents.iter().enumerate() {
            let ids = Vec::from_iter(words.iter().map(|word| corpus.vocabulary.id(&format!("w{word}")).unwrap().unwrap()));
            prop_assert_eq!(&matrix[row], &scheme.row(&ids, |_| Ok(1.0)).unwrap());
        }
    }
}
