//! Finds the parent of a model with `follow = true`, and puts it into the keys of the stages that read it.
//!
//! Last night's model is tonight's parent, so those keys would change every night. Therefore a stage that has the very
//! inputs and settings that it had for the parent keeps the entry that it had then.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::build::context::BuildContext;
use crate::build::graph::Lineage;
use crate::config::Recipe;
use crate::models::Kind;
use crate::release::manifest::{ArtifactRecord, FollowingStage, ParentRecord};
use crate::release::shelf::Shelved;
use crate::release::verify;
use crate::train::cache::Entry;
use crate::train::follow::Following;
use crate::train::inputs::Inputs;
use crate::train::job::Step;
use crate::train::lda::has_state;
use crate::train::stage::{Follows, Stage};

pub struct Parent {
    release: String,
    /// Its artifact, which has been checked.
    pub path: PathBuf,
    pub record: ArtifactRecord,
    /// The keys of all its release's stages, if it was built without `follow`.
    plain_keys: Vec<String>,
}

impl Parent {
    /// The model of this name in the current release. If that is damaged, it is taken from the cache, or else from the
    /// last release that has it whole.
    pub fn find(BuildContext { run, out, .. }: &BuildContext, recipe: &Recipe) -> Option<Self> {
        let name = &recipe.name;
        let last_stage = recipe.steps.last()?.stage.descriptor().name;
        for Shelved { folder, mut manifest } in out.line() {
            let record = manifest.artifacts.remove(name)?;
            let kind = Kind::named(&record.kind)?;
            if kind != recipe.kind && !(kind.has_vectors() && recipe.kind.has_vectors()) {
                run.progress.warn(&format!("{name} starts anew, since a model of kind `{}` cannot follow one of kind `{kind}`", recipe.kind));
                return None;
            }
            let released = folder.join(&record.file);
            let cached = Entry::with_key(&out.cache(), last_stage, record.key.clone()).path;
            let is_whole = |path: &PathBuf| {
                verify(path).is_ok_and(|digests| digests[0].blake3 == record.blake3)
            };
            if let Some(path) = [released.clone(), cached].into_iter().find(is_whole) {
                let stages =
                    manifest.stages.into_iter().filter(|_| record.following_stages.is_empty());
                let plain_keys = stages.map(|stage| stage.key).collect();
                return Some(Self { release: manifest.release, path, record, plain_keys });
            }
            run.progress.warn(&format!("{} is damaged, so {name} follows an earlier release if there is one, and else starts anew", released.display()));
        }
        None
    }

    /// The key that a stage had for this model, if the stage would now do the same.
    fn key_for(&self, own_key: &str) -> Option<&String> {
        let followed = self.record.following_stages.iter().find(|it| it.own_key == own_key);
        followed.map(|stage| &stage.key).or(self.plain_keys.iter().find(|key| *key == own_key))
    }

    fn chain(&self, cache: &Path, name: &str) -> Option<Entry> {
        let stage = self.record.following_stages.iter().find(|stage| stage.name == name)?;
        Some(Entry::with_key(cache, name, stage.key.clone()))
            .filter(|entry| entry.exists() && has_state(&entry.path))
    }

    /// The lineage of a model that is this one again.
    pub fn lineage(&self) -> Lineage {
        Lineage {
            parent: self.record.parent.clone(),
            parent_file: None,
            stages: self.record.following_stages.clone(),
        }
    }
}

/// Gives the stages of one following model their keys.
pub struct Follower<'a> {
    parent: Option<&'a Parent>,
    /// Whether a stage keeps the parent's entry even if that is no longer in the cache.
    keeps_lost_entries: bool,
    pub has_lost_entries: bool,
    stages: Vec<FollowingStage>,
}

impl<'a> Follower<'a> {
    pub fn new(parent: Option<&'a Parent>, keeps_lost_entries: bool) -> Self {
        Self { parent, keeps_lost_entries, has_lost_entries: false, stages: Vec::new() }
    }

    /// As [`Step::new`].
    pub fn step(
        &mut self,
        stage: Arc<dyn Stage>,
        inputs: Inputs,
        keys: &[&str],
        cache: &Path,
    ) -> Step {
        let descriptor = stage.descriptor();
        if descriptor.follows == Follows::Nothing {
            return Step::new(stage, inputs, keys, cache);
        }
        let has_chain = descriptor.follows == Follows::Chain;
        let step = |following: Option<Following>, more_keys: &[&str]| {
            let inputs = Inputs { following, ..inputs.clone() };
            Step::new(stage.clone(), inputs, &[keys, more_keys].concat(), cache)
        };
        let plain = step(None, &[]);
        // A chain that leaves its state writes more than one that does not.
        let mut more_keys = Vec::from_iter(has_chain.then_some("state"));
        let first = step(Some(Following::default()), &more_keys);
        let own_key = first.output.key.clone();

        let chain =
            self.parent.filter(|_| has_chain).and_then(|it| it.chain(cache, descriptor.name));
        more_keys.extend(self.parent.map(|parent| &*parent.record.blake3));
        more_keys.extend(chain.as_ref().map(|entry| &*entry.key));
        let parent = self.parent.map(|parent| parent.path.clone());
        let next = step(
            Some(Following { parent, chain: chain.as_ref().map(|it| it.path.clone()) }),
            &more_keys,
        );

        let kept =
            self.parent.and_then(|it| it.key_for(&own_key).or(it.key_for(&plain.output.key)));
        let kept = kept.map(|key| Entry::with_key(cache, descriptor.name, key.clone()));
        let step = match kept.filter(|entry| self.keeps_lost_entries || entry.exists()) {
            Some(output) => {
                self.has_lost_entries |= !output.exists();
                // Another model may share an entry that had no parent, and have it built again.
                let without_parent =
                    [first, plain].into_iter().find(|it| it.output.key == output.key);
                without_parent.unwrap_or(Step { output, ..next })
            }
            None => next,
        };
        self.stages.push(FollowingStage {
            name: descriptor.name.into(),
            key: step.output.key.clone(),
            own_key,
        });
        step
    }

    pub fn lineage(self) -> Lineage {
        let record = |parent: &Parent| ParentRecord {
            release: parent.release.clone(),
            blake3: parent.record.blake3.clone(),
            continuity: None,
        };
        Lineage {
            parent: self.parent.map(record),
            parent_file: self.parent.map(|it| it.path.clone()),
            stages: self.stages,
        }
    }
}
