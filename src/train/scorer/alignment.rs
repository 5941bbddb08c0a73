//! Learns the aligner's weights, so that the mean share of the two texts' weight that is matched follows
//! the gold scores. Each set has its own line from that share to its scores.
//!
//! Words are matched with the weights so far, the weights are fitted to those matches, and so on.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::least_squares::{Linearized, minimize};
use crate::run::Run;
use crate::run::error::Result;
use crate::scoring::alignment::{Aligner, importance, likeness, weigh};
use crate::scoring::extractor::Compared;

pub const ROUNDS: usize = 3;
const STEPS: usize = 6;
/// This many of the commonest lemmas get a term of their own.
const LEMMAS: usize = 100;
/// What a squared step from the prior costs, in squared errors: for a clue, and for a lemma's term.
const PENALTIES: [f64; 2] = [2.0, 2.0];
/// Sums are taken in parts of this many pairs, whatever the threads.
const PART: usize = 512;

pub struct Example {
    set: usize,
    gold: f64,
    texts: [Vec<Word>; 2],
}

struct Word {
    lemma: String,
    /// Its place among the lemmas that have a term.
    term: Option<usize>,
    clues: Vec<f32>,
    /// Of it and its nearest word. Empty if they are the same.
    match_clues: Vec<f32>,
}

impl Example {
    /// None if a rule scores the pair.
    pub fn new(pair: &Compared, set: usize, gold: f64) -> Result<Option<Self>> {
        if pair.score_by_rule().is_some() {
            return Ok(None);
        }
        let alignment = pair.alignment()?;
        let word = |side: usize, at: usize| {
            let (mut clues, mut match_clues, other) =
                (Vec::new(), Vec::new(), alignment.nearest[side][at].0);
            alignment.evidence.of_word(pair, side, at, &mut clues);
            alignment.evidence.of_pair(pair, [[at, other], [other, at]][side], &mut match_clues);
            clues.shrink_to_fit();
            match_clues.shrink_to_fit();
            Word {
                lemma: pair.texts[side].tokens[at].lemma.clone(),
                term: None,
                clues,
                match_clues,
            }
        };
        let texts = [0, 1].map(|side| (0..pair.lengths()[side]).map(|at| word(side, at)).collect());
        Ok(Some(Self { set, gold, texts }))
    }
}

/// Where the parameters of the weighting, the lemmas and the sets start. Those of likeness come first.
#[derive(Clone, Copy)]
struct Layout {
    weighting: usize,
    lemmas: usize,
    sets: usize,
}

impl Layout {
    fn weight(self, parameters: &[f64], word: &Word) -> f64 {
        let own = word.term.map_or(0.0, |at| parameters[self.lemmas + at]);
        importance(weigh(&parameters[self.weighting..], &word.clues) + own)
    }

    /// Returns the error, and writes its gradient.
    fn residual(self, parameters: &[f64], example: &Example, gradient: &mut [f64]) -> f64 {
        let line = self.sets + 2 * example.set;
        let (slope, mut share) = (parameters[line], 0.0);
        let add = |sums: &mut [f64], scale: f64, clues: &[f32]| {
            sums.iter_mut().zip(clues).for_each(|(sum, &clue)| *sum += scale * f64::from(clue));
        };
        gradient.fill(0.0);
        for text in &example.texts {
            let matched = |word: &Word| match word.match_clues[..] {
                [] => 1.0,
                _ => likeness(weigh(parameters, &word.match_clues)),
            };
            let words = Vec::from_iter(
                text.iter().map(|word| (self.weight(parameters, word), matched(word))),
            );
            let total: f64 = words.iter().map(|word| word.0).sum();
            let covered =
                words.iter().map(|(weight, matched)| weight * matched).sum::<f64>() / total;
            for (word, (weight, matched)) in text.iter().zip(words) {
                let scale = slope * weight / total / 2.0;
                if matched > 0.0 {
                    add(gradient, scale * (1.0 - matched * matched), &word.match_clues);
                }
                add(&mut gradient[self.weighting..], scale * (matched - covered), &word.clues);
                word.term
                    .iter()
                    .for_each(|at| gradient[self.lemmas + at] += scale * (matched - covered));
            }
            share += covered / 2.0;
        }
        (gradient[line], gradient[line + 1]) = (share, 1.0);
        slope * share + parameters[line + 1] - example.gold
    }
}

