//! One chunk of text as ids into a vocabulary of its own, which is small enough to stay in cache.

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;

use super::documents::{Documents, Place};
use super::ids::{Token, WordId};
use super::short_words::{Key, ShortWords};
use crate::store::Element;
use crate::text::Packed;

/// A word's part in one shard. Document 0 is the one that the shard before left open.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Sighting {
    /// Where the word ends in the shard's text.
    pub end: u32,
    pub count: u32,
    pub documents: u32,
    pub first_document: u32,
    pub last_document: u32,
}

impl Element for Sighting {
    const NAME: &'static str = "u32x5";
}

impl Sighting {
    #[inline(always)]
    fn add(&mut self, document: u32, count: u32) {
        let is_new = self.count == 0;
        self.documents += u32::from(is_new | (self.last_document != document));
        self.first_document = if is_new { document } else { self.first_document };
        self.last_document = document;
        self.count += count;
    }
}

#[derive(Default)]
pub struct Shard {
    pub tokens: Vec<Token>,
    /// The token at which each document starts.
    pub starts: Vec<u32>,
    pub text: Vec<u8>,
    pub words: Vec<Sighting>,
    /// All words taken as one, which tells how many documents hold any.
    pub any_word: Sighting,
    /// The first document here that is known to be empty.
    pub first_empty: Option<Place>,
    /// The last document.
    pub last: Place,
}

/// Builds shards, and keeps its tables' memory from one to the next.
#[derive(Default)]
pub struct ShardBuilder {
    shard: Shard,
    short: ShortWords,
    /// Short tokens whose slots are on their way into the cache, with their places in the shard.
    waiting: Vec<(Key, u32)>,
    long: HashMap<Box<[u8]>, WordId>,
}

impl ShardBuilder {
    const MOST_WAITING: usize = 128;

    #[inline(never)]
    fn resolve(&mut self) {
        for (key, at) in self.waiting.drain(..) {
            let word = self.short.get_or_insert(key, |word| self.shard.add_word(word));
            let token = &mut self.shard.tokens[at as usize];
            *token = Token::new(word, token.starts_sentence());
        }
    }

    #[inline(never)]
    fn long_token(&mut self, token: &[u8], starts_sentence: bool) {
        let word = self.long.get(token).copied().unwrap_or_else(|| {
            let word = self.shard.add_word(token);
            self.long.insert(token.into(), word);
            word
        });
        self.shard.tokens.push(Token::new(word, starts_sentence));
    }

    pub fn finish(&mut self) -> Shard {
        self.resolve();
        self.short.clear();
        self.long.clear();
        let mut shard = std::mem::take(&mut self.shard);
        self.shard.tokens.reserve(shard.tokens.len() + shard.tokens.len() / 8);
        let mut start = 0;
        let ends = shard.starts.iter().copied().chain([shard.tokens.len() as u32]);
        for (end, document) in ends.zip(0..) {
            for token in &shard.tokens[start as usize..end as usize] {
                shard.words[token.word().index()].add(document, 1);
            }
            if end > start {
                shard.any_word.add(document, end - start);
            }
            start = end;
        }
        shard
    }
}

impl Shard {
    fn add_word(&mut self, word: &[u8]) -> WordId {
        self.text.extend_from_slice(word);
        self.words.push(Sighting { end: self.text.len() as u32, ..Sighting::default() });
        WordId(self.words.len() as u32 - 1)
    }
}

impl Documents for ShardBuilder {
    fn document(&mut self, place: Place, _: Option<&str>) {
        let shard = &mut self.shard;
        let start = shard.tokens.len() as u32;
        if shard.starts.last() == Some(&start) {
            shard.first_empty.get_or_insert_with(|| shard.last.clone());
        }
        shard.starts.push(start);
        shard.last = place;
    }

    fn token(&mut self, token: &str, starts_sentence: bool) {
        match Packed::new(token) {
            Some(packed) => self.packed(packed, starts_sentence),
            None => self.long_token(token.as_bytes(), starts_sentence),
        }
    }

    #[inline(always)]
    fn packed(&mut self, token: Packed, starts_sentence: bool) {
        let Some(key) = self.short.announce(token) else {
            return self.long_token(token.as_bytes(), starts_sentence);
        };
        self.waiting.push((key, self.shard.tokens.len() as u32));
        self.shard.tokens.push(Token::new(WordId(0), starts_sentence));
        if self.waiting.len() == Self::MOST_WAITING {
            self.resolve();
        }
    }
}
