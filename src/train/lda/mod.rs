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
pub mod stages;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use smart_default::SmartDefault;

use self::chain::Chain;
use self::counts::Counts;
use self::priors::{Evidence, Priors};
use crate::models::Header;
use crate::models::lda::{Parameters, Topics};
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::{Checkpoint, Container, Writer};
use crate::train::corpus::{Corpus, Outline};

/// Assignments are stored in 16 bits.
pub const MAX_TOPICS: usize = 65_535;
/// The warm-up multiplies β by this, so that words move between topics more freely.
const HEAT: f64 = 5.0;
/// It ends with sweeps over twice its sample: one for every so many before.
const SWEEPS_TO_DOUBLE: usize = 8;

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How many topics there are.
    #[default = 300]
    #[schemars(range(min = 1, max = MAX_TOPICS))]
    pub topics: usize,
    /// How often the sampler passes over the corpus. Raising it continues the chain.
    #[default = 200]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub sweeps: usize,
    /// Sweeps over a [sample](methods.md#lda) of the documents before those over all. The default takes as long
    /// as 20 sweeps over all. With 0, the chain starts at random.
    #[default = 64]
    #[schemars(range(max = 1_000_000))]
    pub warm_up: usize,
    /// The prior of each topic in a document. Short documents want less, or `optimize_alpha`.
    ///
    /// Default: 50 / `topics`
    #[schemars(range(min = 1e-6, max = 10_000))]
    pub alpha: f64,
    /// The prior of each word in a topic.
    #[default = 0.01]
    #[schemars(range(min = 1e-6, max = 10_000))]
    pub beta: f64,
    /// Whether an alpha is learned for each topic.
    pub optimize_alpha: bool,
    /// Whether beta is learned.
    pub optimize_beta: bool,
    /// The sweeps between two optimizations of the priors.
    #[default = 10]
    #[schemars(range(min = 1))]
    pub optimize_every: usize,
    /// The sweeps before the first optimization.
    #[default = 20]
    pub burn_in: usize,
    /// The sweeps between two points of the likelihood trace.
    #[default = 10]
    #[schemars(range(min = 1))]
    pub trace_every: usize,
    /// Documents with fewer tokens after pruning are left out.
    #[default = 1]
    #[schemars(range(min = 1))]
    pub min_tokens: usize,
    /// The share of the documents that is kept out of training, to measure perplexity on.
    #[default = 0.01]
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub held_out: f64,
    /// The pipeline's seed, which is no key of the model's table.
    #[schemars(skip)]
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

/// How far the chain has come, beside its assignments. Nothing in it depends on `sweeps`.
#[derive(Serialize, Deserialize)]
struct State {
    /// The sweeps over samples.
    warmed: usize,
    sweeps: usize,
    /// Of the sweep after those.
    batches: usize,
    priors: Priors,
    trace: Vec<TracePoint>,
}

pub fn training_cost(corpus: &Outline, topics: usize) -> Cost {
    // The last checkpoint stays. Meanwhile there are the words, the assignments and the checkpoint before.
    let output = Counts::stored_bytes(corpus, topics) / 4 + 2 * corpus.tokens;
    Cost { need: Chain::need(corpus, topics), output, temporary: 8 * corpus.tokens }
}

pub fn writing_cost(corpus: &Outline, topics: usize) -> Cost {
    let output = Counts::stored_bytes(corpus, topics) / 4 + corpus.vocabulary_bytes();
    Cost { need: quality::need(corpus, topics), output, temporary: 0 }
}

