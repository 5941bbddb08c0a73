//! The kind `tfidf`: a tf-idf matrix of documents by words.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use super::words::WordKeys;
use crate::config::recipe::Recipe;
use crate::models::tfidf::TfIdf;
use crate::run::error::Result;
use crate::train::tfidf::WriteTfIdf;

#[derive(Deserialize, JsonSchema)]
pub struct TfidfKeys {
    #[serde(flatten)]
    words: WordKeys,
    #[serde(flatten)]
    scheme: TfIdf,
}

impl ModelKeys for TfidfKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        self.words.add_to(context, recipe)?;
        recipe.add(WriteTfIdf(self.scheme));
        Ok(())
    }
}
