//! Tests of word2vec's kernel, windows and orders of work against a plain implementation of the paper.

use std::collections::BTreeMap;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use proptest::prelude::*;
use rand::{Rng, RngExt, SeedableRng};

use super::kernel::{Descent, Pair, STEP, TILE, USES, logistic};
use super::noise::Noise;
use super::plan::{PIECE, Plan};
use super::*;
use crate::math::wide;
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
    seed: 1,
};

type Table = Vec<Vec<f64>>;

fn table(values: &[f32], stride: usize) -> Table {
    values.chunks(stride).map(|row| row.iter().map(|&x| x.into()).collect()).collect()
}

fn distance(a: &Table, b: &Table) -> f64 {
    a.concat().iter().zip(b.concat()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

/// One step down the paper's loss for some inputs, outputs and labels together, a number at a time. Returns the loss.
fn plain_step(tables: &mut [Table; 2], terms: &[(usize, usize, f64)], rate: f64) -> f64 {
    let [inputs, outputs] = tables.clone();
    let mut loss = 0.0;
    for &(input, output, label) in terms {
        let (x, o) = (&inputs[input], &outputs[output]);
        let p = 1.0 / (1.0 + (-o.iter().zip(x).map(|(a, b)| a * b).sum::<f64>()).exp());
        loss -= (label * p + (1.0 - label) * (1.0 - p)).ln();
        for at in 0..x.len() {
            tables[0][input][at] += rate * (label - p) * o[at];
            tables[1][output][at] += rate * (label - p) * x[at];
        }
    }
    loss
}

fn randomize(values: &mut [f32], seed: u64) {
    let mut random = Stream::seed_from_u64(seed);
    values.fill_with(|| random.random_range(-0.7..0.7));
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
    fn pairs_are_learned_as_the_formula_says(
        lines in 1usize..4,
        pairs in prop::collection::vec((0..20u16, 0..20u16), 1..20),
        negatives in 1usize..15,
        seed: u64,
    ) {
        // With so small a rate, it hardly matters which of a vector's changes within one step comes first.
        let (stride, rate) = (16 * lines, 1e-3);
        let [mut inputs, mut outputs] = [(); 2].map(|()| vec![0.0; 20 * stride]);
        randomize(&mut inputs, seed);
        randomize(&mut outputs, !seed);
        let start = [table(&inputs, stride), table(&outputs, stride)];
        let pairs = Vec::from_iter(pairs.into_iter().map(|(input, output)| Pair { input, output }));
        let noise = &Noise::new(vec![1.0; 20]);
        let mut random = Stream::seed_from_u64(seed);
        let loss = wide::run(Descent {
            pairs: &pairs,
            inputs: &mut inputs,
            outputs: &mut outputs,
            stride,
            noise,
            negatives,
            random: random.clone(),
            rates: rate as f32..rate as f32,
        });

        let mut plain = start.clone();
        let mut plain_loss = 0.0;
        for sharing in pairs.chunks(USES * STEP) {
            let drawn = Vec::from_iter((0..negatives).map(|_| noise.draw(random.next_u64())));
            for (step, (index, tile)) in sharing.chunks(STEP).flat_map(|step| drawn.chunks(TILE).enumerate().map(move |it| (step, it))) {
                let mut terms = Vec::new();
                for &Pair { input, output } in step {
                    terms.extend((index == 0).then_some((input.into(), output.into(), 1.0)));
                    terms.extend(tile.iter().filter(|&&it| it != output).map(|&it| (input.into(), it.into(), 0.0)));
                }
                plain_loss += plain_step(&mut plain, &terms, rate);
            }
        }
        prop_assert!((loss.sum / plain_loss - 1.0).abs() < 1e-3 && loss.examples == pairs.len() as u64);
        for ((found, plain), start) in [inputs, outputs].iter().zip(plain).zip(start) {
            prop_assert!(distance(&table(found, stride), &plain) < 0.01 * distance(&start, &plain) + 1e-6);
        }
    }
}

#[test]
fn the_series_are_close_to_the_functions_everywhere() {
    for z in (-4000..4000).map(|step| f64::from(step) / 99.0) {
        let [sigmoid, softplus] = dispatch!(Level::new(), simd => {
        let (sigmoid, softplus) = logistic(simd, f32x8::splat(simd, z as f32));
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
    for window in plan.windows() {
        for input in window.inputs() {
            *found.entry((word(window.centre), word(input))).or_insert(0) += 1;
        }
    }
    assert_eq!(found, expected);
}

#[test]
fn common_words_are_kept_as_often_as_the_formula_says() {
    let (run, _folder) = crate::run::for_test(1, "1G");
    let text = Vec::from_iter((0..40_000).map(|at| format!("the w{}", at % 5000))).join(" ");
    let plan = whole_plan(&corpus(&run, &text), &Settings { sample: 0.005, ..SETTINGS });
    let common = plan.windows().filter(|w| w.centre == 0).count();
    assert_eq!(plan.windows().len() - common, 40_000);
    assert!((common as f64 / 40_000.0 - (0.1 + 0.01)).abs() < 0.005, "{common}");
}

/// The tables before and after one round over the whole corpus, by word, and the round's loss.
fn one_round(corpus: &Corpus, settings: &Settings, threads: usize) -> ([[Table; 2]; 2], Loss) {
    let (run, _folder) = crate::run::for_test(threads, "1G");
    let mut network = Network::start(&corpus.vocabulary.counts.load().unwrap(), settings).unwrap();
    assert_eq!(network.classes.count, 4);
    randomize(&mut network.inputs, 1);
    randomize(&mut network.outputs, 2);
    let by_word = |network: &Network| {
        [&network.inputs, &network.outputs].map(|values| {
            let rows = table(values, settings.stride());
            let words = 0..corpus.vocabulary.len() as u32;
            Vec::from_iter(words.map(|word| rows[network.classes.row(word)].clone()))
        })
    };
    let before = by_word(&network);
    let planner = &Planner::new(corpus, settings).unwrap();
    let rate = settings.learning_rate as f32;
    let pieces = &planner.pieces(1);
    let round = Round { run: &run, workers: threads, planner, epoch: 1, pieces, rates: rate..rate };
    let learn =
        if settings.architecture == Architecture::Cbow { cbow::learn } else { skipgram::learn };
    let loss = run.install(|| learn(&round, &mut network)).unwrap();
    ([before, by_word(&network)], loss)
}

fn squares(len: usize) -> String {
    Vec::from_iter((0..len).map(|at| format!("w{}", at * at % 211))).join(" ")
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let (run, _folder) = crate::run::for_test(1, "1G");
    let corpus = corpus(&run, &squares(3 * PIECE));
    for architecture in [Architecture::Skipgram, Architecture::Cbow] {
        let trained = [1, 2, 3, 7].map(|threads| {
            let (tables, loss) =
                one_round(&corpus, &Settings { architecture, ..SETTINGS }, threads);
            (tables, loss.sum)
        });
        assert!(
            trained.iter().all(|other| *other == trained[0]) && trained[0].0[0] != trained[0].0[1]
        );
    }
}

#[test]
fn a_round_at_a_small_rate_follows_the_gradient_of_all_its_windows() {
    let (run, _folder) = crate::run::for_test(1, "1G");
    let corpus = corpus(&run, &squares(PIECE + 100));
    for architecture in [Architecture::Skipgram, Architecture::Cbow] {
        // Negatives are drawn at random, so there are none here.
        let settings = Settings { architecture, negatives: 0, learning_rate: 2e-5, ..SETTINGS };
        let ([before, after], loss) = one_round(&corpus, &settings, 2);
        let mut plain = before.clone();
        let (mut plain_loss, mut examples) = (0.0, 0);
        for window in whole_plan(&corpus, &settings).windows() {
            let words = Vec::from_iter(window.inputs().map(|word| word as usize));
            let centre = window.centre as usize;
            for group in
                words.chunks(if architecture == Architecture::Cbow { words.len() } else { 1 })
            {
                let mean =
                    |at| group.iter().map(|&word| plain[0][word][at] / group.len() as f64).sum();
                let mean = Vec::<f64>::from_iter((0..settings.stride()).map(mean));
                let mut moved = [vec![mean.clone()], vec![plain[1][centre].clone()]];
                plain_loss += plain_step(&mut moved, &[(0, 0, 1.0)], settings.learning_rate);
                examples += 1;
                plain[1][centre].clone_from(&moved[1][0]);
                for (&word, at) in
                    group.iter().flat_map(|it| (0..mean.len()).map(move |at| (it, at)))
                {
                    plain[0][word][at] += moved[0][0][at] - mean[at];
                }
            }
        }
        assert!((loss.sum / plain_loss - 1.0).abs() < 5e-3 && loss.examples == examples);
        for side in 0..2 {
            assert!(
                distance(&after[side], &plain[side]) < 0.02 * distance(&before[side], &plain[side])
            );
        }
    }
}
