//! The kind `lsa`: the SVD of a tf-idf matrix of documents by words.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use super::space::SpaceKeys;
use super::words::WordKeys;
use crate::config::recipe::Recipe;
use crate::models::tfidf::TfIdf;
use crate::run::error::Result;
use crate::train::matrix::stages::Matrix;

#[derive(Deserialize, JsonSchema)]
pub struct LsaKeys {
    #[serde(flatten)]
    words: WordKeys,
    #[serde(flatten)]
    scheme: TfIdf,
    #[serde(flatten)]
    space: SpaceKeys,
}

impl ModelKeys for LsaKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        self.words.add_to(context, recipe)?;
        self.space.add_to(Matrix::Documents(self.scheme), context, recipe)
    }
}
