//! The keys that choose a model's corpora and its words.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::Context;
use crate::config::field::Text;
use crate::config::recipe::Recipe;
use crate::config::stop_words::{BuiltIn, StopWordKeys};
use crate::models::Kind;
use crate::run::error::Result;
use crate::text::{Rules, View};
use crate::train::corpus::pruning::Pruning;
use crate::train::corpus::stages::NumberWords;
use crate::train::matrix::collocations;

#[derive(Deserialize, JsonSchema)]
pub struct WordKeys {
    /// The name of the corpus that the model is trained on, or a list of names.
    #[schemars(example = &"NAME")]
    corpus: Vec<Text>,
    /// Whether [pairs of words](methods.md#phrases) such as `new_york` are joined, in the build and in every query.
    #[serde(default)]
    phrases: bool,
    #[serde(flatten)]
    collocations: collocations::Settings,
    // These come before `pruning`, which would otherwise take `stop_words` for its own field of that name.
    #[serde(flatten)]
    stop_words: StopWordKeys,
    #[serde(flatten)]
    pub pruning: Pruning,
}

impl WordKeys {
    /// Gives the recipe its corpora and its vocabulary.
    pub fn add_to(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let view = add_corpora(&self.corpus, context, recipe)?;
        if !self.phrases {
            let keys = ["phrase_min_count", "phrase_threshold"];
            context.table.refuse_idle_keys(&keys, &["phrases"], "`phrases = true`")?;
        }
        let is_topic_model = recipe.kind == Kind::Lda;
        let default = if is_topic_model { BuiltIn::Full } else { BuiltIn::None };
        let list = self.stop_words.list(view.tokenizer, default)?;
        recipe.notes.extend(list.note);
        // Whoever chooses the stop words or the common words has said which are to go.
        let drops_more = |keys: &[&str]| {
            is_topic_model && list.is_full && !keys.iter().any(|key| context.table.has(key))
        };
        let is_cut_already = view.tokenizer.rules == Rules::Whitespace;
        let pruning = Pruning {
            drop_fragments: self.pruning.drop_fragments
                || drops_more(&["drop_fragments"]) && !is_cut_already,
            drop_common: self.pruning.drop_common
                || drops_more(&["drop_common", "max_document_share", "drop_top"]),
            stop_words: list.words,
            stop_phrases: list.phrases,
            stop_symbols: is_topic_model && list.is_wanted,
            ..self.pruning
        };
        let phrases = self.phrases.then_some(self.collocations);
        recipe.vocabulary = Some(Arc::new(NumberWords { view, pruning, phrases }));
        Ok(())
    }
}

/// Gives the recipe the corpora of these names, and returns how they are all tokenized.
pub fn add_corpora(names: &[Text], context: &Context, recipe: &mut Recipe) -> Result<View> {
    let known = context.corpora.iter().map(|corpus| corpus.name.as_str());
    for name in names {
        let index = known.clone().position(|known| known == name.as_str());
        recipe.corpora.push(index.ok_or_else(|| name.not_among(name.as_str(), known.clone()))?);
    }
    let error = |problem| context.table.error_at("corpus", problem);
    let corpora = recipe.corpora.iter().map(|&index| &context.corpora[index]);
    let Some(view) = corpora.clone().next().map(|first| &first.reading.view) else {
        return Err(error("the list is empty").remedy("name a [corpus.NAME] table"));
    };
    if corpora.clone().any(|corpus| corpus.reading.view != *view) {
        let keys = "`tokenizer`, `language`, `stem`, `lowercase`, `clean`, `token` and `pos`";
        return Err(error("these corpora are tokenized in different ways")
            .remedy(format!("give them the same {keys}; a model has one tokenizer")));
    }
    // Where tags are needed, a corpus without an annotator has its own. Otherwise it is cut in another way.
    let annotators = corpora.map(|corpus| &corpus.annotator);
    let mut annotators = annotators.filter(|annotator| annotator.is_some() || !view.needs_tags());
    if annotators.next().is_some_and(|first| annotators.any(|other| other != first)) {
        return Err(error("these corpora have different annotators")
            .remedy("give them the same; a model has one"));
    }
    Ok(view.clone())
}

/// For a model that reads its documents as they are written.
pub fn refuse_tagged_corpora(context: &Context, recipe: &Recipe) -> Result<()> {
    let mut corpora = recipe.corpora.iter().map(|&index| &context.corpora[index]);
    let Some(tagged) = corpora.find(|it| it.annotator.is_some() || it.reading.view.needs_tags())
    else {
        return Ok(());
    };
    let problem =
        format!("a `{}` model reads plain text, and `{}` is tagged", recipe.kind, tagged.name);
    let remedy = "give it a corpus of the same files without `annotator`, `token` and `pos`";
    Err(context.table.error_at("corpus", problem).remedy(remedy))
}
