//! Removes the stop entries of several tokens from a corpus that has been tokenized.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::documents::{Documents, Place};
use super::shard::ShardBuilder;
use super::shards::{self, Replayed, ShardWriter};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::Writer;
use crate::text::View;

/// Writes the shards of `files` again without the view's stop phrases. A phrase may span two shards, so this runs
/// on one thread.
pub fn remove(run: &Run, files: &[PathBuf], view: &View, out: Writer) -> Result<()> {
    run.progress.step("removing stop phrases", shards::tokens(files)?, Measure::Tokens);
    let mut writer = ShardWriter::new(out, &run.scratch)?;
    let longest = view.stop_phrases.longest();
    let mut window = Window {
        view,
        tokens: VecDeque::new(),
        starts_sentence: true,
        builder: ShardBuilder::default(),
    };
    for shard in shards::read(files) {
        let shard = shard?;
        run.check()?;
        shard.replay(|replayed| match replayed {
            Replayed::Token(token, starts_sentence) => {
                window.shorten_to(if starts_sentence { 0 } else { longest - 1 });
                window.starts_sentence |= starts_sentence;
                window.tokens.push_back(token.to_owned());
            }
            Replayed::Document => {
                window.shorten_to(0);
                window.builder.document(Place::default(), None);
            }
        })?;
        writer.append(&window.builder.finish())?;
        run.progress.advance(shard.any_word.count.into());
    }
    window.shorten_to(0);
    writer.append(&window.builder.finish())?;
    writer.finish(&Default::default())
}

/// The last tokens of the open sentence, which may yet turn out to start a phrase.
struct Window<'a> {
    view: &'a View,
    tokens: VecDeque<String>,
    /// Whether the next token that is kept starts a sentence.
    starts_sentence: bool,
    builder: ShardBuilder,
}

impl Window<'_> {
    fn shorten_to(&mut self, len: usize) {
        while self.tokens.len() > len {
            let forms = self.tokens.iter().map(|token| self.view.tokenizer.stop_form(token));
            let phrase = self.view.stop_phrases.leading(forms);
            if phrase == 0 {
                self.builder.token(&self.tokens[0], std::mem::take(&mut self.starts_sentence));
            }
            self.tokens.drain(..phrase.max(1));
        }
    }
}
