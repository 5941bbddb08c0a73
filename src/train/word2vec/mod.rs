//! word2vec with negative sampling: skip-gram and CBOW (Mikolov et al. 2013).
//!
//! An input x, which is a context word's vector or for CBOW the mean of them all, descends on
//! −ln σ(x·o_centre) − Σ ln σ(−x·o_negative).
//!
//! [`plan`] draws the windows, and [`kernel`] learns. [`skipgram`] and [`cbow`] each put the work in an order that
//! follows from the data alone, in which threads on different [`classes`] of words never meet.

mod cbow;
mod classes;
mod kernel;
mod network;
mod noise;
mod plan;
mod skipgram;
pub mod stages;
#[cfg(test)]
mod tests;

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use smart_default::SmartDefault;

use self::classes::Classes;
use self::network::Network;
use self::plan::Planner;
use super::follow::{Parent, RotationFit};
use super::space::{self, Storage};
use crate::models::weighting::Frequencies;
use crate::models::{Header, VectorWriter};
use crate::run::Run;
use crate::run::budget::{Cost, MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::store::{Checkpoint, Container, Writer};
use crate::train::corpus::{Corpus, Outline};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Architecture {
    #[serde(alias = "skip-gram", alias = "skip_gram")]
    Skipgram,
    Cbow,
}

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Whether each context word predicts the centre word by itself, or their mean does.
    #[default(Architecture::Skipgram)]
    pub architecture: Architecture,
    /// The length of the vectors. Training takes 8 × `dim` bytes a word.
    #[default = 300]
    #[schemars(range(min = 1, max = 4096))]
    pub dim: usize,
    /// The most tokens on each side, within a document.
    #[default = 5]
    #[schemars(range(min = 1, max = 100))]
    pub window: usize,
    /// How many words are drawn as negative examples for each prediction.
    #[default = 5]
    #[schemars(range(min = 1, max = 100))]
    pub negatives: usize,
    /// Words with a larger share of the tokens are thinned out. With 0, all are kept.
    #[default = 0.001]
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub sample: f64,
    /// Negatives are drawn by their counts to this power.
    #[default = 0.75]
    #[schemars(range(min = -1, max = 1))]
    pub smoothing: f64,
    /// How often training passes over the corpus.
    #[default = 5]
    #[schemars(range(min = 1, max = 100_000))]
    pub epochs: usize,
    /// The rate at the start. It falls evenly to `min_learning_rate`.
    #[default = 0.05]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub learning_rate: f64,
    /// The rate at the end.
    ///
    /// Default: 0.0001, or `learning_rate` if that is less
    #[default = 0.0001]
    #[schemars(range(min = 0, max = 1))]
    pub min_learning_rate: f64,
    /// The pipeline's seed, which is no key of the model's table.
    #[schemars(skip)]
    pub seed: u64,
}

impl Settings {
    /// Rows are padded with zeros to whole cache lines.
    fn stride(&self) -> usize {
        self.dim.next_multiple_of(16)
    }

    /// How many times the usual work an example takes. Rounds are shorter by that, since a stop waits for their end.
    fn work(&self) -> usize {
        (self.dim * (self.negatives + 1)).div_ceil(2000)
    }

    /// The rate once this share of the training is done.
    fn rate(&self, done: f64) -> f32 {
        (self.learning_rate + done * (self.min_learning_rate - self.learning_rate)) as f32
    }
}

/// What one epoch learned from.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Loss {
    sum: f64,
    /// Pairs for skip-gram, windows for CBOW.
    examples: u64,
}

impl std::ops::AddAssign for Loss {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.examples += other.examples;
    }
}

#[derive(Serialize, Deserialize)]
struct Epoch {
    epoch: usize,
    /// For each example, just before it was learned.
    loss: f64,
    examples: u64,
}

/// How far the training has come, beside the two tables.
#[derive(Default, Serialize, Deserialize)]
struct State {
    epochs: Vec<Epoch>,
    /// Of the epoch after those.
    pieces: usize,
    loss: Loss,
}

/// Some pieces that are learned together, with no checkpoint between them.
struct Round<'a> {
    run: &'a Run,
    workers: usize,
    planner: &'a Planner<'a>,
    epoch: usize,
    pieces: &'a [usize],
    /// The learning rates at its start and at its end.
    rates: Range<f32>,
}

impl Round<'_> {
    /// The learning rates of one of so many equal shares of the round.
    fn rates_of(&self, share: usize, shares: usize) -> Range<f32> {
        let Range { start, end } = self.rates;
        let at = |share: usize| start + (end - start) * share as f32 / shares as f32;
        at(share)..at(share + 1)
    }
}

pub fn cost(corpus: &Outline, settings: &Settings) -> Cost {
    let classes = Classes::of(corpus.words);
    let pieces = corpus.tokens.div_ceil(plan::PIECE);
    let round = match settings.architecture {
        Architecture::Skipgram => skipgram::need(pieces, classes, settings),
        Architecture::Cbow => cbow::need(settings),
    };
    let tables = classes.count * classes.rows * 8 * settings.stride();
    let need =
        Need { fixed: tables + 64 * corpus.words + pieces * 32 + round.fixed + 8 * MIB, ..round };
    Cost { need, output: 4 * corpus.words * settings.dim, temporary: 2 * tables }
}

