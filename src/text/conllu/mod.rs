//! CoNLL-U with all its columns: what an annotator learns from, and what it writes.

mod read;
mod write;

use std::borrow::Cow;

pub use self::read::{block_len, columns};
use super::Tagged;

const NO_SPACE: &str = "SpaceAfter=No";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sentence<'a> {
    /// Whole lines.
    pub comments: Vec<&'a str>,
    pub words: Vec<Word<'a>>,
    /// Whole lines such as `8.1`, each with the number of words before it.
    pub empty_nodes: Vec<(usize, &'a str)>,
}

/// A column that is not known is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word<'a> {
    pub form: Cow<'a, str>,
    pub lemma: Cow<'a, str>,
    pub upos: &'a str,
    pub xpos: &'a str,
    pub features: &'a str,
    /// Words count from 1, and 0 is the root.
    pub head: Option<u32>,
    pub relation: &'a str,
    pub enhanced: &'a str,
    pub misc: Cow<'a, str>,
    /// Whether the next token follows without a space. It is set on a token's last word.
    pub is_glued: bool,
    /// On the first word of a token that has several, such as `don't`.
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

    /// Adds an item to the last column, in place of any with this name.
    pub fn set_misc(&mut self, name: &str, value: &str) {
        let (item, others) = (format!("{name}={value}"), self.misc.split_terminator('|'));
        let others = others.filter(|other| other.split('=').next() != Some(name));
        self.misc = Vec::from_iter(others.chain([&*item])).join("|").into();
    }
}

impl Token<'_, '_> {
    pub fn is_glued(&self) -> bool {
        self.words[self.words.len() - 1].is_glued
    }

    /// Whether the token is just its words, end to end. French `au` is not.
    pub fn is_concatenated(&self) -> bool {
        self.words.iter().flat_map(|word| word.form.bytes()).eq(self.form.bytes())
    }
}

fn says_no_space(misc: &str) -> bool {
    misc.split('|').any(|item| item == NO_SPACE)
}

impl<'a> Sentence<'a> {
    /// The value of a comment such as `# sent_id = 5`. It is empty for a bare `# newdoc`.
    pub fn comment(&self, name: &str) -> Option<&'a str> {
        self.comments.iter().find_map(|comment| {
            let (key, value) = comment[1..].split_once('=').unwrap_or((&comment[1..], ""));
            (key.split_whitespace().next() == Some(name)).then(|| value.trim())
        })
    }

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

    /// For a treebank without `SpaceAfter`: marks it as the `# text` comment has it, if that fits.
    pub fn take_spaces_from_text(&mut self) {
        let (mut rest, mut ends) = (self.comment("text").unwrap_or_default(), Vec::new());
        for token in self.tokens() {
            let Some(after) = rest.strip_prefix(token.form) else { return };
            rest = after.trim_start();
            ends.resize(ends.len() + token.words.len() - 1, false);
            ends.push(!rest.is_empty() && rest.len() == after.len());
        }
        self.words.iter_mut().zip(ends).for_each(|(word, is_glued)| word.is_glued |= is_glued);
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
        let mut at = start;
        while at != 0 && met_by[at] == 0 {
            met_by[at] = start;
            at = words[at - 1].head.map_or(at, |head| head as usize);
        }
        met_by[at] != start
    };
    words.iter().filter(|word| word.head == Some(0)).count() == 1
        && (1..=words.len()).all(leads_to_root)
}
