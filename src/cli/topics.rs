use std::collections::BTreeMap;
use std::path::PathBuf;

use super::output::Output;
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
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let topics = Artifact::open(&self.artifact)?.topics(self.top)?;
        if out.json {
            return out.json_object(&BTreeMap::from([("topics", topics)]));
        }
        topics.iter().try_for_each(|Topic { topic, weight, coherence, words, .. }| {
            writeln!(out, "{topic}\t{weight:.4}\t{coherence:.3}\t{}", words.join(" "))
        })
    }
}
