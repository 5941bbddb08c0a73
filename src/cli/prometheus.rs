//! How the last build went, in Prometheus's text format.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::pipeline::{Outcome, Status};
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

impl Page {
    /// The samples of one name must be added in a row.
    fn add(
        &mut self,
        (name, help): (&'static str, &str),
        labels: &[(&str, &str)],
        value: impl Display,
    ) {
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
        self.add(("published", "Whether it switched current."), &[], u8::from(outcome.published()));
        let name = ("withheld", "Whether a rollback keeps it from being published.");
        self.add(name, &[], u8::from(outcome.status == Status::Withdrawn));
        let name = (
            "stale_downloads",
            "Earlier downloads that were used since their server did not answer.",
        );
        self.add(name, &[], outcome.stale_downloads());
        for bytes in manifest.peak_memory.iter() {
            self.add(("peak_memory_bytes", "Its peak resident size."), &[], bytes);
        }
        for stage in &manifest.stages {
            let name = ("stage_duration_seconds", "0 for a cached stage.");
            self.add(name, &[("stage", &stage.name)], stage.seconds);
        }
        for (name, corpus) in &manifest.corpora {
            self.add(("corpus_tokens", "Tokens read."), &[("corpus", name)], corpus.ledger.tokens);
        }
        for (name, corpus) in &manifest.corpora {
            for profile in corpus.profile.iter() {
                self.add(
                    ("corpus_kept_tokens", "Those that the filters leave."),
                    &[("corpus", name)],
                    profile.tokens,
                );
            }
        }
        for (name, artifact) in &manifest.artifacts {
            self.add(("artifact_bytes", "An artifact's size."), &[("model", name)], artifact.bytes);
        }
        for (name, artifact) in &manifest.artifacts {
            let own =
                artifact.metrics.as_object().into_iter().flatten().map(|it| (it.0.as_str(), it.1));
            let all = own.chain([("test_mean", &artifact.metrics["test"]["mean"])]);
            for (metric, value) in all.filter(|it| it.1.is_number()) {
                let labels = [("model", name.as_str()), ("metric", metric)];
                self.add(("model_metric", "A figure from the manifest."), &labels, value);
            }
        }
        let value = |gate: &GateRecord| gate.value.unwrap_or(f64::NAN);
        self.add_gates(("gate_value", "What a gate measured."), &manifest.gates, value);
        let passed = |gate: &GateRecord| gate.passed.into();
        self.add_gates(("gate_passed", "Whether that was enough."), &manifest.gates, passed);
        for gate in &manifest.built_in_gates {
            let metric = json!(gate.metric);
            let labels = [("of", &*gate.of), ("metric", metric.as_str().unwrap_or_default())];
            let name =
                ("built_in_gate_passed", "Whether the inputs are like the current release's.");
            self.add(name, &labels, u8::from(gate.passed));
        }
    }

    fn add_gates(
        &mut self,
        name: (&'static str, &str),
        gates: &[GateRecord],
        value: fn(&GateRecord) -> f64,
    ) {
        for (at, gate) in gates.iter().enumerate() {
            let number = (at + 1).to_string();
            let labels = [("gate", &*number), ("model", &gate.model), ("metric", &gate.metric)];
            self.add(name, &labels, value(gate));
        }
    }
}

/// Refuses a file that is there already with other things in it.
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
    page.add(("last_run_timestamp_seconds", "When the last build ended."), &[], now);
    let help = "When a build last left current up to date with all its inputs; 0 if none has.";
    let is_success = exit_code == 0 && outcome.is_some_and(Outcome::is_fresh);
    page.add((LAST_SUCCESS, help), &[], if is_success { now } else { before });
    page.add(("exit_code", "Of the last build."), &[], exit_code);
    page.add(("duration_seconds", "Of the last build."), &[], took.as_secs_f64());
    outcome.into_iter().for_each(|outcome| page.describe(outcome));
    store::replace(path, page.text.as_bytes())
}
