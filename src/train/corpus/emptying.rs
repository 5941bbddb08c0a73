//! Rewrites shards without the tokens of some documents, which keep their places.

use std::path::{Path, PathBuf};

use super::documents::{Documents, Place};
use super::shard::ShardBuilder;
use super::shards::{self, Replayed, ShardWriter, StoredShard};
use crate::input::corpus::Limits;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::run::progress::Measure;
use crate::store::{Container, Writer};

pub const NEED: Need = Need { fixed: 4 * MIB, per_worker: Limits::WORKER_MEMORY + 8 * MIB };
/// The memory for each hash in a set at its emptiest, while the set holds its old table beside its new
/// one.
const BYTES_PER_HASH: usize = 80;

/// A bit for each document, from 0.
#[derive(Default)]
pub struct Marks(Vec<u64>);

impl Marks {
    pub fn new(documents: usize) -> Self {
        Self(vec![0; documents.div_ceil(64)])
    }

    /// The documents that were emptied to make this file of shards.
    pub fn of(shards: &Path) -> Result<Self> {
        Ok(Self(Container::open(shards)?.section("emptied")?.load()?.to_vec()))
    }

    pub fn has(&self, document: usize) -> bool {
        self.0.get(document / 64).is_some_and(|bits| bits >> (document % 64) & 1 == 1)
    }

    pub fn set(&mut self, document: usize) {
        self.0.resize(self.0.len().max(document / 64 + 1), 0);
        self.0[document / 64] |= 1 << (document % 64);
    }

    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own |= other;
        }
    }

    /// Enters the number of marked documents, and the first of them, in the ledger.
    pub fn account(&self, event: Event, ledger: &mut Ledger) {
        if let Some(first) = (0..64 * self.0.len()).find(|&document| self.has(document)) {
            let count = self.0.iter().map(|bits| u64::from(bits.count_ones())).sum();
            ledger.record(event, count, None, &format!("document {}", first + 1));
        }
    }
}

/// Which of several equal documents stays.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    First,
    Last,
}

/// Marks all but one of each group of equal documents. `file` has a hash for each document, which is 0
/// for one that equals no other. The hashes are compared in as many parts as the budget asks for.
pub fn repeats(run: &Run, file: &Container, keep: Keep) -> Result<Marks> {
    let hashes = file.section::<u128>("hashes")?;
    let mut marks = Marks::new(hashes.len());
    let fixed = hashes.len() / 2 + NEED.fixed;
    run.budget.require(fixed + NEED.per_worker, "to compare the documents")?;
    let parts = (BYTES_PER_HASH * hashes.len()).div_ceil(run.budget.usable() - fixed) as u64;
    let mut windows = Vec::from_iter((0..hashes.len()).step_by(1 << 16));
    if keep == Keep::Last {
        windows.reverse();
    }
    for part in 0..parts {
        let mut seen = foldhash::HashSet::default();
        for &from in &windows {
            let window = hashes.window(from..hashes.len().min(from + (1 << 16)))?;
            for at in (0..window.len())
                .map(|at| if keep == Keep::Last { window.len() - 1 - at } else { at })
            {
                if window[at] != 0 && window[at] as u64 % parts == part && !seen.insert(window[at])
                {
                    marks.set(from + at);
                }
            }
            run.check()?;
        }
    }
    Ok(marks)
}

pub fn write(
    run: &Run,
    files: &[PathBuf],
    marks: &Marks,
    ledger: &Ledger,
    mut out: Writer,
) -> Result<()> {
    let need = Need { fixed: NEED.fixed + 24 * marks.0.len(), ..NEED };
    run.progress.step("removing", shards::tokens(files)?, Measure::Tokens);
    let mut started = 0;
    let numbered = shards::read(files).map(|shard| {
        let shard = shard?;
        started += shard.documents() as usize;
        Ok((started - shard.documents() as usize, shard))
    });
    let filter = |builder: &mut ShardBuilder, (mut started, shard): (usize, StoredShard)| {
        shard.replay(|replayed| match replayed {
            Replayed::Document => {
                started += 1;
                builder.document(Place::default(), None);
            }
            Replayed::Token(..) if marks.has(started.wrapping_sub(1)) => {}
            Replayed::Token(token, starts_sentence) => builder.token(token, starts_sentence),
        })?;
        run.progress.advance(shard.any_word.count.into());
        Ok(builder.finish())
    };
    out.section("emptied", &marks.0)?;
    let mut writer = ShardWriter::new(out, &run.scratch)?;
    let workers = run.workers(need, "to remove documents")?;
    run.ordered(
        workers,
        numbered,
        || Ok(ShardBuilder::default()),
        filter,
        |shard| writer.append(&shard),
    )?;
    writer.finish(ledger)
}
