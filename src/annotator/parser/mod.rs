//! A greedy dependency parser. One perceptron chooses each move, and another labels each arc.

pub mod features;
pub mod state;

use self::state::{SHIFT, State};
use super::perceptron::{self, Weights, best};
use super::tagger::{Item, Tags};
use crate::text::conllu::Word;

#[derive(Clone, Copy)]
pub struct Parser<'a> {
    /// The names of the relations. `root` is first, and labels only the arc to the root.
    pub relations: &'a [String],
    pub moves: Weights<'a>,
    pub labels: Weights<'a>,
}

/// Makes moves until the tree is whole. `label` gets an arc's features, its head and its dependent.
pub fn walk(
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
        let mut relation = 0;
        if head != state.root() {
            let features = features::of_label(state, head, dependent);
            relation = label(&features, head, dependent).unwrap_or(0);
        }
        state.attach(step, relation);
    }
}

impl<'a> Parser<'a> {
    pub fn parse(self, items: &[Item], tags: &Tags, words: &mut [Word<'a>]) {
        let mut state = State::new(items, tags);
        let mut scores = perceptron::scores(self.relations.len());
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
            word.relation = &self.relations[node.label];
            word.enhanced = "";
        }
    }
}
