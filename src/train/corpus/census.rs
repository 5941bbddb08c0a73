//! Counts the words of many shards, prunes them, and ranks them by count and then by bytes.
//!
//! The shards come in waves. Their words are dealt by hash to several tables, and each table then
//! counts its own. If the tables outgrow the budget, the words are split by hash into two parts, each
//! counted in a pass of its own. So only the words that are kept have to fit in memory.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::Mutex;

use foldhash::fast::RandomState;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::shard::WordCount;
use super::shards::{self, StoredShard};
use super::word_table::{TOGETHER, WordTable};
use crate::math::simd::prefetch;
use crate::models::vocabulary::Word;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::text::{StopPhrases, Tokenizer, symbols};

/// The memory of a kept word apart from its text, with its share of the tables built over it.
const BYTES_PER_KEPT_WORD: usize = 128;
/// A worker's share of a wave, and a small table.
const WORKER_MEMORY: usize = 14 * MIB;
/// Half of the budget is for counting, and half for the words that are kept.
pub const LEAST_MEMORY: usize = 2 * WORKER_MEMORY;

/// For each worker, a wave has up to this many shards, or bytes of words, and there are this many tables.
const WAVE_SHARDS: usize = 4;
const WAVE_BYTES: usize = MIB;
const TABLES: usize = 4;
/// Each shard of a wave may hold a file open.
const MAX_WAVE: usize = 128;

/// The rules apply in the order of the fields.
#[derive(Clone, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pruning {
    /// They are in lower case, and match in any case. A pipeline has keys of its own that choose them.
    #[schemars(skip)]
    pub stop_words: BTreeSet<String>,
    /// The stop entries of several tokens. They are removed before anything is counted.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "StopPhrases::is_empty")]
    pub stop_phrases: StopPhrases,
    /// Whether symbols such as `%` and `=` are stop words too. Emoji never are.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stop_symbols: bool,
    /// Only the words that occur this often are kept.
    #[default = 5]
    #[schemars(range(min = 1))]
    pub min_count: u64,
    /// Only the words that are in this many documents are kept.
    #[default = 1]
    #[schemars(range(min = 1))]
    pub min_documents: u64,
    /// The words that are in a larger share of the documents are dropped.
    #[default = 1.0]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub max_document_share: f64,
    /// This many of the commonest words that are left are dropped.
    pub drop_top: usize,
    /// This many of the commonest words after those are kept.
    ///
    /// Default: all
    #[schemars(range(min = 1))]
    pub max_words: Option<usize>,
}

impl Pruning {
    pub const NONE: Self = Self {
        stop_words: BTreeSet::new(),
        stop_phrases: StopPhrases(BTreeSet::new()),
        stop_symbols: false,
        min_count: 1,
        min_documents: 1,
        max_document_share: 1.0,
        drop_top: 0,
        max_words: None,
    };
}

/// What it takes to count and number the words, if so many are kept.
pub fn least_memory(words: usize) -> usize {
    LEAST_MEMORY.max(2 * (BYTES_PER_KEPT_WORD + 16) * words)
}

pub struct Census {
    pub words: Vec<Word>,
    /// Tokens, and documents that hold a token, before pruning.
    pub all: Tally,
    pub distinct: u64,
    /// The words that are left out for being stop words or too common, and not for being rare.
    pub too_common: BTreeSet<String>,
}

impl Census {
    pub fn memory(&self) -> usize {
        memory(&self.words)
    }
}

fn memory(words: &[Word]) -> usize {
    words.iter().map(|word| BYTES_PER_KEPT_WORD + 2 * word.text.len()).sum()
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
    fn add(&mut self, seen: &WordCount, base: u64) {
        let again = self.count > 0 && self.last_document == base + u64::from(seen.first_document);
        self.count += u64::from(seen.count);
        self.documents += u64::from(seen.documents) - u64::from(again);
        self.last_document = base + u64::from(seen.last_document);
    }
}

pub fn take(
    run: &Run,
    files: &[PathBuf],
    tokenizer: Tokenizer,
    pruning: &Pruning,
) -> Result<Census> {
    let mut all = Tally::default();
    let mut base = 0;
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
    let allowance = (need.fixed - 8 * MIB) / (TABLES * workers);
    let hasher = RandomState::default();
    let too_common = Mutex::new(pruning.stop_words.clone());
    let counter =
        Counter { run, files, tokenizer, pruning, all, workers, allowance, hasher, too_common };

    let mut census = Census { words: Vec::new(), all, distinct: 0, too_common: BTreeSet::new() };
    let mut overflow_words = 0;
    let mut overflow_bytes = 0;
    let most = pruning.max_words.map(|most| most.saturating_add(pruning.drop_top));
    let mut parts = vec![Part { index: 0, of: 1 }];
    while let Some(part) = parts.pop() {
        run.progress.step("counting words", all.count, Measure::Tokens);
        let Some(tables) = counter.count(part)? else {
            parts.extend(part.halves());
            continue;
        };
        census.distinct += tables.iter().map(|table| table.words.len() as u64).sum::<u64>();
        census.words.par_extend(
            tables.into_par_iter().flat_map_iter(|table| run.spread(|| counter.kept(table))),
        );
        if let Some(most) = most.filter(|&most| most < census.words.len()) {
            census.words.select_nth_unstable_by(most, Word::rank);
            census.words.truncate(most);
        }
        // Too many words: go on counting, only to learn what budget would do.
        if census.memory() > need.fixed {
            overflow_words += census.words.len();
            overflow_bytes += memory(&std::mem::take(&mut census.words));
        }
    }
    if overflow_words > 0 {
        let words = overflow_words + census.words.len();
        let bytes = overflow_bytes + census.memory();
        let kept = (bytes.div_ceil(words) + 8) * words.min(most.unwrap_or(words));
        let task = "for the words that are kept; `min_count` or `max_words` can keep fewer";
        run.budget.require(2 * kept.max(need.fixed + 1), task)?;
    }
    census.words.par_sort_unstable_by(Word::rank);
    census.too_common = counter.too_common.into_inner().expect("no worker panicked");
    let top = census.words.drain(..pruning.drop_top.min(census.words.len()));
    census.too_common.extend(top.map(|word| word.text.into()));
    Ok(census)
}