pub fn train(
    run: &Run,
    corpus: &Corpus,
    settings: &Settings,
    mut checkpoint: Checkpoint,
    mut out: Writer,
) -> Result<()> {
    let workers = run.workers(cost(&corpus.outline, settings).need, "to train word2vec")?;
    let mut network = Network::start(&corpus.vocabulary.counts.load()?, settings)?;
    let mut state = State::default();
    if let Some((saved, file)) = checkpoint.load() {
        state = saved;
        run.progress.note(&format!("going on in epoch {}", state.epochs.len() + 1));
        network.load(&file)?;
    }
    let planner = Planner::new(corpus, settings)?;
    let tokens = corpus.tokens.len();
    let left = tokens
        .saturating_mul(settings.epochs - state.epochs.len())
        .saturating_sub(state.pieces * plan::PIECE);
    run.progress.step("training", left as u64, Measure::Tokens);
    let (round_len, learn): (_, fn(&Round, &mut Network) -> Result<Loss>) = match settings
        .architecture
    {
        Architecture::Skipgram => (skipgram::round_len(network.classes, settings), skipgram::learn),
        Architecture::Cbow => (cbow::ROUND.div_ceil(settings.work()), cbow::learn),
    };
    for epoch in state.epochs.len() + 1..=settings.epochs {
        let all = planner.pieces(epoch);
        let rate = |piece: usize| {
            settings.rate(
                (epoch as f64 - 1.0 + piece as f64 / all.len() as f64) / settings.epochs as f64,
            )
        };
        // The rounds of an epoch are about equally long.
        for pieces in all[state.pieces..].chunks(all.len().div_ceil(all.len().div_ceil(round_len)))
        {
            if checkpoint.is_due() {
                checkpoint.save(&state, |out| network.save(out))?;
            }
            let rates = rate(state.pieces)..rate(state.pieces + pieces.len());
            let run = &run.uninterrupted();
            let round = Round { run, workers, planner: &planner, epoch, pieces, rates };
            state.loss += learn(&round, &mut network)?;
            state.pieces += pieces.len();
        }
        state.end_epoch(run, settings)?;
    }
    if state.epochs.iter().all(|epoch| epoch.examples == 0) {
        return Err(Error::data("no two words that were kept share a document")
            .remedy("use more text, or set `sample = 0` or a lower `min_count`"));
    }
    out.begin::<f32>("vectors")?;
    let mut words = 0..corpus.vocabulary.len() as u32;
    words.try_for_each(|word| out.append(&network.input(word)[..settings.dim]))?;
    out.finish("sgd", &state.epochs)
}

impl State {
    fn end_epoch(&mut self, run: &Run, settings: &Settings) -> Result<()> {
        let (epoch, Loss { sum, examples }) =
            (self.epochs.len() + 1, std::mem::take(&mut self.loss));
        let loss = sum / examples.max(1) as f64;
        if !loss.is_finite() || loss > 100.0 * (1 + settings.negatives) as f64 {
            return Err(Error::usage(format!("the training diverged in epoch {epoch}"))
                .remedy(format!("lower `learning_rate` (now {})", settings.learning_rate)));
        }
        run.progress.note(&format!("epoch {epoch}: loss {loss:.4} over {examples} examples"));
        self.epochs.push(Epoch { epoch, loss, examples });
        self.pieces = 0;
        Ok(())
    }
}

/// `trained` is what [`train`] wrote.
pub fn write(
    corpus: &Corpus,
    (trained, parent): (&Container, Option<&Parent>),
    dim: usize,
    storage: Storage,
    header: &mut Header,
    out: &mut Writer,
) -> Result<()> {
    let words = corpus.vocabulary.len();
    let epochs = trained.meta::<Vec<Epoch>>()?;
    let rows = trained.sized::<f32>("vectors", words * dim)?;
    let step = MIB / 2 / dim * dim;
    let parts =
        (0..rows.len()).step_by(step).map(|first| rows.window(first..rows.len().min(first + step)));
    let fit = |mut fit: RotationFit| {
        parts.clone().try_for_each(|part| fit.add(&part?))?;
        fit.finish()
    };
    let rotation = RotationFit::new(parent, &corpus.vocabulary, dim).map(fit).transpose()?;
    let mut vectors = VectorWriter::new(out, storage.precision)?;
    for part in parts {
        let part = part?;
        let mut part = rotation.as_ref().map_or_else(|| part.to_vec(), |it| it.turn(&part));
        part.chunks_exact_mut(dim).try_for_each(|row| vectors.push(row))?;
    }
    let norms = vectors.finish()?;
    out.section("weights", &storage.composition.weights(&Frequencies::of(corpus)?, &norms))?;
    header.model = space::plain(dim, storage.precision, None);
    header.metrics = json!({ "loss": epochs.last().map(|epoch| epoch.loss), "epochs": epochs });
    let examples: u64 = epochs.iter().map(|epoch| epoch.examples).sum();
    if examples < 100 * words as u64 {
        header.warnings.push(format!(
            "{examples} examples are few for {words} words, so the vectors are still mostly \
             noise; raise `epochs` or `sample`, or use more text"
        ));
    }
    Ok(())
}
