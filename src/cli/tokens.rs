//! `semspace tokens`: shows how files are read and tokenized.

use std::path::PathBuf;

use serde_json::json;

use super::output::Output;
use super::reading::{Input, Spelling};
use crate::annotator::Annotator;
use crate::input::corpus::Labelling;
use crate::run::error::Result;
use crate::run::machine;
use crate::text::pos::Pos;
use crate::text::{Form, View};
use crate::train::corpus::documents::Reading;
use crate::train::corpus::transcript::{Heading, Piece, Transcriber};

/// Show how files are read: a document a line, its tokens separated by spaces
#[derive(clap::Args)]
#[command(after_help = "Example: semspace tokens corpus.txt.gz --document block | head")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    labelling: Labelling,
    #[command(flatten)]
    spelling: Spelling,
    /// Whether to fold case
    #[arg(long, value_name = "BOOL", default_value_t = true, action = clap::ArgAction::Set)]
    lowercase: bool,
    /// What stands for a token of a tagged corpus
    #[arg(long, value_name = "FORM", default_value = "word")]
    token: Form,
    /// Keep only these parts of speech of a tagged corpus
    #[arg(long, value_delimiter = ',')]
    pos: Vec<Pos>,
    /// Cut, tag and lemmatize untagged text with this artifact
    #[arg(long, value_name = "ARTIFACT")]
    annotator: Option<PathBuf>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let mut heading = Heading::default();
        let mut text = String::new();
        let view = View { token: self.token, pos: self.pos, ..self.spelling.view(self.lowercase)? };
        let annotator = self.annotator.as_deref().map(Annotator::open).transpose()?;
        let reading = &Reading {
            accepts_untagged: annotator.is_some(),
            annotator,
            ..self.input.reading(view, &self.labelling)
        };
        let transcriber = Transcriber {
            reading,
            sentence_break: b' ',
            as_written: false,
            workers: machine::cores(),
        };
        self.input.read(transcriber, &mut |piece| {
            match (piece, out.json) {
                (Piece::Start(_), false) | (Piece::Pause, _) => {}
                (Piece::Tokens(tokens), false) => out.text(tokens)?,
                (Piece::End, false) => out.text("\n")?,
                (Piece::Start(next), true) => {
                    heading = next;
                    text = String::new();
                }
                (Piece::Tokens(tokens), true) => text.push_str(tokens),
                (Piece::End, true) => {
                    let tokens = Vec::from_iter(text.split_terminator(' '));
                    let mut line = json!({ "id": heading.id, "tokens": tokens });
                    if !heading.fields.is_empty() {
                        line["fields"] = json!(heading.fields);
                    }
                    out.json_line(&line)?;
                }
            }
            Ok(())
        })
    }
}
