//! Majority votes among what a treebank shows.

use std::collections::BTreeMap;

/// Each key's commonest value, and of several the least.
pub fn commonest<V: Ord + Clone>(seen: impl Iterator<Item = (u64, V)>) -> BTreeMap<u64, V> {
    let mut seen = Vec::from_iter(seen);
    seen.sort_unstable();
    let winner = |of_key: &[(u64, V)]| {
        of_key
            .chunk_by(|a, b| a == b)
            .rev()
            .max_by_key(|same| same.len())
            .map(|same| same[0].clone())
    };
    seen.chunk_by(|(key, _), (other_key, _)| key == other_key).filter_map(winner).collect()
}
