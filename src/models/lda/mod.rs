//! Latent Dirichlet allocation, trained by collapsed Gibbs sampling.
//!
//! [`train`] runs the [`chain`] and stores its word-topic counts. [`write`] measures them and makes
//! the artifact, from which [`topics`] infers the topics of new text.

mod chain;
mod counts;
mod draw;
mod gibbs;
mod plan;
mod priors;
mod quality;
#[cfg(test)]
mod tests;
mod topics;

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::chain::Chain;
use self::priors::Priors;
pub use self::quality::need as writing_need;
pub use self::topics::Topics;
use super::{Header, Model};
use crate::corpus::Corpus;
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::{Container, Writer};

/// Assignments are stored in 16 bits.
pub const MAX_TOPICS: usize = 65_535;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Settings {
    pub topics: usize,
    pub sweeps: usize,
    /// For each topic.
    pub alpha: f64,
    pub beta: f64,
    pub optimize_alpha: bool,
    pub optimize_beta: bool,
    /// Sweeps between optimizations, and before the first.
    pub optimize_every: usize,
    pub burn_in: usize,
    pub trace_every: usize,
    /// Shorter documents are left out.
    pub min_tokens: usize,
    /// The share of documents that is kept out of training, to measure perplexity on.
    pub held_out: f64,
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
struct Training {
    beta: f64,
    documents: u64,
    tokens: u64,
    trace: Vec<TracePoint>,
}

#[derive(Serialize, Deserialize)]
struct TracePoint {
    sweep: usize,
    /// Per token.
    log_likelihood: f64,
}

#[derive(Serialize, Deserialize)]
struct Parameters {
    beta: f64,
    /// The mean of the prior that inference uses.
    inference_alpha: f64,
}

pub fn training_need(corpus: &Corpus, settings: &Settings) -> Result<Need> {
    Chain::need(corpus, settings)
}

pub fn train(run: &Run, corpus: &Corpus, settings: &Settings, mut out: Writer) -> Result<()> {
    let mut chain = Chain::start(run, corpus, settings)?;
    let mut priors = Priors { alpha: vec![settings.alpha; settings.topics], beta: settings.beta };
    let (documents, tokens, mut trace) =
        (chain.plan.documents, chain.plan.tokens as u64, Vec::new());
    run.progress.step("sampling", tokens.saturating_mul(settings.sweeps as u64), Measure::Tokens);
    for sweep in 1..=settings.sweeps {
        chain.sweep(sweep, &priors)?;
        let is_traced = sweep.is_multiple_of(settings.trace_every) || sweep == settings.sweeps;
        let is_optimized = (settings.optimize_alpha || settings.optimize_beta)
            && sweep >= settings.burn_in
            && sweep.is_multiple_of(settings.optimize_every);
        if !is_traced && !is_optimized {
            continue;
        }
        let evidence = chain.evidence()?;
        if is_optimized && settings.optimize_alpha {
            evidence.optimize_alpha(&mut priors);
        }
        if is_optimized && settings.optimize_beta {
            evidence.optimize_beta(&mut priors);
        }
        if is_traced {
            let log_likelihood = evidence.log_likelihood(&priors) / tokens as f64;
            run.progress
                .note(&format!("sweep {sweep}: log-likelihood {log_likelihood:.4} a token"));
            trace.push(TracePoint { sweep, log_likelihood });
        }
    }
    chain.counts.write(&mut out)?;
    out.section("alpha", &priors.alpha)?;
    out.finish("gibbs", &Training { beta: priors.beta, documents, tokens, trace })
}

/// `trained` is what [`train`] wrote.
pub fn write(
    run: &Run,
    corpus: &Corpus,
    trained: &Container,
    settings: &Settings,
    inference_alpha: f64,
    header: &mut Header,
    out: &mut Writer,
) -> Result<()> {
    let Training { beta, documents, tokens, trace } = trained.meta()?;
    let topics = Topics::open(trained, corpus.vocabulary.len(), beta)?;
    let quality = quality::measure(run, corpus, &topics, settings)?;
    topics.copy_to(out)?;
    out.section("coherence", &quality.coherence)?;
    let first = settings.burn_in.max(1).next_multiple_of(settings.optimize_every);
    if (settings.optimize_alpha || settings.optimize_beta) && settings.sweeps < first {
        header
            .warnings
            .push(format!("the priors were never optimized, since that starts at sweep {first}"));
    }
    header.model = json!(Parameters { beta, inference_alpha });
    header.metrics = json!({
        "training_documents": documents,
        "training_tokens": tokens,
        "short_documents": quality.short_documents,
        "held_out_documents": quality.held_out_documents,
        "log_likelihood": trace.last().map(|point| point.log_likelihood),
        "perplexity": quality.perplexity,
        "coherence": quality.coherence.iter().map(|&c| f64::from(c)).sum::<f64>() / settings.topics as f64,
        "alpha_sum": topics.alpha.iter().sum::<f64>(),
        "beta": beta,
        "trace": trace,
    });
    Ok(())
}

pub(super) fn open(file: &Container, header: &Header, words: usize) -> Result<Box<dyn Model>> {
    let Parameters { beta, inference_alpha } = header.model(file)?;
    let topics = Topics::open(file, words, beta)?;
    let coherence = file.sized("coherence", topics.alpha.len())?;
    Ok(Box::new(topics::TopicModel::new(topics, inference_alpha, coherence)))
}
