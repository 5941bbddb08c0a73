//! The metrics that training leaves in an artifact's header.

use serde::Deserialize;
use serde_json::Value;

use super::kind::{MetricKind, Source};
use crate::models::Kind;

pub const CROSS_VALIDATION: MetricKind = MetricKind {
    name: "cross_validation",
    meaning: "a scorer's held-out Mean",
    applies_to: |subject| subject.kind == Kind::Scorer,
    lower_is_better: false,
    is_count: false,
    source: Source::Stored(|_, metrics| Figures::of(metrics)?.regressors.first()?.held_out_mean),
};

pub const COHERENCE: MetricKind = MetricKind {
    name: "coherence",
    meaning: "an `lda` model's mean NPMI",
    applies_to: |subject| subject.kind == Kind::Lda,
    lower_is_better: false,
    is_count: false,
    source: Source::Stored(|_, metrics| Figures::of(metrics)?.coherence),
};

pub const EXCLUSIVITY: MetricKind = MetricKind {
    name: "exclusivity",
    meaning: "how far an `lda` model's top words belong to one topic each",
    source: Source::Stored(|_, metrics| Figures::of(metrics)?.exclusivity),
    ..COHERENCE
};

pub const STABILITY: MetricKind = MetricKind {
    name: "stability",
    meaning: "how well an `lda` model's topics come again in its other `chains`, or under a sweep's other seeds",
    source: Source::Stored(|_, metrics| Figures::of(metrics)?.stability),
    ..COHERENCE
};

pub const PERPLEXITY: MetricKind = MetricKind {
    name: "perplexity",
    meaning: "an `lda` model's on held-out documents, which only a sweep takes, since less is better",
    lower_is_better: true,
    source: Source::Stored(|_, metrics| Figures::of(metrics)?.perplexity),
    ..COHERENCE
};

pub const TOKENS: MetricKind = MetricKind {
    name: "tokens",
    meaning: "how many tokens a model has read from its corpora",
    applies_to: |subject| subject.has_corpus,
    lower_is_better: false,
    is_count: true,
    source: Source::Stored(|corpus, _| Some(corpus.tokens_read as f64)),
};

/// The part of a header's metrics that is read here. Each kind of artifact has only some of it.
#[derive(Deserialize)]
struct Figures {
    coherence: Option<f64>,
    exclusivity: Option<f64>,
    stability: Option<f64>,
    perplexity: Option<f64>,
    #[serde(default)]
    regressors: Vec<RegressorFigures>,
}

#[derive(Deserialize)]
struct RegressorFigures {
    held_out_mean: Option<f64>,
}

impl Figures {
    fn of(metrics: &Value) -> Option<Self> {
        Self::deserialize(metrics).ok()
    }
}
