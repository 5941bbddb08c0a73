//! How the following models of a release have fared over the releases that are kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::release::Out;
use crate::release::manifest::Manifest;
use crate::store::Container;

const MAX_RELEASES: usize = 30;

/// A model in one release.
#[derive(Serialize)]
pub struct Night {
    pub release: String,
    /// Its continuity with the one before. The first of a line has none.
    pub continuity: Option<f64>,
    /// Each topic's share of the tokens. It is 0 for a number that has since got a new subject.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub topic_weights: Vec<f32>,
    #[serde(skip)]
    blake3: String,
    #[serde(skip)]
    has_parent: bool,
    /// The topics that have got new subjects in it, and those that have since.
    #[serde(skip)]
    new_subjects: Vec<usize>,
    #[serde(skip)]
    later_subjects: Vec<usize>,
}

/// Each model's releases for as far back as it follows them, the oldest first.
#[derive(Default, Serialize)]
pub struct History(pub BTreeMap<String, Vec<Night>>);

impl History {
    /// That of a release whose artifacts are where `file` says. `earlier` is the folder of the release before it.
    pub fn of_draft(manifest: &Manifest, file: impl Fn(&str) -> PathBuf, earlier: &Path) -> Self {
        let mut history = Self::default();
        history.add_earlier(manifest, &file, true);
        history.add_line(earlier, false);
        history
    }

    pub fn of_folder(folder: &Path) -> Self {
        let mut history = Self::default();
        history.add_line(folder, true);
        history
    }

    fn add_line(&mut self, folder: &Path, is_last: bool) {
        let Ok(folder) = folder.canonicalize() else { return };
        let out = Out { root: folder.ancestors().nth(2).unwrap_or(&folder).into() };
        for (age, release) in out.line_from(folder).take(MAX_RELEASES).enumerate() {
            let file = |name: &str| release.folder.join(format!("{name}.ssm"));
            self.add_earlier(&release.manifest, &file, is_last && age == 0);
        }
    }

    fn add_earlier(&mut self, manifest: &Manifest, file: &dyn Fn(&str) -> PathBuf, is_last: bool) {
        for (name, record) in &manifest.artifacts {
            if is_last && record.parent.is_some() {
                self.0.insert(name.clone(), Vec::new());
            }
            let Some(nights) = self.0.get_mut(name) else { continue };
            let later_subjects = match nights.first_mut() {
                Some(later) if later.blake3 == record.blake3 => {
                    later.continuity = Some(1.0);
                    later.later_subjects.clone()
                }
                Some(later) if !later.has_parent => continue,
                Some(later) => [&later.later_subjects[..], &later.new_subjects].concat(),
                None => Vec::new(),
            };
            let weights = topic_weights(&file(name)).unwrap_or_default().into_iter().enumerate();
            let weights = weights
                .map(|(topic, weight)| if later_subjects.contains(&topic) { 0.0 } else { weight });
            let night = Night {
                release: manifest.release.clone(),
                continuity: record.parent.as_ref().and_then(|parent| parent.continuity),
                topic_weights: weights.collect(),
                blake3: record.blake3.clone(),
                has_parent: record.parent.is_some(),
                new_subjects: Vec::deserialize(&record.metrics["new_subjects"]).unwrap_or_default(),
                later_subjects,
            };
            nights.insert(0, night);
        }
    }
}

/// None for a model without topics, or one that cannot be read.
fn topic_weights(artifact: &Path) -> Option<Vec<f32>> {
    let totals =
        Container::open(artifact).ok()?.section::<u64>("topic_totals").ok()?.load().ok()?;
    let tokens = totals.iter().sum::<u64>() as f32;
    Some(totals.iter().map(|&total| total as f32 / tokens).collect())
}
