//! Pairs that are marked as duplicates or not: how well the scores part them, and how high a search ranks them.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use crate::input::pairs::sets::Set;
use crate::models::index::Hit;
use crate::run::error::Result;
use crate::scoring::search::{Search, Target};
use crate::text::Pair;

const RANKS: [usize; 3] = [1, 5, 10];
/// Texts have no index, so at most this many duplicates are each ranked among this many texts.
const QUERIES: usize = 200;
const CANDIDATES: usize = 500;

#[derive(Debug, Default, Serialize)]
pub struct Duplicates {
    pub name: String,
    pub pairs: usize,
    pub duplicates: usize,
    /// The pairs with an id that the model lacks, which are skipped.
    pub unknown_pairs: usize,
    #[serde(flatten)]
    pub separation: Option<Separation>,
    /// The share of the duplicates whose second is among the first's k nearest.
    pub recall_at: BTreeMap<usize, f64>,
    /// How many duplicates `recall_at` is taken over, and how many texts or documents each was ranked among.
    pub queries: usize,
    pub candidates: usize,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Separation {
    pub average_precision: f64,
    /// Taking the pairs from this score up gives the best F1, with this precision and recall.
    pub threshold: f32,
    pub f1: f64,
    pub precision: f64,
    pub recall: f64,
}

#[derive(Clone, Copy)]
struct ScoredPair {
    score: f32,
    is_duplicate: bool,
}

fn count_duplicates(pairs: &[ScoredPair]) -> usize {
    pairs.iter().filter(|pair| pair.is_duplicate).count()
}

/// Whether every gold score is 0 or 1, and some are 1.
pub fn is_marked(set: &Set) -> bool {
    set.pairs.iter().all(|&(_, gold)| gold == 0.0 || gold == 1.0)
        && set.pairs.iter().any(|&(_, gold)| gold == 1.0)
}

/// How well the scores part the duplicates from the rest, or None unless there are both. Equal scores are taken
/// together.
fn separation(mut scored: Vec<ScoredPair>) -> Option<Separation> {
    let all = count_duplicates(&scored) as f64;
    if all == 0.0 || all == scored.len() as f64 {
        return None;
    }
    scored.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut best =
        Separation { average_precision: 0.0, threshold: 0.0, f1: 0.0, precision: 0.0, recall: 0.0 };
    let mut taken = 0;
    let mut right = 0.0;
    for equals in scored.chunk_by(|a, b| a.score == b.score) {
        let own = count_duplicates(equals) as f64;
        taken += equals.len();
        right += own;
        let precision = right / taken as f64;
        let f1 = 2.0 * right / (taken as f64 + all);
        best.average_precision += precision * own / all;
        if f1 > best.f1 {
            let lowest = equals[0].score;
            let threshold = match scored.get(taken) {
                Some(next) => next.score.midpoint(lowest).max(next.score.next_up()),
                None => lowest,
            };
            best = Separation { threshold, f1, precision, recall: right / all, ..best };
        }
    }
    Some(best)
}

/// Sums a set up. `ranks` say where each queried duplicate came among the `candidates`, counting from 0.
fn result(set: &Set, scored: Vec<ScoredPair>, ranks: &[usize], candidates: usize) -> Duplicates {
    let recall =
        |k: usize| (k, ranks.iter().filter(|&&rank| rank < k).count() as f64 / ranks.len() as f64);
    Duplicates {
        name: set.name.clone(),
        pairs: scored.len(),
        duplicates: count_duplicates(&scored),
        unknown_pairs: set.pairs.len() - scored.len(),
        separation: separation(scored),
        recall_at: RANKS.into_iter().filter(|_| !ranks.is_empty()).map(recall).collect(),
        queries: ranks.len(),
        candidates,
    }
}

/// Evaluates a set whose texts are ids of the model's documents. None if most of them are not.
pub fn by_ids(set: &Set, search: &Search) -> Result<Option<Duplicates>> {
    let mut pairs = Vec::new();
    let mut known = 0;
    for (Pair { first, second, .. }, gold) in &set.pairs {
        let first = search.index.find(first.trim())?;
        let second = search.index.find(second.trim())?;
        known += usize::from(first.is_some()) + usize::from(second.is_some());
        if let Some(first) = first
            && let Some(second) = second
        {
            pairs.push(([first, second], *gold == 1.0));
        }
    }
    if 2 * known < set.pairs.len() {
        return Ok(None);
    }
    let scored = pairs
        .par_iter()
        .map(|&(rows, is_duplicate)| Ok(ScoredPair { score: search.score(rows)?, is_duplicate }))
        .collect::<Result<_>>()?;
    let duplicates = pairs.iter().filter(|(_, is_duplicate)| *is_duplicate);
    let (targets, wanted): (Vec<_>, Vec<_>) =
        duplicates.map(|&([first, second], _)| (Target::Row(first), second)).unzip();
    let found = search.find(&targets, RANKS[RANKS.len() - 1], f32::MIN)?;
    let rank = |(hits, wanted): (Option<Vec<Hit>>, usize)| {
        hits.unwrap_or_default().iter().position(|hit| hit.row == wanted).unwrap_or(usize::MAX)
    };
    let ranks = Vec::from_iter(found.into_iter().zip(wanted).map(rank));
    Ok(Some(result(set, scored, &ranks, search.index.len())))
}

/// Evaluates a set of texts. A duplicate's rivals are the set's other second texts, and one that scores as high
/// comes before it.
pub fn by_texts(set: &Set, score: &(dyn Fn(&Pair) -> Result<f32> + Sync)) -> Result<Duplicates> {
    let scored = set
        .pairs
        .par_iter()
        .map(|(pair, gold)| Ok(ScoredPair { score: score(pair)?, is_duplicate: *gold == 1.0 }));
    let scored: Vec<_> = scored.collect::<Result<_>>()?;
    let mut texts = Vec::from_iter(set.pairs.iter().map(|(pair, _)| &pair.second));
    texts.sort_unstable();
    texts.dedup();
    let rivals = Vec::from_iter(texts.iter().step_by(texts.len().div_ceil(CANDIDATES)));
    let mut duplicates = Vec::new();
    for ((pair, _), own) in set.pairs.iter().zip(&scored) {
        if own.is_duplicate {
            duplicates.push((pair, own.score));
        }
    }
    let rank = |&(pair, own): &(&Pair, f32)| {
        let others = rivals.iter().filter(|rival| ![&pair.first, &pair.second].contains(rival));
        let mut scores =
            others.map(|rival| score(&Pair { second: rival.to_string(), ..pair.clone() }));
        scores.try_fold(0, |ahead, rival| Ok(ahead + usize::from(rival? >= own)))
    };
    let ranks: Vec<_> = duplicates
        .par_iter()
        .step_by(duplicates.len().div_ceil(QUERIES))
        .map(rank)
        .collect::<Result<_>>()?;
    Ok(result(set, scored, &ranks, rivals.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_case_with_a_tie() {
        let pair = |(score, is_duplicate)| ScoredPair { score, is_duplicate };
        let pairs =
            [(0.25, false), (0.875, true), (0.5, true), (0.5, false), (0.75, true), (0.0, false)];
        let found = separation(pairs.map(pair).to_vec());
        let expected = Separation {
            average_precision: 2.75 / 3.0,
            threshold: 0.375,
            f1: 6.0 / 7.0,
            precision: 0.75,
            recall: 1.0,
        };
        assert_eq!(found, Some(expected));
        assert_eq!(separation(vec![pair((0.5, true))]), None);
    }
}
