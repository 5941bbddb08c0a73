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
/// What the squared distance of a clue's weight from its prior costs, in squared errors.
const CLUE_PENALTY: f64 = 2.0;
/// What the square of a lemma's own term costs, in squared errors.
const LEMMA_PENALTY: f64 = 2.0;
/// Sums are taken in parts of this many pairs, whatever the threads.
const PART: usize = 512;

pub struct Example {
    set: usize,
    gold: f64,
    texts: [Vec<Word>; 2],
}

struct Word {
    lemma: String,
    /// The lemma's index among those that have a term of their own.
    term: Option<usize>,
    clues: Vec<f32>,
    /// The clues of the likeness of this word and its nearest. Empty if the two are the same.
    match_clues: Vec<f32>,
}

impl Example {
    /// Takes the clues from an aligned pair. None if a rule scores the pair.
    pub fn new(pair: &Compared, set: usize, gold: f64) -> Result<Option<Self>> {
        if pair.score_by_rule().is_some() {
            return Ok(None);
        }
        let alignment = pair.alignment()?;
        let word = |side: usize, index: usize| {
            let mut clues = Vec::new();
            let mut match_clues = Vec::new();
            let other = alignment.nearest[side][index].index;
            alignment.evidence.of_word(pair, side, index, &mut clues);
            let cell = if side == 0 { [index, other] } else { [other, index] };
            alignment.evidence.of_pair(pair, cell, &mut match_clues);
            clues.shrink_to_fit();
            match_clues.shrink_to_fit();
            Word {
                lemma: pair.texts[side].tokens[index].lemma.clone(),
                term: None,
                clues,
                match_clues,
            }
        };
        let texts =
            [0, 1].map(|side| (0..pair.lengths()[side]).map(|index| word(side, index)).collect());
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
        let own = word.term.map_or(0.0, |index| parameters[self.lemmas + index]);
        importance(weigh(&parameters[self.weighting..], &word.clues) + own)
    }

    /// Returns the error, and writes its gradient.
    fn residual(self, parameters: &[f64], example: &Example, gradient: &mut [f64]) -> f64 {
        let line = self.sets + 2 * example.set;
        let slope = parameters[line];
        let mut share = 0.0;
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
            let total: f64 = words.iter().map(|(weight, _)| weight).sum();
            let covered =
                words.iter().map(|(weight, matched)| weight * matched).sum::<f64>() / total;
            for (word, (weight, matched)) in text.iter().zip(words) {
                let scale = slope * weight / total / 2.0;
                if matched > 0.0 {
                    add(gradient, scale * (1.0 - matched * matched), &word.match_clues);
                }
                add(&mut gradient[self.weighting..], scale * (matched - covered), &word.clues);
                if let Some(term) = word.term {
                    gradient[self.lemmas + term] += scale * (matched - covered);
                }
            }
            share += covered / 2.0;
        }
        gradient[line] = share;
        gradient[line + 1] = 1.0;
        slope * share + parameters[line + 1] - example.gold
    }
}

fn commonest_lemmas(examples: &[Example]) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    let words = examples.iter().flat_map(|example| example.texts.iter().flatten());
    for word in words {
        *counts.entry(&word.lemma).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let mut lemmas = Vec::from_iter(counts.iter().take(LEMMAS).map(|&(lemma, _)| lemma.to_owned()));
    lemmas.sort();
    lemmas
}

/// Does one round of learning. It starts from `aligner`, which matched the examples. `prior` is the
/// aligner that has learned nothing.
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
    for word in words {
        word.term = lemmas.binary_search(&word.lemma).ok();
    }

    let weighting = prior.likeness.len();
    let clues = prior.likeness.len() + prior.weighting.len();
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
            let mut sum = Linearized::new(resting.len());
            let mut gradient = vec![0.0; resting.len()];
            for example in part {
                let residual = layout.residual(parameters, example, &mut gradient);
                sum.add(residual, &gradient);
            }
            sum
        };
        let mut sum = Linearized::new(resting.len());
        for wave in examples.chunks(16 * PART) {
            let parts: Vec<_> = wave.par_chunks(PART).map(of_part).collect();
            for part in &parts {
                sum.merge(part);
            }
        }
        for index in 0..layout.sets {
            let penalty = if index < clues { CLUE_PENALTY } else { LEMMA_PENALTY };
            sum.penalize(index, parameters[index] - resting[index], penalty);
        }
        run.check()?;
        Ok(sum)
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
        let mut word = |index: usize| Word {
            lemma: String::new(),
            term: (index < 2).then_some(index),
            clues: draw(4),
            match_clues: draw(if index == 3 { 0 } else { 3 }),
        };
        let example = Example {
            set: 1,
            gold: 2.0,
            texts: [5, 8].map(|len| (0..len).map(&mut word).collect()),
        };
        let layout = Layout { weighting: 3, lemmas: 7, sets: 9 };
        let mut gradient = [0.0; 13];
        let here = layout.residual(&parameters, &example, &mut gradient);
        assert!(gradient[..9].iter().all(|&slope| slope != 0.0));
        for index in 0..13 {
            let mut moved = parameters.clone();
            moved[index] += 1e-7;
            let slope = (layout.residual(&moved, &example, &mut [0.0; 13]) - here) / 1e-7;
            assert!((slope - gradient[index]).abs() < 1e-6, "{index}");
        }
    }
}
