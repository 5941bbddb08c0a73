//! What a kind of metric has to say of itself.

use serde_json::Value;

use crate::eval::Retrieval;
use crate::eval::held_out::Scored;
use crate::input::pairs::sets::Task;
use crate::models::{Kind, Statistics};

pub struct MetricKind {
    pub name: &'static str,
    /// It ends the sentence "`name` is", in the docs and in errors.
    pub meaning: &'static str,
    pub applies_to: fn(&Subject) -> bool,
    pub lower_is_better: bool,
    /// Whether the figure counts something, and so may fall by 1 or more.
    pub is_count: bool,
    pub source: Source,
}

/// Where a figure comes from.
#[derive(Clone, Copy)]
pub enum Source {
    /// Training has left it in the artifact's statistics or metrics.
    Stored(fn(&Statistics, &Value) -> Option<f64>),
    /// The artifact scores sets of pairs, and `summarize` makes one figure of them.
    Pairs { task: Task, bytes_per_pair: usize, summarize: fn(&[Scored]) -> Option<f64> },
    /// The artifact answers judged queries. The figure is the mean over the collections.
    Judged(fn(&Retrieval) -> f64),
    /// The artifact is held against the current release's of its name.
    EarlierModel,
}

/// The model or scorer that a metric is of.
#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub kind: Kind,
    pub has_corpus: bool,
    pub has_documents: bool,
    pub corrects_spelling: bool,
}

impl MetricKind {
    pub fn needs_judgements(&self) -> bool {
        matches!(self.source, Source::Judged(_))
    }

    /// The kind of pairs that it is measured on, if it needs any.
    pub fn task(&self) -> Option<Task> {
        if let Source::Pairs { task, .. } = self.source { Some(task) } else { None }
    }
}
