//! `semspace gc`: removes old releases, candidates and cache entries.

use std::path::PathBuf;

use super::output::{Output, log_warnings, shown_path};
use crate::release::Out;
use crate::release::gc::{self, Limits};
use crate::run::budget::ByteSize;
use crate::run::error::Result;

/// Remove old releases, candidates and cache entries
#[derive(clap::Args)]
#[command(after_help = "Example: semspace gc out --keep 3 --max-size 200G")]
pub struct Args {
    /// The folder that holds `current`
    #[arg(default_value = "out")]
    out: PathBuf,
    /// Keep this many of the latest releases with their cache, and as many candidates
    #[arg(long, value_name = "N", default_value_t = 5)]
    keep: usize,
    /// Then remove what was used longest ago, until the rest is no larger than this
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Never remove a release that was replaced within this time, or a candidate so new
    #[arg(long, value_name = "TIME", default_value = "1day")]
    grace: humantime::Duration,
    /// Say what would go, and leave it
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let max_bytes = self.max_size.map(|size| size.0);
        let limits = Limits { keep: self.keep, max_bytes, grace: *self.grace };
        let report = gc::collect(&Out { root: self.out }, &limits, self.dry_run)?;
        log_warnings(&report.warnings);
        if out.json {
            return out.json_object(&report);
        }
        report.removed.iter().try_for_each(|path| writeln!(out, "{}", shown_path(path)))?;
        let verb = if self.dry_run { "would remove" } else { "removed" };
        let [removed, kept] = [report.removed_bytes, report.kept_bytes].map(ByteSize);
        writeln!(out, "{verb} {removed}; {kept} stay")
    }
}
