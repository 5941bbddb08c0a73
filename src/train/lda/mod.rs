//! Latent Dirichlet allocation, trained by collapsed Gibbs sampling.
//!
//! [`train`] runs the [`chain`] and stores its word-topic counts. [`WriteTopics`] measures and describes them, and
//! makes the artifact.

mod chain;
mod counts;
mod draw;
mod following;
mod gibbs;
mod labelling;
mod plan;
mod priors;
mod quality;
mod rows;
mod seeds;
mod settings;
mod settling;
mod sweeps;
mod team;
#[cfg(test)]
mod tests;
mod warm_up;
mod wording;
mod writing;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::chain::Chain;
use self::counts::Counts;
pub use self::following::state::is_in as has_state;
pub use self::settings::Settings;
pub use self::sweeps::Sample;
use self::team::Seat;
pub use self::writing::WriteTopics;
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::{Parts, Writer};
use crate::train::corpus::{Corpus, Outline};
use crate::train::follow::Following;
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Follows, Stage, Threads};

/// With fewer tokens of a batch than this, a thread or a worker would mostly wait for the others.
const TOKENS_PER_THREAD: usize = 1 << 10;
const TOKENS_PER_MEMBER: usize = 1 << 14;
/// Every member applies all the moves of a batch, so more of them would gain little.
const MAX_MEMBERS: usize = 8;

/// Runs the Gibbs sampler.
#[derive(Serialize, Deserialize)]
pub struct SampleTopics(pub Settings);

#[typetag::serde]
impl Stage for SampleTopics {
    fn descriptor(&self) -> Descriptor {
        Descriptor {
            resumable_setting: Some("sweeps"),
            follows: Follows::Chain,
            ..Descriptor::new("gibbs", 5)
        }
        .with(Threads::InTasks)
    }

    fn settings(&self) -> Value {
        json!(self.0)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        // The last checkpoint stays. Meanwhile there are the words, the assignments and the checkpoint before.
        let output = Counts::stored_bytes(corpus, self.0.topics) / 4 + 2 * corpus.tokens;
        let need = Chain::need(corpus, self.0.topics);
        Some(Cost { need, output, temporary: 8 * corpus.tokens })
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        train(run, &inputs.corpus()?, &self.0, (&inputs.checkpoint, inputs.following.as_ref()), out)
    }
}

/// Samples until the chain has had its sweeps. On a cluster that takes rounds, each with the workers that are there.
fn train(
    run: &Run,
    corpus: &Corpus,
    settings: &Settings,
    (checkpoint, following): (&Path, Option<&Following>),
    mut out: Writer,
) -> Result<()> {
    let batch = plan::batch_tokens(corpus.outline.tokens);
    let need = Chain::need(&corpus.outline, settings.topics);
    let mut demand = run.wide(need, (batch / TOKENS_PER_THREAD).max(8), "for LDA")?;
    // The parent's memory is set aside in this run's budget, and a cluster's worker has to be given it.
    demand.memory += following.map_or(Ok(0), |it| it.memory(&corpus.outline, 0))?;
    let parts = Parts::beside(&out)?;
    let sample = |seat| Sample {
        corpus: corpus.path.clone(),
        settings: settings.clone(),
        checkpoint: checkpoint.into(),
        following: following.cloned(),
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
    Parts::list(1 + usize::from(following.is_some()), &mut out)?;
    out.finish("gibbs", &())
}
