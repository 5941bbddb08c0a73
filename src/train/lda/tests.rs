//! Tests of the LDA sampler against an enumerated posterior and planted topics.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rand::{RngExt, SeedableRng};

use super::priors::Priors;
use super::*;
use crate::models::lda::Topics;
use crate::models::{Artifact, Embedding, Header, WordId};
use crate::run;
use crate::run::progress::{Measure, Progress};
use crate::run::random::Stream;
use crate::train::corpus::tests::{corpus, output};

const SETTINGS: Settings = Settings {
    topics: 3,
    sweeps: Some(60),
    warm_up: 0,
    annealing: 0,
    alpha: Some(0.3),
    beta: 0.2,
    optimize_alpha: false,
    optimize_beta: false,
    damp_repeats: false,
    optimize_every: 5,
    burn_in: 10,
    trace_every: 10,
    min_tokens: 1,
    held_out: 0.0,
    seed: 1,
    seed_tokens: Vec::new(),
    sweeps_of_new: 0,
    held_out_starts: None,
};

/// p(words, topics) by the chain rule, a token at a time, which shares nothing with the sampler.
fn joint(documents: &[&[usize]], words: usize, topics: &[u16], priors: &Priors) -> f64 {
    struct Seen {
        document: usize,
        word: usize,
        topic: u16,
    }
    let mut seen = Vec::new();
    let mut probability = 1.0;
    let tokens =
        documents.iter().enumerate().flat_map(|(d, words)| words.iter().map(move |&w| (d, w)));
    for ((d, w), &k) in tokens.zip(topics) {
        let count = |test: &dyn Fn(&Seen) -> bool| seen.iter().filter(|t| test(t)).count() as f64;
        probability *= (count(&|t| t.document == d && t.topic == k) + priors.alpha[usize::from(k)])
            / (count(&|t| t.document == d) + priors.alpha.iter().sum::<f64>())
            * (count(&|t| t.word == w && t.topic == k) + priors.beta)
            / (count(&|t| t.topic == k) + words as f64 * priors.beta);
        seen.push(Seen { document: d, word: w, topic: k });
    }
    probability
}

#[test]
fn a_sequential_chain_visits_states_as_often_as_the_enumerated_posterior_says() {
    // So few tokens make every document a batch of its own, which is sequential sampling.
    let (run, _folder) = run::for_test(1, "1G");
    let corpus = corpus(&run, "a a b\na c");
    let documents: [&[usize]; 2] = [&[0, 0, 1], &[0, 2]];
    let priors = Priors { alpha: vec![0.3, 0.8, 0.5], beta: 0.2 };
    let state = |number: u16| Vec::from_iter((0..5).map(|digit| number / 3u16.pow(digit) % 3));
    let exact =
        Vec::from_iter((0..243).map(|number| joint(&documents, 3, &state(number), &priors)));

    let sweeps = 150_000;
    let mut visits = [0.0; 243];
    run.install(|| {
        let mut chain = Chain::start(&run, &corpus, &SETTINGS, None, None)?;
        assert_eq!(chain.text.plan.batches.len(), 2);
        for sweep in 1..=sweeps {
            chain.sweep(sweep, &priors)?;
            let number =
                chain.assignments().iter().rfold(0, |number, &k| 3 * number + usize::from(k));
            visits[number] += 1.0 / sweeps as f64;
            if sweep < 50 {
                assert!(
                    (chain.evidence()?.log_likelihood(&priors) - exact[number].ln()).abs() < 1e-9
                );
            }
        }
        Ok(())
    })
    .unwrap();
    let total: f64 = exact.iter().sum();
    let distance: f64 =
        exact.iter().zip(visits).map(|(p, seen)| (p / total - seen).abs() / 2.0).sum();
    assert!(distance < 0.02, "total variation {distance}");
}

/// Documents on one of three subjects with ten words each, the first subject the commonest.
fn planted(documents: usize, len: usize) -> String {
    let mut random = Stream::seed_from_u64(2);
    let mut document = |number: usize| {
        let subject = ["x", "x", "x", "y", "z"][number % 5];
        String::from_iter((0..len).map(|_| format!("{subject}{} ", random.random_range(0..10))))
            + "\n"
    };
    (0..documents).map(&mut document).collect()
}

