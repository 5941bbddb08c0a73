//! Learns where a treebank cuts its text into tokens and words, and which tokens it respells.

use std::collections::BTreeMap;

use super::counting::commonest;
use super::perceptron::{Learner, Regime, run_epochs};
use crate::annotator::Settings;
use crate::annotator::segmenter::{NOTHING, TOKENS, Tables, runs, walk};
use crate::annotator::traits::{self, plain};
use crate::run::Run;
use crate::run::error::Result;
use crate::store::lookup::Lookup;
use crate::text::conllu::{Sentence, Token};

pub const REGIME: Regime = Regime { weights: 1_000_000, margin: 20, dropout: 25 };

/// The third class of the segmenter: two words of one token meet here.
const WORDS: usize = 2;

pub struct Trained {
    pub tables: Tables,
    pub weights: Vec<i8>,
    pub contractions: Vec<u64>,
}

/// A sentence's text, and the class of each byte offset at which words meet.
fn cuts(sentence: &Sentence) -> (String, BTreeMap<usize, usize>) {
    let mut cuts = BTreeMap::new();
    let mut at = 0;
    for token in sentence.tokens() {
        let mut end = at;
        if token.is_concatenated() {
            for word in token.words {
                end += word.form.len();
                cuts.insert(end, WORDS);
            }
        }
        cuts.insert(at + token.form.len(), TOKENS);
        at += token.form.len() + usize::from(!token.is_glued());
    }
    (sentence.text(), cuts)
}

fn is_between_letters(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at_checked(at).unwrap_or_default();
    before.ends_with(char::is_alphabetic)
        && after.starts_with(char::is_alphabetic)
        && after.chars().nth(1).map(plain) != Some('\'')
}

pub fn train(
    run: &Run,
    sentences: &[Sentence],
    words: usize,
    settings: Settings,
) -> Result<Trained> {
    let examples = Vec::from_iter(sentences.iter().map(cuts));
    let inside = examples
        .iter()
        .flat_map(|(text, cuts)| cuts.keys().filter(|&&at| is_between_letters(text, at)));
    let cuts_letters = inside.count() * 100 > words;
    let mut learner = Learner::new(REGIME, words, settings.seed);
    let mut units = Vec::new();
    let mut scores = [0; 16];
    run_epochs(run, &examples, settings, &mut |(text, cuts), _| {
        for (run, next) in runs(text) {
            let start = run.as_ptr().addr() - text.as_ptr().addr();
            let decide = |at, features: &[u64; 24]| {
                let right = cuts.get(&(start + at)).copied().unwrap_or(NOTHING);
                learner.score(features, &mut scores);
                learner.correct(&scores, 0..3, |class| class == right);
                right
            };
            walk(run, next, cuts_letters, &mut units, decide, |_, _| {});
        }
    })?;

    let parts = |token: &Token| match token.words.len() {
        1 => Vec::new(),
        _ => Vec::from_iter(
            token.words.iter().map(|word| String::from_iter(word.form.chars().map(plain))),
        ),
    };
    let tokens = sentences.iter().flat_map(Sentence::tokens);
    let mut usual =
        commonest(tokens.clone().map(|token| (traits::word(token.form), parts(&token))));
    // `lets` is a word of its own, and `plumbers` was a typo. To leave such tokens whole does less harm.
    let mut uses = BTreeMap::<u64, [usize; 2]>::new();
    for token in tokens {
        let [whole, cut] = uses.entry(traits::word(token.form)).or_default();
        if token.words.len() > 1 { *cut += 1 } else { *whole += 1 }
    }
    usual.retain(|token, parts| {
        let [whole, cut] = uses[token];
        !parts.is_empty() && (cut >= 4 + 9 * whole || traits::word(&parts.concat()) != *token)
    });
    let contractions = Lookup::slots(&usual.keys().copied().zip(0..).collect());
    let tables = Tables { cuts_letters, contractions: usual.into_values().collect() };
    Ok(Trained { tables, weights: learner.finish(), contractions })
}
