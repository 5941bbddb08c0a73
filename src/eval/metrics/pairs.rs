//! The metrics that hold a model's scores against people's.

use super::kind::{MetricKind, Source};
use crate::eval::held_out::Scored;
use crate::input::pairs::sets::Task;
use crate::models::Kind;

pub const STS: MetricKind = MetricKind {
    name: "sts",
    meaning: "the Mean on pairs of sentences, for any kind but an annotator",
    applies_to: |subject| subject.kind != Kind::Annotator,
    lower_is_better: false,
    is_count: false,
    source: Source::Pairs {
        task: Task::Sentences,
        bytes_per_pair: 48,
        summarize: weighted_pearson,
    },
};

pub const WORD_SIMILARITY: MetricKind = MetricKind {
    name: "word_similarity",
    meaning: "the mean Spearman of sets of word pairs, for any kind but an annotator",
    // Ranking the pairs of a set takes more memory than their scores do.
    source: Source::Pairs { task: Task::Words, bytes_per_pair: 112, summarize: mean_spearman },
    ..STS
};

fn weighted_pearson(sets: &[Scored]) -> Option<f64> {
    let weighted = sets.iter().map(|set| Some(set.pearson()? * set.gold.len() as f64));
    let pairs: usize = sets.iter().map(|set| set.gold.len()).sum();
    Some(weighted.sum::<Option<f64>>()? / pairs as f64)
}

fn mean_spearman(sets: &[Scored]) -> Option<f64> {
    Some(sets.iter().map(Scored::spearman).sum::<Option<f64>>()? / sets.len() as f64)
}
