//! The words that came and went, and those whose vectors or neighbours changed.

use rayon::prelude::*;
use serde::Serialize;

use crate::eval::continuity::Continuity;
use crate::models::{Artifact, CommonWords, WordId};
use crate::run::error::Result;

const NEIGHBORS: usize = 10;
/// How many of the commonest shared words have their neighbours compared.
const COMPARED: usize = 1000;
/// So many words' neighbours are sought in one pass over the vectors.
const TOGETHER: usize = 8;
/// With a lower continuity, two models have different coordinates, and a word's cosine tells nothing of the word.
const SAME_SPACE: f64 = 0.8;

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

/// How far the space has moved.
#[derive(Serialize)]
pub struct Space {
    pub continuity: f64,
    /// The common words whose vectors have moved most.
    pub moved: Vec<Turn>,
}

#[derive(Serialize)]
pub struct Turn {
    pub word: String,
    /// That of its vector with its earlier self.
    pub cosine: f32,
}

impl Space {
    pub fn of(a: &Artifact, b: &Artifact, top: usize) -> Result<Option<Self>> {
        let Some(Continuity { mean, mut words }) = Continuity::of(a, b)? else { return Ok(None) };
        words.retain(|&(_, cosine)| mean >= SAME_SPACE && cosine < 0.9995);
        words.sort_by(|a, b| a.1.total_cmp(&b.1));
        let moved = words.into_iter().take(top).map(|(word, cosine)| Turn { word, cosine });
        Ok(Some(Self { continuity: mean, moved: moved.collect() }))
    }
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
        let describe = |(index, (before, after)): (usize, (Vec<usize>, Vec<usize>))| {
            let kept =
                before.iter().filter(|it| after.contains(it)).count() as f64 / before.len() as f64;
            Move { word: b.words[index].clone(), kept, a: a.spell(&before), b: b.spell(&after) }
        };
        let count = in_b.len().min(COMPARED);
        let compare = |first: usize| {
            let words = first..count.min(first + TOGETHER);
            let [before, after] = [&a, &b].map(|side| side.nearest(words.clone(), NEIGHBORS));
            words.zip(before.into_iter().zip(after)).map(describe)
        };
        let mut moved: Vec<_> =
            (0..count).into_par_iter().step_by(TOGETHER).flat_map_iter(compare).collect();
        let compared = moved.len();
        let sum = moved.iter().map(|it| it.kept).sum::<f64>();
        moved.retain(|it| it.kept < 1.0);
        moved.sort_by(|a, b| a.kept.total_cmp(&b.kept));
        moved.truncate(top);
        Ok(Some(Self { compared, mean_kept: sum / compared as f64, moved }))
    }
}
