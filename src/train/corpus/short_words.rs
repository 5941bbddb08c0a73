//! A hash table for words of up to 12 bytes, which nearly all tokens are. A word and its id share
//! one 16-byte slot, and a look-up can be announced, so that its cache miss overlaps other work.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::math::simd::prefetch;
use crate::models::WordId;
use crate::text::Packed;

const WORD_BITS: u32 = 96;
const WORD_MASK: u128 = (1 << WORD_BITS) - 1;

/// A word, with its hash where a slot has the id.
#[derive(Clone, Copy)]
pub struct Key(u128);

pub struct ShortWords {
    /// Each slot has a word and its id, or is zero. At most half are in use, so that most look-ups take
    /// one step.
    slots: Vec<u128>,
    len: usize,
    hasher: RandomState,
}

impl Default for ShortWords {
    fn default() -> Self {
        Self { slots: vec![0; 1 << 10], len: 0, hasher: RandomState::default() }
    }
}

impl ShortWords {
    /// The key to look a token up by, unless it is too long.
    #[inline(always)]
    pub fn announce(&self, Packed(word): Packed) -> Option<Key> {
        let hash = self.hasher.hash_one(word) as u32;
        prefetch(self.slots.as_ptr().wrapping_add(hash as usize & (self.slots.len() - 1)));
        (word <= WORD_MASK).then_some(Key(word | u128::from(hash) << WORD_BITS))
    }

    /// The word's id, or else the free slot that it would take.
    #[inline(always)]
    pub fn find(&self, Key(key): Key) -> Result<WordId, usize> {
        let word = key & WORD_MASK;
        let mut at = (key >> WORD_BITS) as usize;
        loop {
            at &= self.slots.len() - 1;
            match self.slots[at] {
                slot if slot & WORD_MASK == word => return Ok(WordId((slot >> WORD_BITS) as u32)),
                0 => return Err(at),
                _ => at += 1,
            }
        }
    }

    #[inline(always)]
    pub fn get_or_insert(&mut self, key: Key, new: impl FnOnce(&[u8]) -> WordId) -> WordId {
        let word = key.0 & WORD_MASK;
        self.find(key).unwrap_or_else(|free| self.insert(free, word, new(Packed(word).as_bytes())))
    }

    fn insert(&mut self, at: usize, word: u128, id: WordId) -> WordId {
        self.slots[at] = word | u128::from(id.0) << WORD_BITS;
        self.len += 1;
        if 2 * self.len > self.slots.len() {
            let larger = vec![0; 2 * self.slots.len()];
            for slot in
                std::mem::replace(&mut self.slots, larger).into_iter().filter(|&slot| slot != 0)
            {
                let hash = self.hasher.hash_one(slot & WORD_MASK) as u32;
                let mask = self.slots.len() - 1;
                let free = (hash as usize..).map(|at| at & mask).find(|&at| self.slots[at] == 0);
                self.slots[free.expect("most slots are free")] = slot;
            }
        }
        id
    }

    pub fn clear(&mut self) {
        self.slots.fill(0);
        self.len = 0;
    }
}
