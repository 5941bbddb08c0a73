//! `semspace rollback`: makes another release the current one.

use std::path::PathBuf;

use super::output::Output;
use crate::release::{self, Out};
use crate::run::error::Result;

/// Make an earlier release current; builds will not publish the later ones again
#[derive(clap::Args)]
#[command(after_help = "Example: semspace rollback out --to 20260302T020000Z")]
pub struct Args {
    /// The folder that holds `current`
    #[arg(default_value = "out")]
    out: PathBuf,
    /// The release, which may be a later one too [default: the one before the current]
    #[arg(long, value_name = "ID")]
    to: Option<String>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let done = release::rollback(&Out { root: self.out }, self.to.as_deref())?;
        if out.json { out.json_object(&done) } else { writeln!(out, "{} is current", done.to) }
    }
}
