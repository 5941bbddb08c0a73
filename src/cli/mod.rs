//! The command line: arguments, printing and exit codes. Each command has its own file.

mod annotate;
mod build;
mod build_flags;
mod demo;
mod diff;
mod embed;
mod eval;
mod export;
pub mod found;
mod gc;
mod import;
mod init;
mod inspect;
mod json_log;
mod manuals;
mod neighbors;
mod output;
pub mod progress;
mod prometheus;
mod reading;
mod rollback;
mod score;
mod signals;
mod similar;
mod sweep;
mod tokens;
mod topics;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, Subcommand};

use self::output::{Output, log_error};
use crate::run::cluster::Cluster;
use crate::run::error::{Error, ErrorKind, Result};

/// Turns raw corpora into LSA spaces, PMI word spaces, LDA topic models and word2vec vectors
#[derive(Parser)]
#[command(name = "semspace", version, after_help = "Start with `semspace demo`.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print results as JSON: a line for each pair or document, else one object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Build(build::Args),
    Sweep(sweep::Args),
    Diff(diff::Args),
    Tokens(tokens::Args),
    Score(score::Args),
    Embed(embed::Args),
    Similar(similar::Args),
    Neighbors(neighbors::Args),
    Topics(topics::Args),
    Eval(eval::Args),
    Annotate(annotate::Args),
    Import(import::Args),
    Export(export::Args),
    Inspect(inspect::Args),
    Verify(verify::Args),
    Rollback(rollback::Args),
    Gc(gc::Args),
    Completions(manuals::Completions),
    Man(manuals::Man),
    Schema(manuals::Schema),
}

impl Command {
    fn run(self, out: &mut Output, connect: Connect) -> Result<()> {
        match self {
            Self::Demo(args) => args.run(out),
            Self::Init(args) => args.run(out),
            Self::Build(args) => args.run(out, connect),
            Self::Sweep(args) => args.run(out, connect),
            Self::Diff(args) => args.run(out),
            Self::Tokens(args) => args.run(out),
            Self::Score(args) => args.run(out),
            Self::Embed(args) => args.run(out),
            Self::Similar(args) => args.run(out),
            Self::Neighbors(args) => args.run(out),
            Self::Topics(args) => args.run(out),
            Self::Eval(args) => args.run(out),
            Self::Annotate(args) => args.run(out),
            Self::Import(args) => args.run(out),
            Self::Export(args) => args.run(out),
            Self::Inspect(args) => args.run(out),
            Self::Verify(args) => args.run(out),
            Self::Rollback(args) => args.run(out),
            Self::Gc(args) => args.run(out),
            Self::Completions(args) => args.run(out),
            Self::Man(args) => args.run(out),
            Self::Schema(args) => args.run(out),
        }
    }
}

/// A function that connects to the Dask scheduler at an address.
pub type Connect = fn(&str) -> Result<Arc<dyn Cluster>>;

/// Runs the `semspace` program.
pub fn main() -> ExitCode {
    let no_dask: Connect = |_| {
        Err(Error::usage("--scheduler: this program was built without Python, which Dask needs")
            .remedy("use the `semspace` command that `pip install 'semspace[dask]'` installs"))
    };
    run(std::env::args_os().collect(), no_dask).into()
}

/// Runs the command that `arguments` name, and returns the exit code.
pub fn run(arguments: Vec<OsString>, connect: Connect) -> u8 {
    let arguments = Arguments::try_parse_from(&arguments).unwrap_or_else(|refusal| {
        if refusal.use_stderr() {
            build::note_wrong_usage(&arguments);
        }
        output::exit_with(&refusal)
    });
    let mut out = Output::new(arguments.json);
    let outcome = arguments.command.run(&mut out, connect);
    let error = match outcome.and(out.flush()) {
        Err(error) if !error.is_closed_pipe() => error,
        _ => return 0,
    };
    log_error(&error);
    exit_code(&error)
}

fn exit_code(error: &Error) -> u8 {
    match error.kind() {
        ErrorKind::Failure => 1,
        ErrorKind::Usage => 2,
        ErrorKind::Data | ErrorKind::Damaged => 3,
        ErrorKind::Gate => 4,
        ErrorKind::TryAgain => 75,
    }
}
