//! The ways in which `similar` prints the answer to one query.

use std::collections::HashSet;

use serde::Serialize;

use crate::cli::found;
use crate::cli::output::cell;
use crate::models::index::Index;
use crate::run::error::{Error, Result};
use crate::scoring::SimilarDocument;

#[derive(Serialize)]
pub struct Answer {
    /// The id, if the query has one.
    pub query: Option<String>,
    pub similar: Vec<SimilarDocument>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Layout {
    /// A line for each hit, with its fields and some of its text.
    Documents,
    /// A line for each hit, with the query's id before it.
    Pairs,
    /// One line, with each hit in turn.
    Line,
    Json,
    Trec,
}

impl Answer {
    pub fn show(&self, layout: Layout, index: &Index) -> Result<String> {
        let hits = self.similar.iter();
        let brief = |hit: &SimilarDocument| {
            format!("{}\t{:.6}{}", cell(&hit.id), hit.score, found::matches(hit))
        };
        let query = cell(self.query.as_deref().unwrap_or_default());
        Ok(match layout {
            Layout::Documents => hits.map(|hit| found::line(hit, index) + "\n").collect(),
            Layout::Pairs => hits.map(|hit| format!("{query}\t{}\n", brief(hit))).collect(),
            Layout::Line => Vec::from_iter(hits.map(brief)).join("\t") + "\n",
            Layout::Json => serde_json::to_string(self).expect("it is plain data") + "\n",
            Layout::Trec => self.trec_run()?,
        })
    }

    /// The scores have all their digits, since trec_eval ranks by them. It takes no id twice.
    fn trec_run(&self) -> Result<String> {
        let Some(query) = &self.query else {
            return Err(Error::data("a query of a TREC run needs an id").remedy(
                "give it as JSON with `id` and `text`, or name a file of queries with --queries",
            ));
        };
        let mut seen = HashSet::new();
        let line = |(hit, rank): (&SimilarDocument, usize)| {
            Ok(format!(
                "{} Q0 {} {rank} {} semspace\n",
                column(query)?,
                column(&hit.id)?,
                hit.score
            ))
        };
        self.similar.iter().filter(|hit| seen.insert(&hit.id)).zip(1..).map(line).collect()
    }
}

fn column(id: &str) -> Result<&str> {
    if id.is_empty() || id.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(Error::data(format!("the id {id:?} cannot be a column of a TREC run"))
            .remedy("give the queries and the documents ids without spaces, or use --json"));
    }
    Ok(id)
}
