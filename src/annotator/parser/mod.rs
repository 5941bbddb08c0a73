//! A greedy dependency parser. One perceptron chooses each move, and another labels each arc.

mod features;
pub(super) mod state;

use std::collections::BTreeSet;

use self::state::{Oracle, SHIFT, State};
use super::Settings;
use super::perceptron::{self, Learner, MAX_CLASSES, Regime, Weights, best};
use super::tagger::{Item, Tags};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::text::conllu::{Sentence, Word};

pub const MOVES: Regime = Regime { weights: 18_000_000, margin: 40, dropout: 50 };
pub const LABELS: Regime = Regime { weights: 4_000_000, margin: 20, dropout: 50 };

#[derive(Clone, Copy)]
pub struct Parser<'a> {
    /// `root` is first, and is the label of the root alone.
    pub relations: &'a [String],
    pub moves: Weights<'a>,
    pub labels: Weights<'a>,
}

pub struct Trained {
    pub relations: Vec<String>,
    pub moves: Vec<i8>,
    pub labels: Vec<i8>,
}

/// Makes moves until the tree is whole. `label` gets an arc's features, its head and its dependent.
fn walk(
    state: &mut State,
    mut choose: impl FnMut(&State) -> Option<usize>,
    mut label: impl FnMut(&[u64; 28], usize, usize) -> Option<usize>,
) {
    while let Some(step) = choose(state) {
        if step == SHIFT {
            state.shift();
            continue;
        }
        let (head, dependent) = state.arc(step);
        let features = (head != state.root()).then(|| features::of_label(state, head, dependent));
        state.attach(
            step,
            features.and_then(|features| label(&features, head, dependent)).unwrap_or(0),
        );
    }
}

impl<'a> Parser<'a> {
    pub fn parse(self, items: &[Item], tags: &Tags, words: &mut [Word<'a>]) {
        let (mut state, mut scores) =
            (State::new(items, tags), perceptron::scores(self.relations.len()));
        let choose = |state: &State| {
            let mut scores = [0; 16];
            if state.moves().count() > 1 {
                self.moves.score(&features::of_move(state), &mut scores);
            }
            best(state.moves(), |step| scores[step])
        };
        walk(&mut state, choose, |features, _, _| {
            self.labels.score(features, &mut scores);
            best(1..self.relations.len(), |label| scores[label])
        });
        for (word, node) in words.iter_mut().zip(&state.nodes) {
            word.head = Some(if node.head == state.root() { 0 } else { node.head as u32 + 1 });
            (word.relation, word.enhanced) = (&self.relations[node.label], "");
        }
    }
}

fn relations(trees: &[(&Sentence, Vec<Item>)]) -> Result<Vec<String>> {
    let words = trees.iter().flat_map(|tree| &tree.0.words).filter(|word| word.head != Some(0));
    let mut names = BTreeSet::from_iter(words.map(|word| word.relation));
    names.retain(|name| !name.is_empty() && *name != "root");
    if names.len() >= MAX_CLASSES {
        return Err(Error::data(format!("the treebank has {} relations", names.len()))
            .remedy(format!("its eighth column may have {} at most", MAX_CLASSES - 1)));
    }
    let unknown = names.is_empty().then_some("dep");
    Ok(["root"].into_iter().chain(names).chain(unknown).map(str::to_owned).collect())
}

/// Each tree comes with tags as a tagger that never saw it gives them.
pub fn train(
    run: &Run,
    trees: &[(&Sentence, Vec<Item>)],
    tags: &Tags,
    settings: Settings,
) -> Result<Trained> {
    let (relations, words) = (relations(trees)?, trees.iter().map(|tree| tree.1.len()).sum());
    let [mut moves, mut labels] =
        [MOVES, LABELS].map(|regime| Learner::new(regime, words, settings.seed));
    let mut scores = perceptron::scores(relations.len());
    perceptron::train(run, trees, (settings.epochs, settings.seed), |(tree, items), epoch| {
        let place = |word: &Word| word.head.and_then(|head| (head as usize).checked_sub(1));
        let heads =
            Vec::from_iter(tree.words.iter().map(|word| place(word).unwrap_or(items.len())));
        let mut oracle = Oracle::new(&heads);
        let choose = |state: &State| {
            let (mut scores, least) =
                ([0; 16], state.moves().map(|step| oracle.cost(state, step)).min()?);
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
                    relations.iter().position(|name| name == tree.words[dependent].relation);
                labels.correct(&scores, 1..relations.len(), |label| Some(label) == right);
            }
            best(1..relations.len(), |label| scores[label])
        });
    })?;
    Ok(Trained { relations, moves: moves.finish(), labels: labels.finish() })
}
