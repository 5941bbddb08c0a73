//! The words that came and went, and those whose neighbours changed.

use rayon::prelude::*;
use serde::Serialize;

use crate::models::{Artifact, CommonWords, WordId};
use crate::run::error::Result;

const NEIGHBORS: usize = 10;
/// How many of the commonest shared words have their neighbours compared.
const COMPARED: usize = 1000;

#[derive(Serialize)]
pub struct Words {
    pub gained: usize,
    pub lost: usize,
    /// The commonest of the words that were gained, and below of those that were lost.
    pub top_gained: Vec<String>,
    pub top_lost: Vec<String>,
}

#[derive(Serialize)]
pub struct Moves {
    pub compared: usize,
    /// The mean share of its ten nearest neighbours that a word keeps.
    pub mean_kept: f64,
    /// The words that keep the fewest of their neighbours.
    pub moved: Vec<Move>,
}

#[derive(Serialize)]
pub struct Move {
    pub word: String,
    pub kept: f64,
    pub a: Vec<String>,
    pub b: Vec<String>,
}

impl Words {
    pub fn of(a: &Artifact, b: &Artifact, top: usize) -> Result<Self> {
        let only = |own: &Artifact, other: &Artifact| -> Result<(usize, Vec<String>)> {
            let mut count = 0;
            let mut first = Vec::new();
            for id in (0..own.vocabulary.len() as u32).map(WordId) {
                let word = own.vocabulary.word(id)?;
                if other.vocabulary.id(word)?.is_none() {
                    if count < top {
                        first.push(word.to_owned());
                    }
                    count += 1;
                }
            }
            Ok((count, first))
        };
        let (gained, top_gained) = only(b, a)?;
        let (lost, top_lost) = only(a, b)?;
        Ok(Self { gained, lost, top_gained, top_lost })
    }
}

impl Moves {
    /// Neighbours are sought among the same words on both sides, so new words and rotations move nothing.
    pub fn of(a: &Artifact, b: &Artifact, top: usize) -> Result<Option<Self>> {
        let Some(limit) = CommonWords::limit(b).min(CommonWords::limit(a)) else { return Ok(None) };
        let mut in_a = Vec::new();
        let mut in_b = Vec::new();
        for id in (0..limit as u32).map(WordId) {
            if let Some(earlier) = a.vocabulary.id(b.vocabulary.word(id)?)? {
                in_a.push(earlier);
                in_b.push(id);
            }
        }
        if in_b.len() < 2 {
            return Ok(None);
        }
        let a = CommonWords::of(a, &in_a)?;
        let b = CommonWords::of(b, &in_b)?;
        let compare = |index: usize| {
            let before = a.nearest(index, NEIGHBORS);
            let after = b.nearest(index, NEIGHBORS);
            let kept =
                before.iter().filter(|it| after.contains(it)).count() as f64 / before.len() as f64;
            Move { word: b.words[index].clone(), kept, a: a.spell(&before), b: b.spell(&after) }
        };
        let mut moved: Vec<_> =
            (0..in_b.len().min(COMPARED)).into_par_iter().map(compare).collect();
        let compared = moved.len();
        let sum = moved.iter().map(|it| it.kept).sum::<f64>();
        moved.retain(|it| it.kept < 1.0);
        moved.sort_by(|a, b| a.kept.total_cmp(&b.kept));
        moved.truncate(top);
        Ok(Some(Self { compared, mean_kept: sum / compared as f64, moved }))
    }
}
