//! The metrics of a search on judged queries.

use super::kind::{MetricKind, Source};

pub const NDCG: MetricKind = MetricKind {
    name: "ndcg",
    meaning: "nDCG@10 on judged queries, for a model that holds its documents",
    applies_to: |subject| subject.has_documents,
    lower_is_better: false,
    is_count: false,
    source: Source::Judged(|figures| figures.ndcg_at_10),
};

pub const RECALL: MetricKind = MetricKind {
    name: "recall",
    meaning: "the recall at 10 on judged queries, for a model that holds its documents",
    source: Source::Judged(|figures| figures.recall_at_10),
    ..NDCG
};

pub const MRR: MetricKind = MetricKind {
    name: "mrr",
    meaning: "the mean reciprocal rank on judged queries, for a model that holds its documents",
    source: Source::Judged(|figures| figures.mrr),
    ..NDCG
};
