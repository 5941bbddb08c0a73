//! How the last build went, in Prometheus's text format.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::build::{Outcome, Status};
use crate::release::manifest::GateRecord;
use crate::run::error::{Error, IoContext, Result};
use crate::store::{self, check_destination};

const START: &str = "# HELP semspace_";
const LAST_SUCCESS: &str = "last_success_timestamp_seconds";

struct Page {
    /// The label that tells this file's samples from another build's.
    build: String,
    text: String,
    last_name: &'static str,
}

/// A metric's name without the `semspace_` prefix, and its help text.
#[derive(Clone, Copy)]
struct Gauge {
    name: &'static str,
    help: &'static str,
}

const fn gauge(name: &'static str, help: &'static str) -> Gauge {
    Gauge { name, help }
}

impl Page {
    /// Adds a sample. The samples of one gauge must be added in a row.
    fn add(&mut self, gauge: Gauge, labels: &[(&str, &str)], value: &dyn Display) {
        let Gauge { name, help } = gauge;
        if std::mem::replace(&mut self.last_name, name) != name {
            self.text += &format!("# HELP semspace_{name} {help}\n# TYPE semspace_{name} gauge\n");
        }
        let label = |&(key, text): &(&str, &str)| {
            let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            format!("{key}=\"{text}\"")
        };
        let labels = Vec::from_iter([("build", &*self.build)].iter().chain(labels).map(label));
        self.text += &format!("semspace_{name}{{{}}} {value}\n", labels.join(","));
    }

    fn describe(&mut self, outcome: &Outcome) {
        let manifest = &outcome.manifest;
        let published = gauge("published", "Whether it switched current.");
        self.add(published, &[], &u8::from(outcome.published()));
        let withheld = gauge("withheld", "Whether a rollback keeps it from being published.");
        self.add(withheld, &[], &u8::from(outcome.status == Status::Withdrawn));
        let stale = gauge(
            "stale_downloads",
            "Earlier downloads that were used since their server did not answer.",
        );
        self.add(stale, &[], &outcome.stale_downloads());
        if let Some(bytes) = manifest.peak_memory {
            self.add(gauge("peak_memory_bytes", "Its peak resident size."), &[], &bytes);
        }
        let duration = gauge("stage_duration_seconds", "0 for a cached stage.");
        for stage in &manifest.stages {
            self.add(duration, &[("stage", &stage.name)], &stage.seconds);
        }
        let tokens = gauge("corpus_tokens", "Tokens read.");
        for (name, corpus) in &manifest.corpora {
            self.add(tokens, &[("corpus", name)], &corpus.ledger.tokens);
        }
        let kept_tokens = gauge("corpus_kept_tokens", "Those that the filters leave.");
        for (name, corpus) in &manifest.corpora {
            if let Some(profile) = &corpus.profile {
                self.add(kept_tokens, &[("corpus", name)], &profile.tokens);
            }
        }
        let bytes = gauge("artifact_bytes", "An artifact's size.");
        for (name, artifact) in &manifest.artifacts {
            self.add(bytes, &[("model", name)], &artifact.bytes);
        }
        let model_metric = gauge("model_metric", "A figure from the manifest.");
        for (name, artifact) in &manifest.artifacts {
            // Every number at the top of the metrics is shown, whatever the kind of model.
            let entries = artifact.metrics.as_object().into_iter().flatten();
            let own = entries.map(|(metric, value)| (metric.as_str(), value));
            let continuity =
                serde_json::json!(artifact.parent.as_ref().and_then(|it| it.continuity));
            let all = own.chain([
                ("test_mean", &artifact.metrics["test"]["mean"]),
                ("continuity", &continuity),
            ]);
            for (metric, value) in all.filter(|(_, value)| value.is_number()) {
                let labels = [("model", name.as_str()), ("metric", metric)];
                self.add(model_metric, &labels, value);
            }
        }
        let value = |gate: &GateRecord| gate.value.unwrap_or(f64::NAN);
        self.add_gates(gauge("gate_value", "What a gate measured."), &manifest.gates, value);
        let passed = |gate: &GateRecord| gate.passed.into();
        self.add_gates(gauge("gate_passed", "Whether that was enough."), &manifest.gates, passed);
        let built_in =
            gauge("built_in_gate_passed", "Whether the inputs are like the current release's.");
        for gate in &manifest.built_in_gates {
            let metric = json!(gate.metric);
            let labels = [("of", &*gate.of), ("metric", metric.as_str().unwrap_or_default())];
            self.add(built_in, &labels, &u8::from(gate.passed));
        }
    }

    fn add_gates(&mut self, gauge: Gauge, gates: &[GateRecord], value: fn(&GateRecord) -> f64) {
        for (index, gate) in gates.iter().enumerate() {
            let number = (index + 1).to_string();
            let labels = [("gate", &*number), ("model", &gate.model), ("metric", &gate.metric)];
            self.add(gauge, &labels, &value(gate));
        }
    }
}

/// Refuses a path that exists already and holds anything but our metrics.
pub fn check(path: &Path, pipeline: &Path) -> Result<()> {
    check_destination(path, pipeline)?;
    let mut start = Vec::new();
    if path.is_file() {
        let read =
            File::open(path).and_then(|file| file.take(START.len() as u64).read_to_end(&mut start));
        read.cannot("read", path)?;
    }
    if path.exists() && !path.is_file() || !START.as_bytes().starts_with(&start) {
        return Err(Error::usage("--metrics would replace this, which holds no metrics")
            .file(path)
            .remedy("name a new file, such as nightly.prom"));
    }
    Ok(())
}

/// Replaces the file in one step. Unless `current` is fresh, it keeps the time of the last success.
pub fn write(path: &Path, exit_code: u8, took: Duration, outcome: Option<&Outcome>) -> Result<()> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let earlier = std::fs::read_to_string(path).unwrap_or_default();
    let sample = earlier.lines().find(|line| line.starts_with(&format!("semspace_{LAST_SUCCESS}")));
    let before = sample.and_then(|line| line.rsplit(' ').next()?.parse().ok()).unwrap_or(0);
    let build = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut page = Page { build, text: String::new(), last_name: "" };
    page.add(gauge("last_run_timestamp_seconds", "When the last build ended."), &[], &now);
    let help = "When a build last left current up to date with all its inputs; 0 if none has.";
    let is_success = exit_code == 0 && outcome.is_some_and(Outcome::is_fresh);
    let last_success = if is_success { now } else { before };
    page.add(gauge(LAST_SUCCESS, help), &[], &last_success);
    page.add(gauge("exit_code", "Of the last build."), &[], &exit_code);
    page.add(gauge("duration_seconds", "Of the last build."), &[], &took.as_secs_f64());
    if let Some(outcome) = outcome {
        page.describe(outcome);
    }
    store::replace(path, page.text.as_bytes())
}
