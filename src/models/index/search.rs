//! The exact nearest documents: a scan finds a bound for every score, and those that could count are computed.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::postings::Cursor;
use super::sketch::{self, Sketch};
use super::{Index, Vectors};
use crate::math::simd;
use crate::math::sparse::Cell;
use crate::models::{Contents, Embedding};
use crate::run::error::Result;

/// How many queries share a scan.
const GROUP: usize = 16;
/// How many rows are scanned at a time. They stay in cache while a group of queries meets them.
const BLOCK: usize = 256;
/// The margin by which bounds allow for the rounding of floats.
const SLACK: f32 = 1e-4;

#[derive(Clone)]
pub struct Query {
    pub embedding: Embedding,
    /// The row of the document that is the query, which is left out of the answer.
    pub own_row: Option<usize>,
    /// The rows before this one are left out too.
    pub first_row: usize,
}

/// Says whether the document of a row may be an answer.
pub type Filter<'a> = &'a (dyn Fn(usize) -> Result<bool> + Sync);

/// Which hits a query gets.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub top: usize,
    pub min: f32,
    pub filter: Filter<'a>,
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
    /// Each sketch comes with the most that the dense vectors can add to a score.
    Dense(Vec<(Sketch<i16>, f32)>),
    Sparse {
        /// For each word, its index in `weights`. That is 0 for a word that no query has.
        slots: Vec<u32>,
        /// A word's weight in each query. The first entry is all zeros.
        weights: Vec<[f32; GROUP]>,
    },
}

