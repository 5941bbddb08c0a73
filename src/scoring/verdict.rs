//! What can be asked about a pair of texts beside its score, and what comes back.

use serde::Serialize;

use crate::models::Comparison;

#[derive(Clone, Copy, Default)]
pub struct Question<'a> {
    /// The collection whose regressor is to score the pair, as the scorer spells it.
    pub domain: Option<&'a str>,
    pub aligns: bool,
}

/// The answer about a pair. A model fills in only the comparison, and a scorer the rest too.
#[cfg_attr(not(feature = "train"), allow(dead_code, reason = "only the command explains a score"))]
#[derive(Default)]
pub struct Verdict {
    pub comparison: Comparison,
    pub measures: Vec<f32>,
    pub alignment: Vec<AlignedWords>,
    pub was_trained_on: bool,
}

#[derive(Serialize)]
pub struct AlignedWords {
    pub first: String,
    pub second: String,
    /// The two words' indices among the tokens of their texts.
    pub positions: [usize; 2],
    pub similarity: f32,
}

impl From<Comparison> for Verdict {
    fn from(comparison: Comparison) -> Self {
        Self { comparison, ..Self::default() }
    }
}
