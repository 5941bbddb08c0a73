//! `semspace neighbors`: prints the words that are nearest to a word.

use std::path::PathBuf;

use serde::Serialize;

use super::output::{Output, cell, log};
use crate::models::{Artifact, Neighbor};
use crate::run::error::Result;

/// Print the nearest words with their cosines
#[derive(clap::Args)]
#[command(after_help = "Example: semspace neighbors out/current/words.ssm river --top 5")]
pub struct Args {
    /// A model's .ssm file
    artifact: PathBuf,
    /// The word to look up
    word: String,
    /// How many words to print
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

#[derive(Serialize)]
struct Report {
    word: String,
    neighbors: Vec<Neighbor>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let model = Artifact::open(&self.artifact)?;
        let neighbors = model.neighbors(&self.word, self.top)?;
        if model.word_id(&self.word)?.is_none() {
            log(
                "note: the word is not in the vocabulary, so its vector is from its character n-grams",
            );
        }
        if out.json {
            return out.json_object(&Report { word: self.word, neighbors });
        }
        for neighbor in &neighbors {
            writeln!(out, "{}\t{:.4}", cell(&neighbor.word), neighbor.cosine)?;
        }
        Ok(())
    }
}
