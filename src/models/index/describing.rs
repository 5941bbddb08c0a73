//! What reports and exports show of a model's documents.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::{Document, Hit, Index, Reason, Vectors};
use crate::run::error::Result;

/// In the ranking of a topic's documents, a document this long counts half.
const HALF_LENGTH: f32 = 50.0;

impl Document {
    /// Whether it is a whole document, or the first passage of one.
    pub fn is_first(&self) -> bool {
        self.part.is_none_or(|part| part == 1)
    }
}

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

    /// Hands over every row's record in order. It maps only a few at a time.
    pub fn scan_records(&self, mut take: impl FnMut(Document) -> Result<()>) -> Result<()> {
        for rows in self.blocks(self.documents.len()) {
            let ends = self.offsets.window(rows.start..rows.end + 1)?;
            let bytes = self.documents.window(ends[0] as usize..ends[rows.len()] as usize)?;
            for record in serde_json::Deserializer::from_slice(&bytes).into_iter() {
                take(record.map_err(|cause| self.model.file.damaged(cause))?)?;
            }
        }
        Ok(())
    }

    /// The first row of each whole document.
    pub fn first_rows(&self) -> Result<Vec<u32>> {
        let mut rows = 0..self.len() as u32;
        if !self.description.has_passages {
            return Ok(rows.collect());
        }
        let mut firsts = Vec::new();
        self.scan_records(|record| {
            firsts.extend(rows.next().filter(|_| record.is_first()));
            Ok(())
        })?;
        Ok(firsts)
    }

    /// Hands over each row that has a dense vector, with how many of its tokens the model knows, and that vector.
    pub fn scan_vectors(&self, mut take: impl FnMut(usize, u32, &[f32])) -> Result<()> {
        let Vectors::Dense { dim, values, .. } = &self.vectors else { return Ok(()) };
        for rows in self.blocks(4 * values.len()) {
            let tokens = self.tokens.window(rows.clone())?;
            let values = values.window(rows.start * dim..rows.end * dim)?;
            for ((row, &tokens), vector) in rows.zip(tokens.iter()).zip(values.chunks_exact(*dim)) {
                if tokens > 0 {
                    take(row, tokens, vector);
                }
            }
        }
        Ok(())
    }

    /// Runs of rows that have about a mebibyte each, of a section with so many `bytes`.
    fn blocks(&self, bytes: usize) -> impl Iterator<Item = Range<usize>> {
        let rows = self.len();
        let step = (rows / (bytes >> 20).max(1)).max(1);
        (0..rows).step_by(step).map(move |first| first..rows.min(first + step))
    }

    /// For each topic, its `top` most typical documents with its share of them. One that is cut is there once, as
    /// its most typical passage. A few words easily fall in one topic, so shares are discounted for shortness in the
    /// ranking.
    pub fn typical(&self, top: usize) -> Result<Vec<Vec<Hit>>> {
        let starts = self.first_rows()?;
        let mut best = vec![BinaryHeap::new(); self.model.dimensions()];
        // The best row of the open document, for each topic.
        let mut open = vec![None::<Hit>; best.len()];
        let mut close = |open: &mut [Option<Hit>]| {
            for (heap, hit) in best.iter_mut().zip(open) {
                hit.take().into_iter().for_each(|hit| hit.offer(heap, top));
            }
        };
        let mut document = 0;
        self.scan_vectors(|row, tokens, shares| {
            let own = starts.partition_point(|&start| start as usize <= row);
            if std::mem::replace(&mut document, own) != own {
                close(&mut open);
            }
            let discount = tokens as f32 / (tokens as f32 + HALF_LENGTH);
            for (known, share) in open.iter_mut().zip(shares) {
                let hit = Hit { row, score: share * discount };
                *known = Some(known.map_or(hit, |known| known.min(hit)));
            }
        })?;
        close(&mut open);
        let of_topic = |(topic, heap): (usize, BinaryHeap<Hit>)| {
            let share = |Hit { row, .. }| {
                let score = self.embedding(row)?.map_or(0.0, |shares| shares.values()[topic]);
                Ok(Hit { row, score })
            };
            heap.into_sorted_vec().into_iter().map(share).collect()
        };
        best.into_iter().enumerate().map(of_topic).collect()
    }
}
