//! The stages of a build. Models that would compute the same thing share the stage.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::cache::{self, Entry};
use super::config::{ModelConfig, Pipeline};
use super::kinds::{Inputs, Step};
use super::sources::Sources;
use crate::corpus::census::{self, Pruning};
use crate::corpus::{Corpus, encode};
use crate::math::simd;
use crate::release::Out;
use crate::run::Run;
use crate::run::error::Result;
use crate::store::Writer;
use crate::text::Tokenizer;

/// Raise it whenever the same shards would give another corpus.
const VOCABULARY_VERSION: u32 = 1;

pub struct Stage<'a> {
    /// `NAME/step`, after the corpus or the first model that needs it.
    pub name: String,
    pub settings: Value,
    /// Places in [`Graph::stages`], all before this stage's own.
    pub inputs: Vec<usize>,
    pub job: Job<'a>,
}

pub enum Job<'a> {
    Tokenize(Sources),
    Vocabulary { shards: Vec<PathBuf>, tokenizer: Tokenizer, pruning: &'a Pruning, entry: Entry },
    Step { step: &'a Step, corpus: PathBuf, previous: PathBuf, entry: Entry },
}

pub struct Graph<'a> {
    pub stages: Vec<Stage<'a>>,
    /// Each model, with the place of the stage that writes its artifact.
    pub models: Vec<(&'a ModelConfig, usize)>,
}

impl<'a> Graph<'a> {
    pub fn new(run: &Run, pipeline: &'a Pipeline, out: &Out) -> Result<Self> {
        let mut graph = Self { stages: Vec::new(), models: Vec::new() };
        let mut places = vec![0; pipeline.corpora.len()];
        for (index, config) in pipeline.corpora.iter().enumerate() {
            if pipeline.models.iter().any(|model| model.corpora.contains(&index)) {
                places[index] = graph.stages.len();
                let (name, settings) = (format!("{}/tokenize", config.name), json!(config.reading));
                let job = Job::Tokenize(Sources::survey(run, config, out)?);
                graph.stages.push(Stage { name, settings, inputs: Vec::new(), job });
            }
        }
        for model in &pipeline.models {
            graph.add_model(
                model,
                model.corpora.iter().map(|&index| places[index]).collect(),
                &out.cache(),
            );
        }
        Ok(graph)
    }

    fn add_model(&mut self, model: &'a ModelConfig, inputs: Vec<usize>, cache: &Path) {
        let sources =
            Vec::from_iter(inputs.iter().filter_map(|&place| self.stages[place].sources()));
        let files = sources.iter().flat_map(|sources| &sources.files).map(|file| &file.shards);
        let (keys, shards): (Vec<&str>, _) =
            files.map(|entry| (&*entry.key, entry.path.clone())).unzip();
        let (pruning, tokenizer) = (&model.recipe.pruning, sources[0].reading.tokenizer);
        let (name, settings) = (format!("{}/vocabulary", model.name), json!(pruning));
        let mut last = Entry::new(cache, "corpus", VOCABULARY_VERSION, &settings, &keys);
        let corpus = last.path.clone();
        let job = Job::Vocabulary { shards, tokenizer, pruning, entry: last.clone() };
        let mut place = self.add(Stage { name, settings, inputs, job });
        for step in &model.recipe.steps {
            let inputs = [last.key.as_str(), if step.floats { simd::path() } else { "" }];
            let entry = Entry::new(cache, step.name, step.version, &step.settings, &inputs);
            let previous = std::mem::replace(&mut last, entry.clone()).path;
            let job = Job::Step { step, corpus: corpus.clone(), previous, entry };
            let name = format!("{}/{}", model.name, step.name);
            place =
                self.add(Stage { name, settings: step.settings.clone(), inputs: vec![place], job });
        }
        self.models.push((model, place));
    }

    fn add(&mut self, stage: Stage<'a>) -> usize {
        let path = stage.output();
        self.stages.iter().position(|known| known.output() == path).unwrap_or_else(|| {
            self.stages.push(stage);
            self.stages.len() - 1
        })
    }

    /// The stages that the given ones need, themselves included, in the order in which they run:
    /// every vocabulary comes before any heavy step, since it tells what memory that will take.
    pub fn schedule(&self, targets: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut wanted = vec![false; self.stages.len()];
        targets.into_iter().for_each(|place| wanted[place] = true);
        for (place, stage) in self.stages.iter().enumerate().rev() {
            if wanted[place] {
                stage.inputs.iter().for_each(|&input| wanted[input] = true);
            }
        }
        let mut order = Vec::from_iter((0..wanted.len()).filter(|&place| wanted[place]));
        order.sort_by_key(|&place| self.stages[place].is_heavy());
        order
    }
}

impl Stage<'_> {
    pub fn sources(&self) -> Option<&Sources> {
        if let Job::Tokenize(sources) = &self.job { Some(sources) } else { None }
    }

    pub fn is_heavy(&self) -> bool {
        matches!(self.job, Job::Step { .. })
    }

    /// Its one file in the cache. Tokenizing has a file for each input instead.
    pub fn output(&self) -> Option<&Path> {
        match &self.job {
            Job::Tokenize(_) => None,
            Job::Vocabulary { entry, .. } | Job::Step { entry, .. } => Some(&entry.path),
        }
    }

    pub fn key(&self) -> String {
        match &self.job {
            Job::Tokenize(sources) => {
                cache::key(&sources.files.iter().map(|file| &*file.shards.key).collect())
            }
            Job::Vocabulary { entry, .. } | Job::Step { entry, .. } => entry.key.clone(),
        }
    }

    pub fn is_cached(&self) -> bool {
        match &self.job {
            Job::Tokenize(sources) => sources.files.iter().all(|file| file.shards.exists()),
            Job::Vocabulary { entry, .. } | Job::Step { entry, .. } => entry.exists(),
        }
    }

    /// The least memory that it can run in. A heavy step knows that once its vocabulary is built.
    pub fn least_memory(&self) -> Result<usize> {
        match &self.job {
            Job::Tokenize(sources) => Ok(sources.need().least()),
            Job::Vocabulary { .. } => Ok(census::LEAST_MEMORY),
            Job::Step { step, corpus, .. } => Ok((step.need)(&Corpus::open(corpus)?)?.least()),
        }
    }

    pub fn run(&self, run: &Run) -> Result<()> {
        let writer = |entry: &Entry| Writer::create(&entry.path, &run.scratch);
        match &self.job {
            Job::Tokenize(sources) => sources.tokenize(run),
            Job::Vocabulary { shards, tokenizer, pruning, entry } => {
                encode::write(run, shards, *tokenizer, pruning, writer(entry)?)
            }
            Job::Step { step, corpus, previous, entry } => (step.work)(
                Inputs { run, corpus: &Corpus::open(corpus)?, previous },
                writer(entry)?,
            ),
        }
    }
}
