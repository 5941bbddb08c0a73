//! `semspace export`: writes a model in another tool's format, and lists the files.

use std::path::PathBuf;

use super::output::{Output, log_warnings, shown_path};
use super::progress;
use crate::export::{self, Options};
use crate::models::Artifact;
use crate::run::Run;
use crate::run::error::Result;

/// Write a model in another tool's format, or its documents as a table
#[derive(clap::Args)]
#[command(
    after_help = "Example: semspace export out/current/words.ssm words.bin --format word2vec-binary"
)]
pub struct Args {
    /// A model's .ssm file
    #[arg(value_name = "IN")]
    artifact: PathBuf,
    /// The file to write, in gzip if it ends in .gz; `-` is standard output
    #[arg(value_name = "OUT")]
    file: PathBuf,
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let model = Artifact::open(&self.artifact)?;
        let run = Run::outside_a_build();
        let report = progress::show(run, "export", |run| {
            export::write(run, &model, &self.file, self.options)
        })?;
        log_warnings(&report.warnings);
        if out.json && !report.files.is_empty() {
            return out.json_object(&report);
        }
        report.files.iter().try_for_each(|file| writeln!(out, "{}", shown_path(file)))
    }
}
