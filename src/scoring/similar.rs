//! The library's way to search the documents that a model holds.

use serde::Serialize;
use serde_json::{Map, Value};

use super::search::{Search, Target};
use crate::models::Artifact;
use crate::models::index::{Document, Hit, Index};
use crate::run::error::Result;

/// A document that a search has found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SimilarDocument {
    /// Its id, or else its position from 1.
    pub id: String,
    /// What [`Artifact::score`] gives for it and the query.
    pub score: f32,
    /// The fields that the corpus's `keep` names.
    pub fields: Map<String, Value>,
    /// The start of its text, after cleaning.
    pub text: String,
}

impl Artifact {
    /// The `top` documents that are most like a text, the likest first. A text without a known word has none.
    ///
    /// A model that was built without `documents = true` is an error.
    ///
    /// ```
    /// # let path = "tests/fixtures/format-1-scorers/release/sparse.ssm";
    /// let found = semspace::Artifact::open(path)?.similar("Katzen", 2)?;
    /// assert!(found.len() == 2 && found[0].score >= found[1].score);
    /// # Ok::<(), semspace::Error>(())
    /// ```
    pub fn similar(&self, text: &str, top: usize) -> Result<Vec<SimilarDocument>> {
        find(Index::of(self)?, Target::Text(vec![text.into()], None), top)
    }

    /// The `top` documents that are most like the one with this id, apart from itself. An unknown
    /// id is an error.
    pub fn similar_to(&self, id: &str, top: usize) -> Result<Vec<SimilarDocument>> {
        let index = Index::of(self)?;
        let target = Target::of_id(&index, id)?;
        find(index, target, top)
    }
}

fn find(index: Index, target: Target, top: usize) -> Result<Vec<SimilarDocument>> {
    let search = Search::new(index, None)?;
    let hits = search.find(&[target], top, f32::MIN)?.remove(0).unwrap_or_default();
    let describe = |Hit { row, score }| {
        let Document { id, fields, text, .. } = search.index.document(row)?;
        Ok(SimilarDocument { id, score, fields, text })
    };
    hits.into_iter().map(describe).collect()
}
