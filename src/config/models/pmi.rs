//! The kind `pmi`: a PMI matrix of words by contexts.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use super::space::complete_composition;
use super::words::WordKeys;
use crate::config::recipe::Recipe;
use crate::models::weighting::Composition;
use crate::run::error::Result;
use crate::train::matrix::stages::{Contexts, CountContexts};
use crate::train::pmi::WritePmi;

#[derive(Deserialize, JsonSchema)]
pub struct PmiKeys {
    #[serde(flatten)]
    words: WordKeys,
    #[serde(flatten)]
    contexts: Contexts,
    #[serde(flatten)]
    composition: Composition,
}

impl ModelKeys for PmiKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let Self { words, contexts, mut composition } = self;
        words.add_to(context, recipe)?;
        complete_composition(&mut composition, recipe.kind, &context.table)?;
        recipe.add(CountContexts(contexts.counting));
        recipe.add(WritePmi { contexts, composition });
        Ok(())
    }
}
