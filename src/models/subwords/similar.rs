//! Finds the words whose spelling is most like a token's, through a stored index of their n-grams.
//!
//! A word scores Σ 1/√(words with the n-gram) over the n-grams that it shares with the token, divided by the square
//! root of its own number of n-grams. Nothing is trained, so the index costs a build next to no time.

use crate::math::statistics::keep_first;
use crate::models::WordId;
use crate::run::error::Result;
use crate::store::{Container, Section, lookup};
use crate::text;

/// The sizes of the n-grams, in letters.
const SIZES: [usize; 2] = [4, 6];
/// Only the start of a longer word has n-grams.
const MAX_CHARACTERS: usize = 48;
/// How many of the most similar words make a token's vector.
const NEAREST: usize = 16;
/// An entry of the index has part of an n-gram's hash, and in these low bits a word's id.
pub(super) const ID_BITS: u32 = 17;

pub struct SimilarWords {
    /// Where each bucket starts in `entries`. Their number is a power of two.
    offsets: Section<u32>,
    /// Within a bucket they are sorted, so the words of one n-gram stand together.
    entries: Section<u32>,
    /// How many n-grams each word has.
    sizes: Section<u8>,
    /// The sorted hashes of the words that the model left out for being stop words or too common.
    left_out: Section<u64>,
}

fn lemma(key: &str) -> &str {
    key.rsplit_once("::").map_or(key, |(lemma, _)| lemma)
}

/// Whether a token's spelling says something of its meaning. That of `1984`, `-5` or `c++` does not.
pub(super) fn is_spelt_with_letters(key: &str) -> bool {
    let is_foreign =
        |c: char| c.is_numeric() || c.is_ascii() && !c.is_ascii_alphabetic() && !"'_-".contains(c);
    lemma(key).contains(char::is_alphabetic) && !lemma(key).contains(is_foreign)
}

/// How many letters a character is worth.
fn letters(c: char) -> usize {
    match c {
        '\0'..'ぁ' => 1,
        _ if text::is_ideograph(c) => 4,
        _ => 2,
    }
}

/// The hashes of the n-grams of `<word>` in lower case, each once.
pub(super) fn ngrams(key: &str, hashes: &mut Vec<u64>) {
    let lower = lemma(key).chars().take(MAX_CHARACTERS).flat_map(char::to_lowercase);
    let marked = Vec::from_iter(['<'].into_iter().chain(lower).chain(['>']));
    hashes.clear();
    for start in 0..marked.len() {
        let mut hash = lookup::EMPTY;
        let mut size = 0;
        for &c in marked[start..].iter().take(SIZES[1]) {
            let before = size;
            size += letters(c);
            hash = lookup::join(hash, c.into());
            if SIZES.iter().any(|&wanted| before < wanted && wanted <= size) {
                hashes.push(lookup::join(hash, 0));
            }
        }
    }
    hashes.sort_unstable();
    hashes.dedup();
}

/// An n-gram's bucket, and the high bits of its entries.
pub(super) fn place(hash: u64, buckets: usize) -> (usize, u32) {
    ((hash >> 40) as usize & (buckets - 1), ((hash >> 25) as u32) << ID_BITS)
}

pub(super) fn left_out_hash(word: &str) -> u64 {
    lookup::hash(lemma(word).chars().flat_map(char::to_lowercase))
}

impl SimilarWords {
    pub(super) fn open(file: &Container) -> Result<Self> {
        let offsets: Section<u32> = file.section("ngram_offsets")?;
        if !offsets.len().saturating_sub(1).is_power_of_two() {
            return Err(file.damaged("`ngram_offsets` has a wrong length"));
        }
        Ok(Self {
            offsets,
            entries: file.section("ngram_entries")?,
            sizes: file.section("ngram_counts")?,
            left_out: file.section("ngram_left_out")?,
        })
    }

    pub(super) fn is_left_out(&self, token: &str) -> Result<bool> {
        Ok(self.left_out.len() > 0
            && self.left_out.all()?.binary_search(&left_out_hash(token)).is_ok())
    }

    /// The most similar words with their scores, the highest first. Also returns the greatest cosine of the token's
    /// set of n-grams with a word's.
    pub(super) fn of(&self, token: &str) -> Result<(Vec<(WordId, f32)>, f32)> {
        let mut hashes = Vec::with_capacity(2 * token.len());
        ngrams(token, &mut hashes);
        // Each match is a word's id, above the number of words that have the n-gram.
        let mut matches = Vec::with_capacity(256);
        for &hash in &hashes {
            let (bucket, mark) = place(hash, self.offsets.len() - 1);
            let ends = self.offsets.get(bucket..bucket + 2)?;
            let entries = self.entries.get(ends[0] as usize..ends[1] as usize)?;
            let own = entries.iter().map(|entry| entry ^ mark).filter(|id| id >> ID_BITS == 0);
            let count = own.clone().count().min(255) as u32;
            matches.extend(own.map(|id| id << 8 | count));
        }
        matches.sort_unstable();
        let mut likeness = 0.0f32;
        let score = |own: &[u32]| {
            let word = WordId(own[0] >> 8);
            let shared: f32 = own.iter().map(|found| 1.0 / f32::from(*found as u8).sqrt()).sum();
            let length = f32::from(self.sizes.at(word.index())?.max(1)).sqrt();
            likeness = likeness.max(own.len() as f32 / length);
            Ok((word, shared / length))
        };
        let mut words: Vec<_> =
            matches.chunk_by(|a, b| a >> 8 == b >> 8).map(score).collect::<Result<_>>()?;
        keep_first(&mut words, NEAREST, |a: &(WordId, f32), b: &(WordId, f32)| {
            b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))
        });
        Ok((words, likeness / (hashes.len().max(1) as f32).sqrt()))
    }
}
