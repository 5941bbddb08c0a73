//! `manifest.json`: where a release came from. Times, paths and file hashes are kept only here.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::models::Statistics;
use crate::run::error::{Error, IoContext, Result};
use crate::run::ledger::Ledger;
use crate::run::redaction::without_secrets;
use crate::train::corpus::profile::Profile;

pub const FILE: &str = "manifest.json";
/// The page beside the manifest. A release that was built without the `reports` feature has none.
pub const REPORT: &str = "report.html";
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub release: String,
    /// When the release was made, as in RFC 3339 and in UTC.
    pub created: String,
    /// The version of the program.
    pub semspace: String,
    pub pipeline: String,
    pub overlays: Vec<String>,
    pub set: Vec<String>,
    pub threads: usize,
    pub memory_budget: u64,
    pub simd: String,
    pub seconds: f64,
    /// What all threads spent, together, on work that more threads could share. None on a cluster.
    #[serde(default)]
    pub parallel_seconds: Option<f64>,
    pub peak_memory: Option<u64>,
    /// The ledger of all corpora together.
    pub ledger: Ledger,
    pub corpora: BTreeMap<String, CorpusRecord>,
    pub stages: Vec<StageRecord>,
    pub artifacts: BTreeMap<String, ArtifactRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<GateRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub built_in_gates: Vec<BuiltInGate>,
    /// The [`settings_key`] of the whole pipeline, of which `stages` may list only some.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings_key: Option<String>,
}

/// What a built-in gate measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    Tokens,
    Bytes,
    /// The bytes that are left of the earlier files, less what gutted ones have lost.
    GuttedFiles,
    Words,
    Likeness,
    /// The share of the text that is no gibberish.
    Legibility,
    /// The shares of the documents that have a token, and an id.
    Texts,
    Ids,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BuiltInGate {
    /// The table of the pipeline that the gate watches, such as `corpus.news`.
    pub of: String,
    pub metric: Symptom,
    pub value: f64,
    pub before: f64,
    pub floor: f64,
    pub passed: bool,
    /// Whether the build was told to publish although it failed.
    pub accepted: bool,
    /// If it failed, the files that have changed.
    pub files: Vec<String>,
}

impl BuiltInGate {
    pub fn stops_the_build(&self) -> bool {
        !self.passed && !self.accepted
    }

