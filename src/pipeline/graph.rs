//! The stages of a build. Models that would compute the same thing share the stage.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::cache::{self, Entry};
use super::config::{CorpusConfig, ModelConfig, Pipeline, Tagging};
use super::kinds::{Given, Recipe, Step};
use super::resources::Resource;
use super::sources::{Sources, Tagger};
use crate::corpus::encode::{self, Gaps};
use crate::corpus::{Corpus, View, census, duplicates};
use crate::formats::checksum;
use crate::math::simd;
use crate::matrix::collocations::encode_with_phrases;
use crate::models::annotator;
use crate::release::Out;
use crate::run::Run;
use crate::run::error::{IoContext, Result};
use crate::store::Writer;

// Raise these whenever the same shards would give another output.
const DEDUPLICATE_VERSION: u32 = 1;
const VOCABULARY_VERSION: u32 = 2;

pub struct Stage<'a> {
    /// `NAME/step`, after the corpus or the first model that needs it.
    pub name: String,
    pub settings: Value,
    /// Places in [`Graph::stages`], all before this stage's own.
    pub inputs: Vec<usize>,
    pub job: Job<'a>,
}

pub enum Job<'a> {
    Tokenize(Sources<'a>),
    Deduplicate { corpus: &'a str, shards: Vec<PathBuf>, entry: Entry },
    Vocabulary { shards: Vec<PathBuf>, view: &'a View, recipe: &'a Recipe, entry: Entry },
    Step(StepJob<'a>),
}

/// In their order. Each tells what memory the next will take.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Taggers,
    Reading,
    Models,
}

pub struct StepJob<'a> {
    step: &'a Step,
    corpus: Option<PathBuf>,
    annotator: Option<PathBuf>,
    previous: PathBuf,
    files: Vec<Resource>,
    entry: Entry,
}

pub struct Graph<'a> {
    pub stages: Vec<Stage<'a>>,
    /// Each model, with the place of the stage that writes its artifact.
    pub models: Vec<(&'a ModelConfig, usize)>,
}

impl<'a> Graph<'a> {
    /// Only the inputs of the models for which `fetch` is true are downloaded.
    pub fn new(
        run: &Run,
        pipeline: &'a Pipeline,
        out: &Out,
        fetch: impl Fn(&ModelConfig) -> bool,
    ) -> Result<Self> {
        let mut graph = Self { stages: Vec::new(), models: Vec::new() };
        let (annotators, others): (Vec<_>, Vec<_>) =
            pipeline.models.iter().partition(|model| model.recipe.kind == annotator::KIND);
        let readers = |corpus: usize| {
            pipeline.models.iter().filter(move |model| model.corpora.contains(&corpus))
        };
        let mut taggers = Vec::new();
        for model in annotators {
            let own = Some(Tagging::Model(model.name.clone()));
            let mut corpora =
                (0..pipeline.corpora.len()).filter(|&at| pipeline.corpora[at].annotator == own);
            let fetch = fetch(model) || corpora.any(|corpus| readers(corpus).any(&fetch));
            taggers.push((own, graph.add_steps(run, model, None, &out.cache(), fetch)?));
        }
        let mut places = vec![0; pipeline.corpora.len()];
        for (index, config) in pipeline.corpora.iter().enumerate() {
            if readers(index).next().is_some() {
                let stage = taggers
                    .iter()
                    .find(|tagger| tagger.0 == config.annotator)
                    .map(|tagger| tagger.1);
                let annotator = graph.tagger(run, config, stage)?;
                let sources =
                    Sources::survey(run, config, annotator, out, readers(index).any(&fetch))?;
                places[index] = graph.add_corpus(sources, stage, &out.cache());
            }
        }
        for model in others {
            let inputs = model.corpora.iter().map(|&index| places[index]).collect();
            let view = model.corpora.first().map(|&index| &pipeline.corpora[index].reading.view);
            let words = view.map(|view| graph.add_vocabulary(model, view, inputs, &out.cache()));
            graph.add_steps(run, model, words, &out.cache(), fetch(model))?;
        }
        Ok(graph)
    }

