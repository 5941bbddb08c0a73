//! All the pairs of a model's documents that reach a score, and the groups that those pairs join.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::search::{Search, Target};
use crate::models::index::Hit;
use crate::run::error::Result;

/// How many documents a thread searches for at a time, at the most.
const BATCH: usize = 128;
/// A batch is sized to have about so many hits, by those of the batch before.
const BATCH_HITS: usize = 1 << 20;
/// Two documents with such a score have the same vector, but for rounding.
const SAME: f32 = 0.999_999;

impl Search<'_> {
    /// Hands over each document's row, with the later documents that score at least `min` with it.
    pub fn pairs(&self, min: f32, take: impl FnMut(usize, &[Hit]) -> Result<()>) -> Result<()> {
        self.pairs_from(|_| true, min, take)
    }

    /// The groups that [`Self::pairs`] joins, directly or through others. Each has its rows in order.
    pub fn groups(&self, min: f32) -> Result<Vec<Vec<usize>>> {
        // Each row leads to an earlier one of its group, or to itself if it is the first.
        let mut leads = Vec::from_iter(0..self.index.len());
        // A copy has the hits of its original, and many copies would take time by the square of their number.
        let is_copy = RefCell::new(vec![false; self.index.len()]);
        let join = |row, hits: &[Hit]| {
            for hit in hits {
                is_copy.borrow_mut()[hit.row] |= hit.score >= SAME;
                let [a, b] = [row, hit.row].map(|row| first_of_group(&mut leads, row));
                leads[a.max(b)] = a.min(b);
            }
            Ok(())
        };
        self.pairs_from(|row| !is_copy.borrow()[row], min, join)?;
        let mut groups = BTreeMap::new();
        for row in 0..leads.len() {
            let first = first_of_group(&mut leads, row);
            if first != row {
                groups.entry(first).or_insert_with(|| vec![first]).push(row);
            }
        }
        Ok(groups.into_values().collect())
    }

    /// Does what [`Self::pairs`] does for the rows that are wanted.
    fn pairs_from(
        &self,
        is_wanted: impl Fn(usize) -> bool,
        min: f32,
        mut take: impl FnMut(usize, &[Hit]) -> Result<()>,
    ) -> Result<()> {
        let allowed =
            |row| self.allows(row).map(|is_allowed| is_allowed.then_some(row)).transpose();
        let mut waiting = (0..self.index.len()).filter(|&row| is_wanted(row)).filter_map(allowed);
        let mut size = 1;
        loop {
            let rows: Vec<_> = waiting.by_ref().take(size).collect::<Result<_>>()?;
            if rows.is_empty() {
                return Ok(());
            }
            let targets = Vec::from_iter(rows.iter().copied().map(Target::Row));
            let mut queries = self.queries(&targets)?;
            for (query, &row) in queries.iter_mut().zip(&rows) {
                query.iter_mut().for_each(|query| query.first_row = row);
            }
            // A score of 1 may come out a little lower.
            let found = self.answer(&targets, queries, usize::MAX, min.min(SAME))?;
            let hits: usize = found.iter().flatten().map(Vec::len).sum();
            size = (size * BATCH_HITS / hits.max(1)).clamp(1, BATCH * rayon::current_num_threads());
            rows.into_iter()
                .zip(found)
                .try_for_each(|(row, hits)| take(row, &hits.unwrap_or_default()))?;
        }
    }
}

fn first_of_group(leads: &mut [usize], mut row: usize) -> usize {
    while leads[row] != row {
        leads[row] = leads[leads[row]];
        row = leads[row];
    }
    row
}
