//! CoNLL-U with all its columns: what an annotator learns from, and what it writes.

mod read;
#[cfg(all(test, feature = "train"))]
mod tests;
#[cfg(feature = "train")]
mod treebank;
#[cfg(feature = "train")]
mod write;

use std::borrow::Cow;

#[cfg(feature = "train")]
pub use self::read::{block_len, columns, word_columns};
use super::Tagged;

const NO_SPACE: &str = "SpaceAfter=No";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sentence<'a> {
    /// The comments, as whole lines.
    pub comments: Vec<&'a str>,
    pub words: Vec<Word<'a>>,
    /// The whole lines of empty nodes such as `8.1`, each with the number of words before it.
    pub empty_nodes: Vec<(usize, &'a str)>,
}

/// A word with its columns. A column that is not known is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word<'a> {
    pub form: Cow<'a, str>,
    pub lemma: Cow<'a, str>,
    pub upos: &'a str,
    pub xpos: &'a str,
    pub features: &'a str,
    /// The id of the word's head. Words count from 1, and 0 is the root.
    pub head: Option<u32>,
    pub relation: &'a str,
    pub enhanced: &'a str,
    pub misc: Cow<'a, str>,
    /// Whether the next token follows without a space. It is set on a token's last word.
    pub is_glued: bool,
    /// Set on the first word of a token that has several, such as `don't`.
    pub multiword: Option<Multiword<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Multiword<'a> {
    pub form: &'a str,
    pub words: usize,
    pub misc: &'a str,
}

/// A token as it stands in the text, with its one word or more.
pub struct Token<'s, 'a> {
    pub form: &'s str,
    pub words: &'s [Word<'a>],
}

impl<'a> Word<'a> {
    pub fn new(form: impl Into<Cow<'a, str>>) -> Self {
        Self { form: form.into(), ..Self::default() }
    }

    /// The universal tag, or else the specific one.
    pub fn tag(&self) -> &'a str {
        if self.upos.is_empty() { self.xpos } else { self.upos }
    }

    pub fn tagged(&self) -> Tagged<'_> {
        let lemma = if self.lemma.is_empty() { &self.form } else { &self.lemma };
        Tagged { word: &self.form, lemma, tag: self.tag() }
    }
}

impl Token<'_, '_> {
    pub fn is_glued(&self) -> bool {
        self.words[self.words.len() - 1].is_glued
    }
}

fn says_no_space(misc: &str) -> bool {
    misc.split('|').any(|item| item == NO_SPACE)
}

impl<'a> Sentence<'a> {
    pub fn tokens(&self) -> impl Iterator<Item = Token<'_, 'a>> + Clone {
        let mut rest = &self.words[..];
        std::iter::from_fn(move || {
            let first = rest.first()?;
            let (form, len) =
                first.multiword.map_or((&*first.form, 1), |all| (all.form, all.words));
            Some(Token { form, words: rest.split_off(..len)? })
        })
    }

    /// The tokens with the spaces between them.
    pub fn text(&self) -> String {
        let pieces = self.tokens().flat_map(|t| [t.form, if t.is_glued() { "" } else { " " }]);
        String::from_iter(pieces).trim_end().to_owned()
    }

    pub fn is_tree(&self) -> bool {
        is_tree(&self.words)
    }

    /// Keeps only the comments and how the text is cut.
    pub fn clear_annotation(&mut self) {
        self.empty_nodes.clear();
        for word in &mut self.words {
            let Word { form, misc, is_glued, multiword, .. } = std::mem::take(word);
            *word = Word { form, misc, is_glued, multiword, ..Word::default() };
        }
    }
}

/// Whether exactly one word is the root, and every other leads to it.
pub fn is_tree(words: &[Word]) -> bool {
    // Each word is marked by the first walk that meets it.
    let mut met_by = vec![0; words.len() + 1];
    let leads_to_root = |start: usize| {
        let mut id = start;
        while id != 0 && met_by[id] == 0 {
            met_by[id] = start;
            id = words[id - 1].head.map_or(id, |head| head as usize);
        }
        met_by[id] != start
    };
    words.iter().filter(|word| word.head == Some(0)).count() == 1
        && (1..=words.len()).all(leads_to_root)
}
