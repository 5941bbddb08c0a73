//! The arc-hybrid transition system (Kuhlmann et al. 2011), with the root after the last word. The
//! root can take a word only when no other is left, so any moves give a single tree.

use crate::annotator::tagger::{Item, Tags};

/// The moves, which are also a perceptron's classes.
pub const SHIFT: usize = 0;
/// The top of the stack becomes a dependent of the next word.
pub const LEFT: usize = 1;
/// The top of the stack becomes a dependent of the word below it.
pub const RIGHT: usize = 2;

/// A word's dependents on one side.
#[derive(Clone, Copy)]
pub struct Side {
    /// The indices of the outermost dependent and of the one before it.
    pub outer: [usize; 2],
    pub count: u64,
    /// A bit for each label that one of the dependents has.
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

    /// The index of the word this far down the stack.
    #[inline]
    pub fn stacked(&self, depth: usize) -> usize {
        self.stack.iter().rev().nth(depth).copied().unwrap_or(self.root() + 1)
    }

    /// The node at this index. Past the root it is the node that stands for none.
    #[inline]
    pub fn node(&self, index: usize) -> &Node {
        &self.nodes[index.min(self.root() + 1)]
    }

    /// The moves that are allowed now. There are none once the tree is whole.
    pub fn moves(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let has_words = self.next < self.root();
        let depth = self.stack.len();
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
        self.nodes[dependent].head = head;
        self.nodes[dependent].label = label;
        let head = &mut self.nodes[head];
        let side = if step == LEFT { &mut head.left } else { &mut head.right };
        let outer = [dependent, side.outer[0]];
        let labels = side.labels | 1 << (label % 64);
        *side = Side { outer, count: side.count + 1, labels };
    }
}
