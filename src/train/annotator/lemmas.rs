//! Learns the edit rules that turn a treebank's words into their lemmas.

use std::collections::{BTreeMap, BTreeSet};

use super::counting::commonest;
use crate::annotator::lemmas::{Case, Edit, Rule, ending_key, word_keys};
use crate::annotator::tagger::Tags;
use crate::annotator::traits::{SUFFIXES, Traits};
use crate::store::lookup::Lookup;
use crate::text::conllu::Sentence;

/// Longer words are not learned from.
const MAX_BYTES: usize = 100;

pub struct Trained {
    pub rules: Vec<Rule>,
    /// The slots of a [`Lookup`] from words and endings to indices in `rules`.
    pub lookup: Vec<u64>,
}

/// A word as it occurs in the treebank.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence<'a> {
    form: &'a str,
    lemma: &'a str,
    tag: usize,
}

/// A substring that a word shares with its lemma, in bytes.
#[derive(Default)]
struct Overlap {
    form_start: usize,
    lemma_start: usize,
    len: usize,
}

/// The longest common substring. Of several, it is the first.
fn longest_overlap(form: &str, lemma: &str) -> Overlap {
    let mut longest = Overlap::default();
    for (form_start, _) in form.char_indices() {
        for (lemma_start, _) in lemma.char_indices() {
            let pairs = form[form_start..].chars().zip(lemma[lemma_start..].chars());
            let len = pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum();
            if len > longest.len {
                longest = Overlap { form_start, lemma_start, len };
            }
        }
    }
    longest
}

impl Rule {
    /// The rule that turns `form` into `lemma` and keeps the longest stretch of the word.
    pub fn between(form: &str, lemma: &str) -> Self {
        let with_case = |case: Case| {
            let form = case.apply(form);
            let Overlap { form_start, lemma_start, len } = longest_overlap(&form, lemma);
            let edit = |old: &str, new: &str| Edit { old: old.to_owned(), new: new.to_owned() };
            let start = edit(&form[..form_start], &lemma[..lemma_start]);
            let end = edit(&form[form_start + len..], &lemma[lemma_start + len..]);
            (len, Self { case, start, end })
        };
        let rules = [Case::Lower, Case::Keep, Case::Title].map(with_case).into_iter();
        let (_, rule) =
            rules.min_by_key(|&(len, _)| std::cmp::Reverse(len)).expect("there are three");
        rule
    }
}

pub fn train(sentences: &[Sentence], tags: &Tags) -> Trained {
    let mut occurrences = Vec::new();
    for word in sentences.iter().flat_map(|sentence| &sentence.words) {
        if (1..=MAX_BYTES).contains(&word.lemma.len())
            && word.form.len() <= MAX_BYTES
            && let Some(tag) = tags.find(word)
        {
            occurrences.push(Occurrence { form: &word.form, lemma: &word.lemma, tag });
        }
    }
    let mut distinct = BTreeMap::new();
    for word in &occurrences {
        distinct
            .entry(word)
            .or_insert_with(|| (Traits::of(word.form), Rule::between(word.form, word.lemma)));
    }

    let of_words = occurrences.iter().flat_map(|word| {
        let (traits, rule) = &distinct[word];
        word_keys(traits, word.tag).map(|key| (key, rule))
    });
    // An ending counts only for the rules whose edit stays within that ending.
    let of_endings = distinct.iter().flat_map(|(word, (traits, rule))| {
        let lengths = rule.end.old.chars().count()..word.form.chars().count().min(SUFFIXES + 1);
        lengths.map(move |len| (ending_key(traits, word.tag, len), rule))
    });
    let chosen = commonest(of_words.chain(of_endings));
    let rules = Vec::from_iter(BTreeSet::from_iter(chosen.values().copied()).into_iter().cloned());
    let indices =
        chosen.into_iter().map(|(key, rule)| (key, rules.partition_point(|other| other < rule)));
    let lookup = Lookup::slots(&indices.collect());
    Trained { rules, lookup }
}
