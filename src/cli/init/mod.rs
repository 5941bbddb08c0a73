mod language;
mod survey;
mod template;

use serde_json::json;

use self::language::Detection;
use super::output::{Output, log};
use super::reading::{Input, Spelling};
use crate::run::error::Result;
use crate::text::stop_words;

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
        let mut notes = Vec::new();
        if self.spelling.language.is_none() {
            let Detection { language, is_sure } = language::detect(&self.input.files, &reading)?;
            reading.view.tokenizer.language = language;
            if !is_sure {
                let code = language.code();
                notes.push(format!(
                    "the text's language is unclear, so `{code}` is a guess; check `language`"
                ));
            }
            reading.view.tokenizer.check()?;
        }
        let language = reading.view.tokenizer.language;
        if stop_words::of(language).is_empty() {
            notes.push(format!(
                "there is no built-in stop list for `{}`; name your own in `stop_words`",
                language.code()
            ));
        }
        let corpora = survey::survey(&self.input.files, &reading)?;
        let pipeline = template::pipeline(&corpora, &reading, &notes);
        notes.iter().for_each(|note| log(format_args!("warning: {note}")));
        if out.json {
            out.json_object(&json!({ "corpora": corpora, "pipeline": pipeline, "warnings": notes }))
        } else {
            out.text(&pipeline)
        }
    }
}
