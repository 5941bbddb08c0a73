//! The kind `lda`: topics from collapsed Gibbs sampling.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use super::words::WordKeys;
use crate::config::recipe::Recipe;
use crate::run::error::Result;
use crate::train::lda::Settings;
use crate::train::lda::stages::{SampleTopics, WriteTopics};

#[derive(Deserialize, JsonSchema)]
pub struct LdaKeys {
    #[serde(flatten)]
    words: WordKeys,
    #[serde(flatten)]
    training: Settings,
    /// The mean of the prior of each topic in new text.
    #[serde(default = "usual_inference_alpha")]
    #[schemars(range(min = 1e-6, max = 10_000))]
    inference_alpha: f64,
}

fn usual_inference_alpha() -> f64 {
    0.01
}

impl ModelKeys for LdaKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let Self { words, mut training, inference_alpha } = self;
        words.add_to(context, recipe)?;
        training.seed = context.seed;
        if !context.table.has("alpha") {
            training.alpha = 50.0 / training.topics as f64;
        }
        if !context.table.has("annealing") && training.warm_up > 0 && training.sweeps >= 200 {
            training.annealing = 40;
        }
        if !training.optimize_alpha && !training.optimize_beta {
            context.table.refuse_idle_keys(
                &["optimize_every", "burn_in"],
                &["optimize_alpha", "optimize_beta"],
                "`optimize_alpha` or `optimize_beta`",
            )?;
        }
        recipe.add(SampleTopics(training));
        recipe.add(WriteTopics { training, inference_alpha });
        Ok(())
    }
}