pub fn train(
    run: &Run,
    corpus: &Corpus,
    settings: &Settings,
    mut checkpoint: Checkpoint,
    mut out: Writer,
) -> Result<()> {
    let saved = checkpoint
        .load::<State>()
        .filter(|(at, _)| (at.sweeps, at.batches) <= (settings.sweeps, 0));
    let mut chain = Chain::start(run, corpus, settings, saved.as_ref().map(|saved| &saved.1))?;
    let mut state = saved.map(|saved| saved.0).unwrap_or_else(|| {
        let priors = Priors { alpha: vec![settings.alpha; settings.topics], beta: settings.beta };
        State { warmed: 0, sweeps: 0, batches: 0, priors, trace: Vec::new() }
    });
    if (state.warmed, state.sweeps, state.batches) > (0, 0, 0) {
        run.progress.note(&format!("going on after {} sweeps", state.sweeps));
    }
    let documents = chain.text.plan.documents;
    let tokens = chain.text.plan.tokens as u64;
    state.warm_up(run, &mut chain, settings, &mut checkpoint)?;
    let left = tokens.saturating_mul((settings.sweeps - state.sweeps) as u64);
    run.progress.step("sampling", left, Measure::Tokens);
    while state.sweeps < settings.sweeps {
        let batches = chain.text.plan.batches.len();
        chain.step(state.warmed + state.sweeps + 1, (state.batches, batches), &state.priors)?;
        state.batches += 1;
        if state.batches == batches {
            state.end_sweep(run, &mut chain, settings)?;
        }
        if checkpoint.is_due() || state.sweeps == settings.sweeps {
            checkpoint.save(&state, |out| chain.save(out))?;
        }
    }
    if !settings.sweeps.is_multiple_of(settings.trace_every) {
        state.trace(run, &chain.evidence()?, tokens);
    }
    chain.counts.write(&mut out)?;
    out.section("alpha", &state.priors.alpha)?;
    out.finish(
        "gibbs",
        &Training { beta: state.priors.beta, documents, tokens, trace: state.trace },
    )
}

impl State {
    /// Topics take most sweeps to form, and a sample forms them as well as the whole does.
    fn warm_up(
        &mut self,
        run: &Run,
        chain: &mut Chain,
        settings: &Settings,
        checkpoint: &mut Checkpoint,
    ) -> Result<()> {
        let plan = &chain.text.plan;
        let samples = plan.samples;
        let sweeps = settings.warm_up + settings.warm_up / SWEEPS_TO_DOUBLE;
        let batches = |sweep: usize| samples[usize::from(sweep >= settings.warm_up)];
        let tokens =
            |sweep| plan.batches[..batches(sweep)].last().map_or(0, |it| it.tokens.end as u64);
        if self.warmed < sweeps {
            run.progress.step(
                "warming up",
                (self.warmed..sweeps).map(tokens).sum(),
                Measure::Tokens,
            );
        }
        let priors = Priors { alpha: self.priors.alpha.clone(), beta: HEAT * self.priors.beta };
        while self.warmed < sweeps {
            if self.batches == batches(self.warmed) {
                (self.warmed, self.batches) = (self.warmed + 1, 0);
                continue;
            }
            chain.step(self.warmed + 1, (self.batches, batches(self.warmed)), &priors)?;
            self.batches += 1;
            if checkpoint.is_due() {
                checkpoint.save(self, |out| chain.save(out))?;
            }
        }
        Ok(())
    }

    fn end_sweep(&mut self, run: &Run, chain: &mut Chain, settings: &Settings) -> Result<()> {
        (self.sweeps, self.batches) = (self.sweeps + 1, 0);
        let is_traced = self.sweeps.is_multiple_of(settings.trace_every);
        let is_optimized = (settings.optimize_alpha || settings.optimize_beta)
            && self.sweeps >= settings.burn_in
            && self.sweeps.is_multiple_of(settings.optimize_every);
        if !is_traced && !is_optimized {
            return Ok(());
        }
        let evidence = chain.evidence()?;
        if is_optimized && settings.optimize_alpha {
            evidence.optimize_alpha(&mut self.priors);
        }
        if is_optimized && settings.optimize_beta {
            evidence.optimize_beta(&mut self.priors);
        }
        if is_traced {
            self.trace(run, &evidence, chain.text.plan.tokens as u64);
        }
        Ok(())
    }

    fn trace(&mut self, run: &Run, evidence: &Evidence, tokens: u64) {
        let sweep = self.sweeps;
        let log_likelihood = evidence.log_likelihood(&self.priors) / tokens as f64;
        run.progress.note(&format!("sweep {sweep}: log-likelihood {log_likelihood:.4} a token"));
        self.trace.push(TracePoint { sweep, log_likelihood });
    }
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
