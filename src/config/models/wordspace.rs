//! The kind `wordspace`: the SVD of a PMI matrix of words by contexts.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use super::space::SpaceKeys;
use super::words::WordKeys;
use crate::config::recipe::Recipe;
use crate::run::error::Result;
use crate::train::matrix::stages::{Contexts, CountContexts, Matrix};

#[derive(Deserialize, JsonSchema)]
pub struct WordspaceKeys {
    #[serde(flatten)]
    words: WordKeys,
    #[serde(flatten)]
    contexts: Contexts,
    #[serde(flatten)]
    space: SpaceKeys,
}

impl ModelKeys for WordspaceKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        self.words.add_to(context, recipe)?;
        recipe.add(CountContexts(self.contexts.counting));
        self.space.add_to(Matrix::Contexts(self.contexts), context, recipe)
    }
}
