//! A small hash table for the n-grams or synsets of one pair. It spares sorting them.

use crate::store::lookup;

/// No key has this value.
const FREE: u64 = u64::MAX;
const FIRST_KEYS: usize = if cfg!(test) { 4 } else { 2000 };

/// Numbers keys in the order in which they first come.
pub struct KeyTable {
    slots: Vec<(u64, u32)>,
    len: usize,
}

impl KeyTable {
    /// For at most so many keys. A long text repeats most of its keys, so its table starts smaller and grows.
    pub fn new(keys: usize) -> Self {
        Self { slots: vec![(FREE, 0); (3 * keys.min(FIRST_KEYS) + 2).next_power_of_two()], len: 0 }
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![(FREE, 0); 2 * self.slots.len()];
        for entry in
            std::mem::replace(&mut self.slots, larger).into_iter().filter(|it| it.0 != FREE)
        {
            let at = self.slot(entry.0);
            self.slots[at] = entry;
        }
    }

    /// The slot that has the key, or else the free one that it would take.
    #[inline]
    fn slot(&self, key: u64) -> usize {
        let mut at = (lookup::join(0, key) >> 32) as usize;
        loop {
            at &= self.slots.len() - 1;
            if self.slots[at].0 == key || self.slots[at].0 == FREE {
                return at;
            }
            at += 1;
        }
    }

    #[inline]
    pub fn find(&self, key: u64) -> Option<usize> {
        let (found, number) = self.slots[self.slot(key)];
        (found == key).then_some(number as usize)
    }

    #[inline]
    pub fn number(&mut self, key: u64) -> usize {
        if 2 * self.len >= self.slots.len() {
            self.grow();
        }
        let at = self.slot(key);
        let (found, number) = self.slots[at];
        let number = std::hint::select_unpredictable(found == FREE, self.len, number as usize);
        self.slots[at] = (key, number as u32);
        self.len += usize::from(found == FREE);
        number
    }
}

/// For each different key of two lists, its greatest value in each, or 0. The values must not be negative.
pub fn greatest_by_key(sides: [&[(u64, f32)]; 2]) -> Vec<[f32; 2]> {
    let len = sides[0].len() + sides[1].len();
    let mut table = KeyTable::new(len);
    let mut greatest = vec![[0f32; 2]; len];
    for (side, entries) in sides.into_iter().enumerate() {
        for &(key, value) in entries {
            let most = &mut greatest[table.number(key)][side];
            *most = most.max(value);
        }
    }
    greatest.truncate(table.len);
    greatest
}

/// Calls `meet` for each two entries with the same key, one from each side.
pub fn join<K: Copy + Into<u64>, V: Copy>(sides: &[Vec<(K, V)>; 2], mut meet: impl FnMut(V, V)) {
    let [first, second] = sides;
    let mut table = KeyTable::new(first.len());
    // For each key the last entry that has it, and for each entry the one before.
    let mut last = vec![u32::MAX; first.len()];
    let link = |(&(key, _), index): (&(K, V), u32)| {
        std::mem::replace(&mut last[table.number(key.into())], index)
    };
    let before = Vec::from_iter(first.iter().zip(0..).map(link));
    for &(key, other) in second {
        let mut index = table.find(key.into()).map_or(u32::MAX, |number| last[number]) as usize;
        while let Some(&(_, own)) = first.get(index) {
            meet(own, other);
            index = before[index] as usize;
        }
    }
}

#[cfg(all(test, feature = "train"))]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::run::seeded(100))]
        #[test]
        fn both_agree_with_comparing_every_two_entries(
            sides in prop::array::uniform2(prop::collection::vec((0..60u64, 1f32..9.), 0..80)),
        ) {
            let all = sides[0].iter().flat_map(|a| sides[1].iter().filter(|b| a.0 == b.0).map(|b| [a.1, b.1]));
            let sorted = |mut pairs: Vec<[f32; 2]>| {
                pairs.sort_by_key(|pair| pair.map(f32::to_bits));
                pairs
            };
            let mut met = Vec::new();
            join(&sides, |a, b| met.push([a, b]));
            prop_assert_eq!(sorted(met), sorted(all.collect()));

            let most = |key| sides.each_ref().map(|side| side.iter().filter(|it| it.0 == key).fold(0.0, |most, it| it.1.max(most)));
            let expected = (0..60).map(most).filter(|most| *most != [0.0; 2]).collect();
            prop_assert_eq!(sorted(greatest_by_key([&sides[0], &sides[1]])), sorted(expected));
        }
    }
}