    /// What it found, as in "much less text (2580 tokens, against 468172)".
    pub fn finding(&self) -> String {
        let Self { value, before, floor, .. } = self;
        match self.metric {
            Symptom::Tokens => format!("much less text ({value} tokens, against {before})"),
            Symptom::Bytes => format!("much less text ({value} bytes, against {before})"),
            Symptom::GuttedFiles => format!(
                "files that have lost most of their text ({} of {before} bytes)",
                before - value
            ),
            Symptom::Words => {
                format!("a vocabulary that has collapsed ({value} words, against {before})")
            }
            Symptom::Texts | Symptom::Ids => format!(
                "many more documents without {} ({:.0}%, against {:.0}%)",
                if self.metric == Symptom::Ids { "an id" } else { "text" },
                100.0 * (1.0 - value),
                100.0 * (1.0 - before)
            ),
            Symptom::Legibility => format!(
                "gibberish such as base64 ({:.1}% of the text, against {:.1}%)",
                100.0 * (1.0 - value),
                100.0 * (1.0 - before)
            ),
            Symptom::Likeness => format!(
                "text that is not like the earlier text (a likeness of {value:.2}, where {floor} passes)"
            ),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GateRecord {
    pub model: String,
    pub metric: String,
    /// The metric's value. None where it is undefined.
    pub value: Option<f64>,
    /// The metric's value in the release that was current, if that was compared.
    pub before: Option<f64>,
    /// The least value that passes.
    pub floor: Option<f64>,
    pub passed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CorpusRecord {
    /// The paths, globs and addresses as the pipeline has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// A hash of the files as the pipeline writes them, which the environment and `--set vars.…` do not
    /// change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files_as_written: Option<String>,
    /// The field of the ids, if a stage has read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub settings: Value,
    /// The keys that leave documents out.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub selection: Value,
    pub inputs: Vec<InputRecord>,
    pub ledger: Ledger,
    /// The profile of the text that is left after the selection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputRecord {
    pub path: String,
    pub bytes: u64,
    pub blake3: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageRecord {
    pub name: String,
    pub key: String,
    pub settings: Value,
    /// The names of the stages that it reads.
    pub inputs: Vec<String>,
    pub cached: bool,
    /// Why it ran, or would.
    pub reason: Option<String>,
    pub seconds: f64,
    /// What its threads spent, together, on work that more threads could share. None on a cluster.
    #[serde(default)]
    pub parallel_seconds: Option<f64>,
    /// The most memory that was resident while it ran.
    #[serde(default)]
    pub memory: Option<u64>,
    /// The peak memory of the whole build up to the end of this stage.
    pub peak_memory: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArtifactRecord {
    pub file: String,
    pub kind: String,
    pub bytes: u64,
    pub blake3: String,
    /// The key of the stage that made it.
    pub key: String,
    pub corpora: Vec<String>,
    pub settings: Value,
    pub corpus: Statistics,
    pub metrics: Value,
    pub warnings: Vec<String>,
    /// The files that it was made from, apart from its corpora.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<InputRecord>,
    /// What was repaired or skipped in the files of `inputs`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ledger: Option<Ledger>,
    /// The model that it follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<ParentRecord>,
    /// If it has `follow = true`, its stages that can read a parent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub following_stages: Vec<FollowingStage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParentRecord {
    pub release: String,
    pub blake3: String,
    /// How near the model has stayed to it. None if the memory budget had no room for both.
    pub continuity: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FollowingStage {
    pub name: String,
    pub key: String,
    /// The key that it would have without a parent. While that stays the same, the stage has nothing new to do.
    pub own_key: String,
}

/// A hash that tells apart builds that would make different artifacts. `keys` has each artifact's name
/// and key.
pub fn mark(keys: &BTreeMap<&str, String>) -> String {
    blake3::hash(serde_json::json!(keys).to_string().as_bytes()).to_hex()[..32].to_owned()
}

/// A hash that tells apart pipelines that would build different artifacts from the same files. `stages`
/// gives each stage's name and settings.
pub fn settings_key<'a>(stages: impl Iterator<Item = (&'a String, &'a Value)>) -> String {
    mark(&stages.map(|(name, settings)| (name.as_str(), settings.to_string())).collect())
}

impl Manifest {
    pub fn settings_key(&self) -> String {
        let of_stages = || settings_key(self.stages.iter().map(|it| (&it.name, &it.settings)));
        self.settings_key.clone().unwrap_or_else(of_stages)
    }

    /// All the files that the release was made from.
    pub fn inputs(&self) -> impl Iterator<Item = &InputRecord> {
        let of_corpora = self.corpora.values().flat_map(|corpus| &corpus.inputs);
        of_corpora.chain(self.artifacts.values().flat_map(|artifact| &artifact.inputs))
    }

    pub fn mark(&self) -> String {
        mark(&self.artifacts.iter().map(|(name, it)| (name.as_str(), it.key.clone())).collect())
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let bytes = fs::read(&path).cannot("read", &path)?;
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let damaged = |cause| Error::damaged(&path, cause);
        let Versioned { format_version } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if format_version > VERSION.into() {
            let problem = format!("format version {format_version} is newer than this program");
            return Err(Error::data(problem).file(path).remedy("upgrade semspace"));
        }
        let mut manifest: Self = serde_json::from_slice(&bytes).map_err(damaged)?;
        // An older manifest may have the flags as they were typed.
        for flag in &mut manifest.set {
            *flag = without_secrets(flag);
        }
        if manifest.artifacts.values().any(|artifact| artifact.file.contains('/')) {
            return Err(Error::damaged(&path, "it names a file outside the release"));
        }
        Ok(manifest)
    }

    /// The manifest beside an artifact, and its record of that artifact.
    pub fn beside(artifact: &Path) -> Option<(Self, ArtifactRecord)> {
        let manifest = Self::read(artifact.parent()?).ok()?;
        let bytes = artifact.metadata().ok()?.len();
        let record = manifest
            .artifacts
            .values()
            .find(|it| artifact.ends_with(&it.file) && it.bytes == bytes)?
            .clone();
        Some((manifest, record))
    }

    /// All the files that an artifact was made from.
    pub fn inputs_of<'a>(
        &'a self,
        artifact: &'a ArtifactRecord,
    ) -> impl Iterator<Item = &'a InputRecord> {
        let corpora = artifact.corpora.iter().filter_map(|name| self.corpora.get(name));
        corpora.flat_map(|corpus| &corpus.inputs).chain(&artifact.inputs)
    }

    /// The release that `path` names: a release folder, or an output folder for its current one.
    pub fn folder(path: &Path) -> Result<PathBuf> {
        let found =
            [path.to_owned(), path.join("current")].into_iter().find(|f| f.join(FILE).exists());
        found.ok_or_else(|| {
            Error::usage(format!("this folder has no {FILE}"))
                .file(path)
                .remedy("name an artifact or a release folder, such as out/current")
        })
    }
}
