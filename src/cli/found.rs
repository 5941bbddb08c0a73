//! A document that `similar` or `topics` shows, as a line with tabs.

use serde_json::Value;

use super::output::cell;
use crate::input::corpus::as_text;
use crate::models::index::Index;
use crate::scoring::SimilarDocument;
use crate::text::excerpt;

/// How many of the words that matched a line shows.
const SHOWN_MATCHES: usize = 10;

/// Its id, its score, its fields, its best passage or else the start of its text, and perhaps the words that matched.
pub fn line(document: &SimilarDocument, index: &Index) -> String {
    let SimilarDocument { id, score, fields, text, passage, .. } = document;
    let kept = index
        .description
        .fields
        .iter()
        .map(|name| as_text(fields.get(name).unwrap_or(&Value::Null)));
    let shown = passage.as_deref().unwrap_or(excerpt(text, 100));
    let cells =
        [id.into(), format!("{score:.6}").into()].into_iter().chain(kept).chain([shown.into()]);
    Vec::from_iter(cells.map(|text| cell(&text))).join("\t") + &matches(document)
}

/// A tab and a cell such as `printer:0.310 jam:0.204`, if the words that matched were asked for.
pub fn matches(document: &SimilarDocument) -> String {
    let Some(matches) = &document.matches else { return String::new() };
    let shown = matches.iter().take(SHOWN_MATCHES).map(|it| format!("{}:{:.3}", it.word, it.score));
    format!("\t{}", cell(&Vec::from_iter(shown).join(" ")))
}
