//! Joins the phrases of a corpus that has been tokenized.

use std::path::PathBuf;

use foldhash::HashSet;

use super::documents::{Documents, Place};
use super::shard::ShardBuilder;
use super::shards::{self, Replayed, ShardWriter};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::Writer;
use crate::text::phrases::Joiner;

/// Writes the shards of `files` again with their phrases joined. Each join depends on the one
/// before, so this runs on one thread.
pub fn join(run: &Run, files: &[PathBuf], phrases: &HashSet<Box<str>>, out: Writer) -> Result<()> {
    run.progress.step("joining phrases", shards::tokens(files)?, Measure::Tokens);
    let mut writer = ShardWriter::new(out, &run.scratch)?;
    let mut builder = ShardBuilder::default();
    let mut joiner = Joiner::default();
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
