//! What a model takes as its tokens. It is stored in the artifact, so that queries see the same.

use serde::{Deserialize, Serialize};

use crate::formats::pos::Pos;
use crate::text::Tokenizer;

/// What stands for a token of a tagged corpus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    Word,
    Lemma,
    #[serde(rename = "lemma::pos")]
    #[value(name = "lemma::pos")]
    LemmaPos,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    #[serde(flatten)]
    pub tokenizer: Tokenizer,
    pub token: Form,
    /// The parts of speech that are kept; all if empty.
    pub pos: Vec<Pos>,
    /// Whether two words are joined where the vocabulary has them as `first_second`.
    pub phrases: bool,
    /// Whether a word that the vocabulary lacks is looked up again in lower case.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lowercase_fallback: bool,
}

impl View {
    pub fn needs_tags(&self) -> bool {
        self.token != Form::Word || !self.pos.is_empty()
    }
}
