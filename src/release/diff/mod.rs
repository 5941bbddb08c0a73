//! What differs between two releases, or two artifacts.

mod history;
mod topics;
mod values;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

pub use self::history::{History, Night};
pub use self::topics::{Brief, Matching};
pub use self::values::{Change, shown};
use self::values::{changes, figures};
pub use self::words::{Moves, Space, Words};
use super::manifest::{ArtifactRecord, InputRecord, Manifest};
use super::verify;
use crate::eval::continuity;
use crate::models::{Artifact, Header, is_model};
use crate::run::error::{Error, Result};
use crate::store::Container;

struct ArtifactFile {
    path: PathBuf,
    blake3: String,
}

/// One of the two things that are compared.
#[derive(Default)]
pub struct Side {
    name: String,
    /// The artifacts by their names.
    artifacts: BTreeMap<String, ArtifactFile>,
    /// The settings of the corpora. Artifacts have theirs in their headers.
    settings: Value,
    /// The figures of the corpora and the gates.
    metrics: Value,
    /// The input files by their paths. None for an artifact without its manifest.
    inputs: Option<BTreeMap<String, InputRecord>>,
}

#[derive(Serialize)]
pub struct Diff {
    pub a: String,
    pub b: String,
    pub settings: Vec<Change>,
    pub metrics: Vec<Change>,
    /// The input files that differ, with their sizes on each side. None if one side's are not known.
    pub inputs: Option<Vec<Change>>,
    pub only_a: Vec<String>,
    pub only_b: Vec<String>,
    pub identical: Vec<String>,
    pub models: Vec<ModelDiff>,
    /// The earlier releases of `b`'s following models.
    pub history: History,
}

#[derive(Default, Serialize)]
pub struct ModelDiff {
    pub name: String,
    pub settings: Vec<Change>,
    pub metrics: Vec<Change>,
    pub words: Option<Words>,
    pub space: Option<Space>,
    pub neighbors: Option<Moves>,
    pub topics: Option<Matching>,
}

impl Side {
    /// A release as one side. `file` says where the artifact of each name is.
    pub fn of_release(manifest: &Manifest, file: impl Fn(&str) -> PathBuf) -> Self {
        let artifacts = manifest.artifacts.iter().map(|(name, it)| {
            (name.clone(), ArtifactFile { path: file(name), blake3: it.blake3.clone() })
        });
        let mut side = Self {
            name: manifest.release.clone(),
            artifacts: artifacts.collect(),
            ..Self::default()
        };
        side.add_origins(manifest, manifest.artifacts.values());
        for gate in &manifest.gates {
            let figures = &mut side.metrics["gate"][&gate.model];
            let numbered = (2..).map(|number| format!("{} {number}", gate.metric));
            let mut names = std::iter::once(gate.metric.clone()).chain(numbered);
            let name =
                names.find(|name| figures.get(name).is_none()).expect("there is no end of them");
            figures[name] = json!(gate.value);
        }
        side
    }

    fn add_origins<'a>(
        &mut self,
        manifest: &Manifest,
        artifacts: impl Iterator<Item = &'a ArtifactRecord>,
    ) {
        let inputs = self.inputs.get_or_insert_default();
        for artifact in artifacts {
            inputs.extend(
                manifest.inputs_of(artifact).map(|input| (input.path.clone(), input.clone())),
            );
            for (name, corpus) in
                manifest.corpora.iter().filter(|(name, _)| artifact.corpora.contains(name))
            {
                let ledger = &corpus.ledger;
                let events = corpus.ledger.events.iter();
                let events = BTreeMap::from_iter(events.map(|(event, entry)| (event, entry.count)));
                self.settings["corpus"][name] = corpus.settings.clone();
                self.metrics["corpus"][name] = json!({ "documents": ledger.documents, "tokens": ledger.tokens, "events": events });
            }
        }
    }

    pub fn of_folder(path: &Path) -> Result<Self> {
        let folder = Manifest::folder(path)?;
        Ok(Self::of_release(&Manifest::read(&folder)?, |name| folder.join(format!("{name}.ssm"))))
    }

    fn of_artifact(path: &Path, name: &str) -> Result<Self> {
        let file = ArtifactFile { path: path.into(), blake3: verify(path)?.remove(0).blake3 };
        let artifacts = BTreeMap::from([(name.into(), file)]);
        let mut side = Self { name: path.display().to_string(), artifacts, ..Self::default() };
        if let Some((manifest, record)) = Manifest::beside(path) {
            side.add_origins(&manifest, [&record].into_iter());
        }
        Ok(side)
    }

    /// Two releases or two artifacts. Beside an artifact, a release stands for its own of that name.
    pub fn both(paths: [&Path; 2]) -> Result<[Self; 2]> {
        if let Some(missing) = paths.iter().find(|path| !path.exists()) {
            return Err(Error::usage("there is nothing here")
                .file(missing)
                .remedy("name a release folder or an artifact"));
        }
        let Some(file) = paths.iter().rfind(|path| !path.is_dir()) else {
            for path in paths {
                verify(path)?;
            }
            return Ok([Self::of_folder(paths[0])?, Self::of_folder(paths[1])?]);
        };
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let open = |path: &Path| {
            if path.is_dir() {
                Self::of_artifact(&Manifest::folder(path)?.join(format!("{name}.ssm")), &name)
            } else {
                Self::of_artifact(path, &name)
            }
        };
        Ok([open(paths[0])?, open(paths[1])?])
    }

    /// The most bytes that a comparison maps of any one of this side's artifacts.
    pub fn memory(&self) -> Result<usize> {
        let mut most = 0;
        for artifact in self.artifacts.values() {
            most = continuity::memory(&Container::open(&artifact.path)?)?.max(most);
        }
        Ok(most)
    }
}

