//! `semspace build`: runs a pipeline or plans it, and prints what came of it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use super::build_flags::BuildFlags;
use super::output::{Output, grouped, inline, log, log_remarks, shown_path};
use super::{Connect, exit_code, prometheus};
use crate::build::{Build, Forecast, Outcome, Status};
use crate::models::Kind;
use crate::release::manifest::{REPORT, StageRecord};
use crate::run::budget::ByteSize;
use crate::run::error::Result;

/// Build a pipeline's models and publish them as a release
#[derive(clap::Args)]
#[command(after_help = "Example: semspace build pipeline.toml --set model.lsa.dim=100 --memory 4G")]
pub struct Args {
    /// A TOML file of corpora and models
    pipeline: PathBuf,
    #[command(flatten)]
    shared: BuildFlags,
    /// Build only this model; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Say what would run, why, and in how much memory and disk, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Publish even what was rolled back
    #[arg(long)]
    republish: bool,
    /// Publish even if a corpus has much less text than in the current release, or text of another kind
    #[arg(long)]
    accept_changes: bool,
    /// Write how the build went to this file, in Prometheus's text format
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    metrics: Option<PathBuf>,
}

impl Args {
    pub fn run(self, out: &mut Output, connect: Connect) -> Result<()> {
        let start = Instant::now();
        if let Some(file) = &self.metrics {
            prometheus::check(file, &self.pipeline)?;
        }
        let build = self.shared.build(self.pipeline, self.dry_run, connect).map(|build| Build {
            only: self.only,
            republish: self.republish,
            accepts_changes: self.accept_changes,
            metrics_file: self.metrics.clone(),
            ..build
        });
        if self.dry_run {
            let (stages, forecast) = build?.dry_run()?;
            return print_plan(&stages, &forecast, out);
        }
        let attempt = build.and_then(|build| build.attempt());
        let (verdict, outcome) = match attempt {
            Ok(outcome) => (outcome.check(), Some(outcome)),
            Err(error) => (Err(error), None),
        };
        let code = verdict.as_ref().map_or_else(exit_code, |()| 0);
        let written = match &self.metrics {
            Some(file) => prometheus::write(file, code, start.elapsed(), outcome.as_ref()),
            None => Ok(()),
        };
        let mut printed = Ok(());
        if let Some(outcome) = &outcome {
            log_summary(outcome);
            printed = print_outcome(outcome, out);
        }
        verdict.and(written).and(printed)
    }
}

/// Writes exit code 2 to the `--metrics` file of a build whose arguments could not be parsed, so that the file
/// does not go on showing the last build's code.
pub fn note_wrong_usage(arguments: &[OsString]) {
    let separate =
        arguments.windows(2).filter(|pair| pair[0] == "--metrics").map(|pair| Path::new(&pair[1]));
    let joined =
        arguments.iter().filter_map(|it| it.to_str()?.strip_prefix("--metrics=").map(Path::new));
    let is_build =
        arguments.iter().any(|it| it == "build") && !arguments.iter().any(|it| it == "--dry-run");
    for file in separate.chain(joined).filter(|file| is_build && file.is_file()) {
        // The refusal of the arguments is the error to report.
        let _ = prometheus::check(file, Path::new(""))
            .and_then(|()| prometheus::write(file, 2, Duration::ZERO, None));
    }
}

fn print_plan(stages: &[StageRecord], forecast: &Forecast, out: &mut Output) -> Result<()> {
    for doubt in forecast.doubts() {
        log(format_args!("warning: {doubt}"));
    }
    let estimated = stages.iter().zip(&forecast.stages);
    if out.json {
        let stages = estimated.map(|(stage, estimate)| {
            let mut stage = json!(stage);
            stage["estimate"] = json!(estimate);
            stage
        });
        let fits = forecast.doubts().next().is_none();
        return out.json_object(
            &json!({ "stages": Vec::from_iter(stages), "estimate": forecast, "fits": fits }),
        );
    }
    let width = stages.iter().map(|stage| stage.name.len()).max().unwrap_or(0);
    let size = |bytes: Option<u64>| bytes.map_or("?".into(), |bytes| ByteSize(bytes).to_string());
    for (StageRecord { name, reason, .. }, estimate) in estimated {
        let memory = size(estimate.memory);
        let disk = size(estimate.disk);
        match reason {
            Some(reason) => writeln!(
                out,
                "run     {name:width$}  memory {memory:>10}  disk {disk:>10}  {reason}"
            )?,
            None => writeln!(out, "cached  {name}")?,
        }
    }
    let [memory, budget, disk] =
        [forecast.memory, forecast.memory_budget, forecast.disk].map(ByteSize);
    let free = size(forecast.free_disk);
    writeln!(
        out,
        "estimate: at least {memory} of memory (budget {budget}), and {disk} of disk ({free} free)"
    )
}

