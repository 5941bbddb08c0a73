//! Turns a pipeline into its graph. Models that would compute the same thing share the stage.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::context::BuildContext;
use super::graph::{Graph, PlannedStage, Role};
use super::survey::survey;
use crate::config::{CorpusConfig, Pipeline, Recipe, RecipeStep, UsedArtifact};
use crate::input::corpus::Labelling;
use crate::models::Kind;
use crate::run::budget::KIB;
use crate::run::error::Result;
use crate::train::cache::{Entry, Input, Resource, Stamp};
use crate::train::corpus::pass::{RecordPass, Tagger};
use crate::train::corpus::read_files::ReadFiles;
use crate::train::corpus::records::{MAX_WHOLE_TEXT, RecordFile};
use crate::train::corpus::stages::{Deduplicate, NumberWords, Select};
use crate::train::inputs::{CorpusDocuments, Inputs};
use crate::train::job::{Job, Step};
use crate::train::stage::{Records, Stage, merged};

/// Only the inputs of the recipes that are wanted, and of all that those use, are downloaded.
pub fn graph_of<'a>(
    context: &BuildContext,
    pipeline: &'a Pipeline,
    is_wanted: &dyn Fn(&Recipe) -> bool,
) -> Result<Graph<'a>> {
    let is_needed = |recipe: &Recipe| serves(pipeline, recipe, is_wanted);
    let is_corpus_needed = |index: usize| pipeline.readers(index).any(is_needed);
    let corpora = pipeline.corpora.iter().enumerate();
    let mut wiring = Wiring {
        context,
        cache: context.out.cache(),
        graph: Graph { pipeline, stages: Vec::new(), models: Vec::new() },
        corpora: BTreeMap::new(),
    };

    // The annotators come first, since corpora are tagged with them.
    let (annotators, others): (Vec<_>, Vec<_>) =
        pipeline.recipes.iter().partition(|recipe| recipe.kind == Kind::Annotator);
    for recipe in annotators {
        let own = Some(UsedArtifact::Model(recipe.name.clone()));
        let mut tagged = corpora.clone().filter(|(_, corpus)| corpus.annotator == own);
        let fetch = is_needed(recipe) || tagged.any(|(index, _)| is_corpus_needed(index));
        wiring.add_recipe(recipe, fetch)?;
    }
    for (index, config) in corpora.filter(|&(index, _)| pipeline.readers(index).next().is_some()) {
        let stages = wiring.add_corpus(config, is_corpus_needed(index))?;
        wiring.corpora.insert(index, stages);
    }
    for recipe in others {
        wiring.add_recipe(recipe, is_needed(recipe))?;
    }
    Ok(wiring.graph)
}

/// Whether a recipe is wanted, or one that is made from it.
fn serves(pipeline: &Pipeline, recipe: &Recipe, is_wanted: &dyn Fn(&Recipe) -> bool) -> bool {
    let mut users = pipeline.recipes.iter().filter(|user| user.uses(&recipe.name));
    is_wanted(recipe) || users.any(|user| serves(pipeline, user, is_wanted))
}

/// The stages of one corpus.
#[derive(Clone, Copy)]
struct CorpusStages<'a> {
    config: &'a CorpusConfig,
    tokenize: usize,
    select: Option<usize>,
    deduplicate: Option<usize>,
}

impl CorpusStages<'_> {
    /// The one that has the corpus's shards so far.
    fn last(self) -> usize {
        self.deduplicate.or(self.select).unwrap_or(self.tokenize)
    }
}

/// A graph that is being made. Each `add` returns the index of the stage that it has added, or found.
struct Wiring<'a, 'c> {
    context: &'c BuildContext,
    cache: PathBuf,
    graph: Graph<'a>,
    /// The corpora that have been added, by their indices in the pipeline.
    corpora: BTreeMap<usize, CorpusStages<'a>>,
}

