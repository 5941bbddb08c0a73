//! A few figures of a corpus's text, by which the next build tells whether its own text is like it.
//!
//! Words are counted in buckets, by a hash. So the memory is fixed, and a profile holds no word.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::shard::WordCount;
use super::shards::{self, StoredShard};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;

const BUCKETS: usize = 1 << 16;
/// The distinct words are estimated from how many of this many bits their hashes set.
const BITS: usize = 1 << 24;
/// A profile has the buckets of up to this many of the commonest words, which in any language are mostly
/// those that all subjects share.
const COMMON_WORDS: usize = 32;
/// A word is common only if it occurs this often, and a profile needs a few of them.
const MIN_COUNT: u64 = 20;
const MIN_COMMON_WORDS: usize = 8;
const NEED: Need = Need { fixed: 16 * BUCKETS + BITS / 8, per_worker: 20 * MIB };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub tokens: u64,
    /// An estimate of the distinct words.
    pub words: u64,
    /// The share of all the tokens' bytes that are in strings such as base64 and hashes.
    pub gibberish: f64,
    /// The buckets of the commonest words.
    buckets: Vec<u16>,
    /// The share of all the tokens' bytes that each of those buckets has.
    shares: Vec<f32>,
}

pub struct WordCounts {
    /// The number of tokens in each bucket.
    tokens: Vec<u64>,
    /// The bytes of the tokens in each bucket.
    bytes: Vec<u64>,
    /// The [`BITS`] bits that the words' hashes set.
    seen: Vec<u64>,
    gibberish_bytes: u64,
}

/// A word of one shard.
struct HashedWord {
    hash: usize,
    count: u32,
    len: u32,
    is_gibberish: bool,
}

/// Whether a token is long, and letters and digits take turns in it.
fn is_gibberish(word: &[u8]) -> bool {
    let turns = word.windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    word.len() >= 12 && word.iter().all(u8::is_ascii_alphanumeric) && turns.count() >= 2
}

/// FNV-1a, with its bits spread. Manifests hold its values, so it must not change.
fn hash(word: &[u8]) -> u32 {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = word.iter().fold(0xcbf2_9ce4_8422_2325, step);
    ((hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

impl WordCounts {
    pub fn of(run: &Run, shard_files: &[PathBuf]) -> Result<Self> {
        let mut counts = Self {
            tokens: vec![0; BUCKETS],
            bytes: vec![0; BUCKETS],
            seen: vec![0; BITS / 64],
            gibberish_bytes: 0,
        };
        let hash_words = |_: &mut (), shard: StoredShard| {
            let words = shard.words()?;
            let hashed = WordCount::read_all(&words).map(|(word, seen)| HashedWord {
                hash: hash(word) as usize,
                count: seen.count,
                len: word.len() as u32,
                is_gibberish: is_gibberish(word),
            });
            Ok(Vec::from_iter(hashed))
        };
        let add = |words: Vec<HashedWord>| {
            for HashedWord { hash, count, len, is_gibberish } in words {
                let bytes = u64::from(count) * u64::from(len);
                counts.tokens[hash % BUCKETS] += u64::from(count);
                counts.bytes[hash % BUCKETS] += bytes;
                counts.gibberish_bytes += if is_gibberish { bytes } else { 0 };
                counts.seen[hash % BITS / 64] |= 1 << (hash % 64);
            }
            Ok(())
        };
        let workers = run.workers(NEED, "to compare the corpus with the last")?;
        run.ordered(workers, shards::read(shard_files), || Ok(()), hash_words, add)?;
        Ok(counts)
    }

    pub fn profile(&self) -> Profile {
        let mut buckets =
            Vec::from_iter((0..=u16::MAX).filter(|&it| self.tokens[usize::from(it)] >= MIN_COUNT));
        buckets.sort_by_key(|&bucket| std::cmp::Reverse(self.tokens[usize::from(bucket)]));
        buckets.truncate(COMMON_WORDS);
        // Linear counting (Whang, Vander-Zanden and Taylor 1990).
        let unset: u32 = self.seen.iter().map(|bits| bits.count_zeros()).sum();
        let words = -(BITS as f64) * libm::log(f64::from(unset.max(1)) / BITS as f64);
        Profile {
            tokens: self.tokens.iter().sum(),
            words: words.round() as u64,
            gibberish: self.gibberish_bytes as f64 / self.all_bytes(),
            shares: self.shares(&buckets).collect(),
            buckets,
        }
    }

    /// How much of their earlier share of the text the earlier text's commonest words keep, from 0 to 1. None
    /// if that text was too short to have common words.
    pub fn likeness(&self, earlier: &Profile) -> Option<f64> {
        let kept = self
            .shares(&earlier.buckets)
            .zip(&earlier.shares)
            .map(|(now, &before)| now.min(before));
        let likeness = kept.sum::<f32>() / earlier.shares.iter().sum::<f32>();
        (earlier.buckets.len() >= MIN_COMMON_WORDS).then_some(likeness.into())
    }

    fn all_bytes(&self) -> f64 {
        self.bytes.iter().sum::<u64>().max(1) as f64
    }

    fn shares(&self, buckets: &[u16]) -> impl Iterator<Item = f32> {
        let all = self.all_bytes();
        buckets.iter().map(move |&bucket| (self.bytes[usize::from(bucket)] as f64 / all) as f32)
    }
}
