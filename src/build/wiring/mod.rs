//! Turns a pipeline into its graph. Models that would compute the same thing share the stage.

mod corpora;
mod draft;
mod following;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use self::draft::Wiring;
use self::following::Follower;
pub use self::following::Parent;
use super::context::BuildContext;
use super::graph::{Graph, PlannedStage, Role};
use crate::config::{Pipeline, Recipe, RecipeStep, UsedArtifact};
use crate::models::Kind;
use crate::run::error::Result;
use crate::train::cache::{Entry, Input, Resource};
use crate::train::corpus::stages::NumberWords;
use crate::train::follow::Restore;
use crate::train::inputs::Inputs;
use crate::train::job::{Job, Step};
use crate::train::stage::{Phase, Records, merged};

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
        graph: Graph {
            pipeline,
            stages: Vec::new(),
            models: Vec::new(),
            lineages: BTreeMap::new(),
        },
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

impl<'a> Wiring<'a, '_> {
    fn add_vocabulary(&mut self, recipe: &Recipe, stage: &'a Arc<NumberWords>) -> Result<usize> {
        let inputs = match &recipe.cutting {
            Some(step) => vec![self.add_step(recipe, step, &[], Inputs::default(), false, None)?],
            None => {
                recipe.corpora.iter().map(|index| self.add_shards(self.corpora[index])).collect()
            }
        };
        let files = Inputs { shards: self.paths(&inputs), ..Inputs::default() };
        let job = self.job(stage.clone(), files, &self.keys(&inputs));
        let name = format!("{}/vocabulary", recipe.name);
        Ok(self.add(PlannedStage { name, inputs, job, role: Role::Vocabulary(stage) }))
    }

    fn add_recipe(&mut self, recipe: &'a Recipe, fetch: bool) -> Result<()> {
        let vocabulary =
            recipe.vocabulary.as_ref().map(|it| self.add_vocabulary(recipe, it)).transpose()?;
        let last = match recipe.follows {
            true => self.add_following_steps(recipe, vocabulary, fetch)?,
            false => self.add_steps(recipe, vocabulary, fetch, None)?,
        };
        self.graph.models.push((recipe, last));
        Ok(())
    }

    /// If the parent's own keys lead to the parent, the model is unchanged, whatever the cache has lost. Otherwise a stage
    /// whose entry is lost has to follow the parent too.
    fn add_following_steps(
        &mut self,
        recipe: &'a Recipe,
        vocabulary: Option<usize>,
        fetch: bool,
    ) -> Result<usize> {
        let parent = Parent::find(self.context, recipe);
        let known = self.graph.stages.len();
        let mut follower = Follower::new(parent.as_ref(), true);
        let mut last = self.add_steps(recipe, vocabulary, fetch, Some(&mut follower))?;
        if let Some(parent) =
            parent.as_ref().filter(|it| it.record.key == self.graph.stages[last].job.key())
        {
            self.restore(last, parent);
            self.graph.lineages.insert(&recipe.name, parent.lineage());
            return Ok(last);
        }
        if follower.has_lost_entries {
            self.graph.stages.truncate(known);
            follower = Follower::new(parent.as_ref(), false);
            last = self.add_steps(recipe, vocabulary, fetch, Some(&mut follower))?;
        }
        self.graph.lineages.insert(&recipe.name, follower.lineage());
        Ok(last)
    }

    /// Has the last stage of an unchanged model copy its parent. It no longer waits for the steps that the cache has lost.
    fn restore(&mut self, last: usize, parent: &Parent) {
        let stages = &self.graph.stages;
        let Job::Step(step) = &stages[last].job else { return };
        let is_lost = |index: usize| {
            let is_own_step = matches!(stages[index].role, Role::Step { .. })
                && !self.graph.writes_artifact(index);
            is_own_step
                && stages[index].job.phase() == Phase::Models
                && !stages[index].job.is_cached()
        };
        let mut earlier = self.graph.schedule([last]);
        earlier.retain(|&index| index != last);
        let mut inputs = stages[last].inputs.clone();
        let mut files = step.inputs.files.clone();
        if earlier.iter().any(|&index| is_lost(index)) {
            let (lost, kept): (Vec<_>, _) = earlier.into_iter().partition(|&index| {
                !self.graph.writes_artifact(index)
                    && self.graph.schedule([index]).into_iter().any(is_lost)
            });
            files.extend(lost.iter().flat_map(|&index| stages[index].job.own_files()).cloned());
            inputs = kept;
        }
        let restore = Restore { artifact: parent.path.clone(), settings: step.stage.settings() };
        let step = Step {
            stage: Arc::new(restore),
            inputs: Inputs { files, following: None, ..step.inputs.clone() },
            output: step.output.clone(),
        };
        let stage = &mut self.graph.stages[last];
        (stage.job, stage.inputs) = (Job::Step(step.into()), inputs);
    }

    /// Returns the last of a recipe's steps.
    fn add_steps(
        &mut self,
        recipe: &Recipe,
        vocabulary: Option<usize>,
        fetch: bool,
        mut follower: Option<&mut Follower>,
    ) -> Result<usize> {
        let mut previous = vocabulary;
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
            let mut earlier = Vec::from_iter(previous);
            for (other, number) in step.beside.iter().zip(2..) {
                let known = self.graph.stages.len();
                let index = self.add_step(
                    recipe,
                    other,
                    vocabulary.as_slice(),
                    shared.clone(),
                    fetch,
                    None,
                )?;
                if index >= known {
                    self.graph.stages[index].name += &format!("_{number}");
                }
                earlier.push(index);
            }
            previous = Some(self.add_step(
                recipe,
                step,
                &earlier,
                shared.clone(),
                fetch,
                follower.as_deref_mut(),
            )?);
        }
        Ok(previous.expect("a recipe has a step"))
    }

    /// `earlier` has the stage before this one, and then those beside that. `files` has what all the steps of the
    /// recipe read, and this adds the step's own.
    fn add_step(
        &mut self,
        recipe: &Recipe,
        step: &RecipeStep,
        earlier: &[usize],
        mut files: Inputs,
        fetch: bool,
        follower: Option<&mut Follower>,
    ) -> Result<usize> {
        let BuildContext { run, inventory, simd, .. } = self.context;
        let descriptor = step.stage.descriptor();
        files.previous = self.output(earlier.first().copied()).unwrap_or_default();
        files.beside = self.paths(earlier.get(1..).unwrap_or_default());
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
        let mut inputs = [earlier, &used].concat();
        for index in &recipe.corpora {
            let corpus = self.corpora[index];
            if let Some(wanted) = descriptor.records {
                let (records, documents) = self.add_documents(corpus, wanted)?;
                inputs.push(records);
                // The shards also tell which documents were left out.
                inputs.extend((wanted == Records::WholeTexts).then_some(corpus.last()));
                files.documents.push(documents);
            }
            let embeds_rare_words =
                recipe.has_subwords && descriptor.records == Some(Records::Excerpts);
            if descriptor.reads_shards || embeds_rare_words {
                let shards = self.add_shards(corpus);
                inputs.push(shards);
                files.shards.extend(self.paths(&[shards]));
            }
        }
        // The key of whole texts does not tell how they are cut.
        let cuts = files.documents.iter().filter_map(|it| Some((it.passages?.words, it.excerpt)));
        let cuts = Vec::from_iter(cuts.map(|cut| format!("{cut:?}")));

        let mut keys = self.keys(&inputs);
        keys.push(if descriptor.computes_in_floats { simd } else { "" });
        keys.extend(files.files.iter().map(Resource::hash).chain(cuts.iter().map(String::as_str)));
        let record_files = files.documents.iter().flat_map(|corpus| &corpus.records);
        keys.extend(record_files.map(|file| file.name.as_str()));
        let job = match follower {
            Some(follower) => Job::Step(
                follower.step(step.stage.clone(), files.clone(), &keys, &self.cache).into(),
            ),
            None => self.job(step.stage.clone(), files.clone(), &keys),
        };
        let name = format!("{}/{}", recipe.name, descriptor.name);
        Ok(self.add(PlannedStage { name, inputs, job, role: Role::Step { used } }))
    }
}
