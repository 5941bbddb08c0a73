//! Counts the words of many shards, prunes them, and ranks them by count and then by bytes.
//!
//! A task counts the words of each group of shards, and spills them by partitions of their hashes. Another task
//! merges and prunes each partition. So only the words that are kept have to fit in memory.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::pruning::Pruning;
use super::shard::WordCount;
use super::shards::ShardGroup;
use super::word_table::{TOGETHER, WordTable};
use crate::math::simd::prefetch;
use crate::models::vocabulary::Word;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::run::task::Task;
use crate::store::{SegmentWriter, Segments, SegmentsList, varint};
use crate::text::Tokenizer;

const PURPOSE: &str = "to count the words";
/// The memory of a kept word apart from its text, with its share of the tables built over it.
const BYTES_PER_KEPT_WORD: usize = 128;
/// The memory of a word in a table while that grows, and while its words are copied out.
const BYTES_PER_COUNTED_WORD: usize = 160 + BYTES_PER_KEPT_WORD;
/// A shard's words, and a small table.
const WORKER_MEMORY: usize = 14 * MIB;
const SHARD_MEMORY: usize = 4 * MIB;
/// A larger table would spill less, and miss the processor's cache more.
const MAX_TABLE_MEMORY: usize = 96 * MIB;
/// Half of the budget is for counting, and half for the words that are kept.
pub const LEAST_MEMORY: usize = 2 * WORKER_MEMORY;
/// All but the shortest few words take at least so many bytes in a shard.
const STORED_BYTES_PER_WORD: usize = 5;
const MAX_PARTITIONS: usize = 4096;
const GROUPS_PER_SLOT: usize = 2;

/// What it takes to count and number the words, if so many are kept.
pub fn least_memory(words: usize) -> usize {
    LEAST_MEMORY.max(2 * (BYTES_PER_KEPT_WORD + 16) * words)
}

#[derive(Default)]
pub struct Census {
    pub words: Vec<Word>,
    /// Tokens, and documents that hold a token, before pruning.
    pub all: Tally,
    pub distinct: u64,
    /// The words that are left out for being stop words or too common, and not for being rare.
    pub too_common: BTreeSet<String>,
    /// Those of them that `drop_common` found.
    pub common_words: Vec<String>,
    /// The shards, as they were cut into tasks.
    pub groups: Vec<ShardGroup>,
}

impl Census {
    pub fn memory(&self) -> usize {
        memory(&self.words)
    }
}

fn memory(words: &[Word]) -> usize {
    words.iter().map(|word| BYTES_PER_KEPT_WORD + 2 * word.text.len()).sum()
}

/// A word's counts in a stretch of the corpus.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: u64,
    pub documents: u64,
    first_document: u64,
    last_document: u64,
}

impl Tally {
    /// `base` documents started before the shard.
    #[inline]
    fn of_shard(seen: WordCount, base: u64) -> Self {
        Self {
            count: seen.count.into(),
            documents: seen.documents.into(),
            first_document: base + u64::from(seen.first_document),
            last_document: base + u64::from(seen.last_document),
        }
    }

    /// A document that spans both stretches is counted once.
    #[inline]
    fn add(&mut self, later: Self) {
        let is_new = self.count == 0;
        let again = !is_new && self.last_document == later.first_document;
        self.count += later.count;
        self.documents += later.documents - u64::from(again);
        self.first_document = if is_new { later.first_document } else { self.first_document };
        self.last_document = later.last_document;
    }

    fn write(self, word: &[u8], bytes: &mut Vec<u8>) {
        varint::write(bytes, word.len() as u64);
        bytes.extend_from_slice(word);
        let reach = self.last_document - self.first_document;
        for number in [self.count, self.documents, self.first_document, reach] {
            varint::write(bytes, number);
        }
    }

    fn read_all(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], Self)> {
        std::iter::from_fn(move || {
            bytes.first()?;
            let len = varint::read(&mut bytes);
            let word = bytes.split_off(..len as usize)?;
            let [count, documents, first_document, reach] =
                [(); 4].map(|()| varint::read(&mut bytes));
            let last_document = first_document + reach;
            Some((word, Self { count, documents, first_document, last_document }))
        })
    }
}

