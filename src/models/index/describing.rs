//! What reports and exports show of a model's documents.

use std::collections::BinaryHeap;

use super::{Hit, Index, Reason};
use crate::run::error::Result;

/// In the ranking of a topic's documents, a document this long counts half.
const HALF_LENGTH: f32 = 50.0;

impl Reason {
    pub fn name(self) -> &'static str {
        ["empty", "no_known_word", "duplicate", "bad_record"][self as usize]
    }
}

impl Index<'_> {
    /// The mean size of a document's id, fields and text together.
    pub fn mean_bytes(&self) -> usize {
        let of_texts = if self.lexical.is_some() { self.description.excerpt } else { 0 };
        self.documents.len() / self.len().max(1) + of_texts
    }

    /// For each topic, its `top` most typical documents with its share of them. A few words easily
    /// fall in one topic, so shares are discounted for shortness in the ranking.
    pub fn typical(&self, top: usize) -> Result<Vec<Vec<Hit>>> {
        let mut best = vec![BinaryHeap::new(); self.model.dimensions()];
        for row in 0..self.len() {
            let Some(shares) = self.embedding(row)? else { continue };
            let len = self.known_tokens(row)? as f32;
            for (heap, share) in best.iter_mut().zip(shares.values()) {
                Hit { row, score: share * len / (len + HALF_LENGTH) }.offer(heap, top);
            }
        }
        let of_topic = |(topic, heap): (usize, BinaryHeap<Hit>)| {
            let share = |Hit { row, .. }| {
                Ok(Hit {
                    row,
                    score: self.embedding(row)?.map_or(0.0, |shares| shares.values()[topic]),
                })
            };
            heap.into_sorted_vec().into_iter().map(share).collect()
        };
        best.into_iter().enumerate().map(of_topic).collect()
    }
}
