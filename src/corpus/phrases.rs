//! Joins two words into one, such as `new_york`, from left to right within a sentence.

use std::path::PathBuf;

use foldhash::HashSet;

use super::documents::{Documents, Place};
use super::shard::ShardBuilder;
use super::shards::{self, Replayed, ShardWriter};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::Writer;

/// The one rule for joining, at build time and at query time. It holds a token back until the next.
#[derive(Default)]
pub struct Joiner {
    held: String,
    starts_sentence: bool,
}

impl Joiner {
    /// `take` gets each finished token, and whether it starts a sentence.
    pub fn push<E>(
        &mut self,
        token: &str,
        starts_sentence: bool,
        is_phrase: impl FnOnce(&str) -> Result<bool, E>,
        mut take: impl FnMut(&str, bool),
    ) -> Result<(), E> {
        let first = self.held.len();
        if first > 0 && !starts_sentence {
            self.held.extend(["_", token]);
            if is_phrase(&self.held)? {
                self.flush(take);
                return Ok(());
            }
            self.held.truncate(first);
        }
        self.flush(&mut take);
        self.held.push_str(token);
        self.starts_sentence = starts_sentence;
        Ok(())
    }

    pub fn flush(&mut self, mut take: impl FnMut(&str, bool)) {
        if !self.held.is_empty() {
            take(&self.held, self.starts_sentence);
            self.held.clear();
        }
    }
}

/// Writes the shards of `files` again with their phrases joined. Each join depends on the one
/// before, so this runs on one thread.
pub fn join(run: &Run, files: &[PathBuf], phrases: &HashSet<Box<str>>, out: Writer) -> Result<()> {
    run.progress.step("joining phrases", shards::tokens(files)?, Measure::Tokens);
    let (mut writer, mut builder, mut joiner) =
        (ShardWriter::new(out, &run.scratch)?, ShardBuilder::default(), Joiner::default());
    for shard in shards::read(files) {
        let shard = shard?;
        run.check()?;
        shard.replay(|replayed| match replayed {
            Replayed::Token(token, starts) => {
                let is_phrase =
                    |joined: &str| Ok::<_, std::convert::Infallible>(phrases.contains(joined));
                let Ok(()) = joiner
                    .push(token, starts, is_phrase, |token, starts| builder.token(token, starts));
            }
            Replayed::Document => {
                joiner.flush(|token, starts| builder.token(token, starts));
                builder.document(Place::default(), None);
            }
        })?;
        writer.append(&builder.finish())?;
        run.progress.advance(shard.any_word.count.into());
    }
    joiner.flush(|token, starts| builder.token(token, starts));
    writer.append(&builder.finish())?;
    writer.finish(&Default::default())
}
