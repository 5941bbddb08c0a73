//! A few figures of a corpus's text, by which the next build tells whether its own text is like it.
//!
//! Words are counted in buckets, by a hash. So the memory is fixed, and a profile holds no word.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::shard::WordCount;
use super::shards::ShardGroup;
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
/// One thread adds up the counts of the groups, so more of them would take longer.
const MAX_GROUPS: usize = 16;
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
        let demand = run.narrow(NEED, "to compare the corpus with the last")?;
        let count = run.hands(demand).min(MAX_GROUPS);
        let groups = ShardGroup::cut(shard_files, count, |_, _| {})?;
        let mut all = Self::empty();
        let count = |run: &Run, group: ShardGroup| Self::of_group(run, &group);
        run.each_here("profile", demand, groups, count, |own| {
            all.add(&own);
            Ok(())
        })?;
        Ok(all)
    }

    fn empty() -> Self {
        Self {
            tokens: vec![0; BUCKETS],
            bytes: vec![0; BUCKETS],
            seen: vec![0; BITS / 64],
            gibberish_bytes: 0,
        }
    }

    fn of_group(run: &Run, group: &ShardGroup) -> Result<Self> {
        let mut counts = Self::empty();
        for shard in group.shards() {
            run.check()?;
            for (word, WordCount { count, .. }) in WordCount::read_all(&shard?.words()?) {
                let hash = hash(word) as usize;
                let bytes = u64::from(count) * word.len() as u64;
                counts.tokens[hash % BUCKETS] += u64::from(count);
                counts.bytes[hash % BUCKETS] += bytes;
                counts.gibberish_bytes += if is_gibberish(word) { bytes } else { 0 };
                counts.seen[hash % BITS / 64] |= 1 << (hash % 64);
            }
        }
        Ok(counts)
    }

    fn add(&mut self, other: &Self) {
        self.tokens.iter_mut().zip(&other.tokens).for_each(|(own, more)| *own += more);
        self.bytes.iter_mut().zip(&other.bytes).for_each(|(own, more)| *own += more);
        self.seen.iter_mut().zip(&other.seen).for_each(|(own, more)| *own |= more);
        self.gibberish_bytes += other.gibberish_bytes;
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
