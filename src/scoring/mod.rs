//! Scorers: measures of a pair of texts, and a regressor that makes one score of them.
//!
//! What each measure computes is part of the artifacts' format. To change one, give the new one
//! another name.

pub mod alignment;
mod design;
#[cfg(feature = "train")]
mod duplicates;
mod evidence;
pub mod extractor;
mod key_table;
pub mod measures;
#[cfg(feature = "train")]
mod pair_scorer;
pub mod regressors;
pub mod scorer;
pub mod search;
mod similar;
pub mod text;
mod units;
mod verdict;
#[cfg(feature = "train")]
mod writing;

#[cfg(feature = "train")]
pub use design::ModelUse;
pub use design::{Design, TreeSettings};
pub use extractor::FeatureExtractor;
#[cfg(feature = "train")]
pub use pair_scorer::PairScorer;
pub use scorer::Scorer;
#[cfg(feature = "cli")]
pub use similar::Detail;
pub use similar::{Match, SimilarDocument};
pub use verdict::{AlignedWords, Question, Verdict};

/// Scores run from 0 to this.
pub const MAX_SCORE: f64 = 5.0;
