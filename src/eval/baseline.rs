//! SemEval's official baseline: the cosine of binary bags of white-space tokens, with case and
//! punctuation kept.

use std::collections::HashSet;

use crate::models::Comparison;
use crate::text::Pair;

pub fn baseline(pair: &Pair) -> Comparison {
    let [a, b] =
        [&pair.first, &pair.second].map(|text| HashSet::<&str>::from_iter(text.split_whitespace()));
    let score = a.intersection(&b).count() as f64 / ((a.len() * b.len()).max(1) as f64).sqrt();
    Comparison { score: score as f32, ..Comparison::default() }
}
