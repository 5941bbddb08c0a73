//! A first Q from the word vectors of a parent. Only their span counts, so it does not matter how they were scaled or
//! turned.
//!
//! The columns that are left over are random, and lean on the words whose counts have changed. So the first pass finds
//! what the new text adds.

use std::path::PathBuf;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::tall::{Frame, TallBlock};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::random::{self, Purpose};
use crate::run::task::Task;
use crate::train::corpus::Corpus;
use crate::train::follow::Parent;

/// A word whose count has not changed has as much weight in the random columns as one that has changed by this share.
const LEAST_CHANGE: f32 = 0.02;
/// The parent's columns get this share of the randomness too, so that they are independent whatever words have gone.
const NOISE: f32 = 0.01;

/// The files that a guess is made from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    pub corpus: PathBuf,
    pub parent: PathBuf,
}

/// The task of making a block of a matrix with a row for each word.
#[derive(Serialize, Deserialize)]
pub struct Guess {
    pub origin: Origin,
    pub frame: Frame,
    pub seed: u64,
    pub folder: PathBuf,
}

impl Guess {
    /// What it maps of the two vocabularies.
    pub const BYTES_PER_WORD: usize = 80;
}

impl Task for Guess {
    const KIND: &'static str = "guess";
    type Output = TallBlock;

    fn run(self, run: &Run) -> Result<TallBlock> {
        let vocabulary = Corpus::open(&self.origin.corpus)?.vocabulary;
        let parent = Parent::open(&self.origin.parent)?;
        let dim = parent.vectors.as_ref().map_or(0, |it| it.dim);
        let norms = parent.file.section::<f32>("norms")?.load()?;
        let squares: f64 = norms.iter().map(|&norm| f64::from(norm * norm)).sum();
        // Both kinds of column get a length of 1 or somewhat less.
        let scale = (dim as f64 / squares.max(1e-30)).sqrt() as f32;
        let spread = 1.0 / (vocabulary.len() as f32).sqrt();
        let frame = &self.frame;
        frame.clone().fill(run, &self.folder, |leaf, values| {
            let words = frame.rows_of(leaf);
            let ids = parent.ids(&vocabulary, words.clone())?;
            values.copy_from_slice(&parent.rows(&ids, frame.width)?);
            let rows = values.chunks_exact_mut(frame.width).zip(parent.counts(&ids)?);
            for (word, (row, before)) in words.zip(rows) {
                let now = vocabulary.counts.at(word)?;
                let change =
                    (now.abs_diff(before) as f32 / now.max(before) as f32).max(LEAST_CHANGE);
                let mut random = random::stream(self.seed, Purpose::Sketch, 1, word as u64);
                for (column, value) in row.iter_mut().enumerate() {
                    let weight = if column < dim { NOISE } else { 1.0 };
                    *value =
                        scale * *value + weight * change * spread * (random.random::<f32>() - 0.5);
                }
            }
            Ok(())
        })
    }
}
