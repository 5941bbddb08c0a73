//! Scorers: measures of a pair of texts, and a regressor that makes one score of them.
//!
//! What each measure computes is part of the artifacts' format. To change one, give the new one
//! another name.

pub mod alignment;
mod design;
pub mod extractor;
pub mod measures;
mod pair_scorer;
pub mod regressors;
pub mod scorer;
pub mod search;
mod similar;
pub mod text;
mod units;

pub use design::{Design, ModelUse, TreeSettings};
pub use extractor::FeatureExtractor;
pub use pair_scorer::{AlignedWords, PairScorer, Question, Verdict};
pub use scorer::Scorer;
pub use similar::SimilarDocument;

/// Scores run from 0 to this.
pub const MAX_SCORE: f64 = 5.0;
