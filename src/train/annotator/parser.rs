//! Trains the dependency parser's two perceptrons, one for moves and one for labels.

use std::collections::BTreeSet;

use super::oracle::Oracle;
use super::perceptron::{Learner, Regime, run_epochs};
use crate::annotator::Settings;
use crate::annotator::parser::state::State;
use crate::annotator::parser::{features, walk};
use crate::annotator::perceptron::{self, MAX_CLASSES, best};
use crate::annotator::tagger::{Item, Tags};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::text::conllu::{Sentence, Word};

pub const MOVES: Regime = Regime { weights: 18_000_000, margin: 40, dropout: 50 };
pub const LABELS: Regime = Regime { weights: 4_000_000, margin: 20, dropout: 50 };

/// A sentence of the treebank that is a single tree.
pub struct Tree<'a> {
    pub sentence: &'a Sentence<'a>,
    /// Its words, as a tagger that never saw the sentence tags them.
    pub items: Vec<Item>,
}

pub struct Trained {
    pub relations: Vec<String>,
    pub moves: Vec<i8>,
    pub labels: Vec<i8>,
}

fn relations(trees: &[Tree]) -> Result<Vec<String>> {
    let words =
        trees.iter().flat_map(|tree| &tree.sentence.words).filter(|word| word.head != Some(0));
    let mut names = BTreeSet::from_iter(words.map(|word| word.relation));
    names.retain(|name| !name.is_empty() && *name != "root");
    if names.len() >= MAX_CLASSES {
        return Err(Error::data(format!("the treebank has {} relations", names.len()))
            .remedy(format!("its eighth column may have {} at most", MAX_CLASSES - 1)));
    }
    if names.is_empty() {
        names.insert("dep");
    }
    Ok(["root"].into_iter().chain(names).map(str::to_owned).collect())
}

pub fn train(run: &Run, trees: &[Tree], tags: &Tags, settings: Settings) -> Result<Trained> {
    let relations = relations(trees)?;
    let words = trees.iter().map(|tree| tree.items.len()).sum();
    let [mut moves, mut labels] =
        [MOVES, LABELS].map(|regime| Learner::new(regime, words, settings.seed));
    let mut scores = perceptron::scores(relations.len());
    run_epochs(run, trees, settings, &mut |Tree { sentence, items }, epoch| {
        let head_index = |word: &Word| word.head.and_then(|head| (head as usize).checked_sub(1));
        let heads = Vec::from_iter(
            sentence.words.iter().map(|word| head_index(word).unwrap_or(items.len())),
        );
        let mut oracle = Oracle::new(&heads);
        let choose = |state: &State| {
            let mut scores = [0; 16];
            let least = state.moves().map(|step| oracle.cost(state, step)).min()?;
            let is_right = |step| oracle.cost(state, step) == least;
            if state.moves().count() > 1 {
                moves.score(&features::of_move(state), &mut scores);
                moves.correct(&scores, state.moves(), is_right);
            }
            // After the first epoch it follows its own mistakes, and so learns to recover.
            let step = best(state.moves().filter(|&step| epoch > 0 || is_right(step)), |step| {
                scores[step]
            })?;
            oracle.follow(state, step);
            Some(step)
        };
        walk(&mut State::new(items, tags), choose, |features, head, dependent| {
            labels.score(features, &mut scores);
            if heads[dependent] == head {
                let right =
                    relations.iter().position(|name| name == sentence.words[dependent].relation);
                labels.correct(&scores, 1..relations.len(), |label| Some(label) == right);
            }
            best(1..relations.len(), |label| scores[label])
        });
    })?;
    Ok(Trained { relations, moves: moves.finish(), labels: labels.finish() })
}
