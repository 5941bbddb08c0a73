//! `semspace verify`: checks the checksums of artifacts and releases.

use std::path::PathBuf;

use serde_json::json;

use super::output::Output;
use crate::release;
use crate::run::error::Result;
use crate::run::redaction::printable;

/// Check every checksum of an artifact or a release
#[derive(clap::Args)]
#[command(after_help = "Example: semspace verify out/current")]
pub struct Args {
    /// Artifacts or release folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let mut files = Vec::new();
        for path in &self.paths {
            files.extend(release::verify(path)?);
        }
        if out.json {
            return out.json_object(&json!({ "ok": true, "files": files }));
        }
        files.iter().try_for_each(|digest| writeln!(out, "ok  {}", printable(&digest.file)))
    }
}
