//! A figure of one model, which a gate holds against its limits or a sweep ranks by.

mod judged;
mod kind;
mod pairs;
mod stored;

use std::path::Path;

use serde_json::Value;

use self::kind::Source;
pub use self::kind::{MetricKind, Subject};
pub use self::stored::{COHERENCE, EXCLUSIVITY, PERPLEXITY, STABILITY};
use super::continuity::Continuity;
use super::held_out::{HeldOut, Scored, scoring_need};
use super::retrieval;
use crate::input::judgements::Collection;
use crate::models::index::Index;
use crate::models::{Artifact, Header, Kind, Statistics, query_memory};
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::{Run, machine};
use crate::scoring::PairScorer;
use crate::scoring::search::Search;
use crate::store::Container;

const CONTINUITY: MetricKind = MetricKind {
    name: "continuity",
    meaning: "how near a model of a kind that can follow has stayed to the current release's, as a mean cosine",
    applies_to: |subject| subject.kind.can_follow(),
    lower_is_better: false,
    is_count: false,
    source: Source::EarlierModel,
};

pub const KINDS: &[MetricKind] = &[
    pairs::STS,
    pairs::WORD_SIMILARITY,
    judged::NDCG,
    judged::RECALL,
    judged::MRR,
    stored::CROSS_VALIDATION,
    stored::COHERENCE,
    stored::EXCLUSIVITY,
    stored::STABILITY,
    stored::PERPLEXITY,
    stored::TOKENS,
    CONTINUITY,
];

pub struct Metric {
    pub subject: Subject,
    pub kind: &'static MetricKind,
    /// The pairs that it is measured on, if its kind needs some.
    pub sets: Vec<HeldOut>,
    /// The judged queries that it is measured on, if its kind needs some.
    pub collections: Vec<Collection>,
}

pub struct Measured {
    /// None where the figure is undefined.
    pub value: Option<f64>,
    /// What scored the metric's sets, and its scores for each of them.
    pub scores: Option<(PairScorer, Vec<Scored>)>,
}

impl Metric {
    /// The name of the model or scorer that is measured.
    pub fn model(&self) -> &str {
        &self.subject.name
    }

    /// Whether both are the same figure of the same model, though perhaps on other data.
    pub fn is_like(&self, other: &Self) -> bool {
        self.model() == other.model() && self.kind.name == other.kind.name
    }

    /// Keeps a model from gaining by not knowing the hard words.
    pub fn count_unknown_pairs(&mut self) {
        self.sets.iter_mut().for_each(|set| set.counts_all = true);
    }

    /// What a refusal says that the memory is needed for.
    pub fn task(&self) -> String {
        format!("to evaluate {}", self.model())
    }

    /// What it takes to measure an artifact of which queries can touch `mapped` bytes.
    pub fn need(&self, mapped: usize) -> Need {
        if self.kind.needs_judgements() {
            return Need { fixed: mapped + 32 * MIB, per_worker: 8 * MIB };
        } else if self.needs_earlier_model() {
            return Need { fixed: 2 * mapped + 8 * MIB, per_worker: 0 };
        }
        let Source::Pairs { bytes_per_pair, .. } = self.kind.source else { return Need::default() };
        let most = |of_set: fn(&HeldOut) -> usize| self.sets.iter().map(of_set).max().unwrap_or(0);
        let pairs: usize = self.sets.iter().map(|set| set.pairs).sum();
        let held = mapped + bytes_per_pair * pairs;
        let need = if self.subject.kind == Kind::Scorer {
            scoring_need(held, self.subject.corrects_spelling, most(|set| set.most_words))
        } else {
            Need { fixed: held + 7 * MIB, per_worker: MIB }
        };
        Need { per_worker: need.per_worker + 64 * most(|set| set.longest), ..need }
    }

    /// How much of an artifact its queries can touch. Only a search touches the documents.
    pub fn queried_bytes(&self, artifact: &Container) -> Result<usize> {
        let is_searched = |name: &str| {
            self.kind.needs_judgements() && name.starts_with("index") && name != "index_texts"
        };
        Ok(query_memory(artifact)? + artifact.bytes_of(is_searched)?)
    }

    /// Whether it holds a model against its earlier self.
    pub fn needs_earlier_model(&self) -> bool {
        matches!(self.kind.source, Source::EarlierModel)
    }

    /// A model that has no `earlier` self has nothing to move away from.
    pub fn measure(&self, run: &Run, artifact: &Path, earlier: Option<&Path>) -> Result<Measured> {
        let file = Container::open(artifact)?;
        if self.needs_earlier_model() {
            let value = match earlier {
                Some(earlier) => {
                    Continuity::of(&Artifact::open(earlier)?, &Artifact::within(file)?)?
                        .map(|it| it.mean)
                }
                None => Some(1.0),
            };
            return Ok(Measured { value, scores: None });
        }
        if let Source::Judged(figure) = self.kind.source {
            machine::release_memory();
            let threads = run.workers(self.need(self.queried_bytes(&file)?), &self.task())?;
            let model = Artifact::within(file)?;
            // The current release's model of this name may hold no documents.
            let Ok(index) = Index::of(&model) else {
                return Ok(Measured { value: None, scores: None });
            };
            let search = Search::new(index, None)?;
            let of_collection =
                |collection| Ok(figure(&retrieval::evaluate(&search, collection, 0)?));
            let sum: f64 = Run { threads, ..run.clone() }
                .install(|| self.collections.iter().map(of_collection).sum())?;
            return Ok(Measured { value: Some(sum / self.collections.len() as f64), scores: None });
        }
        let Source::Pairs { summarize, .. } = self.kind.source else {
            let Header { corpus, metrics, .. } = file.meta()?;
            return Ok(Measured { value: self.stored(&corpus, &metrics), scores: None });
        };
        machine::release_memory();
        let workers = run.workers(self.need(self.queried_bytes(&file)?), &self.task())?;
        let pair_scorer = PairScorer::open(artifact)?;
        let mut all = Vec::new();
        for set in &self.sets {
            let scored = set.score(run, workers, &pair_scorer)?;
            let unknown = set.pairs - scored.gold.len();
            if unknown > 0 {
                let file = artifact.display();
                let note = format!("pairs of {} that {file} does not know: {unknown}", set.name);
                run.progress.note(&note);
            }
            all.push(scored);
        }
        Ok(Measured { value: summarize(&all), scores: Some((pair_scorer, all)) })
    }

    /// The figure among those that a header or a manifest has of an artifact. One that needs pairs is not there.
    pub fn stored(&self, corpus: &Statistics, metrics: &Value) -> Option<f64> {
        if let Source::Stored(read) = self.kind.source { read(corpus, metrics) } else { None }
    }
}
