//! A word with its lemma and its tag.

use super::pos::Pos;

/// A token of a tagged corpus.
pub struct Tagged<'a> {
    pub word: &'a str,
    pub lemma: &'a str,
    pub tag: &'a str,
}

impl Tagged<'_> {
    pub fn pos(&self) -> Option<Pos> {
        Pos::from_tag(self.tag, self.word)
    }
}