    /// What tags a corpus: the output of this stage, or else the artifact that it names.
    fn tagger(
        &self,
        run: &Run,
        config: &CorpusConfig,
        stage: Option<usize>,
    ) -> Result<Option<Tagger>> {
        if let Some(Tagging::Artifact(file)) = &config.annotator {
            return Ok(Some(Tagger {
                path: file.path.clone(),
                key: checksum::blake3(run, &file.path)?,
            }));
        }
        let entry = stage.and_then(|place| self.stages[place].entry());
        Ok(entry.map(|entry| Tagger { path: entry.path.clone(), key: entry.key.clone() }))
    }

    /// Returns the place of the stage that has the corpus's shards.
    fn add_corpus(&mut self, sources: Sources<'a>, tagger: Option<usize>, cache: &Path) -> usize {
        let (config, place) = (sources.config, self.stages.len());
        let (name, settings) = (format!("{}/tokenize", config.name), json!(config.reading));
        self.stages.push(Stage {
            name,
            settings,
            inputs: Vec::from_iter(tagger),
            job: Job::Tokenize(sources),
        });
        if config.deduplicate {
            let (keys, shards) = self.outputs(&[place]);
            let entry = Entry::new(cache, "unique", DEDUPLICATE_VERSION, &json!({}), &keys);
            let (name, job) = (
                format!("{}/deduplicate", config.name),
                Job::Deduplicate { corpus: &config.name, shards, entry },
            );
            self.stages.push(Stage { name, settings: json!({}), inputs: vec![place], job });
        }
        self.stages.len() - 1
    }

    /// The keys and paths of all that these stages write.
    fn outputs(&self, places: &[usize]) -> (Vec<&str>, Vec<PathBuf>) {
        let entries = places.iter().flat_map(|&place| self.stages[place].entries());
        entries.map(|entry| (&*entry.key, entry.path.clone())).unzip()
    }

    fn add_vocabulary(
        &mut self,
        model: &'a ModelConfig,
        view: &'a View,
        inputs: Vec<usize>,
        cache: &Path,
    ) -> usize {
        let ((keys, shards), recipe) = (self.outputs(&inputs), &model.recipe);
        let (name, settings) = (format!("{}/vocabulary", model.name), recipe.words());
        let entry = Entry::new(cache, "corpus", VOCABULARY_VERSION, &settings, &keys);
        self.add(Stage {
            name,
            settings,
            inputs,
            job: Job::Vocabulary { shards, view, recipe, entry },
        })
    }

    /// `vocabulary` is the place of the stage that has the model's corpus. Returns the place of its
    /// first step.
    fn add_steps(
        &mut self,
        run: &Run,
        model: &'a ModelConfig,
        vocabulary: Option<usize>,
        cache: &Path,
        fetch: bool,
    ) -> Result<usize> {
        let mut inputs = Vec::from_iter(vocabulary);
        let corpus = self.outputs(&inputs).1.pop();
        let earlier =
            self.schedule(vocabulary).into_iter().filter_map(|place| self.stages[place].sources());
        let annotator =
            earlier.filter_map(|sources| Some(sources.annotator.as_ref()?.path.clone())).next();
        let mut places = Vec::new();
        for step in &model.recipe.steps {
            let files = step.files.iter().map(|input| Resource::survey(run, input, cache, fetch));
            let (files, (mut keys, mut paths)) =
                (files.collect::<Result<Vec<_>>>()?, self.outputs(&inputs));
            keys.push(if step.floats { simd::path() } else { "" });
            keys.extend(files.iter().map(|file| file.record.blake3.as_str()));
            let entry = Entry::new(cache, step.name, step.version, &step.settings, &keys);
            let (corpus, previous) = (corpus.clone(), paths.pop().unwrap_or_default());
            let job = Job::Step(StepJob {
                step,
                corpus,
                annotator: annotator.clone(),
                previous,
                files,
                entry,
            });
            let (name, settings) = (format!("{}/{}", model.name, step.name), step.settings.clone());
            inputs = vec![self.add(Stage { name, settings, inputs, job })];
            places.push(inputs[0]);
        }
        self.models.push((model, inputs[0]));
        Ok(places[0])
    }