fn build(text: &str, settings: &Settings, threads: usize) -> Artifact {
    let (run, _folder) = run::for_test(threads, "1G");
    let corpus = corpus(&run, text);
    let (trained, trained_path) = output(&run, "gibbs");
    let (mut out, path) = output(&run, "lda");
    let mut header = Header::new(corpus.view.clone(), corpus.statistics, json!({}));
    run.install(|| {
        train(&run, &corpus, settings, (&run.scratch.join("saved"), None), trained)?;
        let stage =
            WriteTopics { training: settings.clone(), inference_alpha: 0.01, ..Default::default() };
        let inputs = Inputs { previous: trained_path, ..Inputs::default() };
        stage.write(&run, &corpus, &inputs, &mut header, &mut out)
    })
    .unwrap();
    header.finish("lda", &corpus, out).unwrap();
    Artifact::open(path).unwrap()
}

#[test]
fn planted_topics_are_found_and_measured() {
    let settings = Settings {
        warm_up: 16,
        optimize_alpha: true,
        optimize_beta: true,
        held_out: 0.1,
        ..SETTINGS
    };
    let model = build(&planted(500, 40), &settings, 2);
    let topics = model.topics(10).unwrap();
    for topic in &topics {
        assert!(topic.words.iter().all(|word| word[..1] == topic.words[0][..1]), "{topic:?}");
        assert!(topic.coherence > 0.9);
    }
    // Ten equally likely words to a document.
    let perplexity = model.header.metrics["perplexity"].as_f64().unwrap();
    assert!((10.0..10.3).contains(&perplexity), "{perplexity}");

    let x = topics.iter().position(|topic| topic.words[0].starts_with('x')).unwrap();
    let alpha = model.file.section::<f64>("alpha").unwrap().all().unwrap().to_vec();
    assert!((alpha[x] / alpha.iter().sum::<f64>() - 0.6).abs() < 0.08, "{alpha:?}");

    let Embedding::Dense(theta) = model.embed("x1 x2 x3 y1").unwrap() else { panic!() };
    assert!((theta[x] - 0.75).abs() < 0.01 && (theta.iter().sum::<f32>() - 1.0).abs() < 1e-5);
    let hellinger = (1.0 - 0.5f32.sqrt()).sqrt();
    assert!((model.score("x1 x2 x3 x4", "x1 x2 y1 y2").unwrap() - (1.0 - hellinger)).abs() < 0.06);
    assert_eq!(model.embed("y1 x3 x2 x1").unwrap(), Embedding::Dense(theta));
}

#[test]
fn optimized_priors_are_a_maximum_of_the_likelihood() {
    let (run, _folder) = run::for_test(1, "1G");
    let corpus = corpus(&run, &planted(100, 30).replace("0 \n", "0 "));
    let mut chain = Chain::start(&run, &corpus, &SETTINGS, None, None).unwrap();
    let mut priors = Priors { alpha: vec![0.3; 3], beta: 0.2 };
    (1..=8).for_each(|sweep| chain.sweep(sweep, &priors).unwrap());
    let evidence = chain.evidence().unwrap();
    for _ in 0..50 {
        evidence.optimize_alpha(&mut priors);
        evidence.optimize_beta(&mut priors);
    }
    for (which, factor) in (0..4).flat_map(|which| [(which, 0.98), (which, 1.02)]) {
        let mut other = Priors { alpha: priors.alpha.clone(), beta: priors.beta };
        *other.alpha.get_mut(which).unwrap_or(&mut other.beta) *= factor;
        assert!(evidence.log_likelihood(&other) < evidence.log_likelihood(&priors));
    }
}

#[test]
fn long_documents_and_very_common_words_keep_exact_counts_on_any_thread_count() {
    let text = planted(40, 7000) + &"x0 ".repeat(70_000) + "\n" + &planted(200, 30);
    let settings = Settings { warm_up: 8, sweeps: Some(1), topics: 32, ..SETTINGS };
    let [one, seven] = [1, 7].map(|threads| build(&text, &settings, threads));
    assert_eq!(one.topics(30).unwrap(), seven.topics(30).unwrap());
    let topics = Topics::open(&one.file, 30, 0.2).unwrap().top_words(30).unwrap();
    for word in (0..30).map(WordId) {
        let counted: u64 =
            topics.iter().flatten().filter(|c| c.0 == word).map(|c| u64::from(c.1)).sum();
        assert_eq!(counted, one.vocabulary.counts.at(word.index()).unwrap());
    }
}

