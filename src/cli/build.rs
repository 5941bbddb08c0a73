use std::path::PathBuf;

use serde_json::json;

use super::output::{Output, grouped, log, log_remarks};
use super::progress;
use crate::pipeline::{Build, MAX_THREADS, Outcome, Status};
use crate::release::manifest::StageRecord;
use crate::run::budget::ByteSize;
use crate::run::error::Result;

/// Build a pipeline's models and publish them as a release
#[derive(clap::Args)]
#[command(after_help = "Example: semspace build pipeline.toml --set model.lsa.dim=100 --memory 4G")]
pub struct Args {
    /// A TOML file of corpora and models
    pipeline: PathBuf,
    /// The folder for releases and the cache [default: out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A file to lay over the pipeline; may be repeated
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Set one key, by its dotted path; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Build only this model; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS as i64))]
    threads: Option<u16>,
    /// The limit on peak resident memory, such as 4G [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Say what would run and why, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let mut build = Build::new(self.pipeline);
        (build.out, build.overlays, build.set, build.only) =
            (self.out, self.config, self.set, self.only);
        (build.threads, build.memory) = (self.threads.map(usize::from), self.memory);
        if self.dry_run {
            return print_plan(&build.dry_run()?, out);
        }
        build.progress = progress::display();
        progress::stop_on_signals(&build.cancelled);
        let outcome = build.run()?;
        summarize(&outcome);
        print_outcome(&outcome, out)
    }
}

fn print_plan(stages: &[StageRecord], out: &mut Output) -> Result<()> {
    if out.json {
        return out.json_object(&json!({ "stages": stages }));
    }
    let width = stages.iter().map(|stage| stage.name.len()).max().unwrap_or(0);
    stages.iter().try_for_each(|StageRecord { name, reason, .. }| match reason {
        Some(reason) => writeln!(out, "run     {name:width$}  {reason}"),
        None => writeln!(out, "cached  {name}"),
    })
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

fn print_outcome(Outcome { status, folder, manifest }: &Outcome, out: &mut Output) -> Result<()> {
    if out.json {
        let mut report = json!(manifest);
        (report["status"], report["folder"]) = (json!(status), json!(folder.to_string_lossy()));
        return out.json_object(&report);
    }
    for artifact in manifest.artifacts.values() {
        let (path, kind, bytes) =
            (folder.join(&artifact.file), &artifact.kind, ByteSize(artifact.bytes));
        let size = match artifact.corpus.words_kept {
            0 => format!("from {} sentences", grouped(artifact.corpus.documents)),
            words => format!("{} words", grouped(words)),
        };
        writeln!(out, "{}  {kind}, {size}, {bytes}", path.display())?;
    }
    let verdict = match status {
        Status::Published => format!("published {} as current", manifest.release),
        Status::Unchanged => format!("nothing changed; {} stays current", manifest.release),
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
