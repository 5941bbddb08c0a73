//! The documents of tokenized files as text, with all their tokens, as a model takes a query.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::shards::{self, Replayed};
use crate::run::error::Result;

/// Each token has a space before it, or a newline if it starts a sentence.
pub fn read(files: &[PathBuf]) -> impl Iterator<Item = Result<String>> + Send {
    let mut shards = shards::read(files).fuse();
    // The last of these may go on in the next shard.
    let mut texts = VecDeque::<String>::new();
    std::iter::from_fn(move || {
        while texts.len() < 2
            && let Some(shard) = shards.next()
        {
            let add = |replayed: Replayed| match (replayed, texts.back_mut()) {
                (Replayed::Token(token, true), Some(text)) => text.extend(["\n", token]),
                (Replayed::Token(token, false), Some(text)) => text.extend([" ", token]),
                _ => texts.push_back(String::new()),
            };
            if let Err(error) = shard.and_then(|shard| shard.replay(add)) {
                return Some(Err(error));
            }
        }
        texts.pop_front().map(Ok)
    })
}
