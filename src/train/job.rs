//! A stage together with its inputs and outputs: all that a thread or a worker needs to run it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cache::{self, Entry, Resource};
use super::corpus::read_files::ReadFiles;
use super::inputs::Inputs;
use super::stage::{Phase, Stage, Threads, merged};
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::{Error, IoContext, Result};
use crate::run::task::Task;
use crate::store::{self, Checkpoint, Parts, Writer};

#[derive(Clone)]
pub enum Job {
    /// Writes a file of the cache for each file of a corpus.
    Read(Box<ReadFiles>),
    /// Writes one file of the cache.
    Step(Box<Step>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub stage: Arc<dyn Stage>,
    pub inputs: Inputs,
    pub output: Entry,
}

impl Job {
    pub fn as_read(&self) -> Option<&ReadFiles> {
        if let Self::Read(read) = self { Some(read) } else { None }
    }

    pub fn as_step(&self) -> Option<&Step> {
        if let Self::Step(step) = self { Some(step) } else { None }
    }

    pub fn settings(&self) -> Value {
        match self {
            Self::Read(read) => read.settings(),
            Self::Step(step) => step.stage.settings(),
        }
    }

    pub fn phase(&self) -> Phase {
        self.as_step().map_or(Phase::Reading, |step| step.stage.descriptor().phase)
    }

    /// The files of the cache that it writes.
    pub fn outputs(&self) -> impl Iterator<Item = &Entry> {
        let files = self.as_read().into_iter().flat_map(|read| &read.files);
        files.map(|file| &file.output).chain(self.as_step().map(|step| &step.output))
    }

    /// All that it may keep in the cache: its outputs, its checkpoint, the notes of its files' ranges, and what encoders
    /// have made of its texts.
    pub fn cached_paths(&self) -> impl Iterator<Item = &Path> {
        let inputs = self.as_step().into_iter().map(|step| &step.inputs);
        let others = inputs.flat_map(|inputs| inputs.encodings.iter().chain([&inputs.checkpoint]));
        let ranges = self
            .as_read()
            .into_iter()
            .flat_map(|read| &read.files)
            .flat_map(|file| &file.last_ranges);
        self.outputs().map(|entry| &entry.path).chain(others).chain(ranges).map(PathBuf::as_path)
    }

    /// The user's files that it reads beside a corpus.
    pub fn own_files(&self) -> &[Resource] {
        self.as_step().map_or(&[], |step| &step.inputs.files)
    }

    pub fn key(&self) -> String {
        match self {
            Self::Read(_) => cache::key(&self.outputs().map(|entry| &*entry.key).collect()),
            Self::Step(step) => step.output.key.clone(),
        }
    }

    pub fn is_cached(&self) -> bool {
        self.outputs().all(Entry::exists)
    }

    /// The memory that it takes. A model's stage knows that once its vocabulary is built.
    pub fn need(&self, run: &Run) -> Result<Need> {
        match self {
            Self::Read(read) => Ok(read.need()),
            Self::Step(step) => {
                let need = step.stage.need(run, &step.inputs)?;
                Ok(Need { fixed: need.fixed + step.parent_memory()?, ..need })
            }
        }
    }

    pub fn least_memory(&self, run: &Run) -> Result<usize> {
        self.need(run).map(Need::least)
    }

    pub fn threads(&self) -> Threads {
        self.as_step().map_or(Threads::InTasks, |step| step.stage.descriptor().threads)
    }

    pub fn run(&self, run: &Run) -> Result<()> {
        match self {
            Self::Read(read) => read.run(run),
            Self::Step(step) => step.write(run),
        }
    }

    /// Fails if too much of what it has read is bad. That can only be told of all its files together.
    pub fn check_records(&self) -> Result<()> {
        self.as_read().map_or(Ok(()), |read| read.ledger().map(drop))
    }
}

impl Step {
    /// `input_keys` are the cache keys or content hashes of all that the stage reads.
    pub fn new(stage: Arc<dyn Stage>, inputs: Inputs, input_keys: &[&str], cache: &Path) -> Self {
        let descriptor = stage.descriptor();
        let entry = |settings: &Value| {
            Entry::new(cache, descriptor.name, descriptor.version, settings, input_keys)
        };
        let mut settings = stage.settings();
        let output = entry(&settings);
        if let Some(resumable) = descriptor.resumable_setting {
            settings[resumable] = Value::Null;
        }
        let checkpoint = entry(&settings).checkpoint();
        Self { stage, inputs: Inputs { checkpoint, ..inputs }, output }
    }

    /// The memory that its model's parent takes, beside the stage's own.
    fn parent_memory(&self) -> Result<usize> {
        let Some(following) = self.inputs.following.as_ref().filter(|it| it.parent.is_some())
        else {
            return Ok(0);
        };
        let settings = merged(&[self.inputs.earlier_settings.clone(), self.stage.settings()]);
        following
            .memory(&self.inputs.corpus()?.outline, settings["dim"].as_u64().unwrap_or(0) as usize)
    }

    /// The output gets its name in the cache only once the user's files are known to have been as they were hashed.
    fn write(&self, run: &Run) -> Result<()> {
        let run = &Run { budget: run.budget.holding(self.parent_memory()?), ..run.clone() };
        let files = &self.inputs.files;
        let watches = Vec::from_iter(files.iter().filter_map(Resource::watch));
        let folder = run.temporary_folder()?;
        let unchecked = folder.path().join("output");
        let outcome = self.stage.run(run, &self.inputs, Writer::create(&unchecked, &run.scratch)?);

        let files_are_intact = watches.iter().try_for_each(|watch| watch.check(run));
        // The next build of a model that has a parent has another parent.
        let has_parent = self.inputs.following.as_ref().is_some_and(|it| it.parent.is_some());
        let is_resumable = self.stage.descriptor().resumable_setting.is_some() && !has_parent;
        if files_are_intact.is_err() || outcome.is_ok() && !is_resumable {
            Checkpoint::discard(&self.inputs.checkpoint);
        }
        let path = &self.output.path;
        let with_known_names = |error: Error| {
            files.iter().fold(error.rename(&unchecked, path), |error, file| file.name_in(error))
        };
        files_are_intact.and(outcome).map_err(with_known_names)?;
        let parts = Parts::of(&unchecked);
        if parts.folder.exists() {
            // An old index must never stand beside new parts, which may be cut in another way.
            let _ = std::fs::remove_file(path);
            parts.move_to(&Parts::of(path))?;
        }
        std::fs::rename(&unchecked, path).cannot("write", path)?;
        store::sync(store::folder_of(path))
    }
}

/// A stage that does not cut itself into tasks is one task on a cluster.
impl Task for Step {
    const KIND: &str = "";
    type Output = ();

    fn computes_in_floats(&self) -> bool {
        self.stage.descriptor().computes_in_floats
    }

    fn run(self, run: &Run) -> Result<()> {
        if self.output.exists() { Ok(()) } else { self.write(run) }
    }
}
