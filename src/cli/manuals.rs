//! What shells, `man` and editors want to know of the program.

use std::path::PathBuf;

use clap::CommandFactory;

use super::Arguments;
use super::output::Output;
use crate::run::error::{IoContext, Result};

/// Print a shell's completions
#[derive(clap::Args)]
#[command(
    after_help = "Example: semspace completions bash > ~/.local/share/bash-completion/completions/semspace"
)]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Print the man page, or write one for each command to a folder
#[derive(clap::Args)]
#[command(after_help = "Example: semspace man ~/.local/share/man/man1")]
pub struct Man {
    /// The folder for semspace.1, semspace-build.1 and the others
    dir: Option<PathBuf>,
}

/// Print the JSON Schema of a pipeline file, for editors
#[derive(clap::Args)]
#[command(after_help = "Example: semspace schema > pipeline.schema.json")]
pub struct Schema;

impl Completions {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "semspace", &mut script);
        out.text(&String::from_utf8_lossy(&script))
    }
}

impl Man {
    pub fn run(self, out: &mut Output) -> Result<()> {
        if let Some(dir) = self.dir {
            std::fs::create_dir_all(&dir).cannot("create the folder", &dir)?;
            return clap_mangen::generate_to(Arguments::command(), &dir).cannot("write", &dir);
        }
        let mut page = Vec::new();
        clap_mangen::Man::new(Arguments::command())
            .render(&mut page)
            .cannot("write", "the page")?;
        out.text(&String::from_utf8_lossy(&page))
    }
}

impl Schema {
    pub fn run(self, out: &mut Output) -> Result<()> {
        out.json_object(&crate::config::schema())
    }
}
