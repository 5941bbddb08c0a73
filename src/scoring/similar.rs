//! The library's way to search the documents that a model holds.

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};

use super::evidence::Evidence;
use super::search::{Search, Target};
use crate::models::Artifact;
use crate::models::index::{Document, Hit, Index, Query};
use crate::run::error::Result;

/// A document that a search has found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SimilarDocument {
    /// Its id, or else its position from 1.
    pub id: String,
    /// Where the corpus has `passages`, the number from 1 of the one that was found. `text` is then that passage's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<u32>,
    /// The fields that the corpus's `keep` names.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Value>,
    /// The start of its text, after cleaning.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// How like the query it is. Unless an encoder has prompts, that is what [`Artifact::score`] gives for the two.
    pub score: f32,
    /// The part of its text that answers the query best. Only a model of kind `search` has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passage: Option<String>,
    /// The words that it shares with the query, the weightiest first. Only the kinds `search` and `tfidf` have them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<Vec<Match>>,
}

/// A word that a document shares with a query.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// The word, as the query writes it. A `tfidf` model gives it as its vocabulary does.
    pub word: String,
    /// What it adds to the model's score.
    pub score: f32,
}

/// What is told of a hit beside its id, its score and its fields.
#[derive(Clone, Copy)]
pub struct Detail {
    /// The start of its text, and its best passage.
    pub texts: bool,
    pub matches: bool,
}

impl SimilarDocument {
    pub(crate) fn of(index: &Index, Hit { row, score }: Hit) -> Result<Self> {
        let Document { id, part, fields, text, .. } = index.document(row)?;
        Ok(Self { id, part, fields, text, score, passage: None, matches: None })
    }
}

impl Search<'_> {
    /// The `top` documents for each target that reach `min`, or None for a target without a known word.
    pub fn documents(
        &self,
        targets: &[Target],
        top: usize,
        min: f32,
        detail: Detail,
    ) -> Result<Vec<Option<Vec<SimilarDocument>>>> {
        let model = self.index.model();
        if detail.matches {
            Evidence::check(model)?;
        }
        let queries = self.queries(targets)?;
        let found = self.answer(targets, queries.clone(), top, min)?;
        let describe = |((hits, query), target): ((Option<Vec<Hit>>, Option<Query>), &Target)| {
            let Some((hits, query)) = hits.zip(query) else { return Ok(None) };
            let written = match *target {
                _ if !detail.matches => String::new(),
                Target::Row(row) => self.index.whole_text(row)?.unwrap_or_default().into(),
                Target::Text(..) => self.text(target)?,
            };
            let evidence = Evidence::new(model, &query.embedding, &written)?;
            let of_hit = |hit: Hit| {
                let mut document = SimilarDocument::of(&self.index, hit)?;
                if !detail.texts {
                    document.text.clear();
                } else if let Some(text) =
                    self.index.whole_text(hit.row)?.filter(|text| !text.is_empty())
                {
                    document.passage = Some(evidence.passage(text)?.into());
                }
                if detail.matches
                    && let Some(own) = self.index.embedding(hit.row)?
                {
                    document.matches = Some(evidence.matches(&own)?);
                }
                Ok(document)
            };
            hits.into_par_iter().map(of_hit).collect::<Result<_>>().map(Some)
        };
        found.into_par_iter().zip(queries).zip(targets).map(describe).collect()
    }
}

impl Artifact {
    /// The `top` documents that are most like a text, the likest first. A text without a known word has none.
    ///
    /// A model that is not of kind `search`, and was built without `documents = true`, is an error.
    ///
    /// ```
    /// # let path = "tests/fixtures/format-1-scorers/release/sparse.ssm";
    /// let found = semspace::Artifact::open(path)?.similar("Katzen", 2)?;
    /// assert!(found.len() == 2 && found[0].score >= found[1].score);
    /// # Ok::<(), semspace::Error>(())
    /// ```
    pub fn similar(&self, text: &str, top: usize) -> Result<Vec<SimilarDocument>> {
        find(Search::new(Index::of(self)?, None)?, Target::Text(vec![text.into()], None), top)
    }

    /// Does what [`Self::similar`] does, among the documents whose kept fields pass a test.
    ///
    /// ```
    /// # let path = "tests/fixtures/format-2-search/release/alone.ssm";
    /// let model = semspace::Artifact::open(path)?;
    /// let found = model.similar_where("printer", 1, |fields| fields["status"] == "closed")?;
    /// assert_eq!(found[0].fields["status"], "closed");
    /// # Ok::<(), semspace::Error>(())
    /// ```
    pub fn similar_where(
        &self,
        text: &str,
        top: usize,
        test: impl Fn(&Map<String, Value>) -> bool + Sync,
    ) -> Result<Vec<SimilarDocument>> {
        let search = Search::new(Index::of(self)?, None)?;
        let search = search.among(Box::new(|document| Ok(test(&document.fields))));
        find(search, Target::Text(vec![text.into()], None), top)
    }

    /// The `top` documents that are most like the one with this id, apart from itself. An unknown
    /// id is an error.
    pub fn similar_to(&self, id: &str, top: usize) -> Result<Vec<SimilarDocument>> {
        let index = Index::of(self)?;
        let target = Target::of_id(&index, id)?;
        find(Search::new(index, None)?, target, top)
    }
}

fn find(search: Search, target: Target, top: usize) -> Result<Vec<SimilarDocument>> {
    let detail = Detail { texts: true, matches: Evidence::check(search.index.model()).is_ok() };
    Ok(search.documents(&[target], top, f32::MIN, detail)?.remove(0).unwrap_or_default())
}
