//! Cuts a query as a model's corpus was cut.

use std::borrow::Cow;

use super::Artifact;
use crate::annotator::Annotator;
use crate::models::words::{self, Spelling, Words};
use crate::models::{Contents, ForeignKeys};
use crate::run::error::Result;
use crate::text::conllu::Sentence;
use crate::text::{Form, sentences};

impl Artifact {
    /// Whether each token of a text is looked up as it stands.
    pub(super) fn is_plain(&self) -> bool {
        let view = &self.header.view;
        self.annotator.is_none()
            && !view.phrases
            && view.stop_phrases.is_empty()
            && view.token != Form::LemmaPos
    }

    /// A text as a model that reads texts gets it. An encoder has no view of its own, and takes any text as it is.
    pub(crate) fn prepare<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.contents() {
            Contents::Network => text.into(),
            _ => self.header.view.prepare(text),
        }
    }

    pub(super) fn read(&self, text: &str) -> Result<Words> {
        self.read_with(self.foreign_keys.as_ref(), text)
    }

    pub(super) fn read_with(&self, keys: Option<&ForeignKeys>, text: &str) -> Result<Words> {
        if self.is_plain() {
            return Words::of_plain(text, &self.header.view, &self.vocabulary, keys, &self.memo);
        }
        self.look_up(&self.spell_with(keys, text)?.text)
    }

    pub(super) fn spell(&self, text: &str) -> Result<Spelling> {
        self.spell_with(self.foreign_keys.as_ref(), text)
    }

    fn spell_with(&self, keys: Option<&ForeignKeys>, text: &str) -> Result<Spelling> {
        let view = &self.header.view;
        let text = &*view.prepare(text);
        match &self.annotator {
            Some(annotator) if !words::is_spelt_out(text, view, &self.vocabulary)? => {
                let models = annotator.tagging()?;
                let texts = text
                    .lines()
                    .flat_map(|line| sentences::split(view.tokenizer.language, line, true));
                Spelling::of_sentences(
                    texts.map(|text| models.segment_under(view.tokenizer.rules, text)),
                    view,
                    Some(models),
                )
            }
            _ => Spelling::of(text.len(), |out| match keys {
                Some(keys) => keys.tokenize(text, out),
                None => view.tokenize(text, out),
            }),
        }
    }

    pub(super) fn spell_annotated(&self, conllu: &str) -> Result<Spelling> {
        let models = self.annotator.as_ref().map(Annotator::tagging).transpose()?;
        Spelling::of_sentences(Sentence::all_of(conllu)?.into_iter(), &self.header.view, models)
    }

    pub(super) fn look_up(&self, tokens: &str) -> Result<Words> {
        Words::look_up(tokens, &self.header.view, &self.vocabulary)
    }
}