/// Logs what was read of each corpus, and each artifact's remarks and warnings.
fn log_summary(outcome: &Outcome) {
    for (name, corpus) in &outcome.manifest.corpora {
        let ledger = &corpus.ledger;
        let [files, documents, sentences, tokens] =
            [ledger.files, ledger.documents, ledger.sentences, ledger.tokens].map(grouped);
        let bytes = ByteSize(ledger.bytes);
        log(format_args!(
            "corpus {name}: files {files} ({bytes}), documents {documents}, sentences {sentences}, tokens {tokens}"
        ));
        log_remarks(ledger);
    }
    for (name, artifact) in &outcome.manifest.artifacts {
        if let Some(ledger) = &artifact.ledger {
            log_remarks(ledger);
        }
        if let Some(first) = artifact.corpus.first_emptied_document {
            let count = artifact.corpus.emptied_documents;
            log(format_args!(
                "note: {name}: documents that pruning left empty: {count}, first number {first}"
            ));
        }
        let was_built =
            outcome.manifest.stages.iter().any(|it| it.key == artifact.key && !it.cached);
        if let Some(parent) =
            artifact.parent.as_ref().filter(|_| was_built && outcome.status != Status::Unchanged)
        {
            let continuity = parent.continuity.map(|it| format!(", with a continuity of {it:.3}"));
            log(format_args!(
                "note: {name}: follows {}{}",
                parent.release,
                continuity.unwrap_or_default()
            ));
        }
        for warning in &artifact.warnings {
            log(format_args!("warning: {name}: {warning}"));
        }
    }
}

fn print_outcome(outcome: &Outcome, out: &mut Output) -> Result<()> {
    let Outcome { status, folder, manifest } = outcome;
    if out.json {
        return out.json_object(&outcome.report());
    }
    for artifact in manifest.artifacts.values() {
        let path = folder.join(&artifact.file);
        let kind = &artifact.kind;
        let bytes = ByteSize(artifact.bytes);
        let metrics = ScorerMetrics::deserialize(&artifact.metrics).unwrap_or_default();
        let size = if Kind::named(kind) == Some(Kind::Scorer) {
            metrics.describe()
        } else if Kind::named(kind) == Some(Kind::Encoder) {
            format!("{} dimensions", artifact.settings["shape"]["dim"])
        } else if Kind::named(kind) == Some(Kind::Search) {
            format!(
                "{} documents",
                grouped(artifact.metrics["documents"]["rows"].as_u64().unwrap_or(0))
            )
        } else if artifact.corpus.words_kept == 0 {
            format!("from {} sentences", grouped(artifact.corpus.documents))
        } else {
            format!("{} words", grouped(artifact.corpus.words_kept))
        };
        writeln!(out, "{}  {kind}, {size}, {bytes}", shown_path(&path))?;
        if let Some(test) = &metrics.test {
            test.print(out)?;
        }
    }
    for (gate, number) in manifest.gates.iter().zip(1..) {
        let verdict = if gate.passed { "passed" } else { "failed" };
        let value = gate.value.map_or("undefined".into(), |value| (value as f32).to_string());
        writeln!(out, "gate {number} {verdict}: {} of {} is {value}", gate.metric, gate.model)?;
    }
    let page = folder.join(REPORT);
    if page.exists() {
        writeln!(out, "{}", shown_path(&page))?;
    }
    let verdict = match status {
        Status::Published => format!("published {} as current", manifest.release),
        Status::Unchanged => format!("nothing changed; {} stays current", manifest.release),
        Status::Rejected => "not published, since a gate failed".to_owned(),
        Status::Withdrawn => format!(
            "not published, since what it is made from was rolled back; {} stays current, unless you add --republish",
            manifest.release
        ),
        Status::Partial => "not published, since the other models are not built".to_owned(),
    };
    let ran = manifest.stages.iter().filter(|stage| !stage.cached).count();
    let peak = manifest
        .peak_memory
        .map(|bytes| format!(", peak memory {}", ByteSize(bytes)))
        .unwrap_or_default();
    writeln!(
        out,
        "{verdict} ({ran} of {} stages ran, {:.1}s{peak})",
        manifest.stages.len(),
        manifest.seconds
    )
}

/// The part of a scorer's metrics that a build prints. The metrics of other kinds have none of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ScorerMetrics {
    pairs: Option<u64>,
    regressors: Vec<RegressorMetrics>,
    test: Option<TestMetrics>,
}

#[derive(Deserialize)]
struct RegressorMetrics {
    held_out_mean: Option<f64>,
}

/// A scorer's Pearson correlations on its test sets.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TestMetrics {
    mean: Option<f64>,
    all: Option<f64>,
    allnrm: Option<f64>,
    sets: Vec<SetMetrics>,
    word_sets: Vec<SetMetrics>,
}

#[derive(Deserialize)]
struct SetMetrics {
    name: String,
    pearson: Option<f64>,
}

impl ScorerMetrics {
    fn describe(&self) -> String {
        let pairs = grouped(self.pairs.unwrap_or_default());
        match self.regressors.first().and_then(|regressor| regressor.held_out_mean) {
            Some(mean) => format!("from {pairs} pairs, cross-validated Mean {mean:.4}"),
            None if self.pairs == Some(0) => "unsupervised".to_owned(),
            None => format!("from {pairs} pairs"),
        }
    }
}

impl TestMetrics {
    /// Prints the correlations that are defined on one line, and nothing if none is.
    fn print(&self, out: &mut Output) -> Result<()> {
        let overall = [("Mean", self.mean), ("ALL", self.all), ("ALLnrm", self.allnrm)];
        let sets =
            self.sets.iter().chain(&self.word_sets).map(|set| (set.name.as_str(), set.pearson));
        let mut figures = Vec::new();
        for (name, value) in overall.into_iter().chain(sets) {
            if let Some(value) = value {
                figures.push(format!("{name} {value:.4}"));
            }
        }
        if figures.is_empty() {
            return Ok(());
        }
        writeln!(out, "  test: {}", inline(&figures.join(", ")))
    }
}
