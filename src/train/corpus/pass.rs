//! How a pass over a corpus's files reads them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::documents::Reading;
use crate::input::corpus::Labelling;
use crate::run::error::{Error, ErrorKind, Result};
use crate::run::ledger::Ledger;
use crate::train::cache::Snapshot;

/// What all passes over one corpus have in common.
#[derive(Clone, Serialize, Deserialize)]
pub struct CorpusSettings {
    pub name: String,
    /// Its serialized form has only what changes the tokens, so the next two fields have the rest.
    pub reading: Reading,
    pub labelling: Labelling,
    pub has_annotator: bool,
    pub max_bad_share: f64,
    /// Whether the output folder has a release, which a damaged corpus would replace.
    pub replaces_release: bool,
}

/// What a pass over the records takes from each.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordPass {
    #[serde(flatten)]
    pub labelling: Labelling,
    pub excerpt: usize,
}

/// The file that a corpus is tagged with, which an earlier stage may still have to write.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tagger {
    pub path: PathBuf,
    /// Its key in the cache, or the hash of its content.
    pub key: String,
    /// It is there if the file is the user's, and not a stage's.
    pub snapshot: Option<Snapshot>,
}

impl RecordPass {
    pub(super) fn settings(&self) -> Value {
        let mut settings = json!(self);
        settings["where"] = json!(self.labelling.shown_conditions());
        settings
    }
}

impl CorpusSettings {
    pub(super) fn reading(&self) -> Reading {
        let mut reading = Reading { accepts_untagged: self.has_annotator, ..self.reading.clone() };
        reading.options.labelling = self.labelling.clone();
        reading
    }

    /// Says that an error is this corpus's.
    pub fn name_in(&self, error: Error) -> Error {
        error.about(format_args!("[corpus.{}]", self.name))
    }

    /// A corpus that was whole for the last release and is not now has failed a gate.
    pub fn check_losses(&self, ledger: &Ledger) -> Result<()> {
        ledger.check_losses(self.max_bad_share).map_err(|error| {
            let (kind, accept) = match self.replaces_release {
                true => (ErrorKind::Gate, " --accept-changes"),
                false => (ErrorKind::Data, ""),
            };
            let flags = format!("--set corpus.{}.max_bad_share=1{accept}", self.name);
            let remedy = format!("copy the text again, or build without it with {flags}");
            self.name_in(error).of_kind(kind).remedy(remedy)
        })
    }
}
