use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::found::Found;
use super::output::{Output, cell};
use crate::models::index::Index;
use crate::models::{Artifact, Topic};
use crate::run::error::Result;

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
struct Shown {
    #[serde(flatten)]
    topic: Topic,
    #[serde(skip_serializing_if = "Option::is_none")]
    documents: Option<Vec<Found>>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let model = Artifact::open(&self.artifact)?;
        let mut topics = Vec::from_iter(
            model.topics(self.top)?.into_iter().map(|topic| Shown { topic, documents: None }),
        );
        let index = self.docs.map(|_| Index::of(&model)).transpose()?;
        if let Some((index, top)) = index.as_ref().zip(self.docs) {
            for (shown, hits) in topics.iter_mut().zip(index.typical(top)?) {
                shown.documents = Some(Found::all(index, &hits)?);
            }
        }
        if out.json {
            return out.json_object(&BTreeMap::from([("topics", topics)]));
        }
        topics.iter().try_for_each(
            |Shown { topic: Topic { topic, weight, coherence, words, .. }, documents }| {
                writeln!(out, "{topic}\t{weight:.4}\t{coherence:.3}\t{}", cell(&words.join(" ")))?;
                let mut lines = documents
                    .iter()
                    .flatten()
                    .zip(index.iter().cycle())
                    .map(|(found, index)| found.line(index));
                lines.try_for_each(|line| writeln!(out, "\t{line}"))
            },
        )
    }
}
