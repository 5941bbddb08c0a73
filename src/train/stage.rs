//! A stage is a value: it has its settings, its version and its cost, and it runs on any thread or worker.
//!
//! Each stage stands beside the code that it runs. Its cache key, the forecast of `--dry-run` and its task on a
//! cluster all come from it.

use serde::Serialize;
use serde_json::{Value, json};

use super::corpus::Outline;
use super::inputs::Inputs;
use crate::models::Kind;
use crate::run::Run;
use crate::run::budget::{Cost, MIB, Need};
use crate::run::error::Result;
use crate::store::Writer;

/// A stage that writes one entry of the cache: a file, or an index with its parts. Put `#[typetag::serde]` on each implementation, so that a worker
/// can read it back.
#[typetag::serde]
pub trait Stage: Send + Sync {
    fn descriptor(&self) -> Descriptor;

    /// All that the output depends on, apart from the inputs. It goes into the cache key and the manifest.
    fn settings(&self) -> Value;

    /// The memory and disk that the stage takes, if the sizes of its corpus tell that.
    fn cost(&self, _corpus: &Outline) -> Option<Cost> {
        None
    }

    /// The memory that the stage takes with these inputs. A stage that has no [`Self::cost`] must say so itself.
    fn need(&self, _run: &Run, inputs: &Inputs) -> Result<Need> {
        let cost = self.cost(&inputs.corpus()?.outline);
        Ok(cost.expect("a stage has a cost, or a need of its own").need)
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()>;
}

/// What a build has to know of a stage to cache and schedule it.
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub name: &'static str,
    /// Raise it whenever the stage would write other bytes from the same inputs and settings.
    pub version: u32,
    pub phase: Phase,
    /// Such a stage's bytes depend on the processor's SIMD path.
    pub computes_in_floats: bool,
    pub threads: Threads,
    /// Whether it needs the ids and fields of its corpora, and how much of their texts.
    pub records: Option<Records>,
    /// Whether it needs all their tokens, and not only those that its vocabulary keeps.
    pub reads_shards: bool,
    /// What it takes from the parent of a model that follows one.
    pub follows: Follows,
    /// A setting that may be raised to go on from the stage's last checkpoint, which is therefore kept.
    pub resumable_setting: Option<&'static str>,
}

impl Descriptor {
    /// A stage of a model that computes in floats.
    pub const fn new(name: &'static str, version: u32) -> Self {
        Self {
            name,
            version,
            phase: Phase::Models,
            computes_in_floats: true,
            threads: Threads::ALL,
            records: None,
            reads_shards: false,
            follows: Follows::Nothing,
            resumable_setting: None,
        }
    }

    pub const fn with(self, threads: Threads) -> Self {
        Self { threads, ..self }
    }

    /// The same stage, which reads the artifact of its model's parent if there is one.
    pub const fn following(self) -> Self {
        Self { follows: Follows::Artifact, ..self }
    }

    /// A stage that works on a corpus's tokens before any model does.
    pub const fn of_corpus(name: &'static str, version: u32) -> Self {
        Self { phase: Phase::Reading, computes_in_floats: false, ..Self::new(name, version) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Records {
    Excerpts,
    WholeTexts,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Follows {
    Nothing,
    Artifact,
    /// The parent's artifact, and the state that this same stage left for it in the cache. It leaves its own in turn.
    Chain,
}

/// How a stage uses the cores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    /// Its own code only cuts it into tasks and joins their outputs, so on a cluster it runs where the build started.
    InTasks,
    /// Its tasks feed one file, so on a cluster it is one task with one thread.
    InLocalTasks,
    /// It is one task, which has use for so many threads.
    UpTo(usize),
}

impl Threads {
    pub const ALL: Self = Self::UpTo(usize::MAX);
}

/// The phases of a build, in their order. What each one writes tells how much memory the next will take.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Taggers and encoders, which need no corpus.
    Tools,
    Reading,
    Models,
    Scorers,
}

/// One object with the fields of all the parts. A part that is no object is passed over.
pub fn merged(parts: &[Value]) -> Value {
    parts.iter().filter_map(|part| part.as_object().cloned()).flatten().collect()
}

/// The settings of a stage that writes a model's artifact. Two kinds may otherwise have the same.
pub fn artifact_settings(kind: Kind, own: impl Serialize) -> Value {
    merged(&[json!(own), json!({ "kind": kind })])
}

/// What it takes to stream `bytes` of a model into its artifact, with a few numbers for each word.
pub fn artifact_cost(corpus: &Outline, bytes: usize) -> Cost {
    let need = Need { fixed: 48 * corpus.words + 8 * MIB, per_worker: 0 };
    Cost { need, output: bytes + corpus.vocabulary_bytes() + 12 * corpus.words, temporary: 0 }
}