pub fn take(
    run: &Run,
    files: &[PathBuf],
    tokenizer: Tokenizer,
    pruning: &Pruning,
) -> Result<Census> {
    let mut all = Tally::default();
    let mut word_bytes = 0;
    let groups = ShardGroup::cut(files, GROUPS_PER_SLOT * run.slots, |shard, base| {
        word_bytes += shard.word_bytes();
        if shard.any_word.count > 0 {
            all.add(Tally::of_shard(shard.any_word, base));
        }
    })?;
    run.budget.require(LEAST_MEMORY, PURPOSE)?;
    let for_kept_words = run.budget.usable() / 2;
    let fixed = if run.cluster.is_some() { 0 } else { for_kept_words };
    let demand = run.narrow(Need { fixed, per_worker: WORKER_MEMORY }, PURPOSE)?;
    let table_memory = MAX_TABLE_MEMORY.min(demand.memory - SHARD_MEMORY);
    let if_all_differ = word_bytes / STORED_BYTES_PER_WORD * BYTES_PER_COUNTED_WORD;
    let partitions = (if_all_differ / table_memory + 1).max(groups.len()).min(MAX_PARTITIONS);

    run.progress.step("counting words", all.count, Measure::Tokens);
    let folder = run.temporary_folder()?;
    let count = |group| CountWords {
        group: Cow::Borrowed(group),
        table_memory,
        partitions,
        folder: folder.path().into(),
    };
    let spills = run.all(demand, groups.iter().map(count))?.concat();
    let spills = SegmentsList::new(&spills, folder.path())?;

    let merge = |partition| MergeWords {
        spills: spills.clone(),
        partition,
        documents: all.documents,
        tokenizer,
        pruning: Cow::Borrowed(pruning),
    };
    let too_common = pruning.stop_words.clone();
    let mut census = Census { all, too_common, ..Census::default() };
    let mut bytes = 0;
    let mut overflow_words = 0;
    let mut overflow_bytes = 0;
    run.each(demand, (0..partitions).map(merge), |kept| {
        census.distinct += kept.distinct;
        census.too_common.extend(kept.too_common);
        bytes += memory(&kept.words);
        census.words.extend(kept.words);
        if bytes > for_kept_words {
            pruning.keep_commonest(&mut census.words);
            bytes = census.memory();
        }
        // Too many words: go on counting, only to learn what budget would do.
        if bytes > for_kept_words {
            overflow_words += std::mem::take(&mut census.words).len();
            overflow_bytes += std::mem::take(&mut bytes);
        }
        Ok(())
    })?;
    run.discard_folder(folder);
    if overflow_words > 0 {
        let words = overflow_words + census.words.len();
        let kept = ((overflow_bytes + bytes).div_ceil(words) + 8) * words.min(pruning.most_words());
        let task = "for the words that are kept; `min_count` or `max_words` can keep fewer";
        run.budget.require(2 * kept.max(for_kept_words + 1), task)?;
    }
    pruning.keep_commonest(&mut census.words);
    census.words.sort_unstable_by(Word::rank);
    let common = pruning.drop_commonest(&mut census.words, all.documents, census.distinct);
    census.common_words = common.into_iter().map(|word| word.text.into()).collect();
    census.too_common.extend(census.common_words.iter().cloned());
    census.common_words.drain(..pruning.drop_top.min(census.common_words.len()));
    Ok(Census { groups, ..census })
}

#[derive(Default)]
struct CountTable {
    words: WordTable,
    tallies: Vec<Tally>,
}

impl CountTable {
    fn memory(&self) -> usize {
        BYTES_PER_COUNTED_WORD * self.words.len() + 4 * self.words.text_len()
    }

