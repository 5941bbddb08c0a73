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
    /// Those with an id that the model lacks, which are skipped.
    pub unknown_pairs: usize,
    #[serde(flatten)]
    pub separation: Option<Separation>,
    /// The share of the duplicates whose second is among the first's k nearest.
    pub recall_at: BTreeMap<usize, f64>,
    /// How many duplicates that is of, and how many texts or documents each was ranked among.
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

pub fn is_marked(set: &Set) -> bool {
    set.pairs.iter().all(|pair| pair.1 == 0.0 || pair.1 == 1.0)
        && set.pairs.iter().any(|pair| pair.1 == 1.0)
}

/// None unless there are pairs of both kinds. Equal scores are taken together.
fn separation(mut scored: Vec<(f32, bool)>) -> Option<Separation> {
    let all = scored.iter().filter(|pair| pair.1).count() as f64;
    if all == 0.0 || all == scored.len() as f64 {
        return None;
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut best =
        Separation { average_precision: 0.0, threshold: 0.0, f1: 0.0, precision: 0.0, recall: 0.0 };
    let (mut taken, mut right) = (0, 0.0);
    for equals in scored.chunk_by(|a, b| a.0 == b.0) {
        let own = equals.iter().filter(|pair| pair.1).count() as f64;
        (taken, right) = (taken + equals.len(), right + own);
        let (precision, f1) = (right / taken as f64, 2.0 * right / (taken as f64 + all));
        best.average_precision += precision * own / all;
        if f1 > best.f1 {
            let threshold = scored
                .get(taken)
                .map_or(equals[0].0, |next| next.0.midpoint(equals[0].0).max(next.0.next_up()));
            best = Separation { threshold, f1, precision, recall: right / all, ..best };
        }
    }
    Some(best)
}

/// `ranks` count from 0.
fn result(set: &Set, scored: Vec<(f32, bool)>, ranks: &[usize], candidates: usize) -> Duplicates {
    let recall =
        |k: usize| (k, ranks.iter().filter(|&&rank| rank < k).count() as f64 / ranks.len() as f64);
    Duplicates {
        name: set.name.clone(),
        pairs: scored.len(),
        duplicates: scored.iter().filter(|pair| pair.1).count(),
        unknown_pairs: set.pairs.len() - scored.len(),
        separation: separation(scored),
        recall_at: RANKS.into_iter().filter(|_| !ranks.is_empty()).map(recall).collect(),
        queries: ranks.len(),
        candidates,
    }
}

/// None if most of the set's texts are no ids of the model's documents.
pub fn by_ids(set: &Set, search: &Search) -> Result<Option<Duplicates>> {
    let (mut pairs, mut known) = (Vec::new(), 0);
    for (Pair { first, second, .. }, gold) in &set.pairs {
        let (first, second) = (search.index.find(first.trim())?, search.index.find(second.trim())?);
        known += usize::from(first.is_some()) + usize::from(second.is_some());
        pairs.extend(first.zip(second).map(|(first, second)| ([first, second], *gold == 1.0)));
    }
    if 2 * known < set.pairs.len() {
        return Ok(None);
    }
    let scored = pairs
        .par_iter()
        .map(|&(rows, is_duplicate)| Ok((search.score(rows)?, is_duplicate)))
        .collect::<Result<_>>()?;
    let (targets, wanted): (Vec<_>, Vec<_>) =
        pairs.iter().filter(|it| it.1).map(|([a, b], _)| (Target::Row(*a), *b)).unzip();
    let found = search.find(&targets, RANKS[RANKS.len() - 1], f32::MIN)?;
    let rank = |(hits, wanted): (Option<Vec<Hit>>, usize)| {
        hits.unwrap_or_default().iter().position(|hit| hit.row == wanted).unwrap_or(usize::MAX)
    };
    Ok(Some(result(
        set,
        scored,
        &Vec::from_iter(found.into_iter().zip(wanted).map(rank)),
        search.index.len(),
    )))
}

/// A duplicate's rivals are the set's other second texts. One that scores as high comes before it.
pub fn by_texts(set: &Set, score: impl Fn(&Pair) -> Result<f32> + Sync) -> Result<Duplicates> {
    let scored = set.pairs.par_iter().map(|(pair, gold)| Ok((score(pair)?, *gold == 1.0)));
    let scored: Vec<_> = scored.collect::<Result<_>>()?;
    let mut texts = Vec::from_iter(set.pairs.iter().map(|pair| &pair.0.second));
    texts.sort_unstable();
    texts.dedup();
    let rivals = Vec::from_iter(texts.iter().step_by(texts.len().div_ceil(CANDIDATES)));
    let duplicates = Vec::from_iter(
        set.pairs.iter().zip(&scored).filter(|it| it.1.1).map(|(pair, own)| (&pair.0, own.0)),
    );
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
        let found = separation(vec![
            (0.25, false),
            (0.875, true),
            (0.5, true),
            (0.5, false),
            (0.75, true),
            (0.0, false),
        ]);
        let expected = Separation {
            average_precision: 2.75 / 3.0,
            threshold: 0.375,
            f1: 6.0 / 7.0,
            precision: 0.75,
            recall: 1.0,
        };
        assert_eq!(found, Some(expected));
        assert_eq!(separation(vec![(0.5, true)]), None);
    }
}
