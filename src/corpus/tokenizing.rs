//! The first stage: one input file becomes one file of shards.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::documents::{Place, Reading};
use super::shard::{Shard, ShardBuilder};
use super::shards::{self, ShardWriter};
use crate::formats::corpus::Chunk;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::store::{Checkpoint, Writer};

/// How far a file has come. A checkpoint has this, and the shards so far.
#[derive(Default, Serialize, Deserialize)]
struct State {
    chunks: usize,
    ledger: Ledger,
    /// The open document while it has no token, as it would be entered. The next shard may give it some.
    empty: Ledger,
}

/// Nothing is kept unless `is_intact` says that the chunks came from the file that was meant.
pub fn write(
    run: &Run,
    workers: usize,
    (chunks, is_intact): (impl Iterator<Item = Result<Chunk>> + Send, impl Fn() -> Result<()>),
    reading: &Reading,
    destination: &Path,
    mut checkpoint: Checkpoint,
) -> Result<()> {
    let mut state: State = checkpoint.load().map(|saved| saved.0).unwrap_or_default();
    let mut chunks = chunks.peekable();
    if state.chunks > 0 {
        run.progress.note(&format!("going on after {} tokens", state.ledger.tokens));
    }
    for chunk in chunks.by_ref().take(state.chunks) {
        run.progress.advance(chunk?.advance);
        run.check()?;
    }
    let tokenize = |builder: &mut ShardBuilder, chunk: Chunk| {
        let ledger = reading.read(&chunk, builder)?;
        run.progress.advance(chunk.advance);
        Ok((builder.finish(), ledger))
    };
    loop {
        let mut writer =
            ShardWriter::new(Writer::create(destination, &run.scratch)?, &run.scratch)?;
        if state.chunks > 0 {
            shards::read(&[checkpoint.path()])
                .try_for_each(|shard| writer.append(&shard?.load()?))?;
        }
        let append = |(shard, account): (Shard, Ledger)| {
            state.add(&shard, account);
            writer.append(&shard)
        };
        let (some, builder) = (checkpoint.until_due(&mut chunks), || Ok(ShardBuilder::default()));
        run.uninterrupted().ordered(workers, some, builder, tokenize, append)?;
        let has_ended = chunks.peek().is_none();
        is_intact()?;
        if has_ended {
            state.ledger.merge(state.empty);
            return writer.finish(&state.ledger);
        }
        checkpoint.save_written(&state, writer.close()?)?;
    }
}

impl State {
    fn add(&mut self, shard: &Shard, account: Ledger) {
        self.chunks += 1;
        self.ledger.merge(account);
        let len = shard.any_word.count;
        if shard.starts.first().copied().unwrap_or(len) > 0 {
            self.empty = Ledger::default();
        }
        let Some(&last) = shard.starts.last() else { return };
        self.ledger.merge(std::mem::take(&mut self.empty));
        if let Some(first) = &shard.first_empty {
            let count = shard.starts.windows(2).filter(|pair| pair[0] == pair[1]).count();
            self.ledger.merge(empty_documents(first, count));
        }
        if last == len {
            self.empty = empty_documents(&shard.last, 1);
        }
    }
}

fn empty_documents(first: &Place, count: usize) -> Ledger {
    let mut account = Ledger::default();
    account.record(Event::EmptyDocuments, count as u64, Some(first.line), "");
    account.in_file(first.member.as_deref().unwrap_or(Path::new("")))
}
