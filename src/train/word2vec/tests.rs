//! Tests of word2vec's kernel, windows and schedule against a plain implementation of the paper.

use std::collections::BTreeMap;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use proptest::prelude::*;
use rand::{Rng, SeedableRng};

use super::kernel::logistic;
use super::noise::Noise;
use super::plan::{PIECE, Plan, Window};
use super::*;
use crate::models::WordId;
use crate::run::random::Stream;
use crate::train::corpus::tests::corpus;

const SETTINGS: Settings = Settings {
    architecture: Architecture::Skipgram,
    dim: 19,
    window: 3,
    negatives: 5,
    sample: 0.0,
    smoothing: 0.75,
    epochs: 1,
    learning_rate: 0.05,
    min_learning_rate: 0.05,
    reproducible: true,
    seed: 1,
};

/// The method as its paper has it, a number at a time.
struct Plain {
    inputs: Vec<Vec<f64>>,
    outputs: Vec<Vec<f64>>,
}

impl Plain {
    fn new(inputs: &[f32], outputs: &[f32], stride: usize) -> Self {
        let rows = |all: &[f32]| {
            all.chunks(stride).map(|row| row.iter().map(|&x| x.into()).collect()).collect()
        };
        Self { inputs: rows(inputs), outputs: rows(outputs) }
    }

    /// Returns the loss, and moves the inputs. All move together, after every six outputs.
    fn step(&mut self, inputs: &mut [Vec<f64>], outputs: &[u32], rate: f64) -> f64 {
        let mut loss = 0.0;
        for tile in outputs.chunks(6) {
            let xs = inputs.to_vec();
            let os = self.outputs.clone();
            for (input, x) in inputs.iter_mut().zip(&xs) {
                for &word in tile {
                    let o = &os[word as usize];
                    let p = 1.0 / (1.0 + (-o.iter().zip(x).map(|(a, b)| a * b).sum::<f64>()).exp());
                    let label = f64::from(word == outputs[0]);
                    loss -= (label * p + (1.0 - label) * (1.0 - p)).ln();
                    for at in 0..x.len() {
                        input[at] += rate * (label - p) * o[at];
                        self.outputs[word as usize][at] += rate * (label - p) * x[at];
                    }
                }
            }
        }
        loss
    }

    fn learn(&mut self, window: Window, architecture: Architecture, rate: f64) -> f64 {
        let words = Vec::from_iter(window.inputs().map(|word| word as usize));
        let mut rest = &words[..];
        let mut loss = 0.0;
        while !rest.is_empty() {
            // Each input is the mean of a group of words.
            let (size, inputs) = match (architecture, rest) {
                (Architecture::Cbow, _) => (rest.len(), 1),
                (_, [first, second, ..]) if first != second => (1, 2),
                _ => (1, 1),
            };
            let groups = rest.split_off(..size * inputs).unwrap().chunks(size);
            let mean = |group: &[usize]| {
                let mean = |at| group.iter().map(|&word| self.inputs[word][at] / size as f64).sum();
                Vec::<f64>::from_iter((0..self.inputs[0].len()).map(mean))
            };
            let before = Vec::from_iter(groups.clone().map(mean));
            let mut after = before.clone();
            loss += self.step(&mut after, window.outputs, rate);
            for ((group, before), after) in groups.zip(before).zip(after) {
                for (&word, at) in
                    group.iter().flat_map(|w| (0..after.len()).map(move |at| (w, at)))
                {
                    self.inputs[word][at] += after[at] - before[at];
                }
            }
        }
        loss
    }

    fn distance(&self, other: &Self) -> f64 {
        let values = |plain: &Self| [plain.inputs.concat(), plain.outputs.concat()].concat();
        values(self).iter().zip(values(other)).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
    }
}

fn random_tables(words: usize, stride: usize, seed: u64) -> [Vec<f32>; 2] {
    let mut random = Stream::seed_from_u64(seed);
    [(); 2].map(|()| (0..words * stride).map(|_| random.random_range(-0.7..0.7)).collect())
}

fn whole_plan(corpus: &Corpus, settings: &Settings) -> Plan {
    let planner = Planner::new(corpus, settings).unwrap();
    let mut plan = Plan::default();
    let tokens = planner.pieces(1).into_iter().map(|piece| planner.add(1, piece, &mut plan));
    assert_eq!(tokens.sum::<Result<u64>>().unwrap(), corpus.tokens.len() as u64);
    plan
}

proptest! {
    #![proptest_config(crate::run::seeded(200))]
    #[test]
    fn a_window_is_learned_as_the_formula_says(
        dim in 1usize..50,
        outputs in Just(Vec::from_iter(0..20u32)).prop_shuffle(),
        negatives in 0usize..15,
        context in prop::collection::vec(0..20u32, 1..8),
        is_cbow: bool,
        seed: u64,
    ) {
        let architecture = if is_cbow { Architecture::Cbow } else { Architecture::Skipgram };
        let settings = Settings { dim, architecture, ..SETTINGS };
        let [mut a, mut b] = random_tables(20, settings.stride(), seed);
        let mut plain = Plain::new(&a, &b, settings.stride());
        let context = context.split_at(context.len() / 2).into();
        let window = Window { outputs: &outputs[..=negatives], context };
        let loss = Network::new(&mut a, &mut b, &settings).learner().learn(window, Some(window), 0.1);
        prop_assert!((loss.sum - plain.learn(window, architecture, 0.1)).abs() < 0.01);
        prop_assert!(plain.distance(&Plain::new(&a, &b, settings.stride())) < 1e-4);
    }
}

