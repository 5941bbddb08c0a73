use std::path::PathBuf;

use serde_json::json;

use super::output::Output;
use super::reading::Input;
use crate::annotator::Annotator;
use crate::corpus::documents::Reading;
use crate::corpus::transcript::{Piece, Transcriber};
use crate::corpus::{Form, View};
use crate::formats::pos::Pos;
use crate::run::error::Result;
use crate::run::machine;
use crate::text::Tokenizer;

/// Show how files are read: a document a line, its tokens separated by spaces
#[derive(clap::Args)]
#[command(after_help = "Example: semspace tokens corpus.txt.gz --document block | head")]
pub struct Args {
    #[command(flatten)]
    input: Input,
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
        let (mut id, mut text) = (String::new(), String::new());
        let tokenizer = Tokenizer { lowercase: self.lowercase };
        let view = View { tokenizer, token: self.token, pos: self.pos, ..View::default() };
        let annotator = self.annotator.as_deref().map(Annotator::open).transpose()?;
        let reading = &Reading {
            accepts_untagged: annotator.is_some(),
            annotator,
            ..self.input.reading(view)
        };
        self.input.read(
            Transcriber { reading, sentence_break: b' ', workers: machine::cores() },
            |piece| {
                match (piece, out.json) {
                    (Piece::Start(_), false) => {}
                    (Piece::Tokens(tokens), false) => out.text(tokens)?,
                    (Piece::End, false) => out.text("\n")?,
                    (Piece::Start(next), true) => (id, text) = (next.to_owned(), String::new()),
                    (Piece::Tokens(tokens), true) => text.push_str(tokens),
                    (Piece::End, true) => {
                        out.json_line(
                        &json!({ "id": id, "tokens": Vec::from_iter(text.split_terminator(' ')) }),
                    )?;
                    }
                }
                Ok(())
            },
        )
    }
}
