use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::build_flags::BuildFlags;
use super::output::{Output, grouped, inline, log, log_remarks, shown_path};
use super::{Connect, exit_code, prometheus};
use crate::models::SCORER;
use crate::pipeline::{Build, Forecast, Outcome, Status};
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
        self.metrics.iter().try_for_each(|file| prometheus::check(file, &self.pipeline))?;
        let build = self.shared.build(self.pipeline, self.dry_run, connect).map(|build| Build {
            only: self.only,
            republish: self.republish,
            accepts_changes: self.accept_changes,
            metrics_file: self.metrics.clone(),
            ..build
        });
        if self.dry_run {
            return print_plan(&build?.dry_run()?, out);
        }
        let attempt = build.and_then(|build| build.attempt());
        let (verdict, outcome) = match attempt {
            Ok(outcome) => (outcome.check(), Some(outcome)),
            Err(error) => (Err(error), None),
        };
        let code = verdict.as_ref().map_or_else(exit_code, |()| 0);
        let write =
            |file: &PathBuf| prometheus::write(file, code, start.elapsed(), outcome.as_ref());
        let written = self.metrics.iter().try_for_each(write);
        outcome.iter().for_each(summarize);
        verdict.and(written).and(outcome.iter().try_for_each(|outcome| print_outcome(outcome, out)))
    }
}

/// Arguments that cannot be parsed must not leave the last build's exit code in the metrics.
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

fn print_plan((stages, forecast): &(Vec<StageRecord>, Forecast), out: &mut Output) -> Result<()> {
    forecast.doubts().for_each(|doubt| log(format_args!("warning: {doubt}")));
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
        let (memory, disk) = (size(estimate.memory), size(estimate.disk));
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

/// The ledger and the warnings.
fn summarize(outcome: &Outcome) {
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
        artifact.ledger.iter().for_each(log_remarks);
        if let Some(first) = artifact.corpus.first_emptied_document {
            let count = artifact.corpus.emptied_documents;
            log(format_args!(
                "note: {name}: documents that pruning left empty: {count}, first number {first}"
            ));
        }
        artifact
            .warnings
            .iter()
            .for_each(|warning| log(format_args!("warning: {name}: {warning}")));
    }
}

fn print_outcome(
    outcome @ Outcome { status, folder, manifest }: &Outcome,
    out: &mut Output,
) -> Result<()> {
    if out.json {
        return out.json_object(&outcome.report());
    }
    for artifact in manifest.artifacts.values() {
        let (path, kind, bytes) =
            (folder.join(&artifact.file), &artifact.kind, ByteSize(artifact.bytes));
        let size = match artifact.corpus.words_kept {
            _ if kind == SCORER => describe_scorer(&artifact.metrics),
            0 => format!("from {} sentences", grouped(artifact.corpus.documents)),
            words => format!("{} words", grouped(words)),
        };
        writeln!(out, "{}  {kind}, {size}, {bytes}", shown_path(&path))?;
        print_test(&artifact.metrics["test"], out)?;
    }
    for (gate, number) in manifest.gates.iter().zip(1..) {
        let verdict = if gate.passed { "passed" } else { "failed" };
        let value = gate.value.map_or("undefined".into(), |value| (value as f32).to_string());
        writeln!(out, "gate {number} {verdict}: {} of {} is {value}", gate.metric, gate.model)?;
    }
    if let Some(page) = Some(folder.join(REPORT)).filter(|page| page.exists()) {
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

fn describe_scorer(metrics: &Value) -> String {
    let pairs = grouped(metrics["pairs"].as_u64().unwrap_or_default());
    match metrics["regressors"][0]["held_out_mean"].as_f64() {
        Some(mean) => format!("from {pairs} pairs, cross-validated Mean {mean:.4}"),
        None if metrics["pairs"] == 0 => "unsupervised".to_owned(),
        None => format!("from {pairs} pairs"),
    }
}

/// A scorer's Pearson correlations on its test sets, if it has any.
fn print_test(test: &Value, out: &mut Output) -> Result<()> {
    let sets = ["sets", "word_sets"].into_iter().filter_map(|key| test[key].as_array()).flatten();
    let sets = sets.map(|set| (set["name"].as_str().unwrap_or_default(), &set["pearson"]));
    let overall = [("Mean", &test["mean"]), ("ALL", &test["all"]), ("ALLnrm", &test["allnrm"])];
    let figures = overall
        .into_iter()
        .chain(sets)
        .filter_map(|(name, value)| Some(format!("{name} {:.4}", value.as_f64()?)));
    match Vec::from_iter(figures).join(", ") {
        line if line.is_empty() => Ok(()),
        line => writeln!(out, "  test: {}", inline(&line)),
    }
}