    fn add(&mut self, stage: Stage<'a>) -> usize {
        let path = stage.output();
        self.stages.iter().position(|known| known.output() == path).unwrap_or_else(|| {
            self.stages.push(stage);
            self.stages.len() - 1
        })
    }

    /// The stages that the given ones need, themselves included, in the order in which they run.
    pub fn schedule(&self, targets: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut wanted = vec![false; self.stages.len()];
        targets.into_iter().for_each(|place| wanted[place] = true);
        for (place, stage) in self.stages.iter().enumerate().rev() {
            if wanted[place] {
                stage.inputs.iter().for_each(|&input| wanted[input] = true);
            }
        }
        let mut order = Vec::from_iter((0..wanted.len()).filter(|&place| wanted[place]));
        order.sort_by_key(|&place| self.stages[place].phase());
        order
    }
}

impl Stage<'_> {
    pub fn sources(&self) -> Option<&Sources<'_>> {
        if let Job::Tokenize(sources) = &self.job { Some(sources) } else { None }
    }

    /// The user's files that a step reads.
    pub fn files(&self) -> &[Resource] {
        if let Job::Step(job) = &self.job { &job.files } else { &[] }
    }

    /// Such a step knows from the start what memory it will take.
    pub fn has_no_corpus(&self) -> bool {
        matches!(&self.job, Job::Step(job) if job.corpus.is_none())
    }

    pub fn phase(&self) -> Phase {
        match &self.job {
            Job::Step(job) if job.step.tags_corpora => Phase::Taggers,
            Job::Step(_) => Phase::Models,
            _ => Phase::Reading,
        }
    }

    /// Its one file in the cache. Tokenizing has a file for each input instead.
    fn entry(&self) -> Option<&Entry> {
        match &self.job {
            Job::Tokenize(_) => None,
            Job::Deduplicate { entry, .. }
            | Job::Vocabulary { entry, .. }
            | Job::Step(StepJob { entry, .. }) => Some(entry),
        }
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        let files = self.sources().into_iter().flat_map(|sources| &sources.files);
        files.map(|file| &file.shards).chain(self.entry())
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
            Job::Deduplicate { .. } => Ok(duplicates::NEED.least()),
            Job::Vocabulary { .. } => Ok(census::LEAST_MEMORY),
            Job::Step(job) => Ok((job.step.need)(&job.given(run)?)?.least()),
        }
    }

    pub fn run(&self, run: &Run) -> Result<()> {
        let writer = |entry: &Entry| Writer::create(&entry.path, &run.scratch);
        match &self.job {
            Job::Tokenize(sources) => sources.tokenize(run),
            Job::Deduplicate { shards, entry, .. } => {
                duplicates::write(run, shards, writer(entry)?)
            }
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
            annotator: self.annotator.as_deref(),
            files,
        })
    }

    fn run(&self, run: &Run) -> Result<()> {
        let path = &self.entry.path;
        let outcome = (self.step.work)(&self.given(run)?, Writer::create(path, &run.scratch)?);
        outcome
            .map_err(|error| self.files.iter().fold(error, |error, file| file.name_in(error)))?;
        // What was made from a file that changed on the way must not be kept under its old hash.
        let changed = self.files.iter().find_map(|file| file.check_unchanged().err());
        changed.map_or(Ok(()), |error| {
            std::fs::remove_file(path).cannot("remove", path).and(Err(error))
        })
    }
}
