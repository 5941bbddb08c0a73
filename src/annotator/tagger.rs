//! Tags words from left to right. A tag is a universal and a specific one together, and its score
//! is the sum of theirs.

use serde::{Deserialize, Serialize};

use super::perceptron::{self, Weights, best};
use super::traits::{Traits, all};
use crate::store::lookup::Lookup;
use crate::text::conllu::Word;

pub const MAX_TAGS: usize = 255;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tags {
    /// The perceptron's classes: the universal tags, and then the specific ones.
    pub names: Vec<String>,
    /// For each tag, the indices in `names` of its universal and its specific tag.
    pub pairs: Vec<[usize; 2]>,
}

impl Tags {
    #[inline]
    pub fn name(&self, tag: usize) -> [&str; 2] {
        self.pairs[tag].map(|class| &*self.names[class])
    }

    /// Whether a tag agrees with whatever tags the word has already.
    #[inline]
    pub fn agrees(&self, tag: usize, word: &Word) -> bool {
        let mut both = self.name(tag).into_iter().zip([word.upos, word.xpos]);
        both.all(|(name, given)| given.is_empty() || name == given)
    }

    #[inline(always)]
    pub fn score(&self, tag: usize, scores: &[i32]) -> i32 {
        self.pairs[tag].map(|class| scores[class]).iter().sum()
    }

    #[inline(always)]
    pub fn best(&self, tags: impl Iterator<Item = usize>, scores: &[i32]) -> Option<usize> {
        best(tags, |tag| self.score(tag, scores))
    }
}

/// A word, and what is known of its tags.
#[derive(Clone, Copy, Debug, Default)]
pub struct Item {
    pub traits: Traits,
    /// The low byte is the word's commonest tag, counted from 1. Above it is a hash of all the
    /// word's usual tags.
    usual: u64,
    pub tag: usize,
}

#[derive(Clone, Copy)]
pub struct Tagger<'a> {
    pub tags: &'a Tags,
    pub weights: Weights<'a>,
    pub lexicon: Lookup<'a>,
}

/// Tags the words from left to right. `decide` gets a word's index and features, and returns its
/// tag.
#[inline(always)]
pub fn walk(items: &mut [Item], mut decide: impl FnMut(usize, &[u64; 36]) -> usize) {
    let edge = Item { usual: u64::MAX, tag: MAX_TAGS, ..Item::default() };
    for index in 0..items.len() {
        let [a, b, it, d, e] = [-2, -1, 0, 1, 2]
            .map(|offset| items.get(index.wrapping_add_signed(offset)).unwrap_or(&edge));
        let Traits { exact, word, prefixes, suffixes, shape, initial } = it.traits;
        let ta = a.tag as u64;
        let tb = b.tag as u64;
        let next = d.usual & 0xff;
        let after_next = e.usual & 0xff;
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
            all!(initial, suffixes[1], u64::from(index == 0)),
            all!(initial, it.usual, u64::from(index == 0)),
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
        items[index].tag = decide(index, &features);
    }
}

pub fn items(words: &[Word], lexicon: Lookup) -> Vec<Item> {
    let item = |word: &Word| {
        let traits = Traits::of(&word.form);
        Item { traits, usual: lexicon.get(traits.word).unwrap_or(0) as u64, tag: 0 }
    };
    words.iter().map(item).collect()
}

impl Tagger<'_> {
    /// Tags a sentence. A tag that a word has already is kept if the treebank knows it.
    pub fn tag(self, words: &[Word]) -> Vec<Item> {
        let mut items = items(words, self.lexicon);
        let mut scores = perceptron::scores(self.tags.names.len());
        let all = 0..self.tags.pairs.len();
        walk(&mut items, |index, features| {
            self.weights.score(features, &mut scores);
            let agrees = |&tag: &usize| self.tags.agrees(tag, &words[index]);
            let is_tagged = !words[index].tag().is_empty();
            let agreeing =
                if is_tagged { self.tags.best(all.clone().filter(agrees), &scores) } else { None };
            agreeing.or_else(|| self.tags.best(all.clone(), &scores)).unwrap_or(0)
        });
        items
    }
}
