//! Learns a treebank's tag set, each word's usual tags, and the tagger's weights.

use std::collections::BTreeMap;

use super::perceptron::{Learner, Regime, run_epochs};
use crate::annotator::perceptron;
use crate::annotator::tagger::{MAX_TAGS, Tags, items, walk};
use crate::annotator::{Settings, traits};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::store::lookup::{EMPTY, Lookup, join};
use crate::text::conllu::{Sentence, Word};

pub const REGIME: Regime = Regime { weights: 5_000_000, margin: 20, dropout: 50 };
const MAX_UNIVERSAL: usize = 64;
/// In training, a word's usual tags are counted in the other parts of the treebank alone, so that
/// they are as often missing as in new text.
const PARTS: usize = 10;

pub struct Trained {
    pub weights: Vec<i8>,
    pub lexicon: Vec<u64>,
}

impl Tags {
    /// Collects a treebank's tags. Also returns how many specific tags were too rare to have room.
    pub fn of(sentences: &[Sentence]) -> Result<(Self, usize)> {
        let mut counts = BTreeMap::<_, usize>::new();
        for word in sentences.iter().flat_map(|s| &s.words).filter(|word| !word.upos.is_empty()) {
            *counts.entry((word.upos, word.xpos)).or_default() += 1;
        }
        let mut universal = Vec::from_iter(counts.keys().map(|&(upos, _)| upos));
        universal.dedup();
        if !(1..=MAX_UNIVERSAL).contains(&universal.len()) {
            return Err(Error::data(format!(
                "the treebank has {} universal tags",
                universal.len()
            ))
            .remedy(format!(
                "its fourth column must have 1 to {MAX_UNIVERSAL}, such as NOUN and VERB"
            )));
        }
        let mut pairs = Vec::from_iter(counts.keys().copied());
        pairs.sort_by_key(|pair| std::cmp::Reverse(counts[pair]));
        if pairs.len() > MAX_TAGS {
            pairs.retain(|(_, xpos)| !xpos.is_empty());
            pairs.truncate(MAX_TAGS - universal.len());
            pairs.extend(universal.iter().map(|&upos| (upos, "")));
        }
        let dropped = counts.keys().filter(|pair| !pairs.contains(pair)).count();
        let mut specific = Vec::from_iter(pairs.iter().map(|&(_, xpos)| xpos));
        specific.sort_unstable();
        specific.dedup();
        let index_in = |names: &[&str], name| names.partition_point(|other| *other < name);
        let classes = |&(upos, xpos): &_| {
            [index_in(&universal, upos), universal.len() + index_in(&specific, xpos)]
        };
        let names = universal.iter().chain(&specific).map(|&name| name.to_owned()).collect();
        Ok((Self { names, pairs: pairs.iter().map(classes).collect() }, dropped))
    }

    /// A training word's tag.
    pub fn find(&self, word: &Word) -> Option<usize> {
        let with = |xpos| (0..self.pairs.len()).find(|&tag| self.name(tag) == [word.upos, xpos]);
        with(word.xpos).or_else(|| with(""))
    }
}

/// One occurrence of a word with a tag.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    /// The word's hash.
    word: u64,
    tag: usize,
}

/// The slots of a [`Lookup`] from each word to its usual tags, which are those of at least a
/// twentieth of its occurrences.
fn lexicon(mut occurrences: Vec<Occurrence>) -> Vec<u64> {
    occurrences.sort_unstable();
    let entry = |of_word: &[Occurrence]| {
        let tags = of_word.chunk_by(|a, b| a == b);
        let commonest =
            tags.clone().rev().max_by_key(|same| same.len()).map_or(0, |same| same[0].tag);
        let usual = tags.filter(|same| same.len() * 20 >= of_word.len());
        let set = usual.fold(EMPTY, |hash, same| join(hash, same[0].tag as u64));
        (of_word[0].word, (set >> 48 << 8) as usize | (commonest + 1))
    };
    Lookup::slots(&occurrences.chunk_by(|a, b| a.word == b.word).map(entry).collect())
}

pub fn train(
    run: &Run,
    sentences: &[&Sentence],
    tags: &Tags,
    settings: Settings,
) -> Result<Trained> {
    let gold = |sentence: &&Sentence| {
        let word = |word: &Word| (traits::word(&word.form), tags.find(word));
        Vec::from_iter(sentence.words.iter().map(word))
    };
    let gold = Vec::from_iter(sentences.iter().map(gold));
    let part_len = sentences.len().div_ceil(PARTS).max(1);
    let lexicon_without = |part: usize| {
        let others = gold.chunks(part_len).enumerate().filter(|&(other, _)| other != part);
        let words = others.flat_map(|(_, sentences)| sentences).flatten();
        lexicon(words.filter_map(|&(word, tag)| Some(Occurrence { word, tag: tag? })).collect())
    };
    let mut examples = Vec::new();
    for (part, own) in sentences.chunks(part_len).enumerate() {
        let lexicon = lexicon_without(part);
        examples.extend(own.iter().map(|sentence| items(&sentence.words, Lookup(&lexicon))));
    }
    let examples = Vec::from_iter(examples.into_iter().zip(&gold));

    let mut learner = Learner::new(REGIME, gold.iter().map(Vec::len).sum(), settings.seed);
    let mut scores = perceptron::scores(tags.names.len());
    let all = 0..tags.pairs.len();
    run_epochs(run, &examples, settings, &mut |(items, gold), _| {
        walk(&mut items.clone(), |index, features| {
            learner.score(features, &mut scores);
            if let (_, Some(right)) = gold[index]
                && let Some(wrong) = tags.best(all.clone().filter(|&tag| tag != right), &scores)
                && learner.is_unsure(tags.score(right, &scores), tags.score(wrong, &scores))
            {
                for (right, wrong) in tags.pairs[right].into_iter().zip(tags.pairs[wrong]) {
                    learner.update(right, wrong);
                }
            }
            tags.best(all.clone(), &scores).unwrap_or(0)
        });
    })?;
    Ok(Trained { weights: learner.finish(), lexicon: lexicon_without(PARTS) })
}
