//! The corpus keys as flags, for the commands that read documents.

use std::path::{Path, PathBuf};

use crate::corpus::documents::{Reading, Unit};
use crate::corpus::transcript::{self, Piece};
use crate::formats::{encoding, files};
use crate::run::error::Result;
use crate::run::{Run, machine};
use crate::text::Tokenizer;

#[derive(clap::Args)]
pub struct Input {
    /// Files, folders or globs, compressed or not; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What counts as a document [default: line]
    #[arg(long, value_name = "UNIT")]
    document: Option<Unit>,
    /// Such as latin1 or shift_jis [default: detected]
    #[arg(long, value_name = "NAME", value_parser = |label: &str| encoding::by_label(label).map(|e| e.name().to_owned()))]
    encoding: Option<String>,
}

impl Input {
    /// With one worker, `take` may use all cores itself.
    pub fn read(
        self,
        tokenizer: Tokenizer,
        workers: usize,
        take: impl FnMut(Piece) -> Result<()> + Send,
    ) -> Result<()> {
        let mut found = Vec::new();
        for pattern in &self.files {
            found.extend(files::expand(Path::new(""), pattern)?);
        }
        let reading = Reading { document: self.document, encoding: self.encoding, tokenizer };
        let run = Run::new(machine::cores(), machine::default_memory(), std::env::temp_dir());
        let ledger = run.install(|| transcript::read(&run, workers, &found, &reading, take))?;
        super::output::log_remarks(&ledger);
        Ok(())
    }
}
