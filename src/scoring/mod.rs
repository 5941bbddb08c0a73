//! Scorers: measures of a pair of texts, and a regressor that makes one score of them.
//!
//! What each measure computes is part of the artifacts' format. To change one, give the new one
//! another name.

mod alignment;
mod design;
mod judge;
pub mod measures;
mod meter;
pub mod regressors;
mod scorer;
pub mod search;
mod text;
pub mod training;
mod units;

pub use design::{Design, ModelUse, TreeSettings};
pub use judge::{AlignedWords, Judge, Question, Verdict};
pub use meter::Meter;
pub use scorer::Scorer;

/// Scores run from 0 to this.
pub const MAX_SCORE: f64 = 5.0;
