//! The sets of a gate or a sweep. They are read from their files each time, so that a build does not hold
//! their texts.

use super::{SetScorer, counts};
use crate::input::pairs::Choices;
use crate::input::pairs::sets::{ScoredPairs, SetSource, Task};
use crate::math::statistics::{Ranking, pearson};
use crate::run::Run;
use crate::run::budget::{KIB, MIB, Need};
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::scoring::PairScorer;
use crate::scoring::alignment::TraceMemo;
use crate::scoring::text::MAX_WORDS;
use crate::text::Pair;

/// A unit of work has about this many bytes of pairs.
const BATCH_BYTES: usize = 16 * KIB;

pub struct HeldOut {
    source: SetSource,
    pub name: String,
    pub task: Task,
    pub pairs: usize,
    /// The most bytes in one text, and the most words and marks that one can have.
    pub longest: usize,
    pub most_words: usize,
    /// Whether a pair of words that the model does not know counts too, with a score of 0.
    pub counts_all: bool,
}

/// The pairs of one set that count.
#[derive(Default)]
pub struct Scored {
    pub name: String,
    /// The index of each pair among all the set's pairs.
    pub indices: Vec<u32>,
    pub gold: Vec<f64>,
    pub scores: Vec<f64>,
}

impl Scored {
    pub fn add(&mut self, index: usize, gold: f64, score: f32) {
        self.indices.push(index as u32);
        self.gold.push(gold);
        self.scores.push(score.into());
    }

    pub fn pearson(&self) -> Option<f64> {
        pearson(&self.scores, &self.gold)
    }

    pub fn spearman(&self) -> Option<f64> {
        let all = Vec::from_iter(0..self.gold.len());
        let [scores, gold] =
            [&self.scores, &self.gold].map(|values| Ranking::of(values).among(&all));
        pearson(&scores, &gold)
    }
}

/// What it takes, beside `held` bytes, to score pairs whose texts have up to `words` words.
pub fn scoring_need(held: usize, corrects_spelling: bool, words: usize) -> Need {
    let dictionary = usize::from(corrects_spelling) * 24 * MIB;
    Need {
        fixed: held + dictionary + TraceMemo::MEMORY + 16 * MIB,
        per_worker: 80 * words.min(MAX_WORDS).pow(2) + 8 * MIB,
    }
}

/// An upper bound on the words that any tokenizer finds: each run of ASCII letters, and each other character.
pub fn most_words(text: &str) -> usize {
    let runs = text.split(|c: char| !c.is_ascii_alphabetic()).filter(|run| !run.is_empty());
    runs.count() + text.chars().filter(|c| !c.is_ascii_alphabetic() && !c.is_whitespace()).count()
}

impl HeldOut {
    /// Reads a set once, to count and measure its pairs. None for a file in a folder that is no set.
    pub fn survey(source: SetSource) -> Result<Option<Self>> {
        let mut pairs = 0;
        let mut longest = 0;
        let mut words = 0;
        let set = source.visit(&Choices::default(), &mut Ledger::default(), |pair, _| {
            pairs += 1;
            for text in [&pair.first, &pair.second] {
                longest = longest.max(text.len());
                words = words.max(most_words(text));
            }
        })?;
        Ok(set.map(|set| Self {
            source,
            name: set.name,
            task: set.task,
            pairs,
            longest,
            most_words: words,
            counts_all: false,
        }))
    }

    fn read(&self) -> Result<ScoredPairs> {
        self.source.open(&Choices::default())
    }

    pub fn score(&self, run: &Run, workers: usize, pair_scorer: &PairScorer) -> Result<Scored> {
        let mut pairs = self.read()?.enumerate();
        let batches = std::iter::from_fn(|| {
            let mut batch = Vec::new();
            let mut bytes = 0;
            while bytes < BATCH_BYTES
                && let Some((index, next)) = pairs.next()
            {
                let (pair, gold) = match next {
                    Ok(read) => read,
                    Err(error) => return Some(Err(error)),
                };
                bytes += size_of::<Pair>() + pair.first.len() + pair.second.len();
                batch.push((index, pair, gold));
            }
            (!batch.is_empty()).then_some(Ok(batch))
        });
        let set_scorer =
            SetScorer::new(&self.name, self.source.files()[0], Some(pair_scorer), None);
        let score_batch = |_: &mut (), batch: Vec<(usize, Pair, f64)>| {
            let compared = batch.iter().map(|(index, pair, gold)| {
                Ok((*index, *gold, set_scorer.verdict(pair)?.comparison))
            });
            compared.collect::<Result<Vec<_>>>()
        };
        let mut scored = Scored { name: self.name.clone(), ..Scored::default() };
        run.ordered(
            workers,
            batches,
            || Ok(()),
            score_batch,
            |compared| {
                for (index, gold, comparison) in compared {
                    if self.counts_all || counts(self.task, &comparison) {
                        scored.add(index, gold, comparison.score);
                    }
                }
                Ok(())
            },
        )?;
        Ok(scored)
    }

    /// The pairs at these indices, with each one's index.
    pub fn pairs_at(&self, indices: &[usize]) -> Result<Vec<(usize, Pair)>> {
        let wanted = self.read()?.enumerate().filter(|(index, _)| indices.contains(index));
        wanted.take(indices.len()).map(|(index, next)| Ok((index, next?.0))).collect()
    }
}