#[test]
fn the_series_are_close_to_the_functions_everywhere() {
    for z in (-4000..4000).map(|step| f64::from(step) / 99.0) {
        let [sigmoid, softplus] = dispatch!(Level::new(), simd => {
        let (sigmoid, softplus) = logistic(simd, f32x16::splat(simd, z as f32));
        [sigmoid[3], softplus[3]].map(f64::from)
        });
        assert!((sigmoid - 1.0 / (1.0 + (-z).exp())).abs() < 1e-4, "{z}");
        assert!((softplus - z.exp().ln_1p()).abs() < 1e-4, "{z}");
    }
}

#[test]
fn negatives_come_in_proportion_to_their_weights() {
    let weights = [50.0, 1.0, 20.0, 0.0, 12.5, 16.5];
    let noise = Noise::new(weights.to_vec());
    let mut random = Stream::seed_from_u64(1);
    let mut seen = [0.0; 6];
    (0..400_000).for_each(|_| seen[noise.draw(random.next_u64()) as usize] += 1.0 / 4000.0);
    assert!(seen.iter().zip(weights).all(|(a, b): (&f64, f64)| (a - b).abs() < 0.3), "{seen:?}");
}

#[test]
fn every_neighbour_in_a_document_of_any_length_is_a_context_and_no_other_word_is() {
    let (run, _folder) = crate::run::for_test(1, "1G");
    let long = Vec::from_iter((0..3 * PIECE + 5).map(|at| format!("w{}", at % 1000))).join(" ");
    let text = format!("alone\n{long}\na b\n{}c d e", "f g h\n".repeat(PIECE));
    let corpus = corpus(&run, &text);
    let mut found = BTreeMap::new();
    let mut expected = BTreeMap::new();
    for words in text.lines().map(|line| Vec::from_iter(line.split(' '))) {
        for pair in words.windows(2).flat_map(|pair| [(pair[0], pair[1]), (pair[1], pair[0])]) {
            *expected.entry(pair).or_insert(0) += 1;
        }
    }
    let plan = whole_plan(&corpus, &Settings { window: 1, ..SETTINGS });
    let word = |id| corpus.vocabulary.word(WordId(id)).unwrap();
    for window in (0..).map_while(|index| plan.get(index)) {
        for input in window.inputs() {
            *found.entry((word(window.outputs[0]), word(input))).or_insert(0) += 1;
        }
    }
    assert_eq!(found, expected);
}

#[test]
fn common_words_are_kept_as_often_as_the_formula_says() {
    let (run, _folder) = crate::run::for_test(1, "1G");
    let text = Vec::from_iter((0..40_000).map(|at| format!("the w{}", at % 5000))).join(" ");
    let plan = whole_plan(&corpus(&run, &text), &Settings { sample: 0.005, ..SETTINGS });
    let common = (0..).map_while(|index| plan.get(index)).filter(|w| w.outputs[0] == 0).count();
    assert_eq!(plan.len() - common, 40_000);
    assert!((common as f64 / 40_000.0 - (0.1 + 0.01)).abs() < 0.005, "{common}");
}

#[test]
fn lanes_on_any_threads_give_what_one_thread_gives_that_takes_them_in_turn() {
    let (run, _folder) = crate::run::for_test(1, "1G");
    let text = Vec::from_iter((0..3003).map(|at| format!("w{}", at * at % 211))).join(" ");
    let corpus = corpus(&run, &text);
    for architecture in [Architecture::Skipgram, Architecture::Cbow] {
        let settings = Settings { architecture, ..SETTINGS };
        let plan = whole_plan(&corpus, &settings);
        let stride = settings.stride();
        let start = random_tables(corpus.vocabulary.len(), stride, 1);
        // With stalls of no length, the threads give up early and leave the rest to one.
        let trained = [(1, 9), (2, 9), (3, 9), (3, 0)].map(|(threads, seconds)| {
            let [mut a, mut b] = start.clone();
            let network = Network::new(&mut a, &mut b, &settings);
            let stall = std::time::Duration::from_secs(seconds);
            let loss = schedule::in_lanes(&network, &plan, 0.01..0.01, threads, stall);
            drop(network);
            (a, b, loss.sum)
        });
        assert!(trained.iter().all(|other| *other == trained[0]));

        let mut plain = Plain::new(&start[0], &start[1], stride);
        let steps = plan.len().div_ceil(8);
        let order = (0..steps).flat_map(|step| (0..8).map(move |lane| lane * steps + step));
        let loss: f64 =
            order.filter_map(|at| plan.get(at)).map(|w| plain.learn(w, architecture, 0.01)).sum();
        assert!(plain.distance(&Plain::new(&trained[0].0, &trained[0].1, stride)) < 1e-3);
        assert!((loss / trained[0].2 - 1.0).abs() < 1e-4);
    }
}
