//! The kind `word2vec`: vectors from skip-gram or CBOW with negative sampling.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use super::space::complete_composition;
use super::words::WordKeys;
use crate::config::recipe::Recipe;
use crate::run::error::Result;
use crate::train::space::{Storage, UnknownWords};
use crate::train::word2vec::Settings;
use crate::train::word2vec::stages::{TrainVectors, WriteVectors};

#[derive(Deserialize, JsonSchema)]
pub struct Word2vecKeys {
    #[serde(flatten)]
    words: WordKeys,
    #[serde(flatten)]
    training: Settings,
    #[serde(flatten)]
    storage: Storage,
    #[serde(flatten)]
    unknown_words: UnknownWords,
    /// It changes nothing: the bytes are always the same, at any number of threads.
    #[serde(default = "always", rename = "reproducible")]
    _reproducible: bool,
}

fn always() -> bool {
    true
}

impl ModelKeys for Word2vecKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let Self { words, mut training, mut storage, unknown_words, .. } = self;
        let table = &context.table;
        words.add_to(context, recipe)?;
        training.seed = context.seed;
        let rate = training.learning_rate;
        if !table.has("min_learning_rate") {
            training.min_learning_rate = training.min_learning_rate.min(rate);
        } else if training.min_learning_rate > rate {
            let error = table.error_at("min_learning_rate", "this is more than `learning_rate`");
            return Err(error.remedy(format!("lower it to {rate} or less")));
        }
        complete_composition(&mut storage.composition, recipe.kind, table)?;
        recipe.add(TrainVectors(training));
        recipe.add(WriteVectors { dim: training.dim, storage, unknown_words });
        recipe.has_subwords = unknown_words.subwords;
        Ok(())
    }
}