/// The words whose hash leaves `index` when divided by `of`, a power of two.
#[derive(Clone, Copy)]
struct Part {
    index: u64,
    of: u64,
}

impl Part {
    fn halves(self) -> [Self; 2] {
        [self.index, self.index + self.of].map(|index| Self { index, of: 2 * self.of })
    }

    #[inline]
    fn holds(self, hash: u64) -> bool {
        hash & (self.of - 1) == self.index
    }
}

/// Some words of one shard.
type WordBatch<'a> = Vec<(&'a [u8], WordCount)>;

#[derive(Default)]
struct CountTable {
    words: WordTable,
    tallies: Vec<Tally>,
}

impl CountTable {
    /// While it grows, and while its words are copied out.
    fn memory(&self) -> usize {
        (160 + BYTES_PER_KEPT_WORD) * self.words.len() + 4 * self.words.text_len()
    }

    /// Says whether it still fits.
    fn add(&mut self, batch: &WordBatch, base: u64, allowance: usize) -> bool {
        batch.chunks(TOGETHER).all(|some| {
            let ids = self.words.add_all(some.iter().map(|it| it.0));
            self.tallies.resize(self.words.len(), Tally::default());
            ids.iter().for_each(|id| prefetch(&self.tallies[id.index()]));
            ids.iter().zip(some).for_each(|(id, it)| self.tallies[id.index()].add(&it.1, base));
            self.memory() <= allowance
        })
    }
}

struct Counter<'a> {
    run: &'a Run,
    files: &'a [PathBuf],
    tokenizer: Tokenizer,
    pruning: &'a Pruning,
    all: Tally,
    workers: usize,
    /// For each table.
    allowance: usize,
    hasher: RandomState,
    too_common: Mutex<BTreeSet<String>>,
}

impl Counter<'_> {
    /// None if the part does not fit.
    fn count(&self, part: Part) -> Result<Option<Vec<CountTable>>> {
        let mut tables = Vec::from_iter((0..TABLES * self.workers).map(|_| CountTable::default()));
        let mut shards = shards::read(self.files).peekable();
        let mut base = 0;
        while shards.peek().is_some() {
            let mut wave = Vec::new();
            let mut bytes = 0;
            while wave.len() < MAX_WAVE.min(WAVE_SHARDS * self.workers)
                && bytes < WAVE_BYTES * self.workers
                && let Some(shard) = shards.next().transpose()?
            {
                let before = base;
                (bytes, base) = (bytes + shard.word_bytes(), base + shard.documents());
                self.run.progress.advance(shard.any_word.count.into());
                wave.push((shard, before));
            }
            self.run.check()?;
            if !self.add_wave(part, &wave, &mut tables)? {
                return Ok(None);
            }
        }
        Ok(Some(tables))
    }

    /// Each shard comes with the number of documents before it. Says whether the tables still fit.
    fn add_wave(
        &self,
        part: Part,
        wave: &[(StoredShard, u64)],
        tables: &mut [CountTable],
    ) -> Result<bool> {
        let run = self.run;
        let count = tables.len();
        let stored: Vec<_> =
            wave.par_iter().map(|it| run.spread(|| it.0.words())).collect::<Result<_>>()?;
        let dealt: Vec<_> =
            stored.par_iter().map(|words| run.spread(|| self.deal(part, words, count))).collect();
        let add = |(at, table): (usize, &mut CountTable)| {
            let mut shards = dealt.iter().zip(wave);
            run.spread(|| {
                shards.all(|(batches, &(_, base))| table.add(&batches[at], base, self.allowance))
            })
        };
        Ok(tables.par_iter_mut().enumerate().all(add))
    }

    /// A batch for each table.
    fn deal<'a>(&self, part: Part, words: &'a [u8], tables: usize) -> Vec<WordBatch<'a>> {
        let mut batches = Vec::from_iter(
            (0..tables).map(|_| WordBatch::with_capacity(words.len() / 10 / tables)),
        );
        for (word, seen) in WordCount::read_all(words) {
            let hash = self.hasher.hash_one(word);
            if part.holds(hash) {
                batches[(((hash >> 32) * tables as u64) >> 32) as usize].push((word, seen));
            }
        }
        batches
    }

    fn kept(&self, table: CountTable) -> Vec<Word> {
        table
            .words
            .words()
            .zip(table.tallies)
            .filter_map(|(word, tally)| self.keep(word, tally))
            .collect()
    }

    fn keep(&self, text: &[u8], Tally { count, documents, .. }: Tally) -> Option<Word> {
        let rules = self.pruning;
        let share = documents as f64 / self.all.documents as f64;
        if count < rules.min_count || documents < rules.min_documents {
            return None;
        }
        let text = String::from_utf8_lossy(text);
        let is_stop_word = (!rules.stop_words.is_empty() || rules.stop_symbols) && {
            let form = self.tokenizer.stop_form(&text);
            rules.stop_words.contains(&form) || rules.stop_symbols && symbols::is_operator(&form)
        };
        if is_stop_word || share > rules.max_document_share {
            self.too_common.lock().expect("no worker panicked").insert(text.into());
            return None;
        }
        Some(Word { text: text.into(), count, documents })
    }
}
