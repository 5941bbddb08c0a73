//! The measures that a pipeline can name, and those that it gets if it names none.

use super::{KINDS, Kind};

/// The measures of a scorer that names none, with training pairs and without.
pub const TRAINED: &[&str] = &[
    "alignment",
    "coverage",
    "coverage_min",
    "coverage_max",
    "missing_min",
    "missing_max",
    "weighted_cosine",
    "missing_cosine",
    "similarity",
    "names",
    "antonyms",
    "numbers",
    "number_clash",
    "negation",
    "characters",
    "character_coverage",
    "bigrams",
    "length",
    "length_ratio",
];
pub const UNTRAINED: &[&str] = &["alignment", "coverage", "weighted_cosine", "character_coverage"];
/// Without training pairs, an encoder's `similarity` gets half of the mean. Beside four others it would count too little.
pub const UNTRAINED_BESIDE_ENCODER: &[&str] = &["alignment"];

impl Kind {
    pub fn names() -> impl Iterator<Item = &'static str> {
        KINDS.iter().map(|kind| kind.name)
    }
}
