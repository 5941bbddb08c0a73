//! Latent Dirichlet allocation, trained by collapsed Gibbs sampling.
//!
//! [`train`] runs the [`chain`] and stores its word-topic counts. [`write()`] measures them and makes
//! the artifact, from which [`Topics`] infers the topics of new text.

mod chain;
mod counts;
mod draw;
mod gibbs;
mod plan;
mod priors;
mod quality;
mod rows;
mod settings;
pub mod stages;
mod sweeps;
mod team;
#[cfg(test)]
mod tests;
mod warm_up;

use std::path::Path;

use serde_json::json;

use self::chain::Chain;
use self::counts::Counts;
pub use self::settings::Settings;
pub use self::sweeps::Sample;
use self::sweeps::Training;
use self::team::Seat;
use crate::models::Header;
use crate::models::lda::{Parameters, Topics};
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::{Parts, Writer};
use crate::train::corpus::{Corpus, Outline};

/// With fewer tokens of a batch than this, a thread or a worker would mostly wait for the others.
const TOKENS_PER_THREAD: usize = 1 << 10;
const TOKENS_PER_MEMBER: usize = 1 << 14;
/// Every member applies all the moves of a batch, so more of them would gain little.
const MAX_MEMBERS: usize = 8;

pub fn training_cost(corpus: &Outline, topics: usize) -> Cost {
    // The last checkpoint stays. Meanwhile there are the words, the assignments and the checkpoint before.
    let output = Counts::stored_bytes(corpus, topics) / 4 + 2 * corpus.tokens;
    Cost { need: Chain::need(corpus, topics), output, temporary: 8 * corpus.tokens }
}

pub fn writing_cost(corpus: &Outline, topics: usize) -> Cost {
    let output = Counts::stored_bytes(corpus, topics) / 4 + corpus.vocabulary_bytes();
    Cost { need: quality::need(corpus, topics), output, temporary: 0 }
}

/// Samples until the chain has had its sweeps. On a cluster that takes rounds, each with the workers that are there.
pub fn train(
    run: &Run,
    corpus: &Corpus,
    settings: &Settings,
    checkpoint: &Path,
    mut out: Writer,
) -> Result<()> {
    let batch = plan::batch_tokens(corpus.outline.tokens);
    let need = Chain::need(&corpus.outline, settings.topics);
    let demand = run.wide(need, (batch / TOKENS_PER_THREAD).max(8), "for LDA")?;
    let parts = Parts::beside(&out)?;
    let sample = |seat| Sample {
        corpus: corpus.path.clone(),
        settings: *settings,
        checkpoint: checkpoint.into(),
        parts: parts.clone(),
        seat,
    };
    let most = (batch / TOKENS_PER_MEMBER).min(MAX_MEMBERS);
    let mut has_advanced = true;
    while !parts.path(0).exists() {
        let Some(cluster) = run.cluster.as_ref().filter(|_| most > 1) else {
            run.one(demand, sample(None))?;
            break;
        };
        // A team that has broken up before its first batch is followed by one worker, which cannot fail in that way.
        let of = if has_advanced { cluster.workers_for(demand, true)?.clamp(1, most) } else { 1 };
        let folder = run.temporary_folder()?;
        let before = sweeps::position(checkpoint);
        let seats = (0..of).map(|number| Seat { folder: folder.path().into(), number, of });
        run.all(demand, seats.map(Some).map(sample))?;
        has_advanced = sweeps::position(checkpoint) != before;
    }
    Parts::list(1, &mut out)?;
    out.finish("gibbs", &())
}

/// `trained` is what [`train`] wrote.
pub fn write(
    run: &Run,
    corpus: &Corpus,
    trained: &Path,
    settings: &Settings,
    inference_alpha: f64,
    header: &mut Header,
    out: &mut Writer,
) -> Result<()> {
    let trained = &Parts::of(trained).open(0)?;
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
