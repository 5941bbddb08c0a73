//! The words, dealt into classes like cards. Threads that work on different classes share no vector.
//!
//! Words are numbered by count, so the classes are about equally common. A table of vectors holds one class after
//! the other.

/// A class has at least so many words, unless it is the only one. Negatives are drawn within a class.
const MIN_WORDS: usize = if cfg!(test) { 24 } else { 2048 };
const MAX_CLASSES: usize = 64;

/// A word's row within its class.
pub type Index = u16;

#[derive(Clone, Copy)]
pub struct Classes {
    /// A power of two, which follows from the number of words alone.
    pub count: usize,
    /// The rows of each class. The last may be unused.
    pub rows: usize,
}

impl Classes {
    pub fn of(words: usize) -> Self {
        let usual = 1 << (words / MIN_WORDS).clamp(1, MAX_CLASSES).ilog2();
        let count = words.div_ceil(1 << Index::BITS).next_power_of_two().max(usual);
        Self { count, rows: words.div_ceil(count) }
    }

    #[inline(always)]
    pub fn class(self, word: u32) -> usize {
        word as usize & (self.count - 1)
    }

    #[inline(always)]
    pub fn index(self, word: u32) -> Index {
        (word >> self.count.trailing_zeros()) as Index
    }

    /// A word's row in a whole table.
    #[inline(always)]
    pub fn row(self, word: u32) -> usize {
        self.class(word) * self.rows + usize::from(self.index(word))
    }
}