#[test]
fn the_state_after_a_sweep_does_not_depend_on_how_many_follow() {
    let settings = Settings { warm_up: 8, optimize_alpha: true, ..SETTINGS };
    let trace = |sweeps| {
        build(&planted(80, 20), &Settings { sweeps: Some(sweeps), ..settings.clone() }, 2)
            .header
            .metrics["trace"][1]
            .clone()
    };
    assert_eq!(trace(20), trace(35));
}

#[test]
fn a_warm_up_forms_the_topics_before_the_first_sweep() {
    let likelihood = |warm_up| {
        let model = build(&planted(500, 40), &Settings { warm_up, sweeps: Some(1), ..SETTINGS }, 2);
        model.header.metrics["log_likelihood"].as_f64().unwrap()
    };
    // Ten equally likely words to a document give ln 0.1 = -2.3, less the cost of its subject.
    assert!(likelihood(0) < -3.5 && likelihood(32) > -2.6);
}

#[derive(Default)]
struct StopAfterBatch {
    is_sampling: AtomicBool,
    stop: Arc<AtomicBool>,
}

impl Progress for StopAfterBatch {
    fn step(&self, label: &str, _: u64, _: Measure) {
        self.is_sampling.store(["warming up", "sampling"].contains(&label), Relaxed);
    }

    fn advance(&self, _: u64) {
        self.stop.store(self.is_sampling.load(Relaxed), Relaxed);
    }
}

#[test]
fn a_chain_that_is_stopped_after_every_batch_goes_on_to_the_same_bytes() {
    let (run, _folder) = run::for_test(2, "1G");
    let corpus = corpus(&run, &(planted(12, 20) + &planted(4, 2500)));
    let settings = Settings { warm_up: 16, annealing: 2, sweeps: Some(2), ..SETTINGS };
    let trained = |name: &str| {
        let (out, path) = output(&run, name);
        let saved = run.scratch.join(format!("{name}-saved"));
        let signal = Arc::new(StopAfterBatch::default());
        let stopped =
            Run { progress: signal.clone(), cancelled: signal.stop.clone(), ..run.clone() };
        train(
            if name == "stopped" { &stopped } else { &run },
            &corpus,
            &settings,
            (&saved, None),
            out,
        )
        .map(|()| std::fs::read(path).unwrap())
    };
    let (stops, resumed) =
        (0..1000).find_map(|stops| Some((stops, trained("stopped").ok()?))).unwrap();
    assert!(stops > 30 && resumed == trained("whole").unwrap());
}

/// Runs one round with a thread for each of the first `present` seats of three, and returns the counts if it finished.
fn round(
    run: &Run,
    corpus: &Corpus,
    settings: &Settings,
    name: &str,
    present: usize,
) -> Option<Vec<u8>> {
    let folder = run.temporary_folder().unwrap();
    let parts = Parts::of(&run.scratch.join(name));
    parts.create().unwrap();
    std::thread::scope(|scope| {
        for number in 0..present {
            let sample = Sample {
                corpus: corpus.path.clone(),
                settings: settings.clone(),
                checkpoint: run.scratch.join(name),
                following: None,
                parts: parts.clone(),
                seat: Some(Seat { folder: folder.path().into(), number, of: 3 }),
            };
            scope.spawn(|| run.install(|| crate::run::task::Task::run(sample, run)).unwrap());
        }
    });
    std::fs::read(parts.path(0)).ok()
}

#[test]
fn a_team_draws_what_one_worker_does_even_if_seats_stay_empty_and_rounds_end_early() {
    let (run, _folder) = run::for_test(2, "1G");
    let corpus = corpus(&run, &(planted(3000, 40) + &planted(2, 9000)));
    let settings = Settings {
        sweeps: Some(3),
        warm_up: 2,
        burn_in: 0,
        optimize_every: 2,
        optimize_alpha: true,
        ..SETTINGS
    };
    let alone = round(&run, &corpus, &settings, "alone", 1).unwrap();
    assert!(round(&run, &corpus, &settings, "three", 3).unwrap() == alone);
    let hurried = Run { checkpoint_every: Default::default(), ..run.clone() };
    let mut rounds = (0..1000).map(|_| round(&hurried, &corpus, &settings, "hurried", 3));
    assert!(rounds.next().unwrap().is_none() && rounds.flatten().next().unwrap() == alone);
}
