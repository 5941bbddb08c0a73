mod language;
mod survey;
mod template;

use serde_json::json;

use super::output::Output;
use super::reading::{Input, Spelling};
use crate::run::error::Result;

/// Look at some files and print a commented pipeline that suits them
#[derive(clap::Args)]
#[command(after_help = "Example: semspace init tickets.jsonl.gz > pipeline.toml")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    spelling: Spelling,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let mut reading = self.input.reading(self.spelling.view(true)?, &Default::default());
        if self.spelling.language.is_none() {
            reading.view.tokenizer.language = language::language(&self.input.files, &reading)?;
        }
        let corpora = survey::survey(&self.input.files, &reading)?;
        let pipeline = template::pipeline(&corpora, &reading);
        if out.json {
            out.json_object(&json!({ "corpora": corpora, "pipeline": pipeline }))
        } else {
            out.text(&pipeline)
        }
    }
}
