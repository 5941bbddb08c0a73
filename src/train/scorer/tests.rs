//! The regressors against libsvm 3.24 and earth 5.3, whose results `scripts/regressor-oracles` wrote down.

use serde::Deserialize;
use serde_json::Value;

use super::regression::{Data, Fit, Fitted};
use crate::math::statistics::mean;
use crate::scoring::regressors::mars::{self, Spline};
use crate::scoring::regressors::svr::{self, Kernel};
use crate::scoring::regressors::{Method, Points, Regressor, Scaling, network};

/// The generator of the script.
struct Samples(u64);

impl Samples {
    fn next(&mut self, pairs: usize) -> Data {
        let mut draw = || {
            self.0 = self.0 * 16807 % 2_147_483_647;
            (self.0 % 1024) as f64 / 256.0 - 2.0
        };
        let pair = |_| {
            let [a, b, c, d, noise] = std::array::from_fn(|_| draw());
            let gold = 2.0 + (2.0 * a).sin() / 2.0 + b.abs() / 2.0 + a * c / 4.0 + noise / 8.0;
            ([a, b, c, d].map(|x| x as f32), gold)
        };
        let (rows, gold): (Vec<_>, _) = (0..pairs).map(pair).unzip();
        Data {
            points: Points::from_rows(&rows),
            gold,
            folds: (0..pairs).map(|index| index % 5).collect(),
        }
    }
}

fn oracle(name: &str) -> Vec<Value> {
    let all: Value =
        serde_json::from_str(include_str!("../../../tests/fixtures/regressors.json")).unwrap();
    all[name].as_array().unwrap().clone()
}

fn numbers(list: &Value) -> Vec<f64> {
    Vec::deserialize(list).unwrap()
}

fn unscaled(method: Method) -> Fit {
    Fit { method, columns: vec![0, 1, 2, 3], scale: false }
}

/// Without holding the measures to their training range, which the oracles do not.
fn fitted(method: Method, data: &Data, memory: usize) -> Regressor {
    let (run, _folder) = crate::run::for_test(1, "1G");
    let Fitted { regressor, converged } = unscaled(method).to(&run, data, memory).unwrap();
    assert!(converged);
    Regressor { scaling: Scaling::none(&[0, 1, 2, 3]), ..regressor }
}

fn scores(regressor: &Regressor, data: &Data) -> Vec<f64> {
    (0..data.gold.len()).map(|index| regressor.predict(&data.points.row(index))).collect()
}

#[test]
fn svr_gives_the_scores_of_libsvm_whatever_rows_it_keeps() {
    let mut samples = Samples(1);
    let train = samples.next(200);
    let test = samples.next(20);
    for case in oracle("libsvm") {
        let method = Method::Svr(svr::Settings::deserialize(&case).unwrap());
        let found = scores(&fitted(method, &train, 1 << 20), &test);
        let gap = found
            .iter()
            .zip(numbers(&case["scores"]))
            .map(|(a, b)| (a - b).abs())
            .fold(0.0, f64::max);
        assert!(gap < 3e-3, "{method:?} is off by {gap}");
        assert_eq!(found, scores(&fitted(method, &train, 3000), &test));
    }
}

#[test]
fn mars_fits_as_well_as_earth() {
    let mut samples = Samples(1);
    samples.next(220);
    for case in oracle("earth") {
        let [pairs, degree] = ["pairs", "degree"].map(|key| case[key].as_u64().unwrap() as usize);
        let errors = |_| {
            let train = samples.next(pairs);
            let test = samples.next(500);
            let spline = Spline::fit(&train.points, &train.gold, mars::Settings::of_degree(degree));
            let error = |data: Data| {
                let square = |(index, gold): (usize, &f64)| {
                    (spline.predict(&data.points.row(index)) - gold).powi(2)
                };
                mean(&Vec::from_iter(data.gold.iter().enumerate().map(square)))
            };
            (error(train), error(test))
        };
        let (training, test): (Vec<_>, Vec<_>) = (0..10).map(errors).unzip();
        for (key, ours) in [("training_error", training), ("test_error", test)] {
            let ratio = mean(&ours) / mean(&numbers(&case[key]));
            println!("{pairs} {degree} {key} {ratio}");
            assert!(
                ratio < 1.05,
                "{key} is {ratio} times earth's for {pairs} pairs of degree {degree}"
            );
        }
    }
}

#[test]
fn a_local_spline_is_that_of_the_nearest_pairs_by_a_plain_sort() {
    let mut samples = Samples(7);
    let train = samples.next(700);
    let test = samples.next(10);
    let local =
        fitted(Method::Mars { spline: mars::Settings::of_degree(1), neighbors: 100 }, &train, 0);
    for query in (0..10).map(|index| test.points.row(index)) {
        let distance = |index: usize| {
            train.points.row(index).iter().zip(&query).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
        };
        let mut order = Vec::from_iter(0..700);
        order.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        order[..100].sort();
        let near = train.rows(&order[..100]);
        let whole = unscaled(Method::Mars { spline: mars::Settings::of_degree(1), neighbors: 0 });
        let whole = whole.to(&crate::run::for_test(1, "1G").0, &near, 0).unwrap().regressor;
        assert_eq!(local.predict(&query), whole.predict(&query));
    }
}

#[test]
fn a_held_out_score_is_that_of_a_regressor_that_never_saw_the_fold() {
    let data = Samples(3).next(150);
    let run = crate::run::for_test(1, "1G").0;
    let method =
        Method::Svr(svr::Settings { kernel: Kernel::Rbf, c: 10.0, epsilon: 0.0, gamma: 1.0 });
    let held_out = unscaled(method).held_out(&run, &data, 0..5, 1 << 20).unwrap();
    assert_eq!(held_out.len(), 150);
    let others = Vec::from_iter(
        (0..5).map(|fold| fitted(method, &data.rows(&data.indices(|own| own != fold)), 0)),
    );
    for (index, score) in held_out {
        assert!((score - others[data.folds[index]].predict(&data.points.row(index))).abs() < 1e-4);
    }
}

#[test]
fn measures_that_never_vary_give_a_score_amid_the_gold_ones() {
    let data = Data {
        points: Points::from_rows(&[[1.0; 4]; 40]),
        gold: [1.0, 3.0].repeat(20),
        folds: vec![0; 40],
    };
    let svr = |kernel| Method::Svr(svr::Settings { kernel, c: 1.0, epsilon: 0.1, gamma: 1.0 });
    let network = Method::Network(network::Settings { hidden: 3, tolerance: 1e-9, seed: 1 });
    for method in [
        svr(Kernel::Linear),
        svr(Kernel::Rbf),
        network,
        Method::Mars { spline: mars::Settings::of_degree(2), neighbors: 10 },
    ] {
        assert!((fitted(method, &data, 0).predict(&[1.0; 4]) - 2.0).abs() < 1e-3, "{method:?}");
    }
}
