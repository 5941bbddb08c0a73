//! The arc-hybrid transition system (Kuhlmann et al. 2011), with the root after the last word. The
//! root can take a word only when no other is left, so any moves give a single tree.

use crate::annotator::tagger::{Item, Tags};

/// The moves, which are also a perceptron's classes.
pub const SHIFT: usize = 0;
/// The top of the stack becomes a dependent of the next word.
pub const LEFT: usize = 1;
/// It becomes a dependent of the word below it.
pub const RIGHT: usize = 2;

/// A word's dependents on one side.
#[derive(Clone, Copy)]
pub struct Side {
    /// The outermost, and the one before it.
    pub outer: [usize; 2],
    pub count: u64,
    /// A bit for each of their labels.
    pub labels: u64,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub word: u64,
    pub suffix: u64,
    pub tag: u64,
    pub universal: u64,
    pub head: usize,
    pub label: usize,
    pub left: Side,
    pub right: Side,
}

#[derive(Clone)]
pub struct State {
    /// The words, the root, and a node that stands for none.
    pub nodes: Vec<Node>,
    pub stack: Vec<usize>,
    pub next: usize,
}

impl State {
    pub fn new(items: &[Item], tags: &Tags) -> Self {
        let side = Side { outer: [items.len() + 1; 2], count: 0, labels: 0 };
        let node = |word, suffix, tag, universal| Node {
            word,
            suffix,
            tag,
            universal,
            head: 0,
            label: 0,
            left: side,
            right: side,
        };
        let words = items.iter().map(|&Item { traits, tag, .. }| {
            node(traits.word, traits.suffixes[2], tag as u64, tags.pairs[tag][0] as u64)
        });
        let nodes = words.chain([1000, 1001].map(|mark| node(mark, mark, mark, mark))).collect();
        Self { nodes, stack: Vec::new(), next: 0 }
    }

    pub fn root(&self) -> usize {
        self.nodes.len() - 2
    }

    /// The place of the word this far down the stack.
    #[inline]
    pub fn stacked(&self, depth: usize) -> usize {
        self.stack.iter().rev().nth(depth).copied().unwrap_or(self.root() + 1)
    }

    /// The node at this place, or none.
    #[inline]
    pub fn node(&self, place: usize) -> &Node {
        &self.nodes[place.min(self.root() + 1)]
    }

    /// None are left once the tree is whole.
    pub fn moves(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let (has_words, depth) = (self.next < self.root(), self.stack.len());
        let allowed = [has_words, depth == 1 || depth > 1 && has_words, depth > 1];
        [SHIFT, LEFT, RIGHT].into_iter().filter(move |&step| allowed[step])
    }

    /// The head and the dependent that a move other than a shift joins.
    pub fn arc(&self, step: usize) -> (usize, usize) {
        (if step == LEFT { self.next } else { self.stacked(1) }, self.stacked(0))
    }

    pub fn shift(&mut self) {
        self.stack.push(self.next);
        self.next += 1;
    }

    pub fn attach(&mut self, step: usize, label: usize) {
        let (head, dependent) = self.arc(step);
        self.stack.pop();
        (self.nodes[dependent].head, self.nodes[dependent].label) = (head, label);
        let head = &mut self.nodes[head];
        let side = if step == LEFT { &mut head.left } else { &mut head.right };
        let (outer, labels) = ([dependent, side.outer[0]], side.labels | 1 << (label % 64));
        *side = Side { outer, count: side.count + 1, labels };
    }
}

/// The dynamic oracle (Goldberg and Nivre 2013): how many right arcs a move would put out of reach.
pub struct Oracle<'a> {
    /// Each word's right head, as a place in the state.
    heads: &'a [usize],
    /// For each node, its right dependents that are still to come, and those on the stack.
    coming: Vec<usize>,
    stacked: Vec<usize>,
    is_stacked: Vec<bool>,
}

impl<'a> Oracle<'a> {
    pub fn new(heads: &'a [usize]) -> Self {
        let (mut coming, len) = (vec![0; heads.len() + 1], heads.len() + 1);
        heads.iter().for_each(|&head| coming[head] += 1);
        Self { heads, coming, stacked: vec![0; len], is_stacked: vec![false; len] }
    }

    pub fn cost(&self, state: &State, step: usize) -> usize {
        let (top, next) = (state.stacked(0), state.next);
        let head = self.heads[if step == SHIFT { next } else { top }];
        // Only the word at the bottom of the stack can still become the root.
        let (is_root, depth) = (head == state.root(), state.stack.len());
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

    /// To be called before the state makes this move.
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
