//! How fastText cuts a word into n-grams, and hashes them to the rows of its matrix (Bojanowski et al. 2017).

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Hashing {
    /// The fewest and the most characters of an n-gram.
    pub shortest: u32,
    pub longest: u32,
    pub buckets: u32,
}

impl Hashing {
    /// The bucket of each n-gram of `<word>`. The two brackets are no n-grams by themselves.
    pub fn buckets_of(self, word: &[u8]) -> Vec<u32> {
        let marked = [b"<", word, b">"].concat();
        let characters = Vec::from_iter(marked.chunk_by(|_, next| next & 0xc0 == 0x80));
        let mut buckets = Vec::new();
        for start in 0..characters.len() {
            let is_bracket = start == 0 || start + 1 == characters.len();
            let mut hash = 0x811c_9dc5;
            for (character, len) in characters[start..].iter().zip(1..=self.longest) {
                // This is FNV-1a, except that fastText widens each byte with its sign.
                let step =
                    |hash: u32, &byte: &u8| (hash ^ byte as i8 as u32).wrapping_mul(0x100_0193);
                hash = character.iter().fold(hash, step);
                if len >= self.shortest && !(len == 1 && is_bracket) {
                    buckets.push(hash % self.buckets);
                }
            }
        }
        buckets
    }
}
