//! Scorers: measures of a pair of texts, and a regressor that makes one score of them.
//!
//! What each measure computes is part of the artifacts' format. To change one, give the new one
//! another name.

pub mod alignment;
mod design;
mod judge;
pub mod measures;
pub mod meter;
pub mod regressors;
pub mod scorer;
pub mod search;
mod similar;
pub mod text;
mod units;

pub use design::{Design, ModelUse, TreeSettings};
pub use judge::{AlignedWords, Judge, Question, Verdict};
pub use meter::Meter;
pub use scorer::Scorer;
pub use similar::SimilarDocument;

/// Scores run from 0 to this.
pub const MAX_SCORE: f64 = 5.0;
