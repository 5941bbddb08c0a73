//! The orders that a topic's words can be read in. Only the words that a topic has in training take part.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::Topics;
use crate::math::statistics::keep_first;
use crate::models::WordId;
use crate::run::error::Result;

/// FREX holds the counts of as many topics at a time as have about so many.
const FREX_CELLS: usize = 1 << 19;

/// How the words of a topic are ranked.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum WordOrder {
    /// The likeliest come first.
    Probability,
    /// By λ ln p(word | topic) + (1 − λ) ln (p(word | topic) / p(word)), for this λ from 0 to 1.
    Relevance(f64),
    /// By the harmonic mean of a word's ranks in frequency and in exclusivity.
    Frex,
}

impl WordOrder {
    /// The λ of relevance under which Sievert and Shirley's readers knew topics best.
    pub const USUAL_LAMBDA: f64 = 0.6;
}

/// Some words of one topic, each with its count there.
pub type Ranked = Vec<(WordId, u32)>;

/// The words with the highest scores. Among equals the commoner word wins.
#[derive(Clone)]
struct Best {
    top: usize,
    words: Vec<(f64, WordId, u32)>,
    /// A score that a later word has to beat.
    floor: f64,
}

impl Best {
    fn new(top: usize) -> Self {
        Self { top, words: Vec::new(), floor: if top == 0 { f64::MAX } else { f64::MIN } }
    }

    /// The words have to come in the order of their ids.
    #[inline]
    fn offer(&mut self, score: f64, word: WordId, count: u32) {
        if score > self.floor {
            self.words.push((score, word, count));
            if self.words.len() / 2 >= self.top {
                self.trim();
                self.floor = self.words[self.top - 1].0;
            }
        }
    }

    fn trim(&mut self) {
        keep_first(&mut self.words, self.top, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    }

    fn finish(mut self) -> Ranked {
        self.trim();
        self.words.into_iter().map(|(_, word, count)| (word, count)).collect()
    }
}

impl Topics {
    /// Each topic's first `top` words.
    pub fn ranked_words(&self, top: usize, order: WordOrder) -> Result<Vec<Ranked>> {
        match order {
            WordOrder::Probability => self.top_words(top),
            WordOrder::Relevance(lambda) => Ok(self.relevant_words(top, &[lambda])?.concat()),
            WordOrder::Frex => self.frex_words(top),
        }
    }

    pub fn top_words(&self, top: usize) -> Result<Vec<Ranked>> {
        let mut best = vec![Best::new(top); self.alpha.len()];
        for word in self.words() {
            for cell in self.row(word)? {
                best[cell.topic as usize].offer(cell.count.into(), word, cell.count);
            }
        }
        Ok(best.into_iter().map(Best::finish).collect())
    }

    /// For each topic, its most relevant words under each λ.
    pub fn relevant_words(&self, top: usize, lambdas: &[f64]) -> Result<Vec<Vec<Ranked>>> {
        let mut best = vec![vec![Best::new(top); lambdas.len()]; self.alpha.len()];
        for word in self.words() {
            let row = self.row(word)?;
            let overall = libm::log(row.iter().map(|cell| f64::from(cell.count)).sum());
            for cell in row {
                // What all the words of a topic share is left out.
                let own = libm::log(f64::from(cell.count) + self.beta);
                for (best, lambda) in best[cell.topic as usize].iter_mut().zip(lambdas) {
                    best.offer(own - (1.0 - lambda) * overall, word, cell.count);
                }
            }
        }
        Ok(best.into_iter().map(|own| own.into_iter().map(Best::finish).collect()).collect())
    }

    /// For each topic, the mean over its `words` of φ_wk / Σ_j φ_wj.
    pub fn exclusivities(&self, words: &[Ranked]) -> Result<Vec<f32>> {
        let of_all = self.mixture(&vec![1.0; self.alpha.len()]);
        let of_topic = |(topic, words): (usize, &Ranked)| {
            let mut sum = 0.0;
            for &(word, count) in words {
                sum += self.probability(topic, count) / of_all.probability(self.row(word)?);
            }
            Ok((sum / words.len().max(1) as f64) as f32)
        };
        words.iter().enumerate().map(of_topic).collect()
    }

    fn frex_words(&self, top: usize) -> Result<Vec<Ranked>> {
        let topics = self.alpha.len();
        let of_all = self.mixture(&vec![1.0; topics]);
        let sums = self.words().map(|word| Ok(of_all.probability(self.row(word)?)));
        let sums: Vec<f64> = sums.collect::<Result<_>>()?;
        // Up to a factor that a topic's words share, this is the exclusivity of a word with this count.
        let exclusivity =
            |word: WordId, count: u32| (f64::from(count) + self.beta) / sums[word.index()];
        let if_all_lacked = sorted(self.words().map(|word| exclusivity(word, 0)));
        let rank = |words: Ranked| {
            let own = sorted(words.iter().map(|&(word, count)| exclusivity(word, count)));
            let if_lacked = sorted(words.iter().map(|&(word, _)| exclusivity(word, 0)));
            let mut counts = Vec::from_iter(words.iter().map(|&(_, count)| Reverse(count)));
            counts.sort_unstable();
            let mut best = Best::new(top);
            for (word, count) in words {
                let up_to = |all: &[f64]| all.partition_point(|&it| it <= exclusivity(word, count));
                let by_exclusivity = up_to(&own) + up_to(&if_all_lacked) - up_to(&if_lacked);
                let by_frequency = sums.len() - counts.partition_point(|it| it.0 > count);
                best.offer(-1.0 / by_exclusivity as f64 - 1.0 / by_frequency as f64, word, count);
            }
            best.finish()
        };
        let step = (FREX_CELLS * topics / self.counts.len().max(1)).max(1);
        let mut ranked = Vec::new();
        for first in (0..topics).step_by(step) {
            let columns = self.columns(first..topics.min(first + step))?;
            ranked.par_extend(columns.into_par_iter().map(rank));
        }
        Ok(ranked)
    }

    /// All the words of some topics, in the order of their ids.
    fn columns(&self, topics: Range<usize>) -> Result<Vec<Ranked>> {
        let mut columns = vec![Vec::new(); topics.len()];
        for word in self.words() {
            for cell in self.row(word)?.iter().filter(|it| topics.contains(&(it.topic as usize))) {
                columns[cell.topic as usize - topics.start].push((word, cell.count));
            }
        }
        Ok(columns)
    }
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values
}