    /// Adds the next few of `seen`, whose look-ups overlap, and says whether there were any.
    fn add_some<'a>(&mut self, seen: &mut impl Iterator<Item = (&'a [u8], Tally)>) -> bool {
        let mut some = Vec::with_capacity(TOGETHER);
        some.extend(seen.take(TOGETHER));
        let ids = self.words.add_all(some.iter().map(|it| it.0));
        self.tallies.resize(self.words.len(), Tally::default());
        ids.iter().for_each(|id| prefetch(&self.tallies[id.index()]));
        ids.iter().zip(&some).for_each(|(id, it)| self.tallies[id.index()].add(it.1));
        !some.is_empty()
    }
}

/// The task of counting the words of some shards. It spills its table whenever that is full.
#[derive(Serialize, Deserialize)]
pub struct CountWords<'a> {
    group: Cow<'a, ShardGroup>,
    table_memory: usize,
    partitions: usize,
    folder: PathBuf,
}

impl Task for CountWords<'_> {
    const KIND: &'static str = "count";
    /// Each spill has a segment for each partition.
    type Output = Vec<Segments>;

    fn run(self, run: &Run) -> Result<Vec<Segments>> {
        let mut table = CountTable::default();
        let mut spills = Vec::new();
        let mut base = self.group.documents_before;
        for shard in self.group.shards() {
            let shard = shard?;
            run.check()?;
            let stored = shard.words()?;
            let mut seen = WordCount::read_all(&stored)
                .map(|(word, seen)| (word, Tally::of_shard(seen, base)));
            while table.add_some(&mut seen) {
                if table.memory() > self.table_memory {
                    spills.push(self.spill(&mut table)?);
                }
            }
            base += shard.documents();
            run.progress.advance(shard.any_word.count.into());
        }
        spills.push(self.spill(&mut table)?);
        Ok(spills)
    }
}

impl CountWords<'_> {
    fn spill(&self, table: &mut CountTable) -> Result<Segments> {
        let mut segments = vec![Vec::new(); self.partitions];
        for (word, tally) in table.words.words().zip(table.tallies.drain(..)) {
            // The hash has to be the same on every worker.
            let mix = |hash: u64, &byte: &u8| {
                (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            };
            let hash = word.iter().fold(word.len() as u64, mix) >> 32;
            tally.write(word, &mut segments[((hash * self.partitions as u64) >> 32) as usize]);
        }
        table.words.clear();
        let mut file = SegmentWriter::create(&self.folder)?;
        segments.iter().try_for_each(|segment| file.push(segment).map(drop))?;
        file.finish()
    }
}

/// The task of adding up and pruning one partition of the words.
#[derive(Serialize, Deserialize)]
pub struct MergeWords<'a> {
    spills: SegmentsList,
    partition: usize,
    /// How many documents hold any word.
    documents: u64,
    tokenizer: Tokenizer,
    pruning: Cow<'a, Pruning>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct KeptWords {
    words: Vec<Word>,
    too_common: Vec<String>,
    distinct: u64,
}

impl Task for MergeWords<'_> {
    const KIND: &'static str = "merge";
    type Output = KeptWords;

    fn run(self, run: &Run) -> Result<KeptWords> {
        let mut table = CountTable::default();
        for spill in self.spills.load()? {
            let segment = spill.load(self.partition)?;
            let mut seen = Tally::read_all(&segment);
            while table.add_some(&mut seen) {}
            run.budget.require(table.memory(), PURPOSE)?;
        }
        let rules = &*self.pruning;
        let mut kept = KeptWords { distinct: table.words.len() as u64, ..KeptWords::default() };
        for (text, Tally { count, documents, .. }) in table.words.words().zip(table.tallies) {
            if count < rules.min_count || documents < rules.min_documents {
                continue;
            }
            let text = String::from_utf8_lossy(text);
            let share = documents as f64 / self.documents as f64;
            if rules.is_stop_word(&text, self.tokenizer) || share > rules.max_document_share {
                kept.too_common.push(text.into());
            } else {
                kept.words.push(Word { text: text.into(), count, documents });
            }
        }
        rules.keep_commonest(&mut kept.words);
        kept.words.shrink_to_fit();
        Ok(kept)
    }
}
