//! What keeps a build from publishing again what came with a release that was rolled back.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::manifest::{InputRecord, Manifest};
use crate::input::checksum::blake3_of_start;
use crate::run::Run;

#[derive(Serialize, Deserialize)]
pub struct Hold {
    pub release: String,
    /// The withdrawn release's [`Manifest::settings_key`].
    settings: String,
    /// The inputs that the withdrawn release had, and the release that took its place had not.
    pub came: Vec<InputRecord>,
    /// If no input came with the withdrawn release, the hashes of those that it lacked.
    lacked: Vec<String>,
}

fn hashes<'a>(inputs: impl Iterator<Item = &'a InputRecord>) -> HashSet<&'a str> {
    inputs.map(|input| &*input.blake3).collect()
}

impl Hold {
    /// The hold for a rollback. None if both releases were built from the same settings and inputs, as
    /// on another processor.
    pub(super) fn new(withdrawn: &Manifest, restored: &Manifest) -> Option<Self> {
        let own = hashes(withdrawn.inputs());
        let earlier = hashes(restored.inputs());
        let came =
            Vec::from_iter(withdrawn.inputs().filter(|it| !earlier.contains(&*it.blake3)).cloned());
        let lacked = earlier.difference(&own).filter(|_| came.is_empty());
        let lacked = Vec::from_iter(lacked.map(|&hash| hash.to_owned()));
        let settings = withdrawn.settings_key();
        let differs = !came.is_empty() || !lacked.is_empty() || settings != restored.settings_key();
        differs.then(|| Self { release: withdrawn.release.clone(), settings, came, lacked })
    }

    /// Whether the settings, and all the inputs that came with the release, are unchanged. Beside a file that
    /// is just as it was, one that has only been appended to counts as unchanged: a log mends nothing.
    pub fn applies(&self, run: &Run, settings_key: &str, inputs: &[&InputRecord]) -> bool {
        let present = hashes(inputs.iter().copied());
        let sizes = HashMap::<_, _>::from_iter(inputs.iter().map(|it| (&it.path, it.bytes)));
        let is_same = |input: &InputRecord| present.contains(&*input.blake3);
        let has_grown = |input: &InputRecord| {
            sizes.get(&input.path).is_some_and(|&bytes| bytes > input.bytes)
                && blake3_of_start(run, Path::new(&input.path), input.bytes)
                    .is_ok_and(|it| it == input.blake3)
        };
        self.settings == settings_key
            && !self.lacked.iter().any(|hash| present.contains(&**hash))
            && (self.came.is_empty() || self.came.iter().any(is_same))
            && self.came.iter().all(|input| is_same(input) || has_grown(input))
    }
}
