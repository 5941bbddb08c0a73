//! A model's score of two texts.

use serde::Serialize;

use super::Artifact;
use crate::models::words::{Spelling, Words};
use crate::models::{AnyModel, Role};
use crate::run::error::{Error, Result};
use crate::text::Pair;
use crate::text::conllu::Sentence;

/// A pair's score, and how much of the pair the model knew.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Comparison {
    pub score: f32,
    pub tokens: usize,
    /// The tokens that are not in the vocabulary, even if their n-grams give them a vector.
    pub unknown_tokens: usize,
    /// How many of the two texts have no word with a vector.
    pub unknown_texts: usize,
}

impl Artifact {
    pub(crate) fn compare(&self, pair: &Pair) -> Result<Comparison> {
        if !pair.is_annotated {
            return self.compare_texts(&pair.first, &pair.second);
        } else if self.reads_texts() {
            let text = |conllu| {
                Ok::<_, Error>(String::from_iter(
                    Sentence::all_of(conllu)?.iter().map(|it| it.text() + " "),
                ))
            };
            return self.compare_texts(&text(&pair.first)?, &text(&pair.second)?);
        }
        self.compare_spellings(
            self.spell_annotated(&pair.first)?,
            self.spell_annotated(&pair.second)?,
        )
    }

    pub(super) fn compare_texts(&self, first: &str, second: &str) -> Result<Comparison> {
        if let AnyModel::OfTexts(model) = &self.model {
            let texts = [first, second].map(|text| self.prepare(text));
            let both = model.embed(&[&texts[0], &texts[1]], Role::Text)?;
            let tokens = both[0].tokens + both[1].tokens;
            let is_same = both[0].tokens > 0 && texts[0] == texts[1];
            let score = model.similarity(&both[0].embedding, &both[1].embedding);
            return Ok(Comparison {
                score: if is_same { 1.0 } else { score },
                tokens,
                unknown_tokens: tokens - both[0].known - both[1].known,
                unknown_texts: both.iter().filter(|text| text.known == 0).count(),
            });
        } else if !self.is_plain() {
            return self.compare_spellings(self.spell(first)?, self.spell(second)?);
        }
        let a = self.read(first)?;
        let b = self.read(second)?;
        let are_same = a == b && self.spell(first)?.has_the_tokens_of(&self.spell(second)?);
        self.compare_words(a, b, are_same)
    }

    /// Compares two texts that are annotated already.
    pub(crate) fn compare_sentences(&self, texts: [&[Sentence]; 2]) -> Result<Comparison> {
        let [first, second] =
            texts.map(|text| Spelling::of_sentences(text.iter().cloned(), &self.header.view, None));
        self.compare_spellings(first?, second?)
    }

    fn compare_spellings(&self, first: Spelling, second: Spelling) -> Result<Comparison> {
        let a = self.look_up(&first.text)?;
        let b = self.look_up(&second.text)?;
        self.compare_words(a, b, first.has_the_tokens_of(&second))
    }

    fn compare_words(&self, a: Words, b: Words, are_same: bool) -> Result<Comparison> {
        let first = self.embed_words(&a)?;
        let second = self.embed_words(&b)?;
        let unknown_texts = usize::from(first.known == 0) + usize::from(second.known == 0);
        let score = if a.tokens > 0 && are_same {
            1.0
        } else if unknown_texts > 0 {
            0.0
        } else {
            self.similarity(&first.embedding, &second.embedding)
        };
        let tokens = a.tokens + b.tokens;
        let unknown_tokens = tokens - a.known.len() - b.known.len();
        Ok(Comparison { score, tokens, unknown_tokens, unknown_texts })
    }
}
