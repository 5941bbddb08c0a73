//! Writes the index from n-grams to the words of a vocabulary.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::similar::{ID_BITS, is_spelt_with_letters, left_out_hash, ngrams, place};
use crate::models::WordId;
use crate::models::vocabulary::Vocabulary;
use crate::run::error::Result;
use crate::store::Writer;

/// Only so many of the commonest words are indexed. The vectors of rarer ones would add mostly noise.
const MAX_WORDS: usize = 1 << ID_BITS;
/// An n-gram leads to at most so many words, the commonest that have it.
const MAX_WORDS_OF_NGRAM: usize = 32;
/// The index ends at the word with which it reaches so many n-grams a word, which bounds its memory.
const NGRAMS_PER_WORD: usize = 24;

fn most_entries(words: usize) -> usize {
    NGRAMS_PER_WORD * words.clamp(1 << 10, MAX_WORDS)
}

/// The memory that it takes to index so many words, and the usual size of the index.
pub fn index_cost(words: usize) -> (usize, usize) {
    (8 * most_entries(words), 56 * words.min(MAX_WORDS))
}

/// `left_out` are the words that must get no vector, though the vocabulary lacks them.
pub fn write_index(
    vocabulary: &Vocabulary,
    left_out: &BTreeSet<String>,
    out: &mut Writer,
) -> Result<()> {
    let words = vocabulary.len().min(MAX_WORDS);
    let buckets = words.next_power_of_two();
    // Each has a bucket in its high half, and an entry in its low half.
    let mut placed = Vec::with_capacity(most_entries(words));
    let mut counts = Vec::with_capacity(words);
    let mut hashes = Vec::new();
    for id in 0..words as u32 {
        let word = vocabulary.word(WordId(id))?;
        hashes.clear();
        if is_spelt_with_letters(word) {
            ngrams(word, &mut hashes);
        }
        if placed.len() + hashes.len() > most_entries(words) {
            break;
        }
        counts.push(hashes.len().min(255) as u8);
        let places = hashes.iter().map(|&hash| place(hash, buckets));
        placed.extend(places.map(|(bucket, mark)| (bucket as u64) << 32 | u64::from(mark | id)));
    }
    placed.par_sort_unstable();

    let mut offsets = vec![0u32; buckets + 1];
    out.begin::<u32>("ngram_entries")?;
    let mut entries = Vec::new();
    for of_ngram in placed.chunk_by(|a, b| a >> ID_BITS == b >> ID_BITS) {
        let kept = &of_ngram[..of_ngram.len().min(MAX_WORDS_OF_NGRAM)];
        offsets[(kept[0] >> 32) as usize + 1] += kept.len() as u32;
        entries.extend(kept.iter().map(|&entry| entry as u32));
        if entries.len() > 1 << 16 {
            out.append(&std::mem::take(&mut entries))?;
        }
    }
    out.append(&entries)?;
    (0..buckets).for_each(|bucket| offsets[bucket + 1] += offsets[bucket]);
    out.section("ngram_offsets", &offsets)?;
    out.section("ngram_counts", &counts)?;
    let left_out = BTreeSet::from_iter(left_out.iter().map(|word| left_out_hash(word)));
    out.section("ngram_left_out", &Vec::from_iter(left_out))
}
