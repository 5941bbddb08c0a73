//! What a model takes as its tokens. It is stored in the artifact, so that queries see the same.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::run::error::Result;
use crate::text::cleaning::Cleaning;
use crate::text::pos::Pos;
use crate::text::{Rules, StopPhrases, Tagged, Tokenizer, Tokens};

/// What stands for a token of a tagged corpus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "train", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    Word,
    Lemma,
    #[serde(rename = "lemma::pos")]
    #[cfg_attr(feature = "train", value(name = "lemma::pos"))]
    LemmaPos,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    #[serde(flatten)]
    pub tokenizer: Tokenizer,
    #[serde(flatten)]
    pub cleaning: Cleaning,
    pub token: Form,
    /// The parts of speech that are kept; all if empty.
    pub pos: Vec<Pos>,
    /// Whether two words are joined where the vocabulary has them as `first_second`.
    pub phrases: bool,
    /// The stop entries of several tokens, which were removed from the corpus.
    #[serde(skip_serializing_if = "StopPhrases::is_empty")]
    pub stop_phrases: StopPhrases,
    /// Whether a word that the vocabulary lacks is looked up again in lower case.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lowercase_fallback: bool,
}

impl View {
    pub fn needs_tags(&self) -> bool {
        self.token != Form::Word || !self.pos.is_empty()
    }

    /// A query as it is cut into tokens: cleaned, and with its wrapped lines joined.
    pub fn prepare<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.tokenizer.unwrapped(self.cleaning.apply(text))
    }

    /// Whether a query is searched for the vocabulary's keys before it is cut, since others have cut those.
    pub fn has_foreign_keys(&self) -> bool {
        self.lowercase_fallback && self.tokenizer.rules == Rules::Words && self.token == Form::Word
    }

    /// Whether a query has keys such as `dog::n`, and so needs no annotator.
    pub fn finds_keys_in(&self, text: &str) -> bool {
        self.token == Form::LemmaPos
            && text.contains("::")
            && text.split_whitespace().any(|part| split_key(part).is_some())
    }

    /// Tokenizes a query, in which each key is one token.
    pub fn tokenize(&self, text: &str, out: &mut impl Tokens) -> Result<()> {
        if !self.finds_keys_in(text) {
            return self.tokenizer.tokenize(text, out);
        }
        text.split_whitespace().try_for_each(|part| match split_key(part) {
            Some((lemma, suffix)) => self.tokenizer.whole(lemma, suffix, &mut String::new(), out),
            None => self.tokenizer.tokenize(part, out),
        })
    }

    /// Hands over what stands for a tagged word, if it is kept. Says whether its tag was known or
    /// was not needed. `buffer` is only to save allocations.
    #[inline]
    pub fn key(&self, word: &Tagged, buffer: &mut String, out: &mut impl Tokens) -> Result<bool> {
        let is_needed = self.token == Form::LemmaPos || !self.pos.is_empty();
        let known = if is_needed { word.pos() } else { Some(Pos::Other) };
        let pos = known.unwrap_or(Pos::Other);
        if self.pos.is_empty() || self.pos.contains(&pos) {
            let text = if self.token == Form::Word { word.word } else { word.lemma };
            let suffix = if self.token == Form::LemmaPos { pos.suffix() } else { "" };
            self.tokenizer.whole(text, suffix, buffer, out)?;
        }
        Ok(known.is_some())
    }
}

fn split_key(key: &str) -> Option<(&str, &str)> {
    Pos::SUFFIXES.into_iter().find_map(|suffix| Some((key.strip_suffix(suffix)?, suffix)))
}
