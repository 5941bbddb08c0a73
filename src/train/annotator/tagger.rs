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
    /// Also returns how many specific tags were too rare to have room.
    pub fn of(sentences: &[Sentence]) -> Result<(Self, usize)> {
        let mut counts = BTreeMap::<_, usize>::new();
        for word in sentences.iter().flat_map(|s| &s.words).filter(|word| !word.upos.is_empty()) {
            *counts.entry((word.upos, word.xpos)).or_default() += 1;
        }
        let mut universal = Vec::from_iter(counts.keys().map(|pair| pair.0));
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
            pairs.retain(|pair| !pair.1.is_empty());
            pairs.truncate(MAX_TAGS - universal.len());
            pairs.extend(universal.iter().map(|&upos| (upos, "")));
        }
        let dropped = counts.keys().filter(|pair| !pairs.contains(pair)).count();
        let mut specific = Vec::from_iter(pairs.iter().map(|pair| pair.1));
        specific.sort_unstable();
        specific.dedup();
        let place = |names: &[&str], name| names.partition_point(|other| *other < name);
        let places =
            |&(upos, xpos): &_| [place(&universal, upos), universal.len() + place(&specific, xpos)];
        let names = universal.iter().chain(&specific).map(|&name| name.to_owned()).collect();
        Ok((Self { names, pairs: pairs.iter().map(places).collect() }, dropped))
    }

    /// A training word's tag.
    pub fn find(&self, word: &Word) -> Option<usize> {
        let with = |xpos| (0..self.pairs.len()).find(|&tag| self.name(tag) == [word.upos, xpos]);
        with(word.xpos).or_else(|| with(""))
    }
}

/// `tagged` has words with their tags.
fn lexicon(tagged: impl Iterator<Item = (u64, usize)>) -> Vec<u64> {
    let mut seen = Vec::from_iter(tagged);
    seen.sort_unstable();
    let entry = |uses: &[(u64, usize)]| {
        let tags = uses.chunk_by(|a, b| a == b);
        let commonest =
            tags.clone().rev().max_by_key(|same| same.len()).map_or(0, |same| same[0].1);
        let usual = tags.filter(|same| same.len() * 20 >= uses.len());
        let set = usual.fold(EMPTY, |hash, same| join(hash, same[0].1 as u64));
        (uses[0].0, (set >> 48 << 8) as usize | (commonest + 1))
    };
    Lookup::slots(&seen.chunk_by(|a, b| a.0 == b.0).map(entry).collect())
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
    let (gold, part_len) =
        (Vec::from_iter(sentences.iter().map(gold)), sentences.len().div_ceil(PARTS).max(1));
    let lexicon_without = |part: usize| {
        let others = gold.chunks(part_len).enumerate().filter(|other| other.0 != part);
        lexicon(
            others
                .flat_map(|other| other.1)
                .flatten()
                .filter_map(|&(word, tag)| Some((word, tag?))),
        )
    };
    let mut examples = Vec::new();
    for (part, own) in sentences.chunks(part_len).enumerate() {
        let lexicon = lexicon_without(part);
        examples.extend(own.iter().map(|sentence| items(&sentence.words, Lookup(&lexicon))));
    }
    let examples = Vec::from_iter(examples.into_iter().zip(&gold));

    let mut learner = Learner::new(REGIME, gold.iter().map(Vec::len).sum(), settings.seed);
    let (mut scores, all) = (perceptron::scores(tags.names.len()), 0..tags.pairs.len());
    run_epochs(run, &examples, settings, &mut |(items, gold), _| {
        walk(&mut items.clone(), |at, features| {
            learner.score(features, &mut scores);
            if let Some(right) = gold[at].1
                && let Some(wrong) = tags.best(all.clone().filter(|&tag| tag != right), &scores)
                && learner.is_unsure(tags.score(right, &scores), tags.score(wrong, &scores))
            {
                (0..2).for_each(|part| {
                    learner.update(tags.pairs[right][part], tags.pairs[wrong][part])
                });
            }
            tags.best(all.clone(), &scores).unwrap_or(0)
        });
    })?;
    Ok(Trained { weights: learner.finish(), lexicon: lexicon_without(PARTS) })
}
