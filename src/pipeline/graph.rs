//! The stages of a build. Models that would compute the same thing share the stage.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::cache::Entry;
use super::config::{CorpusConfig, Input, ModelConfig, Pipeline};
use super::context::BuildContext;
use super::inventory::Inventory;
use super::kinds::Used;
use super::resources::Resource;
use super::snapshot::Stamp;
use super::sources::{RecordPass, Sources, Tagger};
use super::stage::{Job, Phase, Stage, StepJob, Unwanted};
use crate::input::corpus::Labelling;
use crate::models::{SCORER, annotator};
use crate::release::manifest::InputRecord;
use crate::run::Run;
use crate::run::error::Result;
use crate::text::View;
use crate::train::corpus::records::RecordFile;
use crate::train::documents as index;

// Raise these whenever the same shards would give another output.
const SELECT_VERSION: u32 = 1;
const DEDUPLICATE_VERSION: u32 = 2;
const VOCABULARY_VERSION: u32 = 2;

/// The places of a corpus's stages.
#[derive(Clone, Copy, Default)]
struct Places {
    tokenize: usize,
    select: Option<usize>,
    deduplicate: Option<usize>,
}

impl Places {
    /// The one that has its shards.
    fn last(self) -> usize {
        self.deduplicate.or(self.select).unwrap_or(self.tokenize)
    }
}

pub struct Graph<'a> {
    pub stages: Vec<Stage<'a>>,
    /// Each model, with the place of the stage that writes its artifact.
    pub models: Vec<(&'a ModelConfig, usize)>,
    inventory: &'a Inventory,
    /// The path of those who compute in floats.
    simd: &'a str,
}

