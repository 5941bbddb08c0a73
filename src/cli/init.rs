use serde_json::json;

use super::output::Output;
use super::reading::Input;
use crate::pipeline::init;
use crate::run::error::Result;

/// Look at some files and print a commented pipeline that suits them
#[derive(clap::Args)]
#[command(after_help = "Example: semspace init tickets.jsonl.gz > pipeline.toml")]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let reading = self.input.reading(Default::default());
        let corpora = init::survey(&self.input.files, &reading)?;
        let pipeline = init::pipeline(&corpora, &reading);
        if out.json {
            out.json_object(&json!({ "corpora": corpora, "pipeline": pipeline }))
        } else {
            out.text(&pipeline)
        }
    }
}
