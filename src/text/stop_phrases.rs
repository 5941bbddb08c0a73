//! Stop entries of several tokens, such as `new york` and `e.g.`. Each is removed only as that sequence.

use std::collections::BTreeSet;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

/// Each entry has its tokens in lower case, a space apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StopPhrases(pub BTreeSet<String>);

impl StopPhrases {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The most tokens that an entry has.
    #[cfg(feature = "train")]
    pub fn longest(&self) -> usize {
        self.0.iter().map(|entry| entry.split(' ').count()).max().unwrap_or(0)
    }

    /// The number of tokens in the longest entry that `tokens` start with, or 0. They are in lower case, and of
    /// one sentence.
    pub fn leading(&self, tokens: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
        let mut start = String::new();
        let mut longest = 0;
        for (token, count) in tokens.into_iter().zip(1..) {
            start.push_str(token.as_ref());
            if self.0.contains(&start) {
                longest = count;
            }
            start.push(' ');
            let mut later = self.0.range::<str, _>((Bound::Included(&*start), Bound::Unbounded));
            if !later.next().is_some_and(|entry| entry.starts_with(&start)) {
                break;
            }
        }
        longest
    }

    /// For each token of a sentence, whether it is part of an entry. Entries are found from left to right.
    pub fn cover(&self, tokens: &[impl AsRef<str>]) -> Vec<bool> {
        let mut covered = Vec::with_capacity(tokens.len());
        while covered.len() < tokens.len() {
            let len = self.leading(&tokens[covered.len()..]);
            covered.resize(covered.len() + len.max(1), len > 0);
        }
        covered
    }
}
