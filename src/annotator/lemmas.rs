//! Lemmas by edit rules. A word takes the rule that it had in the treebank with this tag, or else
//! the one that was commonest among words with its longest known ending.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::commonest;
use super::tagger::Tags;
use super::traits::{APOSTROPHES, SUFFIXES, Traits, all};
use crate::store::lookup::{EMPTY, Lookup};
use crate::text::capitalize;
use crate::text::conllu::Sentence;

/// Longer words are not learned from.
const MAX_BYTES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Case {
    Lower,
    Keep,
    Title,
}

impl Case {
    /// Apostrophes become plain too, so that one rule serves `n't` and `n’t`.
    #[inline]
    fn apply(self, form: &str) -> Cow<'_, str> {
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

/// Sets the case, and then replaces the start and the end. Each pair is the old and the new.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rule(Case, [String; 2], [String; 2]);

impl Rule {
    /// The rule that keeps the longest stretch of the word.
    pub(super) fn between(form: &str, lemma: &str) -> Self {
        let rule = |case: Case| {
            let form = case.apply(form);
            let starts =
                form.char_indices().flat_map(|a| lemma.char_indices().map(move |b| (a.0, b.0)));
            let common = |(a, b): (usize, usize)| {
                let same = form[a..].chars().zip(lemma[b..].chars()).take_while(|(x, y)| x == y);
                (same.map(|same| same.0.len_utf8()).sum::<usize>(), a, b)
            };
            let (len, a, b) = starts
                .map(common)
                .min_by_key(|found| std::cmp::Reverse(found.0))
                .unwrap_or_default();
            let edits = [[&form[..a], &lemma[..b]], [&form[a + len..], &lemma[b + len..]]];
            let [start, end] = edits.map(|pair| pair.map(str::to_owned));
            (len, Self(case, start, end))
        };
        let rules = [Case::Lower, Case::Keep, Case::Title].map(rule).into_iter();
        rules.min_by_key(|rule| std::cmp::Reverse(rule.0)).expect("there are three").1
    }

    #[inline]
    pub(super) fn apply<'a>(&self, form: &'a str) -> Option<Cow<'a, str>> {
        let Self(case, [old_start, start], [old_end, end]) = self;
        let cased = case.apply(form);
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
fn word_keys(traits: &Traits, tag: usize) -> [u64; 2] {
    [all!(traits.exact, tag as u64, 0), all!(traits.word, tag as u64, 1)]
}

/// The key of a word's last `len` characters.
fn ending_key(traits: &Traits, tag: usize, len: usize) -> u64 {
    let ending = len.checked_sub(1).map_or(EMPTY, |at| traits.suffixes[at]);
    all!(ending, tag as u64, traits.initial)
}

impl Lemmatizer<'_> {
    #[inline]
    fn first<'a>(self, form: &'a str, keys: impl IntoIterator<Item = u64>) -> Option<Cow<'a, str>> {
        keys.into_iter().find_map(|key| self.rules.get(self.lookup.get(key)?)?.apply(form))
    }

    /// If the treebank has this word with this tag.
    #[inline]
    pub fn known<'a>(self, form: &'a str, traits: &Traits, tag: usize) -> Option<Cow<'a, str>> {
        self.first(form, word_keys(traits, tag))
    }

    pub fn guess<'a>(self, form: &'a str, traits: &Traits, tag: usize) -> Cow<'a, str> {
        let keys = (0..=SUFFIXES).rev().map(|len| ending_key(traits, tag, len));
        self.first(form, keys).unwrap_or(form.into())
    }
}

/// Returns the rules and the lookup's slots.
pub fn train(sentences: &[Sentence], tags: &Tags) -> (Vec<Rule>, Vec<u64>) {
    let words = sentences.iter().flat_map(|sentence| &sentence.words);
    let words = words
        .filter(|word| (1..=MAX_BYTES).contains(&word.lemma.len()) && word.form.len() <= MAX_BYTES);
    let uses = Vec::from_iter(
        words.filter_map(|word| Some((&*word.form, &*word.lemma, tags.find(word)?))),
    );
    let types = BTreeSet::from_iter(&uses).into_iter();
    let types =
        BTreeMap::from_iter(types.map(|it| (it, (Traits::of(it.0), Rule::between(it.0, it.1)))));

    let of_words = uses.iter().flat_map(|it| {
        let (traits, rule) = &types[it];
        word_keys(traits, it.2).map(|key| (key, rule))
    });
    // An ending speaks only for the rules that stay within it.
    let of_endings = types.iter().flat_map(|(&&(form, _, tag), (traits, rule))| {
        let lengths = rule.2[0].chars().count()..form.chars().count().min(SUFFIXES + 1);
        lengths.map(move |len| (ending_key(traits, tag, len), rule))
    });
    let chosen = commonest(of_words.chain(of_endings));
    let rules = Vec::from_iter(BTreeSet::from_iter(chosen.values().copied()).into_iter().cloned());
    let places =
        chosen.into_iter().map(|(key, rule)| (key, rules.partition_point(|other| other < rule)));
    let slots = Lookup::slots(&places.collect());
    (rules, slots)
}
