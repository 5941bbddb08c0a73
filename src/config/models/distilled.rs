//! The kind `distilled`: word vectors that are fitted to an encoder.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use super::words::{WordKeys, refuse_tagged_corpora};
use crate::config::field::Text;
use crate::config::keys::NAME_OR_PATH;
use crate::config::known::KnownModel;
use crate::config::recipe::Recipe;
use crate::run::error::Result;
use crate::train::distilled::{Distil, Settings};

/// The teacher encodes each word, so their number is limited.
const MAX_WORDS: usize = 100_000;

#[derive(Deserialize, JsonSchema)]
pub struct DistilledKeys {
    /// A model of kind `encoder`, or an `.ssm` file with one.
    #[schemars(example = &"NAME", extend("format" = NAME_OR_PATH))]
    teacher: Text,
    #[serde(flatten)]
    words: WordKeys,
    #[serde(flatten)]
    settings: Settings,
}

impl ModelKeys for DistilledKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let Self { teacher: name, mut words, settings } = self;
        let teacher = KnownModel::named(context.models, &name, name.as_str())?;
        if !teacher.is_encoder() {
            return Err(name
                .error(format_args!("`{}` is no encoder", teacher.name))
                .remedy("name a model of kind `encoder`"));
        }
        // The teacher knows what a word means, however rare it is here.
        if !context.table.has("min_count") {
            words.pruning.min_count = 1;
        }
        words.pruning.max_words.get_or_insert(MAX_WORDS);
        words.add_to(context, recipe)?;
        refuse_tagged_corpora(context, recipe)?;
        recipe.has_subwords = settings.unknown_words.subwords;
        recipe.add(Distil(Settings { seed: context.seed, ..settings })).artifacts =
            vec![teacher.artifact];
        Ok(())
    }
}
