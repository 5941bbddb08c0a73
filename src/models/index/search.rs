//! The exact nearest documents: a scan finds a bound for every score, and those that could count are computed.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::sketch::{self, Sketch};
use super::{Index, Vectors};
use crate::models::{Contents, Embedding};
use crate::run::error::Result;

/// How many queries share a scan.
const GROUP: usize = 16;
/// How many rows are scanned at a time. They stay in cache while a group of queries meets them.
const BLOCK: usize = 256;
/// The margin by which bounds allow for the rounding of floats.
const SLACK: f32 = 1e-4;

pub struct Query {
    pub embedding: Embedding,
    /// The row of the document that is the query, which is left out of the answer.
    pub own_row: Option<usize>,
}

/// A document with its score. Hits sort with the best first, and among equals the earlier row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub row: usize,
    pub score: f32,
}

impl Eq for Hit {}

impl Ord for Hit {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.score + 0.0).total_cmp(&(self.score + 0.0)).then(self.row.cmp(&other.row))
    }
}

impl PartialOrd for Hit {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hit {
    /// Adds this hit to `best` if it is among the `top` best so far.
    #[inline]
    pub(super) fn offer(self, best: &mut BinaryHeap<Self>, top: usize) {
        if best.len() < top {
            best.push(self);
        } else if let Some(mut worst) = best.peek_mut().filter(|worst| self < **worst) {
            *worst = self;
        }
    }
}

/// A group of queries, ready for the scan.
enum Probe {
    Dense(Vec<Sketch<i16>>),
    Sparse {
        /// For each word, its index in `weights`. That is 0 for a word that no query has.
        slots: Vec<u32>,
        /// A word's weight in each query. The first entry is all zeros.
        weights: Vec<[f32; GROUP]>,
    },
}

impl Index<'_> {
    /// For each query the `top` best with a score of at least `min`, the best first.
    pub fn nearest(&self, queries: &[Query], top: usize, min: f32) -> Result<Vec<Vec<Hit>>> {
        let stripes = rayon::current_num_threads().div_ceil(queries.len().div_ceil(GROUP).max(1));
        let step = self.len().div_ceil(stripes).max(16 * BLOCK);
        let of_group = |group: &[Query]| {
            let probe = self.probe(group);
            let starts = (0..self.len()).into_par_iter().step_by(step);
            let parts = starts
                .map(|from| self.scan(group, &probe, from..self.len().min(from + step), top, min));
            let parts: Vec<_> = parts.collect::<Result<_>>()?;
            let merge = |query: usize| {
                let mut hits = Vec::from_iter(parts.iter().flat_map(|part| &part[query]).copied());
                hits.sort_unstable();
                hits.truncate(top);
                hits
            };
            Ok(Vec::from_iter((0..group.len()).map(merge)))
        };
        Ok(queries.par_chunks(GROUP).map(of_group).collect::<Result<Vec<_>>>()?.concat())
    }

    fn has_shares(&self) -> bool {
        matches!(self.model.contents(), Contents::Topics(_))
    }

    fn probe(&self, group: &[Query]) -> Probe {
        if let Vectors::Dense { .. } = self.vectors {
            return Probe::Dense(
                group
                    .iter()
                    .map(|query| sketch::of_query(query.embedding.values(), self.has_shares()))
                    .collect(),
            );
        }
        let mut slots = vec![0; self.model.dimensions()];
        let mut weights = vec![[0.0; GROUP]];
        for (lane, query) in group.iter().enumerate() {
            let Embedding::Sparse(words, values) = &query.embedding else { continue };
            let scale = query.embedding.inverse_length();
            for (&word, value) in words.iter().zip(values) {
                let Some(slot) = slots.get_mut(word as usize) else { continue };
                if *slot == 0 {
                    *slot = weights.len() as u32;
                    weights.push([0.0; GROUP]);
                }
                weights[*slot as usize][lane] = value * scale;
            }
        }
        Probe::Sparse { slots, weights }
    }

    /// For each query, the most that its dot product with each row can be, as unit vectors.
    fn bounds(
        &self,
        probe: &Probe,
        rows: Range<usize>,
        bounds: &mut [[f32; BLOCK]; GROUP],
    ) -> Result<()> {
        match (probe, &self.vectors) {
            (Probe::Dense(queries), Vectors::Dense { sketches, scales, .. }) => {
                let width = sketch::width(self.model.dimensions());
                let sketches = sketches.get(rows.start * width..rows.end * width)?;
                let scales = scales.get(2 * rows.start..2 * rows.end)?;
                queries
                    .iter()
                    .zip(bounds)
                    .for_each(|(query, bounds)| query.bounds(sketches, scales, bounds));
            }
            (Probe::Sparse { slots, weights }, Vectors::Sparse { positions, scales }) => {
                for (index, (&position, scale)) in
                    positions.get(rows.clone())?.iter().zip(scales.get(rows)?).enumerate()
                {
                    let cells = self.cells(position)?;
                    let sums = dispatch!(Level::new(), _simd => {
                        let mut sums = [0.0; GROUP];
                        for cell in cells {
                            let own = &weights[*slots.get(cell.column as usize).unwrap_or(&0) as usize];
                            (0..GROUP).for_each(|lane| sums[lane] += cell.value * own[lane]);
                        }
                        sums
                    });
                    bounds
                        .iter_mut()
                        .zip(sums)
                        .for_each(|(bounds, sum)| bounds[index] = sum * scale);
                }
            }
            _ => unreachable!("the probe was made for these vectors"),
        }
        Ok(())
    }

    fn scan(
        &self,
        group: &[Query],
        probe: &Probe,
        rows: Range<usize>,
        top: usize,
        min: f32,
    ) -> Result<Vec<BinaryHeap<Hit>>> {
        let mut heaps = vec![BinaryHeap::<Hit>::new(); group.len()];
        let mut bounds = [[0.0; BLOCK]; GROUP];
        // The least dot product that could enter.
        let floor = |best: &BinaryHeap<Hit>| {
            let score = best.peek().filter(|_| best.len() >= top).map_or(min, |worst| worst.score);
            if self.has_shares() && score > 0.0 {
                1.0 - (1.0 - score).powi(2) - SLACK
            } else {
                score - SLACK
            }
        };
        for from in rows.clone().step_by(BLOCK) {
            let block = from..rows.end.min(from + BLOCK);
            self.bounds(probe, block.clone(), &mut bounds)?;
            for ((query, best), bounds) in group.iter().zip(&mut heaps).zip(&bounds) {
                let mut least = floor(best);
                for (row, &bound) in block.clone().zip(bounds) {
                    if bound < least || query.own_row == Some(row) || self.known_tokens(row)? == 0 {
                        continue;
                    }
                    let score = match probe {
                        Probe::Sparse { .. } if bound == 0.0 => 0.0,
                        _ => self
                            .embedding(row)?
                            .map_or(0.0, |own| self.model.similarity(&query.embedding, &own)),
                    };
                    if score >= min {
                        Hit { row, score }.offer(best, top);
                        least = floor(best);
                    }
                }
            }
        }
        Ok(heaps)
    }
}