impl<'a> Graph<'a> {
    /// Only the inputs of the models for which `is_wanted` is true, and of those that they use, are downloaded.
    pub fn new(
        BuildContext { run, out, inventory, simd, .. }: &'a BuildContext,
        pipeline: &'a Pipeline,
        is_wanted: impl Fn(&ModelConfig) -> bool,
    ) -> Result<Self> {
        let fetch = |model: &ModelConfig| {
            let users = pipeline.models.iter().filter(|user| user.recipe.uses(&model.name));
            users.chain([model]).any(&is_wanted)
        };
        let mut graph = Self { stages: Vec::new(), models: Vec::new(), inventory, simd };
        let (annotators, others): (Vec<_>, Vec<_>) =
            pipeline.models.iter().partition(|model| model.recipe.kind == annotator::KIND);
        let readers = |corpus: usize| {
            pipeline.models.iter().filter(move |model| model.corpora.contains(&corpus))
        };
        let mut taggers = Vec::new();
        for model in annotators {
            let own = Some(Used::Model(model.name.clone()));
            let mut corpora =
                (0..pipeline.corpora.len()).filter(|&at| pipeline.corpora[at].annotator == own);
            let fetch = fetch(model) || corpora.any(|corpus| readers(corpus).any(&fetch));
            taggers.push((own, graph.add_steps(run, model, None, &[], &out.cache(), fetch)?));
        }
        let mut places = vec![Places::default(); pipeline.corpora.len()];
        for (index, config) in pipeline.corpora.iter().enumerate() {
            if readers(index).next().is_some() {
                let stage = taggers
                    .iter()
                    .find(|tagger| tagger.0 == config.annotator)
                    .map(|tagger| tagger.1);
                let annotator = graph.tagger(run, config, stage)?;
                let sources = Sources::survey(
                    run,
                    config,
                    annotator,
                    (out, inventory),
                    readers(index).any(&fetch),
                )?;
                places[index] = graph.add_corpus(sources, stage, &out.cache());
            }
        }
        for model in others {
            let corpora = Vec::from_iter(model.corpora.iter().map(|&index| places[index]));
            let inputs = corpora.iter().map(|places| places.last()).collect();
            let view = model.corpora.first().map(|&index| &pipeline.corpora[index].reading.view);
            let words = view.map(|view| graph.add_vocabulary(model, view, inputs, &out.cache()));
            graph.add_steps(run, model, words, &corpora, &out.cache(), fetch(model))?;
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
        if let Some(Used::File(file)) = &config.annotator {
            let snapshot = self.inventory.snapshot(run, &file.path, Stamp::of(&file.path)?)?;
            let key = snapshot.blake3.clone();
            return Ok(Some(Tagger { path: file.path.clone(), key, snapshot: Some(snapshot) }));
        }
        let entry = stage.and_then(|place| self.stages[place].entry());
        Ok(entry.map(|entry| Tagger {
            path: entry.path.clone(),
            key: entry.key.clone(),
            snapshot: None,
        }))
    }

    fn add_corpus(&mut self, sources: Sources<'a>, tagger: Option<usize>, cache: &Path) -> Places {
        let (config, mut places) =
            (sources.config, Places { tokenize: self.stages.len(), ..Places::default() });
        let (name, settings) = (format!("{}/tokenize", config.name), json!(config.reading));
        self.stages.push(Stage {
            name,
            settings,
            inputs: Vec::from_iter(tagger),
            job: Job::Tokenize(sources),
        });
        if let Some(selection) = config.selection {
            // What is only carried along must not have the models trained again.
            let labelling =
                Labelling { keep: Vec::new(), ..config.reading.options.labelling.clone() };
            let (records, files) =
                self.add_records(places, "filters", RecordPass { labelling, excerpt: 0 }, cache);
            places.select = Some(self.add_emptying(
                config,
                vec![places.last(), records],
                Unwanted::Unselected(selection, files),
                cache,
            ));
        }
        if config.deduplicate {
            places.deduplicate =
                Some(self.add_emptying(config, vec![places.last()], Unwanted::Duplicates, cache));
        }
        places
    }

    /// The first of `inputs` has the shards.
    fn add_emptying(
        &mut self,
        config: &'a CorpusConfig,
        inputs: Vec<usize>,
        which: Unwanted,
        cache: &Path,
    ) -> usize {
        let (step, version, settings, files) = match &which {
            Unwanted::Unselected(selection, files) => {
                ("select", SELECT_VERSION, json!(selection), &files[..])
            }
            Unwanted::Duplicates => ("deduplicate", DEDUPLICATE_VERSION, json!({}), &[][..]),
        };
        let (mut keys, shards) = (self.outputs(&inputs).0, self.outputs(&inputs[..1]).1);
        keys.extend(files.iter().map(|file| file.name.as_str()));
        let entry = Entry::new(cache, step, version, &settings, &keys);
        let (name, job) = (
            format!("{}/{step}", config.name),
            Job::Empty { corpus: &config.name, shards, which, entry },
        );
        self.stages.push(Stage { name, settings, inputs, job });
        self.stages.len() - 1
    }

    fn sources(&self, corpus: Places) -> &Sources<'a> {
        let Job::Tokenize(sources) = &self.stages[corpus.tokenize].job else {
            unreachable!("it is that stage")
        };
        sources
    }

    /// Returns the place of the stage, which models share, and its files.
    fn add_records(
        &mut self,
        corpus: Places,
        step: &str,
        pass: RecordPass,
        cache: &Path,
    ) -> (usize, Vec<RecordFile>) {
        let (settings, sources) = (pass.settings(), self.sources(corpus).for_records(pass, cache));
        let (name, files) = (format!("{}/{step}", sources.config.name), sources.record_files());
        let place = self
            .stages
            .iter()
            .position(|stage| stage.name == name && stage.sources().is_some())
            .unwrap_or_else(|| {
                let inputs = self.stages[corpus.tokenize].inputs.clone();
                self.stages.push(Stage { name, settings, inputs, job: Job::Tokenize(sources) });
                self.stages.len() - 1
            });
        (place, files)
    }

