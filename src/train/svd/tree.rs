//! Sums of floats that do not depend on how the work is cut.
//!
//! The terms are a power of two in number, and are added in pairs, then in pairs of pairs, and so on. Any equal,
//! aligned runs of them are subtrees of that sum. So a task can take a run of any such size.

use std::ops::{AddAssign, DerefMut, Range};

use crate::run::error::Result;

/// Cuts `0..terms` into `count` runs. Both are powers of two.
pub fn runs(terms: usize, count: usize) -> impl Iterator<Item = Range<usize>> {
    let len = terms / count;
    (0..count).map(move |run| run * len..(run + 1) * len)
}

/// Adds up a run of terms, and holds one array for each level of the tree meanwhile. `term` may get an array that
/// is no longer needed, to use again.
pub fn sum<T: Copy + AddAssign, A: DerefMut<Target = [T]>>(
    run: Range<usize>,
    mut term: impl FnMut(usize, Option<A>) -> Result<A>,
) -> Result<A> {
    let mut stack = Vec::<A>::new();
    let mut spare = Vec::new();
    for (index, done) in run.zip(1usize..) {
        let mut right = term(index, spare.pop())?;
        for _ in 0..done.trailing_zeros() {
            let mut left = stack.pop().expect("it has a subtree of the same size");
            left.iter_mut().zip(&*right).for_each(|(left, &right)| *left += right);
            spare.push(std::mem::replace(&mut right, left));
        }
        stack.push(right);
    }
    Ok(stack.pop().expect("a run has a term"))
}

/// A copy of `elements`, in the spare array if there is one.
pub fn copy<T: Copy>(elements: &[T], spare: Option<Vec<T>>) -> Vec<T> {
    let mut copy = spare.unwrap_or_default();
    copy.clear();
    copy.extend_from_slice(elements);
    copy
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_cut_gives_the_same_bits() {
        let term = |index: usize, _| Ok(vec![1.0 / (index as f32 + 0.3), 1.0]);
        let whole = sum(0..64, term).unwrap();
        assert_eq!(whole[1], 64.0);
        for count in [2, 8, 64] {
            let partial = Vec::from_iter(runs(64, count).map(|run| sum(run, term).unwrap()));
            assert_eq!(sum(0..count, |run, spare| Ok(copy(&partial[run], spare))).unwrap(), whole);
        }
    }
}
