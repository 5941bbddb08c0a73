//! Finds documents by their best passages.

use foldhash::HashSet;
use rayon::prelude::*;

use super::{Hit, Index, Limits, Query};
use crate::run::error::Result;

/// Each round asks for so many times the passages of the round before.
const GROWTH: usize = 4;

impl Index<'_> {
    /// Does what [`Self::nearest`] does, but gives a document that is cut only once, by its best passage.
    pub fn nearest_documents(&self, queries: &[Query], limits: Limits) -> Result<Vec<Vec<Hit>>> {
        if !self.description.has_passages {
            return self.nearest(queries, limits);
        }
        let wider = |limits: Limits<'_>| limits.top.saturating_mul(GROWTH);
        let first_round = Limits { top: wider(limits), ..limits };
        let complete = |(query, mut passages): (&Query, Vec<Hit>)| {
            let mut round = first_round;
            loop {
                let hits = self.best_of_each(&passages, query, limits.top)?;
                if hits.len() == limits.top || passages.len() < round.top {
                    return Ok(hits);
                }
                round.top = wider(round);
                passages = self.nearest(std::slice::from_ref(query), round)?.remove(0);
            }
        };
        queries.par_iter().zip(self.nearest(queries, first_round)?).map(complete).collect()
    }

    /// The first of these passages for each of `top` documents, apart from the query's own.
    fn best_of_each(&self, passages: &[Hit], query: &Query, top: usize) -> Result<Vec<Hit>> {
        let document_of = |row| self.record(row).map(|record| record.first_row(row));
        let mut seen = HashSet::from_iter(query.own_row.map(document_of).transpose()?);
        let mut hits = Vec::new();
        for &hit in passages {
            if hits.len() < top && seen.insert(document_of(hit.row)?) {
                hits.push(hit);
            }
        }
        Ok(hits)
    }
}
