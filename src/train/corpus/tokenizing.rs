//! The first stage: one input file, or one range of it, becomes one file of shards.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::documents::{Documents, Place, Reading};
use super::shard::{Shard, ShardBuilder};
use super::shards::{self, ShardWriter};
use crate::input::corpus::Chunk;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::store::{Checkpoint, Writer};
use crate::text::Packed;

/// A chunk of ordinary text has fewer. A long record is cut into shards of this many, so that no later stage
/// has to hold it whole.
const MAX_SHARD_TOKENS: usize = 1 << 18;

/// What has been read of a file, or of a range of it. A checkpoint has this, and the shards so far.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    chunks: usize,
    pub newlines: u64,
    ledger: Ledger,
    /// The entry that the open document would get as an empty one, while it has no token. The next
    /// shard may give it some.
    empty: Ledger,
    /// Whether any document starts in it.
    has_documents: bool,
    /// Whether it has tokens of a document that an earlier range left open.
    continues_a_document: bool,
}

/// Tokenizes chunks into shards, going on from the checkpoint if there is one, and returns their file for the caller
/// to finish. Nothing is kept unless `is_intact` says that the chunks came from the file that was meant.
pub fn write(
    run: &Run,
    workers: usize,
    (chunks, is_intact): (impl Iterator<Item = Result<Chunk>> + Send, impl Fn() -> Result<()>),
    reading: &Reading,
    create: impl Fn() -> Result<Writer>,
    mut checkpoint: Checkpoint,
) -> Result<(Writer, State)> {
    let mut state: State = checkpoint.load().map(|(state, _)| state).unwrap_or_default();
    let mut chunks = chunks.peekable();
    if state.chunks > 0 {
        run.progress.note(&format!("going on after {} tokens", state.ledger.tokens));
    }
    for chunk in chunks.by_ref().take(state.chunks) {
        run.progress.advance(chunk?.advance);
        run.check()?;
    }
    let tokenize = |builder: &mut ShardBuilder, chunk: Chunk| {
        let mut sharding = Sharding { builder, full: Vec::new() };
        let ledger = reading.read(&chunk, &mut sharding)?;
        run.progress.advance(chunk.advance);
        sharding.close();
        Ok((sharding.full, ledger, chunk.newlines()))
    };
    loop {
        let mut writer = ShardWriter::new(create()?, &run.scratch)?;
        if state.chunks > 0 {
            for shard in shards::read(&[checkpoint.path()]) {
                writer.append(&shard?.load()?)?;
            }
        }
        let append = |(shards, ledger, newlines): (Vec<Shard>, Ledger, u64)| {
            state.newlines += newlines;
            state.chunks += 1;
            state.ledger.merge(ledger);
            for shard in &shards {
                state.count_empty_documents(shard);
                writer.append(shard)?;
            }
            Ok(())
        };
        let until_due = checkpoint.until_due(&mut chunks);
        let builder = || Ok(ShardBuilder::default());
        run.uninterrupted().ordered(workers, until_due, builder, tokenize, append)?;
        let has_ended = chunks.peek().is_none();
        is_intact()?;
        if has_ended {
            return Ok((writer.close()?, state));
        }
        checkpoint.save_written(&state, writer.close()?)?;
    }
}

/// The shards of one chunk.
struct Sharding<'a> {
    builder: &'a mut ShardBuilder,
    full: Vec<Shard>,
}

impl Sharding<'_> {
    #[cold]
    fn close(&mut self) {
        self.full.push(self.builder.finish());
    }

    #[inline(always)]
    fn with_room(&mut self) -> &mut ShardBuilder {
        if self.builder.tokens() == MAX_SHARD_TOKENS {
            self.close();
        }
        self.builder
    }
}

impl Documents for Sharding<'_> {
    fn document(&mut self, place: Place, id: Option<&str>) {
        self.builder.document(place, id);
    }

    fn token(&mut self, token: &str, starts_sentence: bool) {
        self.with_room().token(token, starts_sentence);
    }

    #[inline(always)]
    fn packed(&mut self, token: Packed, starts_sentence: bool) {
        self.with_room().packed(token, starts_sentence);
    }
}

impl State {
    /// Adds the range that comes next in the file.
    pub fn append(&mut self, later: Self) {
        if later.continues_a_document {
            self.empty = Ledger::default();
        }
        if later.has_documents {
            let empty = later.empty.after_lines(self.newlines);
            self.ledger.merge(std::mem::replace(&mut self.empty, empty));
        }
        self.ledger.merge(later.ledger.after_lines(self.newlines));
        self.newlines += later.newlines;
    }

    /// The ledger of a file that has been read to its end.
    pub fn into_ledger(mut self) -> Ledger {
        self.ledger.merge(self.empty);
        self.ledger
    }

    fn count_empty_documents(&mut self, shard: &Shard) {
        let len = shard.any_word.count;
        if shard.starts.first().copied().unwrap_or(len) > 0 {
            self.empty = Ledger::default();
            self.continues_a_document |= !self.has_documents;
        }
        let Some(&last) = shard.starts.last() else { return };
        self.has_documents = true;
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
    let mut ledger = Ledger::default();
    ledger.record(Event::EmptyDocuments, count as u64, Some(first.line), "");
    ledger.in_file(first.member.as_deref().unwrap_or(Path::new("")))
}
