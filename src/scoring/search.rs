//! The documents that are most like a text or another document, perhaps ranked again by a scorer.

use rayon::prelude::*;

use super::Scorer;
use super::text::MAX_WORDS;
use crate::models::index::{Hit, Index, Query};
use crate::run::error::{Error, Result};
use crate::text::excerpt;

/// How many of the model's best a scorer ranks again, unless the user says otherwise.
#[cfg(feature = "train")]
pub const CANDIDATES: usize = 50;

pub enum Target {
    /// A text's fields, each of which is cleaned by itself, and the row of the document that it is
    /// a version of.
    Text(Vec<String>, Option<usize>),
    Row(usize),
}

impl Target {
    pub fn of_id(index: &Index, id: &str) -> Result<Self> {
        let unknown = || {
            Error::data(format!("no document has the id {id:?}"))
                .remedy("see the ids with `semspace export --format csv`")
        };
        index.find(id)?.map(Self::Row).ok_or_else(unknown)
    }
}

pub struct Search<'a> {
    pub index: Index<'a>,
    /// The scorer that ranks the hits again, and how many candidates it gets.
    reranker: Option<(&'a Scorer, usize)>,
}

impl<'a> Search<'a> {
    pub fn new(index: Index<'a>, reranker: Option<(&'a Scorer, usize)>) -> Result<Self> {
        if reranker.is_some() && index.description.excerpt == 0 {
            return Err(Error::usage(
                "this model keeps none of its documents' text, which a scorer needs",
            )
            .file(index.model().file.path())
            .remedy("build it with an `excerpt` above 0"));
        }
        Ok(Self { index, reranker })
    }

    /// The `top` hits for each target, or None for a target without a known word. `min` is the
    /// least score, on the scale of the reranker if there is one.
    pub fn find(&self, targets: &[Target], top: usize, min: f32) -> Result<Vec<Option<Vec<Hit>>>> {
        let queries: Vec<_> =
            targets.par_iter().map(|target| self.query(target)).collect::<Result<_>>()?;
        let are_known = Vec::from_iter(queries.iter().map(Option::is_some));
        let (most, least) =
            self.reranker.map_or((top, min), |(_, candidates)| (top.max(candidates), f32::MIN));
        let mut hits = self
            .index
            .nearest(&Vec::from_iter(queries.into_iter().flatten()), most, least)?
            .into_iter();
        let mut found = Vec::from_iter(
            are_known.into_iter().map(|is_known| if is_known { hits.next() } else { None }),
        );
        if let Some((scorer, _)) = self.reranker {
            found.par_iter_mut().zip(targets).try_for_each(|(hits, target)| {
                let text = self.text(target)?;
                let Some(hits) = hits else { return Ok(()) };
                hits.par_iter_mut().try_for_each(|hit| {
                    hit.score = self.rescore(scorer, &text, hit.row)?;
                    Ok::<_, Error>(())
                })?;
                // Equal scores keep the model's order.
                hits.sort_by(|a, b| b.score.total_cmp(&a.score));
                hits.retain(|hit| hit.score >= min);
                hits.truncate(top);
                Ok::<_, Error>(())
            })?;
        }
        Ok(found)
    }

    /// The score of two documents, which is 0 if one has no vector.
    #[cfg(feature = "train")]
    pub fn score(&self, rows: [usize; 2]) -> Result<f32> {
        if let Some((scorer, _)) = self.reranker {
            return self.rescore(scorer, &self.text(&Target::Row(rows[0]))?, rows[1]);
        }
        let both = self.index.embedding(rows[0])?.zip(self.index.embedding(rows[1])?);
        Ok(both.map_or(0.0, |(a, b)| self.index.model().similarity(&a, &b)))
    }

    fn query(&self, target: &Target) -> Result<Option<Query>> {
        Ok(match *target {
            Target::Text(ref parts, own_row) => {
                self.index.model().embed_parts(parts)?.map(|embedding| Query { embedding, own_row })
            }
            Target::Row(row) => {
                self.index.embedding(row)?.map(|embedding| Query { embedding, own_row: Some(row) })
            }
        })
    }

    fn text(&self, target: &Target) -> Result<String> {
        let cleaning = &self.index.model().header.view.cleaning;
        match *target {
            Target::Row(row) => Ok(self.index.document(row)?.text),
            Target::Text(ref parts, _) => {
                Ok(Vec::from_iter(parts.iter().map(|part| cleaning.apply(part))).join("\n"))
            }
        }
    }

    /// Scores a text against a document. Both are cut as the documents' excerpts are, and to a
    /// length that a scorer surely takes.
    fn rescore(&self, scorer: &Scorer, text: &str, row: usize) -> Result<f32> {
        let other = self.index.document(row)?.text;
        let limit = self.index.description.excerpt.min(MAX_WORDS);
        scorer.score(excerpt(text, limit), excerpt(&other, limit))
    }
}