impl Index<'_> {
    /// The hits of each query, the best first.
    pub fn nearest(&self, queries: &[Query], limits: Limits) -> Result<Vec<Vec<Hit>>> {
        if self
            .lexical
            .as_ref()
            .is_some_and(|it| limits.min > it.model.parameters.dense_weight + SLACK)
        {
            let groups =
                queries.par_chunks(queries.len().div_ceil(4 * rayon::current_num_threads()).max(1));
            let of_group = |group: &[Query]| {
                let mut sums = vec![0.0; self.len()];
                group.iter().map(|query| self.by_rare_terms(query, limits, &mut sums)).collect()
            };
            return Ok(groups.map(of_group).collect::<Result<Vec<Vec<_>>>>()?.concat());
        }
        let stripes = rayon::current_num_threads().div_ceil(queries.len().div_ceil(GROUP).max(1));
        let step = self.len().div_ceil(stripes).max(16 * BLOCK);
        let of_group = |group: &[Query]| {
            let probe = self.probe(group);
            let first = group.iter().map(|query| query.first_row).min().unwrap_or(0);
            let starts = (first..self.len()).into_par_iter().step_by(step);
            let parts = starts
                .map(|from| self.scan(group, &probe, from..self.len().min(from + step), limits));
            let parts: Vec<_> = parts.collect::<Result<_>>()?;
            let merge = |query: usize| {
                let mut hits = Vec::from_iter(parts.iter().flat_map(|part| &part[query]).copied());
                hits.sort_unstable();
                hits.truncate(limits.top);
                hits
            };
            Ok(Vec::from_iter((0..group.len()).map(merge)))
        };
        Ok(queries.par_chunks(GROUP).map(of_group).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Answers a query whose `min` the dense vectors cannot reach alone. A hit must then have one of the query's rarer
    /// terms, so only the documents of those are looked at. `sums` has a zero for each row, and is left so.
    fn by_rare_terms(&self, query: &Query, limits: Limits, sums: &mut [f32]) -> Result<Vec<Hit>> {
        let (_, most_of_dense) = self.dense_of(query);
        let mut cursors = self.cursors(query, query.first_row)?;
        cursors.sort_by_key(Cursor::len);
        let needed = limits.min - most_of_dense - SLACK;
        let mut unseen: f32 = cursors.iter().map(|cursor| cursor.weight().powi(2)).sum();
        let mut seen = 0.0;
        let mut rows = Vec::new();
        for cursor in &cursors {
            // Once the unseen terms cannot make a hit, a few more still rule out most of the rows that were found.
            let is_open = unseen.max(0.0).sqrt() >= needed;
            if !is_open && cursor.len() > 8 * rows.len() {
                break;
            }
            for (row, part) in cursor.parts() {
                let sum = sums
                    .get_mut(row)
                    .ok_or_else(|| self.model.file.damaged("a row is out of range"))?;
                if *sum == 0.0 && is_open {
                    rows.push(row);
                }
                *sum += if *sum > 0.0 || is_open { part } else { 0.0 };
            }
            unseen -= cursor.weight().powi(2);
            seen += cursor.weight().powi(2);
        }
        let mut best = BinaryHeap::new();
        for row in rows {
            let sum = std::mem::take(&mut sums[row]);
            // A document that has so much of the seen terms has only the rest of its length for the others.
            // The hundredth allows for the rounding of its weights.
            let rest = (1.01 - sum * sum / seen).clamp(0.0, 1.0);
            let bound = sum + (unseen.max(0.0) * rest).sqrt();
            if bound >= needed && self.may_answer(query, row, limits)? {
                self.offer(query, row, limits, &mut best)?;
            }
        }
        Ok(best.into_sorted_vec())
    }

    fn may_answer(&self, query: &Query, row: usize, limits: Limits) -> Result<bool> {
        let is_other = row >= query.first_row && query.own_row != Some(row);
        Ok(is_other && self.known_tokens(row)? > 0 && (limits.filter)(row)?)
    }

    /// Computes a row's score, and adds it to the best if it belongs there.
    fn offer(
        &self,
        query: &Query,
        row: usize,
        limits: Limits,
        best: &mut BinaryHeap<Hit>,
    ) -> Result<()> {
        let own = self.embedding(row)?;
        let score = own.map_or(0.0, |own| self.model.similarity(&query.embedding, &own));
        if score >= limits.min {
            Hit { row, score }.offer(best, limits.top);
        }
        Ok(())
    }

    /// A query's dense vector, and the most that it can add to a score.
    fn dense_of<'q>(&self, query: &'q Query) -> (&'q [f32], f32) {
        let Some(lexical) = &self.lexical else { return (query.embedding.values(), 1.0) };
        let dense = lexical.model.dense(&query.embedding);
        (dense, simd::dot(dense, dense).sqrt() * lexical.model.lengths()[0])
    }

    /// The documents from `first_row` on that have each term of a query. Only a model of kind `search` has any.
    fn cursors(&self, query: &Query, first_row: usize) -> Result<Vec<Cursor<'_>>> {
        let Some(lexical) = &self.lexical else { return Ok(Vec::new()) };
        let [_, length] = lexical.model.lengths();
        let terms = lexical.model.terms(&query.embedding).into_iter();
        let cursor = |term: Cell| {
            lexical.postings.cursor(Cell { value: term.value * length, ..term }, first_row)
        };
        terms.map(cursor).collect()
    }

    fn has_shares(&self) -> bool {
        matches!(self.model.contents(), Contents::Topics(_))
    }

    fn probe(&self, group: &[Query]) -> Probe {
        if let Vectors::Dense { .. } = self.vectors {
            let sketch = |(vector, most)| (sketch::of_query(vector, self.has_shares()), most);
            return Probe::Dense(group.iter().map(|query| sketch(self.dense_of(query))).collect());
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

    /// For each query, the most that its dot product with each row can be, as unit vectors. Terms are left out.
    fn bounds(
        &self,
        probe: &Probe,
        rows: Range<usize>,
        bounds: &mut [[f32; BLOCK]; GROUP],
    ) -> Result<()> {
        match (probe, &self.vectors) {
            (Probe::Dense(queries), Vectors::Dense { dim, sketches, scales, .. }) => {
                let width = sketch::width(*dim);
                let sketches = sketches.get(rows.start * width..rows.end * width)?;
                let scales = scales.get(2 * rows.start..2 * rows.end)?;
                for ((query, most), bounds) in queries.iter().zip(bounds) {
                    query.bounds(sketches, scales, bounds);
                    bounds.iter_mut().for_each(|bound| *bound *= most);
                }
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
        limits: Limits,
    ) -> Result<Vec<BinaryHeap<Hit>>> {
        let Limits { top, min, .. } = limits;
        let cursors = group.iter().map(|query| self.cursors(query, rows.start));
        let mut cursors: Vec<_> = cursors.collect::<Result<_>>()?;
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
            for (cursors, bounds) in cursors.iter_mut().zip(&mut bounds) {
                cursors.iter_mut().for_each(|cursor| cursor.add(block.clone(), bounds));
            }
            for ((query, best), bounds) in group.iter().zip(&mut heaps).zip(&bounds) {
                let mut least = floor(best);
                for (row, &bound) in block.clone().zip(bounds) {
                    if bound < least || !self.may_answer(query, row, limits)? {
                        continue;
                    }
                    match probe {
                        Probe::Sparse { .. } if bound == 0.0 && min > 0.0 => {}
                        Probe::Sparse { .. } if bound == 0.0 => {
                            Hit { row, score: 0.0 }.offer(best, top)
                        }
                        _ => self.offer(query, row, limits, best)?,
                    }
                    least = floor(best);
                }
            }
        }
        Ok(heaps)
    }
}
