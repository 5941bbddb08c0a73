//! The settings of the sampler.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

/// Assignments are stored in 16 bits.
pub const MAX_TOPICS: usize = 65_535;

#[derive(Clone, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How many topics there are.
    #[default = 300]
    #[schemars(range(min = 1, max = MAX_TOPICS))]
    pub topics: usize,
    /// How often the sampler passes over the corpus. Raising it continues the chain, if `annealing` stays the same
    /// and the model does not `follow`.
    ///
    /// Default: until the chain has [settled](methods.md#lda)
    #[schemars(range(min = 1, max = 1_000_000))]
    pub sweeps: Option<usize>,
    /// Sweeps over a [sample](methods.md#lda) of the documents before those over all. The default takes as long
    /// as 20 sweeps over all. With 0, the chain starts at random.
    #[default = 96]
    #[schemars(range(max = 1_000_000))]
    pub warm_up: usize,
    /// Sweeps over all documents, after the warm-up, during which a larger beta falls to its value. They improve the
    /// topics more than so many further `sweeps` do.
    ///
    /// Default: 100, or 40 if `sweeps` is given, but 0 without a warm-up or with under 200 `sweeps`
    #[schemars(range(max = 1_000_000))]
    pub annealing: usize,
    /// The prior of each topic in a document.
    ///
    /// Default: it starts [by the documents' length](methods.md#lda), and is learned
    #[schemars(range(min = 1e-6, max = 10_000))]
    pub alpha: Option<f64>,
    /// The prior of each word in a topic.
    #[default = 0.01]
    #[schemars(range(min = 1e-6, max = 10_000))]
    pub beta: f64,
    /// Whether an alpha is learned for each topic.
    ///
    /// Default: `true` unless `alpha` is given
    pub optimize_alpha: bool,
    /// Whether beta is learned.
    ///
    /// Default: `true` unless `alpha` or `beta` is given, or `optimize_alpha` is off
    pub optimize_beta: bool,
    /// Whether a word that a document repeats [counts for less](methods.md#lda) in training, so that one document's
    /// names do not make a topic.
    ///
    /// Default: `true` unless `alpha` is given
    pub damp_repeats: bool,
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
    /// The seed words of the first topics, as tokens.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seed_tokens: Vec<Vec<String>>,
    /// The sweeps over the new documents alone, with which a chain starts that continues its parent's.
    #[serde(skip)]
    pub sweeps_of_new: usize,
    /// Where the held-out documents of such a chain start. It must hold out what its parent did, since it has been trained
    /// on the rest.
    #[serde(skip)]
    pub held_out_starts: Option<Vec<u64>>,
}
