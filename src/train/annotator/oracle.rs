//! Tells the parser in training which of its moves still lead to the best reachable tree.

use crate::annotator::parser::state::{LEFT, SHIFT, State};

/// The dynamic oracle (Goldberg and Nivre 2013): how many right arcs a move would put out of reach.
pub struct Oracle<'a> {
    /// Each word's correct head, as an index in the state.
    heads: &'a [usize],
    /// For each node, its right dependents that are still to come, and those on the stack.
    coming: Vec<usize>,
    stacked: Vec<usize>,
    is_stacked: Vec<bool>,
}

impl<'a> Oracle<'a> {
    pub fn new(heads: &'a [usize]) -> Self {
        let mut coming = vec![0; heads.len() + 1];
        let len = heads.len() + 1;
        for &head in heads {
            coming[head] += 1;
        }
        Self { heads, coming, stacked: vec![0; len], is_stacked: vec![false; len] }
    }

    pub fn cost(&self, state: &State, step: usize) -> usize {
        let top = state.stacked(0);
        let next = state.next;
        let head = self.heads[if step == SHIFT { next } else { top }];
        // Only the word at the bottom of the stack can still become the root.
        let is_root = head == state.root();
        let depth = state.stack.len();
        let (dependents, loses_head) = match step {
            SHIFT => {
                (self.stacked[next], is_root && depth > 0 || self.is_stacked[head] && head != top)
            }
            LEFT => (
                self.coming[top],
                head > next && !(is_root && depth > 1) || head == state.stacked(1),
            ),
            _ => (self.coming[top], head >= next && !is_root),
        };
        dependents + usize::from(loses_head)
    }

    /// Takes note of a move. It must be called before the state makes that move.
    pub fn follow(&mut self, state: &State, step: usize) {
        let word = if step == SHIFT { state.next } else { state.stacked(0) };
        let head = self.heads[word];
        self.is_stacked[word] = step == SHIFT;
        if step == SHIFT {
            self.coming[head] -= 1;
            self.stacked[head] += 1;
        } else {
            self.stacked[head] -= 1;
        }
    }
}
