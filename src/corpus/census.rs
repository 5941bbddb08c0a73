//! Counts the words of many shards, prunes them, and ranks them by count and then by bytes.
//!
//! Words are split by hash into parts, and each part is counted in one pass over the shards'
//! vocabularies. A part that outgrows its share of the budget is split in two and counted again,
//! so only the words that are kept have to fit in memory.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::PathBuf;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::Serialize;

use super::shard::Sighting;
use super::shards;
use super::vocabulary::Word;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::text;

/// The memory of a kept word apart from its text, with its share of the tables built over it.
const BYTES_PER_KEPT_WORD: usize = 128;
/// A shard's windows and a small table.
const WORKER_MEMORY: usize = 14 * MIB;
/// Half of the budget is for counting, and half for the words that are kept.
pub const LEAST_MEMORY: usize = 2 * WORKER_MEMORY;

/// The rules apply in the order of the fields.
#[derive(Clone, Debug, Serialize)]
pub struct Pruning {
    /// In lower case. They match in any case.
    pub stop_words: BTreeSet<String>,
    pub min_count: u64,
    pub min_documents: u64,
    pub max_document_share: f64,
    pub drop_top: usize,
    pub max_words: Option<usize>,
}

impl Pruning {
    pub const NONE: Self = Self {
        stop_words: BTreeSet::new(),
        min_count: 1,
        min_documents: 1,
        max_document_share: 1.0,
        drop_top: 0,
        max_words: None,
    };
}

/// What it takes to count and number the words, if so many are kept.
pub fn least_memory(words: usize) -> usize {
    LEAST_MEMORY.max(2 * (BYTES_PER_KEPT_WORD + 8) * words)
}

impl Default for Pruning {
    fn default() -> Self {
        Self { min_count: 5, ..Self::NONE }
    }
}

pub struct Census {
    pub words: Vec<Word>,
    /// Tokens, and documents that hold a token, before pruning.
    pub all: Tally,
    pub distinct: u64,
}

impl Census {
    pub fn memory(&self) -> usize {
        memory(&self.words)
    }
}

fn memory(words: &[Word]) -> usize {
    words.iter().map(|word| BYTES_PER_KEPT_WORD + word.text.len()).sum()
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: u64,
    pub documents: u64,
    last_document: u64,
}

impl Tally {
    /// `base` documents started before the shard. One that spans shards is counted once.
    #[inline]
    fn add(&mut self, seen: &Sighting, base: u64) {
        let again = self.count > 0 && self.last_document == base + u64::from(seen.first_document);
        self.count += u64::from(seen.count);
        self.documents += u64::from(seen.documents) - u64::from(again);
        self.last_document = base + u64::from(seen.last_document);
    }
}

pub fn take(run: &Run, files: &[PathBuf], pruning: &Pruning) -> Result<Census> {
    let (mut all, mut base) = (Tally::default(), 0);
    for shard in shards::read(files) {
        let shard = shard?;
        if shard.any_word.count > 0 {
            all.add(&shard.any_word, base);
        }
        base += shard.documents();
    }
    let need = Need { fixed: run.budget.usable() / 2, per_worker: WORKER_MEMORY };
    run.budget.require(LEAST_MEMORY, "to count the words")?;
    let workers = run.workers(need, "to count the words")?.min(1 + (all.count >> 22) as usize);
    let allowance = need.fixed / workers - 8 * MIB;
    let counter = Counter { run, files, pruning, all, allowance, hasher: RandomState::default() };

    let mut census = Census { words: Vec::new(), all, distinct: 0 };
    let (mut overflow_words, mut overflow_bytes) = (0, 0);
    let most = pruning.max_words.map(|most| most.saturating_add(pruning.drop_top));
    let mut parts =
        Vec::from_iter((0..workers as u64).map(|index| Part { index, of: workers as u64 }));
    while !parts.is_empty() {
        run.progress.step("counting words", all.count * parts.len() as u64, Measure::Tokens);
        let round = std::mem::take(&mut parts).into_iter().map(Ok);
        let count = |_: &mut (), part| Ok((part, counter.count(part)?));
        run.ordered(
            workers,
            round,
            || Ok(()),
            count,
            |(part, counted)| {
                let Some((words, distinct)) = counted else {
                    parts.extend(part.halves());
                    return Ok(());
                };
                census.distinct += distinct;
                census.words.extend(words);
                if let Some(most) = most.filter(|&most| most < census.words.len()) {
                    census.words.select_nth_unstable_by(most, Word::rank);
                    census.words.truncate(most);
                }
                // Too many words: go on counting, only to learn what budget would do.
                if census.memory() > need.fixed {
                    overflow_words += census.words.len();
                    overflow_bytes += memory(&std::mem::take(&mut census.words));
                }
                Ok(())
            },
        )?;
    }
    if overflow_words > 0 {
        let (words, bytes) =
            (overflow_words + census.words.len(), overflow_bytes + census.memory());
        let kept = (bytes.div_ceil(words) + 8) * words.min(most.unwrap_or(words));
        let task = "for the words that are kept; `min_count` or `max_words` can keep fewer";
        run.budget.require(2 * kept.max(need.fixed + 1), task)?;
    }
    census.words.sort_unstable_by(Word::rank);
    census.words.drain(..pruning.drop_top.min(census.words.len()));
    Ok(census)
}

