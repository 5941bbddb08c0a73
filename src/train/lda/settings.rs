//! The settings of the sampler.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

/// Assignments are stored in 16 bits.
pub const MAX_TOPICS: usize = 65_535;

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How many topics there are.
    #[default = 300]
    #[schemars(range(min = 1, max = MAX_TOPICS))]
    pub topics: usize,
    /// How often the sampler passes over the corpus. Raising it continues the chain, if `annealing` stays the same.
    #[default = 200]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub sweeps: usize,
    /// Sweeps over a [sample](methods.md#lda) of the documents before those over all. The default takes as long
    /// as 20 sweeps over all. With 0, the chain starts at random.
    #[default = 96]
    #[schemars(range(max = 1_000_000))]
    pub warm_up: usize,
    /// Sweeps over all documents, after the warm-up, during which a larger beta falls to its value. They improve the
    /// topics more than so many further `sweeps` do.
    ///
    /// Default: 40 with a warm-up and 200 `sweeps` or more, else 0
    #[schemars(range(max = 1_000_000))]
    pub annealing: usize,
    /// The prior of each topic in a document. Short documents want less, or `optimize_alpha`.
    ///
    /// Default: 50 / `topics`
    #[schemars(range(min = 1e-6, max = 10_000))]
    pub alpha: f64,
    /// The prior of each word in a topic.
    #[default = 0.01]
    #[schemars(range(min = 1e-6, max = 10_000))]
    pub beta: f64,
    /// Whether an alpha is learned for each topic.
    pub optimize_alpha: bool,
    /// Whether beta is learned.
    pub optimize_beta: bool,
    /// The sweeps between two optimizations of the priors.
    #[default = 10]
    #[schemars(range(min = 1))]
    pub optimize_every: usize,
    /// The sweeps before the first optimization.
    #[default = 20]
    pub burn_in: usize,
    /// The sweeps between two points of the likelihood trace.
    #[default = 10]
    #[schemars(range(min = 1))]
    pub trace_every: usize,
    /// Documents with fewer tokens after pruning are left out.
    #[default = 1]
    #[schemars(range(min = 1))]
    pub min_tokens: usize,
    /// The share of the documents that is kept out of training, to measure perplexity on.
    #[default = 0.01]
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub held_out: f64,
    /// The pipeline's seed, which is no key of the model's table.
    #[schemars(skip)]
    pub seed: u64,
}
