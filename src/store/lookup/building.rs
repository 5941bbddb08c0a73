//! Fills the slots of a [`Lookup`].

use std::collections::BTreeMap;

use super::{Lookup, MAX_VALUE, VALUE_BITS, probes};

impl Lookup<'_> {
    /// Lays out the slots of a table with these keys and values.
    pub fn slots(entries: &BTreeMap<u64, usize>) -> Vec<u64> {
        let mut slots = vec![0; (entries.len() * 3 / 2 + 1).next_power_of_two()];
        for (&key, &value) in entries {
            assert!(value <= MAX_VALUE, "the caller keeps its values small");
            let (mark, mut indices) = probes(key, slots.len());
            let free = indices.find(|&index| slots[index] == 0).expect("there are spare slots");
            slots[free] = mark << VALUE_BITS | value as u64;
        }
        slots
    }
}

#[cfg(test)]
mod tests {
    use crate::store::lookup::{Lookup, hash};

    #[test]
    fn every_key_is_found_and_no_other() {
        let key = |n: usize| hash(n.to_string().chars());
        for len in [0, 1, 50_000] {
            let slots = Lookup::slots(&(0..len).map(|n| (key(n), n)).collect());
            assert!((0..100_000).all(|n| Lookup(&slots).get(key(n)) == (n < len).then_some(n)));
        }
    }
}
