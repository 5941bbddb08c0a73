//! A token as training sees it.

use bytemuck::{Pod, Zeroable};

use crate::models::WordId;

/// A word id, with the top bit set on the first token of a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Token(u32);

impl Token {
    /// How many words 16 bits can tell apart, beside the start of a sentence.
    pub const NARROW_WORDS: usize = 1 << 15;

    #[inline(always)]
    pub fn narrow(self) -> u16 {
        (self.0 | self.0 >> 16) as u16
    }

    #[inline(always)]
    pub fn widen(narrow: u16) -> Self {
        Self(u32::from(narrow & 0x7fff) | u32::from(narrow & 0x8000) << 16)
    }

    #[inline(always)]
    pub fn new(word: WordId, starts_sentence: bool) -> Self {
        Self(word.0 | u32::from(starts_sentence) << 31)
    }

    #[inline(always)]
    pub fn word(self) -> WordId {
        WordId(self.0 & !(1 << 31))
    }

    #[inline(always)]
    pub fn starts_sentence(self) -> bool {
        self.0 >> 31 == 1
    }
}
