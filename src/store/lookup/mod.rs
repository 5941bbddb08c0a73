//! A stored table from hashed keys to small numbers, searched in place. The keys themselves are not
//! kept: 40 bits of each hash tell them apart.

#[cfg(feature = "train")]
mod building;

use super::{Container, Section};
use crate::run::error::Result;

const VALUE_BITS: u32 = 24;
pub const MAX_VALUE: usize = (1 << VALUE_BITS) - 1;

/// The hash of no text. These hashes are part of the artifacts' format.
pub const EMPTY: u64 = 0xcbf2_9ce4_8422_2325;

/// The hash of what `hash` stands for, followed by `next`.
#[inline(always)]
pub fn join(hash: u64, next: u64) -> u64 {
    (hash.rotate_left(23) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
pub fn hash(characters: impl IntoIterator<Item = char>) -> u64 {
    characters.into_iter().map(u64::from).fold(EMPTY, join)
}

/// A hash table over a slice of slots. A slot is zero, or holds the high bits of a key's hash (its
/// mark) above the key's value.
#[derive(Clone, Copy)]
pub struct Lookup<'a>(pub &'a [u64]);

/// A key's mark, which is never zero, and the slots to try for it.
#[inline(always)]
fn probes(key: u64, slots: usize) -> (u64, impl Iterator<Item = usize>) {
    let first = (join(key, 0) >> 32) as usize;
    (key >> VALUE_BITS | 1, (0..slots).map(move |step| (first + step) & (slots - 1)))
}

impl Lookup<'_> {
    pub fn section(file: &Container, name: &str) -> Result<Section<u64>> {
        let slots = file.section(name)?;
        if !slots.len().is_power_of_two() {
            return Err(file.damaged(format_args!("`{name}` has a wrong length")));
        }
        Ok(slots)
    }

    /// Where the search for a key starts, for a prefetch.
    #[inline]
    pub fn address(self, key: u64) -> *const u64 {
        let (_, mut indices) = probes(key, self.0.len());
        self.0.as_ptr().wrapping_add(indices.next().unwrap_or(0))
    }

    #[inline]
    pub fn get(self, key: u64) -> Option<usize> {
        let (mark, indices) = probes(key, self.0.len());
        let mut slots = indices.map(|index| self.0[index]).take_while(|&slot| slot != 0);
        slots.find(|slot| slot >> VALUE_BITS == mark).map(|slot| slot as usize & MAX_VALUE)
    }
}