impl Diff {
    /// The memory that a comparison takes beside each side's [`Side::memory`].
    pub const MEMORY: usize = 12 << 20;

    /// Compares two sides. Lists of words have at most `top` entries.
    pub fn of(a: &Side, b: &Side, top: usize) -> Result<Self> {
        let mut identical = Vec::new();
        let mut models = Vec::new();
        for (name, before) in &a.artifacts {
            let Some(after) = b.artifacts.get(name) else { continue };
            if after.blake3 == before.blake3 {
                identical.push(name.clone());
            } else {
                models.push(ModelDiff::of(name, [&before.path, &after.path], top)?);
            }
        }
        let only = |own: &Side, other: &Side| {
            own.artifacts.keys().filter(|it| !other.artifacts.contains_key(*it)).cloned().collect()
        };
        let inputs = a.inputs.as_ref().zip(b.inputs.as_ref()).map(|(a, b)| values::inputs(a, b));
        let of_both = |changes: Vec<Change>| if inputs.is_some() { changes } else { Vec::new() };
        Ok(Self {
            a: a.name.clone(),
            b: b.name.clone(),
            settings: of_both(changes(&a.settings, &b.settings)),
            metrics: of_both(figures(&a.metrics, &b.metrics)),
            inputs,
            only_a: only(a, b),
            only_b: only(b, a),
            identical,
            models,
            history: History::default(),
        })
    }

    /// Removes the words that only the earlier side has, for a page that is published with `b`. Such a
    /// word may come from text that has since been left out.
    pub fn with_only_the_words_of(mut self, b: &Side) -> Result<Self> {
        for model in &mut self.models {
            if let Some(words) = &mut model.words {
                words.top_lost.clear();
            }
            let Some(topics) = &mut model.topics else { continue };
            let now = Artifact::open(&b.artifacts[&model.name].path)?;
            let spelt = BTreeSet::from_iter(now.spellings()?.0.into_values());
            let is_known = |word: &String| {
                spelt.contains(word) || now.vocabulary.id(word).is_ok_and(|id| id.is_some())
            };
            for earlier in topics.pairs.iter_mut().map(|pair| &mut pair.a).chain(&mut topics.only_a)
            {
                earlier.words.retain(is_known);
            }
        }
        Ok(self)
    }
}

impl ModelDiff {
    fn of(name: &str, paths: [&Path; 2], top: usize) -> Result<Self> {
        let describe = |file: &Container| {
            let Header { mut settings, mut metrics, view, corpus, .. } = file.meta()?;
            if !settings.is_object() || !(metrics.is_object() || metrics.is_null()) {
                return Err(file.damaged("its header has no settings"));
            }
            settings["kind"] = file.kind().into();
            settings["tokenizer"] = json!(view);
            metrics["bytes"] = file.bytes().into();
            metrics["corpus"] = json!(corpus);
            Ok((settings, metrics))
        };
        let a = Container::open(paths[0])?;
        let b = Container::open(paths[1])?;
        let (settings_before, metrics_before) = describe(&a)?;
        let (settings_after, metrics_after) = describe(&b)?;
        let settings = changes(&settings_before, &settings_after);
        let metrics = figures(&metrics_before, &metrics_after);
        let diff = Self { name: name.into(), settings, metrics, ..Self::default() };
        if !is_model(a.kind()) || !is_model(b.kind()) {
            return Ok(diff);
        }
        let a = Artifact::within(a)?;
        let b = Artifact::within(b)?;
        Ok(Self {
            words: Some(Words::of(&a, &b, top)?),
            space: Space::of(&a, &b, top)?,
            neighbors: Moves::of(&a, &b, top)?,
            topics: Matching::of(&a, &b)?,
            ..diff
        })
    }
}
