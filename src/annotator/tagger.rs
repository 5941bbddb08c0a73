//! Tags words from left to right. A tag is a universal and a specific one together, and its score
//! is the sum of theirs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Settings;
use super::perceptron::{self, Learner, Regime, Weights, best};
use super::traits::{Traits, all};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::store::lookup::{EMPTY, Lookup, join};
use crate::text::conllu::{Sentence, Word};

pub const REGIME: Regime = Regime { weights: 5_000_000, margin: 20, dropout: 50 };
const MAX_TAGS: usize = 255;
const MAX_UNIVERSAL: usize = 64;
/// In training, a word's usual tags are counted in the other parts of the treebank alone, so that
/// they are as often missing as in new text.
const PARTS: usize = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tags {
    /// The perceptron's classes: the universal tags, and then the specific ones.
    pub names: Vec<String>,
    /// Each tag's two places in `names`.
    pub pairs: Vec<[usize; 2]>,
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

    #[inline]
    pub fn name(&self, tag: usize) -> [&str; 2] {
        self.pairs[tag].map(|place| &*self.names[place])
    }

    /// Whether a tag has all that is known of a word's.
    #[inline]
    pub fn agrees(&self, tag: usize, word: &Word) -> bool {
        let mut both = self.name(tag).into_iter().zip([word.upos, word.xpos]);
        both.all(|(name, given)| given.is_empty() || name == given)
    }

    /// A training word's tag.
    pub fn find(&self, word: &Word) -> Option<usize> {
        let with = |xpos| (0..self.pairs.len()).find(|&tag| self.name(tag) == [word.upos, xpos]);
        with(word.xpos).or_else(|| with(""))
    }

    #[inline(always)]
    fn score(&self, tag: usize, scores: &[i32]) -> i32 {
        self.pairs[tag].map(|class| scores[class]).iter().sum()
    }

    #[inline(always)]
    fn best(&self, tags: impl Iterator<Item = usize>, scores: &[i32]) -> Option<usize> {
        best(tags, |tag| self.score(tag, scores))
    }
}

/// A word, and what is known of its tags.
#[derive(Clone, Copy, Debug, Default)]
pub struct Item {
    pub traits: Traits,
    /// Its commonest tag, from 1, in the low byte, and above that a hash of all its usual tags.
    usual: u64,
    pub tag: usize,
}

#[derive(Clone, Copy)]
pub struct Tagger<'a> {
    pub tags: &'a Tags,
    pub weights: Weights<'a>,
    pub lexicon: Lookup<'a>,
}

pub struct Trained {
    pub weights: Vec<i8>,
    pub lexicon: Vec<u64>,
}

/// `decide` gets a word's place and features, and gives its tag.
#[inline(always)]
fn walk(items: &mut [Item], mut decide: impl FnMut(usize, &[u64; 36]) -> usize) {
    let edge = Item { usual: u64::MAX, tag: MAX_TAGS, ..Item::default() };
    for at in 0..items.len() {
        let [a, b, it, d, e] = [-2, -1, 0, 1, 2]
            .map(|offset| items.get(at.wrapping_add_signed(offset)).unwrap_or(&edge));
        let Traits { exact, word, prefixes, suffixes, shape, initial } = it.traits;
        let (ta, tb, next, after_next) =
            (a.tag as u64, b.tag as u64, d.usual & 0xff, e.usual & 0xff);
        let features = [
            exact,
            word,
            shape,
            it.usual,
            prefixes[0],
            prefixes[1],
            prefixes[2],
            prefixes[3],
            suffixes[0],
            suffixes[1],
            suffixes[2],
            suffixes[3],
            suffixes[4],
            all!(initial, suffixes[1], u64::from(at == 0)),
            all!(initial, it.usual, u64::from(at == 0)),
            all!(b.traits.initial, initial, d.traits.initial, u64::from(it.usual == 0)),
            tb,
            all!(ta, tb),
            all!(tb, word),
            all!(tb, it.usual),
            all!(tb, suffixes[1]),
            all!(tb, next),
            all!(tb, it.usual, next),
            a.traits.word,
            b.traits.word,
            d.traits.word,
            e.traits.word,
            all!(b.traits.word, word),
            all!(word, d.traits.word),
            all!(d.traits.shape, d.traits.suffixes[1]),
            d.usual,
            all!(next, after_next),
            all!(word, next),
            all!(word, next, after_next),
            all!(it.usual, d.traits.word),
            all!(it.usual, b.traits.word),
        ];
        items[at].tag = decide(at, &features);
    }
}

fn items(words: &[Word], lexicon: Lookup) -> Vec<Item> {
    let item = |word: &Word| {
        let traits = Traits::of(&word.form);
        Item { traits, usual: lexicon.get(traits.word).unwrap_or(0) as u64, tag: 0 }
    };
    words.iter().map(item).collect()
}

impl Tagger<'_> {
    /// A tag that a word has already is kept if the treebank knows it.
    pub fn tag(self, words: &[Word]) -> Vec<Item> {
        let (mut items, mut scores) =
            (items(words, self.lexicon), perceptron::scores(self.tags.names.len()));
        let all = 0..self.tags.pairs.len();
        walk(&mut items, |at, features| {
            self.weights.score(features, &mut scores);
            let agrees = |&tag: &usize| self.tags.agrees(tag, &words[at]);
            let agreeing = (!words[at].tag().is_empty())
                .then(|| self.tags.best(all.clone().filter(agrees), &scores));
            agreeing.flatten().or_else(|| self.tags.best(all.clone(), &scores)).unwrap_or(0)
        });
        items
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
        let word = |word: &Word| (super::traits::word(&word.form), tags.find(word));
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
    perceptron::train(run, &examples, (settings.epochs, settings.seed), |(items, gold), _| {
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
