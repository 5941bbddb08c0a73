//! The weighted word alignment: how much each word matters, and which words of the other text stand for it.

mod evidence;
mod traces;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::evidence::Evidence;
use self::evidence::{likeness_prior, weighting_prior};
pub use self::traces::TraceMemo;
use super::extractor::Compared;
use super::units::{Grid, cell_indices};
use crate::math::simd;
use crate::models::Artifact;
use crate::run::error::Result;

/// A model's centre is the mean unit vector of this many of its commonest words.
const CENTRAL_WORDS: usize = 20_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aligner {
    /// For each aligning model, its centre. `lengths` has the mean length of the same vectors.
    pub centres: Vec<Vec<f32>>,
    pub lengths: Vec<f32>,
    /// Two different words are alike by the tanh of their weighted clues, or not at all.
    pub likeness: Vec<f64>,
    /// A word matters by the exp of its weighted clues and its lemma's own term.
    pub weighting: Vec<f64>,
    pub lemmas: BTreeMap<String, f64>,
}

/// The alignment of one pair. Its arrays are indexed by side, and then by token.
pub struct Alignment {
    pub evidence: Evidence,
    pub weights: [Vec<f32>; 2],
    /// For each word, the most similar word of the other text.
    pub nearest: [Vec<Nearest>; 2],
    /// The weighted clues of each two words, of which their likeness is the tanh.
    pulls: Grid<f32>,
}

/// The word of the other text that is most like a word.
#[derive(Clone, Copy, Default)]
pub struct Nearest {
    #[cfg_attr(not(feature = "train"), allow(dead_code))]
    pub index: usize,
    /// How alike the two words are, from 0 to 1.
    pub likeness: f32,
}

pub fn weigh(weights: &[f64], clues: &[f32]) -> f64 {
    weights.iter().zip(clues).map(|(weight, &clue)| weight * f64::from(clue)).sum()
}

pub fn likeness(pull: f64) -> f64 {
    libm::tanh(pull.max(0.0))
}

pub fn importance(exponent: f64) -> f64 {
    libm::exp(exponent.clamp(-20.0, 20.0))
}

impl Aligner {
    pub fn untrained<'a>(models: impl Iterator<Item = &'a Artifact>) -> Result<Self> {
        let mut centres = Vec::new();
        let mut lengths = Vec::new();
        for model in models {
            let vectors = model.vectors()?;
            let words = model.vocabulary.len().min(CENTRAL_WORDS);
            let mut centre = vec![0.0; vectors.dim];
            let mut total = 0.0;
            for part in vectors.parts(words) {
                for row in vectors.read(part)?.chunks_exact(vectors.dim) {
                    let length = simd::dot(row, row).sqrt();
                    simd::add_scaled(&mut centre, 1.0 / (length.max(1e-20) * words as f32), row);
                    total += length;
                }
            }
            centres.push(centre);
            lengths.push(total / words as f32 + 1e-20);
        }
        let likeness = likeness_prior(centres.len());
        let weighting = weighting_prior(centres.len());
        Ok(Self { centres, lengths, likeness, weighting, lemmas: BTreeMap::new() })
    }

    pub fn fits(&self, models: usize) -> bool {
        [self.centres.len(), self.lengths.len(), self.likeness.len(), self.weighting.len()]
            == [models, models, likeness_prior(models).len(), weighting_prior(models).len()]
    }

    pub fn align(&self, evidence: Evidence, pair: &Compared) -> Alignment {
        let mut clues = Vec::new();
        let pulls = Grid::new(pair.lengths(), |cell| {
            let are_different = evidence.of_pair(pair, cell, &mut clues);
            if are_different { weigh(&self.likeness, &clues) as f32 } else { f32::INFINITY }
        });
        let weights = [0, 1].map(|side| {
            let tokens = pair.texts[side].tokens.iter().enumerate();
            Vec::from_iter(tokens.map(|(index, token)| {
                evidence.of_word(pair, side, index, &mut clues);
                importance(
                    weigh(&self.weighting, &clues) + self.lemmas.get(&token.lemma).unwrap_or(&0.0),
                ) as f32
            }))
        });
        let nearest = |side: usize, index| {
            let cell = pulls.line(side, index).min_by(|&a, &b| pulls[b].total_cmp(&pulls[a]));
            cell.map_or_else(Nearest::default, |cell| Nearest {
                index: cell[1 - side],
                likeness: likeness(pulls[cell].into()) as f32,
            })
        };
        let nearest =
            [0, 1].map(|side| (0..pulls.shape[side]).map(|index| nearest(side, index)).collect());
        Alignment { evidence, weights, nearest, pulls }
    }
}

impl Alignment {
    pub fn weight(&self, side: usize) -> f64 {
        self.weights[side].iter().copied().map(f64::from).sum()
    }

    /// The part of a word's weight that no word of the other text matches.
    pub fn missing(&self, side: usize, index: usize) -> f32 {
        self.weights[side][index] * (1.0 - self.nearest[side][index].likeness)
    }

    pub fn missing_weight(&self, side: usize) -> f64 {
        (0..self.weights[side].len()).map(|index| f64::from(self.missing(side, index))).sum()
    }

    /// Pairs the words one to one, and returns the pairs in the first text's order. The most alike
    /// are joined first, and among equals those whose positions in their texts are most similar.
    pub fn links(&self) -> Vec<([usize; 2], f32)> {
        let pulls = &self.pulls;
        let [rows, columns] = self.pulls.shape;
        let distance = |[a, b]: [usize; 2]| ((2 * a + 1) * columns).abs_diff((2 * b + 1) * rows);
        // One number sorts faster, and the bits of positive floats are in their order.
        let key = |[a, b]: [usize; 2]| {
            let order = u64::from(!pulls[[a, b]].to_bits()) << 32 | distance([a, b]) as u64;
            u128::from(order) << 64 | (a as u128) << 32 | b as u128
        };
        let mut keys =
            Vec::from_iter(cell_indices(pulls.shape).filter(|&cell| pulls[cell] > 0.0).map(key));
        let cell_of = |key: u128| [key >> 32, key].map(|half| half as u32 as usize);
        let mut taken = pulls.shape.map(|len| vec![false; len]);
        let mut cells = Vec::new();
        // The best few links take most words, and then the rest need not be sorted.
        let mut batch = rows.min(columns);
        while !keys.is_empty() {
            batch = batch.min(keys.len());
            keys.select_nth_unstable(batch - 1);
            keys[..batch].sort_unstable();
            for [a, b] in keys.drain(..batch).map(cell_of) {
                if !taken[0][a] && !taken[1][b] {
                    (taken[0][a], taken[1][b]) = (true, true);
                    cells.push([a, b]);
                }
            }
            keys.retain(|&key| !taken[0][cell_of(key)[0]] && !taken[1][cell_of(key)[1]]);
            batch *= 2;
        }
        cells.sort_unstable();
        cells.into_iter().map(|cell| (cell, likeness(pulls[cell].into()) as f32)).collect()
    }
}
