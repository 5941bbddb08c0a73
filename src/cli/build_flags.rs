//! The flags that `build` and `sweep` share.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::output::LOGS_JSON;
use super::{Connect, json_log, progress, signals};
use crate::build::Build;
use crate::config::MAX_THREADS;
use crate::run::budget::ByteSize;
use crate::run::error::Result;
use crate::run::trace::Trace;
use crate::store::check_destination;

#[derive(clap::Args)]
pub struct BuildFlags {
    /// The folder for releases and the cache [default: out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A file to lay over the pipeline; may be repeated
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Set one key of the pipeline, by its dotted path; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS as i64))]
    threads: Option<u16>,
    /// The limit on peak resident memory, such as 4G [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Run the stages on Dask: its scheduler's address, or its scheduler file. --threads and --memory are then limits for each task
    #[arg(long, value_name = "ADDRESS")]
    scheduler: Option<String>,
    /// How often a long stage saves its state [default: 10min]
    #[arg(long, value_name = "TIME")]
    checkpoint_every: Option<humantime::Duration>,
    /// Read every input for its hash, even if its size, times and inode are as before
    #[arg(long)]
    rehash: bool,
    /// Write every task with its inputs and its time to this file, in Chrome's trace format
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Cut the stages into tasks as for this many cores, for a trace that is to be replayed
    #[arg(long, value_name = "N", requires = "trace", conflicts_with = "scheduler", value_parser = clap::value_parser!(u16).range(1..))]
    cut_for: Option<u16>,
    /// How to write standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log: Log,
    /// How often a JSON log says that the build is alive
    #[arg(long, value_name = "TIME", default_value = "30s")]
    heartbeat: humantime::Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Log {
    Text,
    Json,
}

impl BuildFlags {
    /// The build that these flags ask for. Unless it is a dry run, it uses the scheduler, shows its progress and
    /// stops on a signal.
    pub fn build(self, file: PathBuf, is_dry: bool, connect: Connect) -> Result<Build> {
        LOGS_JSON.store(self.log == Log::Json, Ordering::Relaxed);
        let mut build = Build::new(file);
        build.out = self.out;
        build.overlays = self.config;
        build.set = self.set;
        build.threads = self.threads.map(usize::from);
        build.memory = self.memory;
        build.rehash = self.rehash;
        build.checkpoint_every = self.checkpoint_every.map(Into::into);
        if !is_dry {
            if let Some(path) = self.trace {
                check_destination(&path, &build.pipeline)?;
                build.trace = Some((path, Arc::new(Trace::starting_at(Instant::now()))));
                build.cut_for = self.cut_for.map(usize::from);
            }
            build.cluster = self.scheduler.as_deref().map(connect).transpose()?;
            build.progress = match self.log {
                Log::Text => progress::display(),
                Log::Json => json_log::start(Duration::from_millis(1).max(*self.heartbeat)),
            };
            signals::stop_on_signals(&build.cancelled);
        }
        Ok(build)
    }
}
