//! What the parser sees, after Zhang and Nivre (2011). `a`, `b` and `c` are the top of the stack
//! from below, and `n`, `o` and `p` the next words.

use super::state::{Node, State};
use crate::annotator::traits::all;

fn distance(from: usize, to: usize) -> u64 {
    match from.abs_diff(to) {
        near @ ..5 => near as u64,
        5..10 => 5,
        _ => 6,
    }
}

/// A word's two outermost dependents on the left, and then on the right.
fn dependents<'a>(state: &'a State, node: &Node) -> [&'a Node; 4] {
    let [first, second] = node.left.outer;
    let [last, before_last] = node.right.outer;
    [first, second, last, before_last].map(|index| state.node(index))
}

pub fn of_move(state: &State) -> [u64; 72] {
    let [a, b, c] = [2, 1, 0].map(|depth| state.node(state.stacked(depth)));
    let [n, o, p] = [0, 1, 2].map(|ahead| state.node(state.next + ahead));
    let [bl, bl2, br, br2] = dependents(state, b);
    let [cl, cl2, cr, cr2] = dependents(state, c);
    let [nl, nl2, ..] = dependents(state, n);
    let bc = distance(state.stacked(1), state.stacked(0));
    let cn = distance(state.stacked(0), state.next);
    let before_c = state.node(state.stacked(0).wrapping_sub(1));
    let after_b = state.node(state.stacked(1) + 1);
    let before_n = state.node(state.next.wrapping_sub(1));
    let label = |node: &Node| node.label as u64;
    [
        b.word,
        c.word,
        n.word,
        o.word,
        all!(b.word, b.tag),
        all!(c.word, c.tag),
        all!(n.word, n.tag),
        all!(o.word, o.tag),
        all!(p.word, p.tag),
        // Pairs that a move could join.
        all!(c.tag, n.tag),
        all!(c.word, n.word),
        all!(c.word, n.tag),
        all!(c.tag, n.word),
        all!(b.tag, c.tag),
        all!(b.word, c.word),
        all!(b.word, c.tag),
        all!(b.tag, c.word),
        all!(b.suffix, b.universal, c.universal),
        all!(c.suffix, c.universal, n.universal),
        all!(c.universal, n.suffix, n.universal),
        // Runs of tags.
        all!(n.tag, o.tag),
        all!(n.tag, o.tag, p.tag),
        all!(c.tag, n.tag, o.tag),
        all!(b.tag, c.tag, n.tag),
        all!(a.tag, b.tag, c.tag),
        all!(b.universal, c.universal, n.universal),
        all!(a.universal, b.universal, c.universal, n.universal),
        all!(b.universal, c.universal, n.universal, o.universal),
        all!(c.universal, n.universal, o.universal, p.universal),
        all!(b.universal, c.word, n.universal),
        all!(b.universal, c.universal, n.word),
        all!(c.universal, n.word, o.universal),
        all!(c.universal, n.universal, o.word),
        all!(before_c.tag, c.tag, n.universal),
        all!(b.tag, after_b.tag, c.universal),
        all!(c.universal, before_n.tag, n.tag),
        // Distances.
        all!(c.tag, n.tag, cn),
        all!(c.word, cn),
        all!(n.word, cn),
        all!(b.tag, c.tag, bc),
        all!(b.word, bc),
        all!(c.word, bc),
        // Dependents so far.
        all!(c.tag, c.left.count, c.right.count),
        all!(b.tag, b.left.count, b.right.count),
        all!(c.tag, c.left.labels),
        all!(c.tag, c.right.labels),
        all!(b.tag, b.left.labels),
        all!(b.tag, b.right.labels),
        all!(n.tag, n.left.labels),
        all!(c.word, c.right.labels),
        all!(b.word, b.right.labels),
        all!(c.universal, c.left.labels, n.universal, n.left.labels),
        all!(b.universal, c.universal, c.left.labels),
        all!(b.universal, b.left.labels, c.universal, c.left.labels),
        all!(c.tag, label(cl), label(cl2)),
        all!(c.tag, label(cr), label(cr2)),
        all!(b.tag, label(bl), label(bl2)),
        all!(b.tag, label(br), label(br2)),
        all!(n.tag, label(nl), label(nl2)),
        all!(c.tag, n.tag, label(nl)),
        all!(c.tag, label(cl), n.tag),
        all!(c.tag, label(cr), n.tag),
        all!(b.tag, c.tag, label(cl)),
        all!(b.tag, label(br), c.tag),
        // A phrase is known by its first function word.
        all!(cl.word, c.universal),
        all!(b.word, cl.word),
        all!(b.tag, cl.word, c.universal),
        all!(cl.word, c.word, b.universal),
        all!(c.universal, nl.word, n.universal),
        all!(cl.word, c.universal, n.tag),
        all!(bl.word, b.universal, cl.word, c.universal),
        all!(cl2.word, cr.word, c.universal),
    ]
}

pub fn of_label(state: &State, head_index: usize, index: usize) -> [u64; 28] {
    let head = state.node(head_index);
    let dependent = state.node(index);
    let [first, second, last, _] = dependents(state, dependent);
    let side = u64::from(index < head_index);
    let before = state.node(index.wrapping_sub(1));
    let after = state.node(index + 1);
    let pair = all!(head.universal, dependent.universal, side);
    let siblings = if side == 1 { head.left } else { head.right };
    [
        pair,
        all!(dependent.word, side),
        all!(dependent.tag, side),
        all!(dependent.suffix, dependent.universal, side),
        all!(head.word, side),
        all!(head.tag, dependent.tag, side),
        all!(head.word, dependent.tag, side),
        all!(head.tag, dependent.word, side),
        all!(head.word, dependent.word),
        all!(head.suffix, pair),
        all!(pair, distance(head_index, index)),
        all!(pair, dependent.left.labels),
        all!(pair, dependent.right.labels),
        all!(dependent.tag, dependent.left.labels, side),
        all!(pair, head.left.labels),
        all!(head.tag, dependent.universal, siblings.labels, side),
        all!(pair, state.node(siblings.outer[0]).word),
        all!(pair, first.word),
        all!(head.word, first.word),
        all!(dependent.word, first.word),
        all!(first.tag, second.tag, dependent.tag, side),
        all!(second.word, dependent.universal),
        all!(last.word, dependent.universal),
        all!(pair, before.tag),
        all!(pair, after.tag),
        all!(pair, state.node(head_index.wrapping_sub(1)).tag, state.node(head_index + 1).tag),
        all!(pair, state.node(state.next + side as usize).tag),
        all!(dependent.word, after.word),
    ]
}
