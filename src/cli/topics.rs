//! `semspace topics`: prints an LDA model's topics, and their most typical documents.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::found;
use super::output::{Output, cell};
use crate::models::index::Index;
use crate::models::{Artifact, Topic};
use crate::run::error::Result;
use crate::scoring::SimilarDocument;

/// Print a topic a line: its number, weight, coherence and top words
#[derive(clap::Args)]
#[command(after_help = "Example: semspace topics out/current/topics.ssm --top 5")]
pub struct Args {
    /// An LDA model's .ssm file
    artifact: PathBuf,
    /// How many words to print for each topic
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Also print this many of each topic's most typical documents; the model needs `documents = true`
    #[arg(long, value_name = "N")]
    docs: Option<usize>,
}

#[derive(Serialize)]
struct ShownTopic {
    #[serde(flatten)]
    topic: Topic,
    #[serde(skip_serializing_if = "Option::is_none")]
    documents: Option<Vec<SimilarDocument>>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let model = Artifact::open(&self.artifact)?;
        let mut topics = Vec::from_iter(
            model.topics(self.top)?.into_iter().map(|topic| ShownTopic { topic, documents: None }),
        );
        let index = if self.docs.is_some() { Some(Index::of(&model)?) } else { None };
        if let Some(index) = &index
            && let Some(top) = self.docs
        {
            for (shown, hits) in topics.iter_mut().zip(index.typical(top)?) {
                shown.documents = Some(
                    hits.into_iter()
                        .map(|hit| SimilarDocument::of(index, hit))
                        .collect::<Result<_>>()?,
                );
            }
        }
        if out.json {
            return out.json_object(&BTreeMap::from([("topics", topics)]));
        }
        for shown in &topics {
            let Topic { topic, weight, coherence, words, .. } = &shown.topic;
            writeln!(out, "{topic}\t{weight:.4}\t{coherence:.3}\t{}", cell(&words.join(" ")))?;
            if let Some(index) = &index
                && let Some(documents) = &shown.documents
            {
                for document in documents {
                    writeln!(out, "\t{}", found::line(document, index))?;
                }
            }
        }
        Ok(())
    }
}
