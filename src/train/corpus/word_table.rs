//! Numbers words in the order in which they first come.

use foldhash::HashMap;

use super::short_words::{Key, ShortWords};
use crate::models::WordId;
use crate::text::Packed;

/// So many look-ups are announced together, so that their cache misses overlap.
pub const TOGETHER: usize = 128;

#[derive(Default)]
pub struct WordTable {
    short: ShortWords,
    long: HashMap<Box<[u8]>, WordId>,
    spellings: Spellings,
}

#[derive(Default)]
struct Spellings {
    text: Vec<u8>,
    /// Where each word ends in `text`.
    ends: Vec<usize>,
}

impl Spellings {
    fn add(&mut self, word: &[u8]) -> WordId {
        self.text.extend_from_slice(word);
        self.ends.push(self.text.len());
        WordId(self.ends.len() as u32 - 1)
    }
}

impl WordTable {
    /// The key of a short word, whose slot is then on its way into the cache.
    #[inline(always)]
    pub fn announce(&self, word: Packed) -> Option<Key> {
        self.short.announce(word)
    }

    #[inline(always)]
    pub fn add_short(&mut self, key: Key) -> WordId {
        self.short.get_or_insert(key, |word| self.spellings.add(word))
    }

    /// The id of a word that is too long to have a key. A new word gets the next id.
    pub fn add_long(&mut self, word: &[u8]) -> WordId {
        self.long.get(word).copied().unwrap_or_else(|| {
            let id = self.spellings.add(word);
            self.long.insert(word.into(), id);
            id
        })
    }

    fn announce_all<'a>(
        &self,
        words: impl Iterator<Item = &'a [u8]>,
    ) -> Vec<(Option<Key>, &'a [u8])> {
        words.map(|word| (Packed::new(word).and_then(|it| self.announce(it)), word)).collect()
    }

    /// The ids of about [`TOGETHER`] words. New words get the next ids.
    pub fn add_all<'a>(&mut self, words: impl Iterator<Item = &'a [u8]>) -> Vec<WordId> {
        let announced = self.announce_all(words).into_iter();
        let add = |(key, word)| match key {
            Some(key) => self.add_short(key),
            None => self.add_long(word),
        };
        announced.map(add).collect()
    }

    /// Like [`Self::add_all`], but an unknown word gives None.
    pub fn find_all<'a>(
        &self,
        words: impl Iterator<Item = &'a [u8]>,
    ) -> impl Iterator<Item = Option<WordId>> {
        self.announce_all(words).into_iter().map(|(key, word)| match key {
            Some(key) => self.short.find(key).ok(),
            None => self.long.get(word).copied(),
        })
    }

    pub fn len(&self) -> usize {
        self.spellings.ends.len()
    }

    /// The bytes of all the words together.
    pub fn text_len(&self) -> usize {
        self.spellings.text.len()
    }

    /// The words, in the order of their ids.
    pub fn words(&self) -> impl Iterator<Item = &[u8]> {
        let Spellings { text, ends } = &self.spellings;
        let mut start = 0;
        ends.iter().map(move |&end| &text[std::mem::replace(&mut start, end)..end])
    }

    /// Forgets all words, and keeps the memory.
    pub fn clear(&mut self) {
        self.short.clear();
        self.long.clear();
        self.spellings.text.clear();
        self.spellings.ends.clear();
    }
}
