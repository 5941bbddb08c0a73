//! A document that `similar` or `topics` shows.

use serde::Serialize;
use serde_json::Value;

use super::output::cell;
use crate::input::corpus::as_text;
use crate::models::index::{Document, Hit, Index};
use crate::run::error::Result;
use crate::text::excerpt;

#[derive(Serialize)]
pub struct Found {
    #[serde(flatten)]
    pub document: Document,
    pub score: f32,
}

impl Found {
    pub fn all(index: &Index, hits: &[Hit]) -> Result<Vec<Self>> {
        hits.iter()
            .map(|hit| Ok(Self { document: index.document(hit.row)?, score: hit.score }))
            .collect()
    }

    /// The document as a line with tabs: its id, its score, its fields and the start of its text.
    pub fn line(&self, index: &Index) -> String {
        let Self { document: Document { id, fields, text, .. }, score } = self;
        let kept = index
            .description
            .fields
            .iter()
            .map(|name| as_text(fields.get(name).unwrap_or(&Value::Null)));
        let start = excerpt(text, 100);
        let cells =
            [id.into(), format!("{score:.6}").into()].into_iter().chain(kept).chain([start.into()]);
        Vec::from_iter(cells.map(|text| cell(&text))).join("\t")
    }
}
