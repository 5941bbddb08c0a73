//! The stages of a build, and which of them each one waits for. A stage is known by its index in the graph.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::config::{CorpusConfig, Pipeline, Recipe};
use crate::release::manifest::{FollowingStage, InputRecord, ParentRecord};
use crate::run::error::Error;
use crate::train::cache::Resource;
use crate::train::corpus::read_files::ReadFiles;
use crate::train::corpus::stages::NumberWords;
use crate::train::job::Job;

pub struct Graph<'a> {
    pub pipeline: &'a Pipeline,
    pub stages: Vec<PlannedStage<'a>>,
    /// Each model and scorer, with the stage that writes its artifact.
    pub models: Vec<(&'a Recipe, usize)>,
    /// Those of the models that follow, by their names.
    pub lineages: BTreeMap<&'a str, Lineage>,
}

/// Where a following model comes from.
pub struct Lineage {
    pub parent: Option<ParentRecord>,
    /// The parent's artifact, unless the model is unchanged and `parent` is an earlier build's record.
    pub parent_file: Option<PathBuf>,
    pub stages: Vec<FollowingStage>,
}

pub struct PlannedStage<'a> {
    /// `NAME/step`, after the corpus or the first model that needs it.
    pub name: String,
    /// The stages whose outputs it reads. They all come before it.
    pub inputs: Vec<usize>,
    pub job: Job,
    pub role: Role<'a>,
}

/// What a stage is in the graph for.
pub enum Role<'a> {
    /// It writes the shards of a corpus, from its files or from earlier shards.
    Shards(&'a CorpusConfig),
    /// It writes the shards of a corpus's passages.
    Passages,
    /// It reads the ids, fields and texts of a corpus, or joins further fields to those.
    Records(&'a CorpusConfig),
    Vocabulary(&'a NumberWords),
    /// It is a step of a recipe. `used` are the stages that write the artifacts which it opens.
    Step {
        used: Vec<usize>,
    },
}

impl PlannedStage<'_> {
    /// Its one file in the cache. A stage that reads a corpus's files has one for each of them instead.
    pub fn output(&self) -> Option<&Path> {
        self.job.as_step().map(|step| &*step.output.path)
    }

    /// The token ids that it trains on.
    pub fn token_ids(&self) -> Option<&Path> {
        self.job.as_step()?.inputs.corpus.as_deref()
    }

    /// It is there if this is the stage that tokenizes a corpus.
    pub fn tokenizing(&self) -> Option<&ReadFiles> {
        self.job.as_read().filter(|read| read.records.is_none())
    }

    pub fn reads_records(&self) -> bool {
        self.job.as_step().is_some_and(|step| step.stage.descriptor().records.is_some())
    }

    /// Such a step knows from the start what memory it will take, but for the models that it uses.
    pub fn is_step_without_corpus(&self) -> bool {
        matches!(self.role, Role::Step { .. }) && self.token_ids().is_none()
    }

    pub fn used_stages(&self) -> &[usize] {
        if let Role::Step { used } = &self.role { used } else { &[] }
    }
}

/// Says that an error is the named stage's, unless it is a file's.
pub fn in_stage(name: &str, error: Error) -> Error {
    if error.path().is_some() { error } else { error.about(name) }
}

pub fn input_record(file: &Resource) -> InputRecord {
    InputRecord { path: file.name.clone(), bytes: file.bytes(), blake3: file.hash().to_owned() }
}

impl<'a> Graph<'a> {
    /// The stage that has a corpus's shards once all that is left out is gone, and that corpus.
    pub fn last_stage_of(&self, name: &str) -> (&PlannedStage<'a>, &CorpusConfig) {
        let found = self.stages.iter().rev().find_map(|stage| match stage.role {
            Role::Shards(corpus) if corpus.name == name => Some((stage, corpus)),
            _ => None,
        });
        found.expect("it is a known corpus")
    }

    /// The user's files that a stage is made from, apart from its corpora.
    pub fn own_inputs(&self, index: usize) -> Vec<InputRecord> {
        let mut inputs = Vec::new();
        for earlier in self.schedule([index]) {
            for record in self.stages[earlier].job.own_files().iter().map(input_record) {
                if !inputs.contains(&record) {
                    inputs.push(record);
                }
            }
        }
        inputs
    }

    /// The stage that writes a model's artifact.
    pub fn index_of(&self, model: &str) -> usize {
        let found = self.models.iter().find(|(recipe, _)| recipe.name == model);
        found.map(|&(_, index)| index).expect("it is a known model")
    }

    /// Where a model's artifact is in the cache, or will be.
    pub fn artifact(&self, model: &str) -> &Path {
        self.stages[self.index_of(model)].output().expect("a step has one file")
    }

    pub fn writes_artifact(&self, index: usize) -> bool {
        self.models.iter().any(|&(_, last)| last == index)
    }

    /// The stages that the given ones need, themselves included, in the order in which they run.
    pub fn schedule(&self, targets: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut wanted = vec![false; self.stages.len()];
        targets.into_iter().for_each(|index| wanted[index] = true);
        for (index, stage) in self.stages.iter().enumerate().rev() {
            if wanted[index] {
                stage.inputs.iter().for_each(|&input| wanted[input] = true);
            }
        }
        let mut order = Vec::from_iter((0..wanted.len()).filter(|&index| wanted[index]));
        order.sort_by_key(|&index| self.stages[index].job.phase());
        order
    }
}
