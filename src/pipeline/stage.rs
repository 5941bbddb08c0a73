//! One stage of a build: what it reads and writes, what memory it needs, and how it runs.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::cache::{self, Entry};
use super::kinds::{Given, Recipe, Step};
use super::resources::Resource;
use super::sources::Sources;
use crate::run::Run;
use crate::run::error::{Error, IoContext, Result};
use crate::store::{self, Checkpoint, Writer};
use crate::text::View;
use crate::train::corpus::encode::{self, Gaps};
use crate::train::corpus::records::RecordFile;
use crate::train::corpus::selection::{self, Selection};
use crate::train::corpus::{Corpus, census, duplicates, emptying};
use crate::train::documents as index;
use crate::train::matrix::collocations::encode_with_phrases;

pub struct Stage<'a> {
    /// `NAME/step`, after the corpus or the first model that needs it.
    pub name: String,
    pub settings: Value,
    /// Places in the graph's stages, all before this stage's own.
    pub inputs: Vec<usize>,
    pub job: Job<'a>,
}

pub enum Job<'a> {
    Tokenize(Sources<'a>),
    /// Empties some documents.
    Empty {
        corpus: &'a str,
        shards: Vec<PathBuf>,
        which: Unwanted,
        entry: Entry,
    },
    Vocabulary {
        shards: Vec<PathBuf>,
        view: &'a View,
        recipe: &'a Recipe,
        entry: Entry,
    },
    Step(StepJob<'a>),
}

pub enum Unwanted {
    Unselected(Selection, Vec<RecordFile>),
    Duplicates,
}

/// In their order. Each tells what memory the next will take.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Taggers,
    Reading,
    Models,
    Scorers,
}

pub struct StepJob<'a> {
    pub step: &'a Step,
    pub corpus: Option<PathBuf>,
    pub annotator: Option<PathBuf>,
    pub previous: PathBuf,
    /// The step's own, and then the artifacts that it uses from outside the pipeline.
    pub files: Vec<Resource>,
    pub uses: Vec<PathBuf>,
    pub documents: Vec<index::CorpusDocuments>,
    pub phase: Phase,
    pub checkpoint: PathBuf,
    pub entry: Entry,
}

impl Stage<'_> {
    pub fn sources(&self) -> Option<&Sources<'_>> {
        if let Job::Tokenize(sources) = &self.job { Some(sources) } else { None }
    }

    /// The token ids that a step trains on.
    pub fn corpus(&self) -> Option<&Path> {
        if let Job::Step(job) = &self.job { job.corpus.as_deref() } else { None }
    }

    pub fn step(&self) -> Option<&Step> {
        if let Job::Step(job) = &self.job { Some(job.step) } else { None }
    }

    /// Fails if too much of what it has read is bad.
    pub fn check_records(&self) -> Result<()> {
        self.sources().map_or(Ok(()), |sources| sources.ledger().map(drop))
    }

    /// Says that an error is this stage's, unless it is a file's.
    pub fn name_in(&self, error: Error) -> Error {
        if error.path().is_some() { error } else { error.about(&self.name) }
    }

    /// The user's files that a step reads.
    pub fn files(&self) -> &[Resource] {
        if let Job::Step(job) = &self.job { &job.files } else { &[] }
    }

    /// Such a step knows from the start what memory it will take, but for the models that it uses.
    pub fn has_no_corpus(&self) -> bool {
        matches!(&self.job, Job::Step(job) if job.corpus.is_none())
    }

    pub fn phase(&self) -> Phase {
        if let Job::Step(job) = &self.job { job.phase } else { Phase::Reading }
    }

    /// Its one file in the cache. Tokenizing has a file for each input instead.
    pub fn entry(&self) -> Option<&Entry> {
        match &self.job {
            Job::Tokenize(_) => None,
            Job::Empty { entry, .. }
            | Job::Vocabulary { entry, .. }
            | Job::Step(StepJob { entry, .. }) => Some(entry),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        let files = self.sources().into_iter().flat_map(|sources| &sources.files);
        files.map(|file| &file.shards).chain(self.entry())
    }

    /// All that it may keep in the cache.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let checkpoint = if let Job::Step(job) = &self.job { Some(&*job.checkpoint) } else { None };
        self.entries().map(|entry| &*entry.path).chain(checkpoint)
    }

    pub fn output(&self) -> Option<&Path> {
        self.entry().map(|entry| entry.path.as_path())
    }

    pub fn key(&self) -> String {
        let of_all = || cache::key(&self.entries().map(|entry| &*entry.key).collect());
        self.entry().map_or_else(of_all, |entry| entry.key.clone())
    }

    pub fn is_cached(&self) -> bool {
        self.entries().all(Entry::exists)
    }

    /// The least memory that it can run in. A heavy step knows that once its vocabulary is built.
    pub fn least_memory(&self, run: &Run) -> Result<usize> {
        match &self.job {
            Job::Tokenize(sources) => Ok(sources.need().least()),
            Job::Empty { .. } => Ok(emptying::NEED.least()),
            Job::Vocabulary { .. } => Ok(census::LEAST_MEMORY),
            Job::Step(job) => Ok((job.step.need)(&job.given(run)?)?.least()),
        }
    }

    pub fn run(&self, run: &Run) -> Result<()> {
        let writer = |entry: &Entry| Writer::create(&entry.path, &run.scratch);
        match &self.job {
            Job::Tokenize(sources) => sources.tokenize(run),
            Job::Empty { shards, which: Unwanted::Duplicates, entry, .. } => {
                duplicates::write(run, shards, writer(entry)?)
            }
            Job::Empty {
                shards, which: Unwanted::Unselected(selection, records), entry, ..
            } => selection::write(run, shards, records, *selection, writer(entry)?),
            Job::Vocabulary { shards, view, recipe: Recipe { pruning, phrases, .. }, entry } => {
                match phrases {
                    Some(settings) => {
                        encode_with_phrases(run, shards, view, pruning, *settings, writer(entry)?)
                    }
                    None => encode::write(run, shards, view, pruning, Gaps::Close, writer(entry)?),
                }
            }
            Job::Step(job) => job.run(run),
        }
    }
}

impl StepJob<'_> {
    fn given<'a>(&'a self, run: &'a Run) -> Result<Given<'a>> {
        let corpus = self.corpus.as_deref().map(Corpus::open).transpose()?;
        let files = self.files.iter().map(|file| file.path.clone()).collect();
        Ok(Given {
            run,
            corpus,
            previous: &self.previous,
            checkpoint: &self.checkpoint,
            annotator: self.annotator.as_deref(),
            files,
            uses: self.uses.clone(),
            documents: &self.documents,
        })
    }

    fn run(&self, run: &Run) -> Result<()> {
        let watches = Vec::from_iter(self.files.iter().filter_map(Resource::watch));
        // The output gets its name in the cache only once the files are known to have been as hashed.
        let (path, folder) = (&self.entry.path, run.temporary_folder()?);
        let unchecked = folder.path().join("output");
        let outcome =
            (self.step.work)(&self.given(run)?, Writer::create(&unchecked, &run.scratch)?);
        let name = |error: Error| self.files.iter().fold(error, |error, file| file.name_in(error));
        let is_intact = watches.iter().try_for_each(|watch| watch.check(run));
        if is_intact.is_err() || outcome.is_ok() && self.step.continues.is_none() {
            Checkpoint::discard(&self.checkpoint);
        }
        is_intact.and(outcome).map_err(|error| name(error.rename(&unchecked, path)))?;
        std::fs::rename(&unchecked, path).cannot("write", path)?;
        store::sync(store::folder_of(path))
    }
}