/// The words whose hash leaves `index` when divided by `of`.
#[derive(Clone, Copy)]
struct Part {
    index: u64,
    of: u64,
}

impl Part {
    fn halves(self) -> [Self; 2] {
        [self.index, self.index + self.of].map(|index| Self { index, of: 2 * self.of })
    }

    /// Uses the bits of the hash that the table does not.
    #[inline]
    fn holds(self, hash: u64) -> bool {
        ((hash >> 25) as u32) % (self.of as u32) == self.index as u32
    }
}

struct Counter<'a> {
    run: &'a Run,
    files: &'a [PathBuf],
    pruning: &'a Pruning,
    all: Tally,
    allowance: usize,
    hasher: RandomState,
}

struct Counted {
    start: usize,
    len: usize,
    tally: Tally,
}

impl Counter<'_> {
    /// A table's memory for each word, while it grows and while its words are copied out.
    const BYTES_PER_WORD: usize = 4 * size_of::<Counted>() + BYTES_PER_KEPT_WORD;

    /// The part's kept words and its number of distinct words, unless it does not fit.
    fn count(&self, part: Part) -> Result<Option<(Vec<Word>, u64)>> {
        let (mut table, mut text, mut base) = (HashTable::<Counted>::new(), Vec::<u8>::new(), 0);
        let fits = |table: &HashTable<_>, text: &Vec<_>| {
            table.len() * Self::BYTES_PER_WORD + 3 * text.len() <= self.allowance
        };
        for shard in shards::read(self.files) {
            let shard = shard?;
            self.run.check()?;
            shard.words(|word, seen| {
                let hash = self.hasher.hash_one(word);
                if !part.holds(hash) || !fits(&table, &text) {
                    return;
                }
                let spelling = |counted: &Counted| &text[counted.start..][..counted.len];
                let rehash = |counted: &Counted| self.hasher.hash_one(spelling(counted));
                let entry = table.entry(hash, |counted| spelling(counted) == word, rehash);
                let new = || {
                    text.extend_from_slice(word);
                    Counted {
                        start: text.len() - word.len(),
                        len: word.len(),
                        tally: Tally::default(),
                    }
                };
                entry.or_insert_with(new).get_mut().tally.add(seen, base);
            })?;
            if !fits(&table, &text) {
                return Ok(None);
            }
            base += shard.documents();
            self.run.progress.advance(shard.any_word.count.into());
        }
        let kept = table.iter().filter_map(|c| self.keep(&text[c.start..][..c.len], c.tally));
        Ok(Some((kept.collect(), table.len() as u64)))
    }

    fn keep(&self, text: &[u8], Tally { count, documents, .. }: Tally) -> Option<Word> {
        let rules = self.pruning;
        let share = documents as f64 / self.all.documents as f64;
        if count < rules.min_count
            || documents < rules.min_documents
            || share > rules.max_document_share
        {
            return None;
        }
        let text = String::from_utf8_lossy(text);
        let lemma = text.rsplit_once("::").map_or(&*text, |(lemma, _)| lemma);
        let is_stop_word =
            !rules.stop_words.is_empty() && rules.stop_words.contains(&text::fold(lemma));
        (!is_stop_word).then(|| Word { text: text.into(), count, documents })
    }
}
