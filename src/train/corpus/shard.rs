//! One chunk of text as ids into a vocabulary of its own, which is small enough to stay in cache.

use bytemuck::{Pod, Zeroable};

use super::documents::{Documents, Place};
use super::short_words::Key;
use super::token::Token;
use super::word_table::{TOGETHER, WordTable};
use crate::models::WordId;
use crate::store::{Element, varint};
use crate::text::Packed;

/// A word's part in one shard. Document 0 is the one that the shard before left open.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct WordCount {
    pub count: u32,
    pub documents: u32,
    pub first_document: u32,
    pub last_document: u32,
}

impl Element for WordCount {
    const NAME: &'static str = "u32x4";
}

impl WordCount {
    #[inline(always)]
    fn add(&mut self, document: u32, count: u32) {
        let is_new = self.count == 0;
        self.documents += u32::from(is_new | (self.last_document != document));
        self.first_document = if is_new { document } else { self.first_document };
        self.last_document = document;
        self.count += count;
    }

    /// Appends a word and its counts to `bytes`. Most words occur once, and first in the same document as the word
    /// before them, `previous`. Two bits beside the length say so.
    #[inline(always)]
    pub fn write(&self, word: &[u8], previous: &Self, bytes: &mut Vec<u8>) {
        let is_repeated = self.count > 1;
        let has_moved = self.first_document != previous.first_document;
        let flags = u64::from(is_repeated) | u64::from(has_moved) << 1;
        varint::write(bytes, (word.len() as u64) << 2 | flags);
        bytes.extend_from_slice(word);
        if has_moved {
            varint::write(bytes, self.first_document.into());
        }
        if is_repeated {
            for number in [self.count, self.documents, self.last_document - self.first_document] {
                varint::write(bytes, number.into());
            }
        }
    }

    /// The words that [`Self::write`] wrote.
    #[inline(always)]
    pub fn read_all(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], Self)> {
        let mut first_document = 0;
        std::iter::from_fn(move || Self::read(&mut bytes, &mut first_document))
    }

    #[inline(always)]
    fn read<'a>(bytes: &mut &'a [u8], first: &mut u32) -> Option<(&'a [u8], Self)> {
        if bytes.is_empty() {
            return None;
        }
        let head = varint::read(bytes);
        let word = bytes.split_off(..(head >> 2) as usize)?;
        let mut number = || varint::read(bytes) as u32;
        if head & 2 != 0 {
            *first = number();
        }
        let [count, documents, reach] =
            if head & 1 != 0 { [number(), number(), number()] } else { [1, 1, 0] };
        Some((
            word,
            Self { count, documents, first_document: *first, last_document: *first + reach },
        ))
    }
}

#[derive(Default)]
pub struct Shard {
    /// The tokens: one `u16` for each if the shard has few enough words, and else two.
    pub tokens: Vec<u16>,
    /// The token at which each document starts.
    pub starts: Vec<u32>,
    /// The words with their counts as [`WordCount::write`] writes them, in the order of their ids.
    pub words: Vec<u8>,
    /// All words taken as one, which tells how many documents hold any.
    pub any_word: WordCount,
    /// The first document here that is known to be empty.
    pub first_empty: Option<Place>,
    /// Where the last document starts.
    pub last: Place,
}

/// Builds shards, and keeps its tables' memory from one to the next.
#[derive(Default)]
pub struct ShardBuilder {
    shard: Shard,
    tokens: Vec<Token>,
    words: WordTable,
    counts: Vec<WordCount>,
    /// Short tokens whose slots are on their way into the cache, with their indices in `tokens`.
    waiting: Vec<(Key, u32)>,
}

impl ShardBuilder {
    #[inline(always)]
    pub fn tokens(&self) -> usize {
        self.tokens.len()
    }

    /// Gives the waiting tokens their word ids.
    #[inline(never)]
    fn resolve(&mut self) {
        for (key, at) in self.waiting.drain(..) {
            let word = self.words.add_short(key);
            let token = &mut self.tokens[at as usize];
            *token = Token::new(word, token.starts_sentence());
        }
    }

    #[inline(never)]
    fn long_token(&mut self, token: &[u8], starts_sentence: bool) {
        self.tokens.push(Token::new(self.words.add_long(token), starts_sentence));
    }

    pub fn finish(&mut self) -> Shard {
        self.resolve();

        let mut shard = std::mem::take(&mut self.shard);
        let mut start = 0;
        let words = &mut self.words;
        let counts = &mut self.counts;
        counts.resize(words.len(), WordCount::default());
        for (end, document) in
            shard.starts.iter().copied().chain([self.tokens.len() as u32]).zip(0..)
        {
            for token in &self.tokens[start as usize..end as usize] {
                counts[token.word().index()].add(document, 1);
            }
            if end > start {
                shard.any_word.add(document, end - start);
            }
            start = end;
        }
        shard.tokens = if words.len() <= Token::NARROW_WORDS {
            self.tokens.iter().map(|token| token.narrow()).collect()
        } else {
            bytemuck::cast_slice(&self.tokens).to_vec()
        };
        shard.words.reserve(words.text_len() + 6 * words.len());
        let mut previous = WordCount::default();
        for (word, count) in words.words().zip(counts.drain(..)) {
            count.write(word, &previous, &mut shard.words);
            previous = count;
        }
        words.clear();
        self.tokens.clear();
        shard
    }
}

impl Documents for ShardBuilder {
    fn document(&mut self, place: Place, _: Option<&str>) {
        let shard = &mut self.shard;
        let start = self.tokens.len() as u32;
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
        let Some(key) = self.words.announce(token) else {
            return self.long_token(token.as_bytes(), starts_sentence);
        };
        self.waiting.push((key, self.tokens.len() as u32));
        self.tokens.push(Token::new(WordId(0), starts_sentence));
        if self.waiting.len() == TOGETHER {
            self.resolve();
        }
    }
}