impl<'a> Wiring<'a, '_> {
    fn add(&mut self, stage: PlannedStage<'a>) -> usize {
        let is_same = |known: &PlannedStage| match stage.role {
            // Each corpus has a ledger of its own, even if another has the same text.
            Role::Shards(_) => false,
            Role::Records(_) => matches!(known.role, Role::Records(_)) && known.name == stage.name,
            Role::Vocabulary(_) | Role::Step { .. } => known.output() == stage.output(),
        };
        self.graph.stages.iter().position(is_same).unwrap_or_else(|| {
            self.graph.stages.push(stage);
            self.graph.stages.len() - 1
        })
    }

    /// The cache keys of all that these stages write.
    fn keys(&self, stages: &[usize]) -> Vec<&str> {
        let entries = stages.iter().flat_map(|&index| self.graph.stages[index].job.outputs());
        entries.map(|entry| &*entry.key).collect()
    }

    /// The paths of all that these stages write.
    fn paths(&self, stages: &[usize]) -> Vec<PathBuf> {
        let entries = stages.iter().flat_map(|&index| self.graph.stages[index].job.outputs());
        entries.map(|entry| entry.path.clone()).collect()
    }

    fn output(&self, stage: Option<usize>) -> Option<PathBuf> {
        self.graph.stages[stage?].output().map(Into::into)
    }

    fn job(&self, stage: Arc<dyn Stage>, inputs: Inputs, keys: &[&str]) -> Job {
        Job::Step(Step::new(stage, inputs, keys, &self.cache).into())
    }

    fn add_corpus(&mut self, config: &'a CorpusConfig, fetch: bool) -> Result<CorpusStages<'a>> {
        let (tagger, tagger_stage) = self.tagger(config)?;
        let tokenize = self.add(PlannedStage {
            name: format!("{}/tokenize", config.name),
            inputs: Vec::from_iter(tagger_stage),
            job: Job::Read(survey(self.context, config, tagger, fetch)?.into()),
            role: Role::Shards(config),
        });
        let mut corpus = CorpusStages { config, tokenize, select: None, deduplicate: None };
        if let Some(selection) = config.selection {
            // What is only carried along must not have the models trained again.
            let labelling =
                Labelling { keep: Vec::new(), ..config.reading.options.labelling.clone() };
            let records = self.add_records(corpus, "filters", RecordPass { labelling, excerpt: 0 });
            corpus.select =
                Some(self.add_emptying(corpus, Arc::new(Select(selection)), Some(records)));
        }
        if config.deduplicate {
            corpus.deduplicate = Some(self.add_emptying(corpus, Arc::new(Deduplicate), None));
        }
        Ok(corpus)
    }

    /// The file that a corpus is tagged with, and the stage that writes it unless it is the user's.
    fn tagger(&self, config: &CorpusConfig) -> Result<(Option<Tagger>, Option<usize>)> {
        match &config.annotator {
            None => Ok((None, None)),
            Some(UsedArtifact::File(file)) => {
                let BuildContext { run, inventory, .. } = self.context;
                let snapshot = inventory.snapshot(run, &file.path, Stamp::of(&file.path)?)?;
                let key = snapshot.blake3.clone();
                Ok((Some(Tagger { path: file.path.clone(), key, snapshot: Some(snapshot) }), None))
            }
            Some(UsedArtifact::Model(name)) => {
                // A corpus waits only for the annotator's first stage, which trains the tagger.
                let index = self.graph.schedule([self.graph.index_of(name)])[0];
                let entry = self.graph.stages[index].job.outputs().next().cloned();
                let tagger = entry.map(|it| Tagger { path: it.path, key: it.key, snapshot: None });
                Ok((tagger, Some(index)))
            }
        }
    }

    /// Adds a stage that empties some documents, perhaps by what the stage of their `records` has read.
    fn add_emptying(
        &mut self,
        corpus: CorpusStages<'a>,
        stage: Arc<dyn Stage>,
        records: Option<usize>,
    ) -> usize {
        let inputs = Vec::from_iter([corpus.last()].into_iter().chain(records));
        let record_files = records.map(|index| self.record_files(index)).unwrap_or_default();
        let mut keys = self.keys(&inputs);
        keys.extend(record_files.iter().map(|file| file.name.as_str()));
        let shards = self.paths(&[corpus.last()]);
        let files = Inputs { shards, records: record_files.clone(), ..Inputs::default() };
        let name = format!("{}/{}", corpus.config.name, stage.descriptor().name);
        let job = self.job(stage, files, &keys);
        self.add(PlannedStage { name, inputs, job, role: Role::Shards(corpus.config) })
    }

    fn reading(&self, index: usize) -> &ReadFiles {
        self.graph.stages[index].job.as_read().expect("this stage reads files")
    }

    fn record_files(&self, index: usize) -> Vec<RecordFile> {
        self.reading(index).record_files()
    }

    fn add_records(&mut self, corpus: CorpusStages<'a>, step: &str, pass: RecordPass) -> usize {
        self.add(PlannedStage {
            name: format!("{}/{step}", corpus.config.name),
            inputs: self.graph.stages[corpus.tokenize].inputs.clone(),
            job: Job::Read(self.reading(corpus.tokenize).for_records(pass, &self.cache).into()),
            role: Role::Records(corpus.config),
        })
    }

    /// Adds the stage that reads all of a corpus's records. Also returns what it tells of the documents.
    fn add_documents(
        &mut self,
        corpus: CorpusStages<'a>,
        records: Records,
    ) -> (usize, CorpusDocuments) {
        let labelling = corpus.config.reading.options.labelling.clone();
        let (step, excerpt) = match records {
            Records::Excerpts => ("records", corpus.config.excerpt),
            // What is past the limit shows that a text is too long.
            Records::WholeTexts => ("texts", MAX_WHOLE_TEXT + KIB),
        };
        let index =
            self.add_records(corpus, step, RecordPass { labelling: labelling.clone(), excerpt });
        let documents = CorpusDocuments {
            records: self.record_files(index),
            labelling,
            excerpt: corpus.config.excerpt,
            is_excerpt_given: corpus.config.is_excerpt_given,
            selected: self.output(corpus.select),
            deduplicated: self.output(corpus.deduplicate),
        };
        (index, documents)
    }

    fn add_vocabulary(&mut self, recipe: &Recipe, stage: &'a Arc<NumberWords>) -> Result<usize> {
        let inputs = match &recipe.cutting {
            Some(step) => vec![self.add_step(recipe, step, None, Inputs::default(), false)?],
            None => recipe.corpora.iter().map(|index| self.corpora[index].last()).collect(),
        };
        let files = Inputs { shards: self.paths(&inputs), ..Inputs::default() };
        let job = self.job(stage.clone(), files, &self.keys(&inputs));
        let name = format!("{}/vocabulary", recipe.name);
        Ok(self.add(PlannedStage { name, inputs, job, role: Role::Vocabulary(stage) }))
    }

    fn add_recipe(&mut self, recipe: &'a Recipe, fetch: bool) -> Result<()> {
        let mut previous =
            recipe.vocabulary.as_ref().map(|it| self.add_vocabulary(recipe, it)).transpose()?;
        let readings =
            recipe.corpora.iter().map(|index| self.reading(self.corpora[index].tokenize));
        let mut taggers = readings.filter_map(|read| read.annotator.as_ref());
        let mut shared = Inputs {
            corpus: self.output(previous),
            annotator: taggers.next().map(|tagger| tagger.path.clone()),
            ..Inputs::default()
        };
        for step in &recipe.steps {
            if let Some(index) = previous {
                let settings = self.graph.stages[index].job.settings();
                shared.earlier_settings = merged(&[shared.earlier_settings, settings]);
            }
            previous = Some(self.add_step(recipe, step, previous, shared.clone(), fetch)?);
        }
        self.graph.models.push((recipe, previous.expect("a recipe has a step")));
        Ok(())
    }

    /// `files` has what all the steps of the recipe read, and this adds the step's own.
    fn add_step(
        &mut self,
        recipe: &Recipe,
        step: &RecipeStep,
        previous: Option<usize>,
        mut files: Inputs,
        fetch: bool,
    ) -> Result<usize> {
        let BuildContext { run, inventory, simd, .. } = self.context;
        let descriptor = step.stage.descriptor();
        files.previous = self.output(previous).unwrap_or_default();
        let mut own_files = step.files.clone();
        let mut used = Vec::new();
        for artifact in &step.artifacts {
            match artifact {
                UsedArtifact::Model(name) => {
                    files.artifacts.push(self.graph.artifact(name).into());
                    used.push(self.graph.index_of(name));
                }
                UsedArtifact::File(file) => {
                    files.artifacts.push(file.path.clone());
                    own_files.push(("artifact", Input::Local(file.clone())));
                }
            }
        }
        for (role, input) in &own_files {
            files.files.push(Resource::survey(run, role, input, &self.cache, inventory, fetch)?);
        }
        for path in &files.artifacts {
            // A model of the pipeline has its key for its name.
            let own = files.files.iter().find(|file| file.path == *path).map(Resource::hash);
            let key = own.or(path.file_name().and_then(|name| name.to_str())).unwrap_or_default();
            files
                .encodings
                .push(Entry::new(&self.cache, "encoded", 1, &Value::Null, &[key, simd]).path);
        }
        let mut inputs = Vec::from_iter(previous.into_iter().chain(used.iter().copied()));
        for (index, wanted) in recipe.corpora.iter().zip(descriptor.records.into_iter().cycle()) {
            let (records, documents) = self.add_documents(self.corpora[index], wanted);
            inputs.push(records);
            // The shards also tell which documents were left out.
            if recipe.has_subwords || wanted == Records::WholeTexts {
                inputs.push(self.corpora[index].last());
                files.shards.extend(self.paths(&[self.corpora[index].last()]));
            }
            files.documents.push(documents);
        }

        let mut keys = self.keys(&inputs);
        keys.push(if descriptor.computes_in_floats { simd } else { "" });
        keys.extend(files.files.iter().map(Resource::hash));
        let record_files = files.documents.iter().flat_map(|corpus| &corpus.records);
        keys.extend(record_files.map(|file| file.name.as_str()));
        let job = self.job(step.stage.clone(), files.clone(), &keys);
        let name = format!("{}/{}", recipe.name, descriptor.name);
        Ok(self.add(PlannedStage { name, inputs, job, role: Role::Step { used } }))
    }
}
