//! What a build left, and whether that is a failure.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::publish::Status;
use crate::release::manifest::{GateRecord, Manifest};
use crate::run::error::{Error, ErrorKind, Result};
use crate::run::ledger::Event;

/// What a build left.
#[derive(Debug)]
pub struct Outcome {
    pub(crate) status: Status,
    pub(crate) folder: PathBuf,
    /// The manifest of this build, even if its release was there already.
    pub(crate) manifest: Manifest,
}

impl Outcome {
    /// The folder with `manifest.json`, `report.html`, and `NAME.ssm` for each model and scorer.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether `current` was switched to a new release.
    pub fn published(&self) -> bool {
        self.status == Status::Published
    }

    /// How many inputs are earlier downloads, since their server did not answer.
    pub(crate) fn stale_downloads(&self) -> u64 {
        self.manifest.ledger.count(Event::StaleDownloads)
    }

    /// Whether `current` is known to be built from today's inputs.
    pub(crate) fn is_fresh(&self) -> bool {
        matches!(self.status, Status::Published | Status::Unchanged) && self.stale_downloads() == 0
    }

    /// The manifest, with the status and the folder.
    pub(crate) fn report(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Report<'a> {
            #[serde(flatten)]
            manifest: &'a Manifest,
            status: Status,
            folder: String,
        }
        Report {
            manifest: &self.manifest,
            status: self.status,
            folder: self.folder.display().to_string(),
        }
    }

    /// Fails if a gate did.
    pub(crate) fn check(&self) -> Result<()> {
        let own = self.manifest.gates.iter().zip(1..).filter(|(gate, _)| !gate.passed);
        let mut problems = Vec::from_iter(own.map(|(gate, number)| describe(gate, number)));
        let mut remedies = Vec::new();
        if !problems.is_empty() {
            remedies.push("inspect these artifacts; then mend the input, or loosen the gate");
        }
        let built_in =
            Vec::from_iter(self.manifest.built_in_gates.iter().filter(|it| it.stops_the_build()));
        for gates in built_in.chunk_by(|a, b| a.of == b.of) {
            let findings = Vec::from_iter(gates.iter().map(|gate| gate.finding())).join(", and ");
            let of = &gates[0].of;
            let files = gates[0].files.join(", ");
            problems.push(format!(
                "beside the current release, [{of}] has {findings}; the files that changed: {files}"
            ));
        }
        if !built_in.is_empty() {
            remedies.push(
                "mend those files or, if the change is intended, build once with --accept-changes",
            );
        }
        if problems.is_empty() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Gate, problems.join("; "))
            .file(&self.folder)
            .remedy(remedies.join("; ")))
    }
}

fn describe(gate: &GateRecord, number: usize) -> String {
    let GateRecord { model, metric, value, floor, .. } = gate;
    let demand = match (value, floor) {
        (Some(value), floor) if floor.is_none_or(|floor| *value >= floor) => {
            ", and cannot be compared with the damaged current release".into()
        }
        (_, Some(floor)) => format!(", and must be {} or more", *floor as f32),
        _ => String::new(),
    };
    let value = value.map_or("undefined".into(), |value| (value as f32).to_string());
    format!("gate {number} failed: {metric} of {model} is {value}{demand}")
}
