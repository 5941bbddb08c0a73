//! The documents that are most like a text or another document, perhaps ranked again by a scorer.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use rayon::prelude::*;

use super::Scorer;
use super::text::MAX_WORDS;
use crate::models::index::{Document, Hit, Index, Limits, Query};
use crate::models::{Embedded, Embedding, Role};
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

/// Says whether a document may be an answer, by its id and its fields.
pub type Test<'a> = Box<dyn Fn(&Document) -> Result<bool> + Sync + 'a>;

pub struct Search<'a> {
    pub index: Index<'a>,
    /// The scorer that ranks the hits again, and how many candidates it gets.
    reranker: Option<(&'a Scorer, usize)>,
    /// It is asked once for a row, when that could be a hit. The row's verdict is then 1 for no and 2 for yes.
    test: Option<(Test<'a>, Vec<AtomicU8>)>,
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
        Ok(Self { index, reranker, test: None })
    }

    /// The same search among the documents that pass a test.
    pub fn among(self, test: Test<'a>) -> Self {
        let verdicts = (0..self.index.len()).map(|_| AtomicU8::new(0)).collect();
        Self { test: Some((test, verdicts)), ..self }
    }

    pub fn allows(&self, row: usize) -> Result<bool> {
        let Some((test, verdicts)) = &self.test else { return Ok(true) };
        if verdicts[row].load(Relaxed) == 0 {
            verdicts[row].store(1 + u8::from(test(&self.index.record(row)?)?), Relaxed);
        }
        Ok(verdicts[row].load(Relaxed) == 2)
    }

    /// The `top` hits for each target, or None for a target without a known word. `min` is the
    /// least score, on the scale of the reranker if there is one.
    #[cfg(feature = "train")]
    pub fn find(&self, targets: &[Target], top: usize, min: f32) -> Result<Vec<Option<Vec<Hit>>>> {
        self.answer(targets, self.queries(targets)?, top, min)
    }

    pub(super) fn queries(&self, targets: &[Target]) -> Result<Vec<Option<Query>>> {
        targets.par_iter().map(|target| self.query(target)).collect()
    }

    pub(super) fn answer(
        &self,
        targets: &[Target],
        queries: Vec<Option<Query>>,
        top: usize,
        min: f32,
    ) -> Result<Vec<Option<Vec<Hit>>>> {
        let are_known = Vec::from_iter(queries.iter().map(Option::is_some));
        let (most, least) =
            self.reranker.map_or((top, min), |(_, candidates)| (top.max(candidates), f32::MIN));
        let limits = Limits { top: most, min: least, filter: &|row| self.allows(row) };
        let queries = Vec::from_iter(queries.into_iter().flatten());
        let mut hits = self.index.nearest_documents(&queries, limits)?.into_iter();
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
        let both = self.whole_embedding(rows[0])?.zip(self.whole_embedding(rows[1])?);
        if let Some((scorer, _)) = self.reranker {
            return self.rescore(scorer, &self.text(&Target::Row(rows[0]))?, rows[1]);
        }
        Ok(both.map_or(0.0, |(a, b)| self.index.model().similarity(&a, &b)))
    }

    /// A document's own vector, which one that is cut into passages lacks.
    fn whole_embedding(&self, row: usize) -> Result<Option<Embedding>> {
        if self.index.description.has_passages {
            return Err(Error::usage(
                "this model has vectors of passages, and none of a whole document",
            )
            .file(self.index.model().file.path())
            .remedy("search with a text, or compare documents in a corpus without `passages`"));
        }
        self.index.embedding(row)
    }

    fn query(&self, target: &Target) -> Result<Option<Query>> {
        let (embedding, own_row) = match *target {
            Target::Text(ref parts, own_row) => {
                let Embedded { embedding, known, .. } =
                    self.index.model().embed_parts(parts, Role::Query)?;
                ((known > 0).then_some(embedding), own_row)
            }
            Target::Row(row) => (self.whole_embedding(row)?, Some(row)),
        };
        Ok(embedding.map(|embedding| Query { embedding, own_row, first_row: 0 }))
    }

    pub(super) fn text(&self, target: &Target) -> Result<String> {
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
