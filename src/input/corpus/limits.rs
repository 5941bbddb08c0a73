//! What reading a file may use, and how a buffer grows for a long record.

use std::path::PathBuf;

use super::CHUNK;
use crate::input::records::MAX_RECORD;
use crate::input::stream::Allowance;
use crate::run::budget::ByteSize;
use crate::run::error::{Error, Result, Shortage};

#[derive(Clone)]
pub struct Limits {
    pub chunk: usize,
    pub allowance: Allowance,
    /// The most bytes of a file that the budget lets a worker hold at once.
    pub held: usize,
    /// Whether the file is only to be described or measured, so that a long first record is not read.
    pub only_looks: bool,
    pub scratch: PathBuf,
    /// Of a file that is being appended to, only the whole records in this many bytes are read.
    pub log_bytes: Option<u64>,
}

impl Limits {
    /// A worker's memory, which is enough for a chunk in which no word occurs twice.
    pub const WORKER_MEMORY: usize = 30 * CHUNK;
    /// What a worker can hold within [`Self::WORKER_MEMORY`].
    pub const USUALLY_HELD: usize = 2 * CHUNK;

    /// The limits for reading outside a build.
    pub fn unbounded(threads: usize) -> Self {
        Self {
            chunk: CHUNK,
            allowance: Allowance { memory: usize::MAX, threads },
            held: usize::MAX,
            only_looks: false,
            scratch: std::env::temp_dir(),
            log_bytes: None,
        }
    }

    /// The limits for telling what a file is, or for measuring its records.
    pub fn to_look(scratch: PathBuf) -> Self {
        Self { only_looks: true, scratch, ..Self::unbounded(1) }
    }

    /// The size that a buffer grows to if no record ends within `len` bytes. It does not depend on the
    /// budget, since a checkpoint counts chunks.
    pub fn next_size(len: usize) -> usize {
        (len + len.min(CHUNK).max(len / 8)).min(MAX_RECORD)
    }

    /// Gives [`Self::next_size`], or an error if that passes the longest record or the budget.
    pub(super) fn grow(&self, len: usize) -> Result<usize> {
        if len >= MAX_RECORD {
            let limit = ByteSize(MAX_RECORD as u64);
            return Err(Error::data(format!("the record that starts here is longer than {limit}"))
                .remedy("split it, close its quotes or tags, or check `format`"));
        }
        match Self::next_size(len) {
            next if next <= self.held => Ok(next),
            _ => Err(Error::usage("the memory budget is too small for the long record here")
                .short_of_memory(Shortage::LongRecord)),
        }
    }
}