    /// Adds the stage of a corpus's records to `inputs`.
    fn add_documents(
        &mut self,
        corpus: Places,
        inputs: &mut Vec<usize>,
        cache: &Path,
    ) -> index::CorpusDocuments {
        let config = self.sources(corpus).config;
        let (labelling, excerpt) = (config.reading.options.labelling.clone(), config.excerpt);
        let (place, records) = self.add_records(
            corpus,
            "records",
            RecordPass { labelling: labelling.clone(), excerpt },
            cache,
        );
        inputs.push(place);
        let [selected, deduplicated] =
            [corpus.select, corpus.deduplicate].map(|place| self.outputs(place.as_slice()).1.pop());
        index::CorpusDocuments { records, labelling, excerpt, selected, deduplicated }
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
        corpora: &[Places],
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
            let (mut files, previous) =
                (step.files.clone(), self.outputs(&inputs).1.pop().unwrap_or_default());
            let mut uses = Vec::new();
            for used in &step.uses {
                match used {
                    Used::Model(name) => {
                        uses.push(self.artifact(name).to_owned());
                        inputs.push(self.place_of(name));
                    }
                    Used::File(file) => {
                        uses.push(file.path.clone());
                        files.push(Input::Local(file.clone()));
                    }
                }
            }
            let mut documents = Vec::new();
            for &corpus in corpora.iter().filter(|_| step.reads_records) {
                documents.push(self.add_documents(corpus, &mut inputs, cache));
            }
            let files = files
                .iter()
                .map(|input| Resource::survey(run, input, (cache, self.inventory), fetch));
            let (files, mut keys) = (files.collect::<Result<Vec<_>>>()?, self.outputs(&inputs).0);
            keys.push(if step.floats { self.simd } else { "" });
            keys.extend(files.iter().map(|file| file.record.blake3.as_str()));
            keys.extend(
                documents.iter().flat_map(|source| &source.records).map(|file| file.name.as_str()),
            );
            let entry = Entry::new(cache, step.name, step.version, &step.settings, &keys);
            let mut lasting = step.settings.clone();
            step.continues.iter().for_each(|&key| lasting[key] = json!(null));
            let checkpoint =
                Entry::new(cache, step.name, step.version, &lasting, &keys).checkpoint();
            let phase = match model.recipe.kind {
                SCORER => Phase::Scorers,
                _ if step.tags_corpora => Phase::Taggers,
                _ => Phase::Models,
            };
            let (corpus, annotator) = (corpus.clone(), annotator.clone());
            let job = Job::Step(StepJob {
                step,
                corpus,
                annotator,
                previous,
                files,
                uses,
                documents,
                phase,
                checkpoint,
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

    /// The stage that has a corpus's shards, once all that is left out is gone.
    pub fn last_stage_of(&self, corpus: &str) -> &Stage<'a> {
        let is_of_corpus = |stage: &&Stage| match &stage.job {
            Job::Tokenize(sources) => sources.records.is_none() && sources.config.name == corpus,
            Job::Empty { corpus: own, .. } => *own == corpus,
            _ => false,
        };
        self.stages.iter().rfind(is_of_corpus).expect("it is a known corpus")
    }

    pub fn corpus(&self, name: &str) -> &CorpusConfig {
        let mut corpora = self.stages.iter().filter_map(|stage| Some(stage.sources()?.config));
        corpora.find(|corpus| corpus.name == name).expect("it is a known corpus")
    }

    /// The files that a stage is made from, apart from its corpora.
    pub fn own_inputs(&self, place: usize) -> Vec<InputRecord> {
        let mut inputs = Vec::new();
        for file in self.schedule([place]).into_iter().flat_map(|place| self.stages[place].files())
        {
            inputs.extend((!inputs.contains(&file.record)).then(|| file.record.clone()));
        }
        inputs
    }

    /// The place of the stage that writes a model's artifact.
    pub fn place_of(&self, model: &str) -> usize {
        self.models.iter().find(|it| it.0.name == model).expect("it is a known model").1
    }

    /// Where that artifact is, or will be.
    pub fn artifact(&self, model: &str) -> &Path {
        self.stages[self.place_of(model)].output().expect("a step has one file")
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