fn commonest_lemmas(examples: &[Example]) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    let words = examples.iter().flat_map(|example| example.texts.iter().flatten());
    words.for_each(|word| *counts.entry(&word.lemma).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let mut lemmas = Vec::from_iter(counts.iter().take(LEMMAS).map(|it| it.0.to_owned()));
    lemmas.sort();
    lemmas
}

/// One round, from `aligner`, which matched the examples. `prior` has learned nothing.
pub fn improve(
    run: &Run,
    aligner: &Aligner,
    prior: &Aligner,
    mut examples: Vec<Example>,
) -> Result<Aligner> {
    let Some(last_set) = examples.iter().map(|example| example.set).max() else {
        return Ok(aligner.clone());
    };
    let lemmas = commonest_lemmas(&examples);
    let words = examples.iter_mut().flat_map(|example| example.texts.iter_mut().flatten());
    words.for_each(|word| word.term = lemmas.binary_search(&word.lemma).ok());

    let (weighting, clues) = (prior.likeness.len(), prior.likeness.len() + prior.weighting.len());
    let layout = Layout { weighting, lemmas: clues, sets: clues + lemmas.len() };
    let flatten = |from: &Aligner| {
        let terms =
            Vec::from_iter(lemmas.iter().map(|lemma| *from.lemmas.get(lemma).unwrap_or(&0.0)));
        [from.likeness.clone(), from.weighting.clone(), terms, [5.0, 0.0].repeat(last_set + 1)]
            .concat()
    };
    let resting = flatten(prior);
    let linearize = |parameters: &[f64]| {
        let of_part = |part: &[Example]| {
            let (mut sum, mut gradient) =
                (Linearized::new(resting.len()), vec![0.0; resting.len()]);
            part.iter()
                .for_each(|it| sum.add(layout.residual(parameters, it, &mut gradient), &gradient));
            sum
        };
        let mut sum = Linearized::new(resting.len());
        for wave in examples.chunks(16 * PART) {
            wave.par_chunks(PART)
                .map(of_part)
                .collect::<Vec<_>>()
                .iter()
                .for_each(|part| sum.merge(part));
        }
        for at in 0..layout.sets {
            sum.penalize(at, parameters[at] - resting[at], PENALTIES[usize::from(at >= clues)]);
        }
        run.check().map(|()| sum)
    };
    let mut parameters = minimize(flatten(aligner), 0.01, STEPS, &linearize)?;

    // The mean weight becomes 1. No share changes by that.
    let words = examples.iter().flat_map(|example| example.texts.iter().flatten());
    let total: f64 = words.clone().map(|word| layout.weight(&parameters, word)).sum();
    parameters[weighting] -= libm::log(total / words.count() as f64);
    Ok(Aligner {
        likeness: parameters[..weighting].to_vec(),
        weighting: parameters[weighting..clues].to_vec(),
        lemmas: lemmas.into_iter().zip(parameters[clues..].iter().copied()).collect(),
        ..prior.clone()
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::run::random::{Purpose, stream};

    #[test]
    fn the_gradient_is_the_slope_of_the_residual() {
        let mut random = stream(3, Purpose::Network, 0, 0);
        let mut draw =
            |len: usize| Vec::from_iter((0..len).map(|_| random.random_range(-1f32..1.0)));
        let parameters = Vec::from_iter(draw(13).into_iter().map(f64::from));
        let mut word = |at: usize| Word {
            lemma: String::new(),
            term: (at < 2).then_some(at),
            clues: draw(4),
            match_clues: draw(if at == 3 { 0 } else { 3 }),
        };
        let example = Example {
            set: 1,
            gold: 2.0,
            texts: [5, 8].map(|len| (0..len).map(&mut word).collect()),
        };
        let (layout, mut gradient) = (Layout { weighting: 3, lemmas: 7, sets: 9 }, [0.0; 13]);
        let here = layout.residual(&parameters, &example, &mut gradient);
        assert!(gradient[..9].iter().all(|&slope| slope != 0.0));
        for at in 0..13 {
            let mut moved = parameters.clone();
            moved[at] += 1e-7;
            let slope = (layout.residual(&moved, &example, &mut [0.0; 13]) - here) / 1e-7;
            assert!((slope - gradient[at]).abs() < 1e-6, "{at}");
        }
    }
}
