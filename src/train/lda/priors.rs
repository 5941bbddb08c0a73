//! The collapsed joint likelihood of words and topics, and the priors that maximize it.
//!
//! ln p(w, z) = Σ_d [ Σ_k rise(α_k, n_dk) − rise(Σα, n_d) ] + Σ_k [ Σ_w rise(β, n_wk) − rise(Vβ, n_k) ]
//!
//! with rise(a, n) = ln Γ(a + n) − ln Γ(a). The priors follow Minka's fixed-point iteration. Both
//! need only histograms of the counts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::counts::Counts;
use super::settings::Settings;
use crate::math::statistics::digamma;

const ITERATIONS: usize = 20;
/// Each prior is kept in this range, since a topic that has died out would drive its α to zero.
const MIN_PRIOR: f64 = 1e-6;
const MAX_PRIOR: f64 = 1e4;

#[derive(Serialize, Deserialize)]
pub struct Priors {
    pub alpha: Vec<f64>,
    pub beta: f64,
}

impl Priors {
    /// Those that a chain starts with. Unless alpha is given, the topics together weigh as much as a twentieth of a
    /// document's `tokens`.
    pub fn first(settings: &Settings, tokens: f64) -> Self {
        let usual = (tokens / 20.0).clamp(0.5, 50.0) / settings.topics as f64;
        Self { alpha: vec![settings.alpha.unwrap_or(usual); settings.topics], beta: settings.beta }
    }
}

/// How many times each count occurs.
#[derive(Clone)]
struct Histogram {
    small: [u64; Self::SMALL],
    large: BTreeMap<u64, u64>,
}

impl Histogram {
    const SMALL: usize = 64;

    fn new() -> Self {
        Self { small: [0; Self::SMALL], large: BTreeMap::new() }
    }

    #[inline]
    fn add(&mut self, count: u64) {
        match self.small.get_mut(count as usize) {
            Some(times) => *times += 1,
            None => *self.large.entry(count).or_default() += 1,
        }
    }

    fn merge(&mut self, other: &Self) {
        for (own, times) in self.small.iter_mut().zip(other.small) {
            *own += times;
        }
        for (&count, times) in &other.large {
            *self.large.entry(count).or_default() += times;
        }
    }

    /// Σ f(prior + n) − f(prior), over the counts n.
    fn rise(&self, f: fn(f64) -> f64, prior: f64) -> f64 {
        let small = (0..).zip(self.small).filter(|&(count, times)| count > 0 && times > 0);
        let all = small.chain(self.large.iter().map(|(&count, &times)| (count, times)));
        let base = f(prior);
        all.map(|(count, times)| times as f64 * (f(prior + count as f64) - base)).sum()
    }
}

/// Histograms of a chain's counts, from which the likelihood and the priors' updates are computed.
pub struct Evidence {
    words: f64,
    word_topics: Histogram,
    topic_totals: Histogram,
    /// For each topic, a histogram of its counts in the documents.
    document_topics: Vec<Histogram>,
    document_lengths: Histogram,
}

impl Evidence {
    /// Counts that add up to n have at most √(2n) different values.
    pub fn memory(tokens: usize, topics: usize) -> usize {
        let histogram = |tokens: usize| size_of::<Histogram>() + 40 * (2 * tokens).isqrt();
        topics * histogram(tokens / topics) + 3 * histogram(tokens)
    }

    /// Evidence of every `shares`th word and topic from `share` on, and of no document yet.
    pub fn of_words(counts: &Counts, share: usize, shares: usize) -> Self {
        let mut word_topics = Histogram::new();
        let mut topic_totals = Histogram::new();
        let mut cells = Vec::new();
        for word in (share..counts.words).step_by(shares) {
            counts.sparse_row(word, &mut cells);
            cells.iter().for_each(|cell| word_topics.add(cell.count.into()));
        }
        for &total in counts.totals().iter().skip(share).step_by(shares) {
            topic_totals.add(total);
        }
        Self {
            words: counts.words as f64,
            word_topics,
            topic_totals,
            document_topics: vec![Histogram::new(); counts.totals().len()],
            document_lengths: Histogram::new(),
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.word_topics.merge(&other.word_topics);
        self.topic_totals.merge(&other.topic_totals);
        self.document_lengths.merge(&other.document_lengths);
        for (own, other) in self.document_topics.iter_mut().zip(&other.document_topics) {
            own.merge(other);
        }
        self
    }

    /// Adds a document, as its topics with their counts. Counts of zero may be given or left out.
    pub fn add_document(&mut self, counts: impl Iterator<Item = (usize, u64)>) {
        let mut length = 0;
        for (topic, count) in counts {
            self.document_topics[topic].add(count);
            length += count;
        }
        self.document_lengths.add(length);
    }

    pub fn log_likelihood(&self, Priors { alpha, beta }: &Priors) -> f64 {
        let topics =
            self.document_topics.iter().zip(alpha).map(|(counts, &a)| counts.rise(libm::lgamma, a));
        topics.sum::<f64>() - self.document_lengths.rise(libm::lgamma, alpha.iter().sum())
            + self.word_topics.rise(libm::lgamma, *beta)
            - self.topic_totals.rise(libm::lgamma, self.words * beta)
    }

    pub fn optimize_alpha(&self, priors: &mut Priors) {
        for _ in 0..ITERATIONS {
            let whole = self.document_lengths.rise(digamma, priors.alpha.iter().sum());
            for (alpha, counts) in priors.alpha.iter_mut().zip(&self.document_topics) {
                *alpha =
                    (*alpha * counts.rise(digamma, *alpha) / whole).clamp(MIN_PRIOR, MAX_PRIOR);
            }
        }
    }

    pub fn optimize_beta(&self, Priors { beta, .. }: &mut Priors) {
        for _ in 0..ITERATIONS {
            let whole = self.words * self.topic_totals.rise(digamma, self.words * *beta);
            *beta =
                (*beta * self.word_topics.rise(digamma, *beta) / whole).clamp(MIN_PRIOR, MAX_PRIOR);
        }
    }
}
