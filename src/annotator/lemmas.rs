//! Lemmas by edit rules. A word takes the rule that it had in the treebank with this tag, or else
//! the one that was commonest among words with its longest known ending.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::traits::{APOSTROPHES, SUFFIXES, Traits, all};
use crate::store::lookup::{EMPTY, Lookup};
use crate::text::capitalize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    Lower,
    Keep,
    Title,
}

impl Case {
    /// Apostrophes become plain too, so that one rule serves `n't` and `n’t`.
    #[inline]
    pub fn apply(self, form: &str) -> Cow<'_, str> {
        if !form.is_ascii() && form.contains(APOSTROPHES) {
            return self.apply(&form.replace(APOSTROPHES, "'")).into_owned().into();
        }
        match self {
            Self::Keep => form.into(),
            Self::Lower
                if form.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) =>
            {
                form.into()
            }
            Self::Lower => form.to_lowercase().into(),
            Self::Title => capitalize(&form.to_lowercase()).into(),
        }
    }
}

/// Sets a word's case, and then replaces its start and its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "StoredRule", into = "StoredRule")]
pub struct Rule {
    pub case: Case,
    pub start: Edit,
    pub end: Edit,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub old: String,
    pub new: String,
}

/// An artifact holds a rule as nested arrays, without the names of its fields.
type StoredRule = (Case, [String; 2], [String; 2]);

impl From<StoredRule> for Rule {
    fn from((case, start, end): StoredRule) -> Self {
        let edit = |[old, new]: [String; 2]| Edit { old, new };
        Self { case, start: edit(start), end: edit(end) }
    }
}

impl From<Rule> for StoredRule {
    fn from(Rule { case, start, end }: Rule) -> Self {
        (case, [start.old, start.new], [end.old, end.new])
    }
}

impl Rule {
    #[inline]
    pub fn apply<'a>(&self, form: &'a str) -> Option<Cow<'a, str>> {
        let Edit { old: old_start, new: start } = &self.start;
        let Edit { old: old_end, new: end } = &self.end;
        let cased = self.case.apply(form);
        // Most edits are empty, and a call to compare nothing is slow.
        let rest = if old_start.is_empty() { &cased } else { cased.strip_prefix(old_start)? };
        let len = if old_end.is_empty() { rest.len() } else { rest.strip_suffix(old_end)?.len() };
        let kept = old_start.len()..old_start.len() + len;
        let lemma = match cased {
            Cow::Borrowed(form) if start.is_empty() && end.is_empty() => form[kept].into(),
            cased if len == cased.len() && start.is_empty() && end.is_empty() => cased,
            cased => [start, &cased[kept], end].concat().into(),
        };
        Some(lemma).filter(|lemma| !lemma.is_empty())
    }
}

#[derive(Clone, Copy)]
pub struct Lemmatizer<'a> {
    pub rules: &'a [Rule],
    pub lookup: Lookup<'a>,
}

/// The keys of a whole word, in the order in which they are tried.
#[inline]
pub fn word_keys(traits: &Traits, tag: usize) -> [u64; 2] {
    [all!(traits.exact, tag as u64, 0), all!(traits.word, tag as u64, 1)]
}

/// The key of a word's last `len` characters.
pub fn ending_key(traits: &Traits, tag: usize, len: usize) -> u64 {
    let ending = len.checked_sub(1).map_or(EMPTY, |index| traits.suffixes[index]);
    all!(ending, tag as u64, traits.initial)
}

impl Lemmatizer<'_> {
    #[inline]
    fn first<'a>(self, form: &'a str, keys: impl IntoIterator<Item = u64>) -> Option<Cow<'a, str>> {
        keys.into_iter().find_map(|key| self.rules.get(self.lookup.get(key)?)?.apply(form))
    }

    /// The word's lemma, if the treebank has this word with this tag.
    #[inline]
    pub fn known<'a>(self, form: &'a str, traits: &Traits, tag: usize) -> Option<Cow<'a, str>> {
        self.first(form, word_keys(traits, tag))
    }

    pub fn guess<'a>(self, form: &'a str, traits: &Traits, tag: usize) -> Cow<'a, str> {
        let keys = (0..=SUFFIXES).rev().map(|len| ending_key(traits, tag, len));
        self.first(form, keys).unwrap_or(form.into())
    }
}
