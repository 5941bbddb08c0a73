//! What holds for all tasks of a build. Workers read it from a file, which is there for as long as the build wants
//! its tasks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::run::Run;
use crate::run::budget::ByteSize;
use crate::run::cluster::portable;
use crate::run::error::{Error, IoContext, Result};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct ClusterOptions {
    version: String,
    /// The threads of each task. None leaves that to the worker.
    pub threads: Option<usize>,
    /// The memory budget of each task. None leaves that to the worker.
    pub memory: Option<u64>,
    pub checkpoint_every: Duration,
    pub scratch: PathBuf,
}

impl ClusterOptions {
    pub fn new(run: &Run, threads: Option<usize>, memory: Option<ByteSize>) -> Self {
        Self {
            version: VERSION.to_owned(),
            threads,
            memory: memory.map(|bytes| bytes.0),
            checkpoint_every: run.checkpoint_every,
            scratch: run.scratch.clone(),
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        std::fs::write(path, portable(self)?.to_string()).cannot("write", path)
    }

    /// Fails unless this worker sees the build's files, and has the build's version.
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read(path).cannot("read this file of the build on a worker", path);
        let remedy = "put the inputs and --out where all workers see them, by the same path and as the same user";
        let text = text.map_err(|error| error.remedy(remedy))?;
        let options: Self = serde_json::from_slice(&text).map_err(other_version)?;
        if options.version != VERSION {
            return Err(other_version(format!(
                "it has version {VERSION}, not {}",
                options.version
            )));
        }
        Ok(options)
    }
}

/// The error of a worker that has seen this sign of another version.
pub fn other_version(sign: impl std::fmt::Display) -> Error {
    Error::usage(format!("a worker does not understand the build: {sign}"))
        .remedy("install the same version of semspace on all workers")
}
