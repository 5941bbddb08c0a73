//! The second stage: numbers the words that are kept, and writes the parts through which shards are read in those ids.

use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::census::{self, Census};
use super::ids::Meta;
use super::numbered::{Block, Gaps, PRUNED, PartStart, Translator};
use super::pruning::Pruning;
use super::shard::WordCount;
use super::shards::{ShardGroup, StoredShard};
use super::word_table::{TOGETHER, WordTable};
use crate::models::Statistics;
use crate::models::vocabulary::Vocabulary;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, IoContext, Result};
use crate::run::progress::Measure;
use crate::run::task::Task;
use crate::store::{Container, Parts, Spool, Writer, folder_of};
use crate::text::View;

/// A block has at most so many of its shard's tokens.
const BLOCK_TOKENS: usize = 1 << 12;
/// A shard with fewer tokens is copied. Copies are joined into blocks of about this size.
const COPIED_TOKENS: usize = 1 << 14;

/// Shards among the parts of `out` become the corpus's own. Any others must last as long as it does. If `out` is an
/// entry of the cache, they must be entries too.
pub fn write(
    run: &Run,
    files: &[PathBuf],
    view: &View,
    pruning: &Pruning,
    gaps: Gaps,
    mut out: Writer,
) -> Result<()> {
    let census = census::take(run, files, view.tokenizer, pruning)?;
    refuse_if_empty(&census, pruning)?;
    let need = Need { fixed: census.memory(), per_worker: 14 * MIB };
    let Census { words, all, distinct, too_common, common_words, groups } = census;
    let words_kept = words.len() as u64;
    Vocabulary::write(&words, &mut out)?;
    let folder = run.temporary_folder()?;
    let vocabulary = folder.path().join("vocabulary");
    let mut ids = None;
    if run.cluster.is_some() {
        let mut copy = Writer::temporary(&vocabulary, &run.scratch)?;
        Vocabulary::write(&words, &mut copy)?;
        copy.finish("vocabulary", &())?;
    } else {
        ids = Some(Arc::new(table_of(words.iter().map(|word| word.text.as_bytes()))));
    }
    drop(words);

    run.progress.step("numbering words", all.count, Measure::Tokens);
    let parts = Parts::beside(&out)?;
    let cache = files.first().filter(|_| out.lasts()).map(|file| folder_of(file).to_owned());
    let tasks = groups.iter().enumerate().map(|(part, group)| NumberShards {
        group: Cow::Borrowed(group),
        vocabulary: vocabulary.clone(),
        ids: ids.clone(),
        gaps,
        cache: cache.clone(),
        parts: parts.clone(),
        part,
    });
    let mut whole = Summary { starts_sentence: true, ..Summary::default() };
    let mut starts = vec![whole.part_start()];
    run.each(run.narrow(need, "to number the words")?, tasks, |part| {
        whole.append(part);
        starts.push(whole.part_start());
        Ok(())
    })?;
    whole.start_document();
    Parts::list(groups.len(), &mut out)?;
    out.section("part_starts", &starts)?;

    let statistics = Statistics {
        documents: all.documents,
        emptied_documents: whole.emptied,
        first_emptied_document: whole.first_emptied,
        tokens_read: all.count,
        tokens_kept: whole.kept,
        words_read: distinct,
        words_kept,
    };
    out.finish("corpus", &Meta { view: view.clone(), statistics, too_common, common_words, gaps })
}

fn refuse_if_empty(census: &Census, pruning: &Pruning) -> Result<()> {
    if census.all.count == 0 {
        return Err(Error::data("the corpus is empty: no documents with a word in them were read")
            .remedy("see what its files hold with `semspace tokens FILE`"));
    }
    if census.words.is_empty() {
        let words = census.distinct;
        let count = pruning.min_count;
        let others = match pruning.drop_fragments {
            true => "keep numbers and single letters with `drop_fragments = false`",
            false => "relax the other pruning keys",
        };
        return Err(Error::data(format!("pruning leaves none of the corpus's {words} words"))
            .remedy(format!("lower `min_count` (now {count}), or {others}")));
    }
    Ok(())
}

fn table_of<'a>(words: impl Iterator<Item = &'a [u8]>) -> WordTable {
    let mut ids = WordTable::default();
    let mut words = words.peekable();
    while words.peek().is_some() {
        ids.add_all(words.by_ref().take(TOGETHER));
    }
    ids
}

/// Whether some of a document has been read, and whether some of it is kept.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Content {
    is_read: bool,
    is_kept: bool,
}

/// What a stretch of the corpus tells those after it.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    kept: u64,
    /// How many documents start in it.
    documents: u64,
    /// Whether a sentence has started since its last kept token.
    starts_sentence: bool,
    /// What it has of the document that was open before it, once another has started.
    leading: Content,
    /// What it has of the document that is open.
    open: Content,
    /// Of the documents that start and end in it, those that lose all their tokens. They count from 1.
    emptied: u64,
    first_emptied: Option<u64>,
}

impl Summary {
    fn add_tokens(&mut self, Content { is_read, is_kept }: Content) {
        self.open.is_read |= is_read;
        self.open.is_kept |= is_kept;
    }

    fn start_document(&mut self) {
        let ended = std::mem::take(&mut self.open);
        if self.documents == 0 {
            self.leading = ended;
        } else if ended.is_read && !ended.is_kept {
            self.emptied += 1;
            self.first_emptied.get_or_insert(self.documents);
        }
        self.documents += 1;
    }

    fn append(&mut self, later: Self) {
        let documents = self.documents;
        if later.documents > 0 {
            self.add_tokens(later.leading);
            self.start_document();
        }
        self.add_tokens(later.open);
        self.documents = documents + later.documents;
        self.emptied += later.emptied;
        self.first_emptied = self.first_emptied.or(later.first_emptied.map(|it| documents + it));
        self.starts_sentence = later.starts_sentence || self.starts_sentence && later.kept == 0;
        self.kept += later.kept;
    }

    fn part_start(&self) -> PartStart {
        let starts_sentence = self.starts_sentence.into();
        PartStart { tokens: self.kept, documents: self.documents, starts_sentence }
    }
}

/// The task of writing the part for some shards.
#[derive(Serialize, Deserialize)]
pub struct NumberShards<'a> {
    group: Cow<'a, ShardGroup>,
    /// A worker makes its own `ids` from this file.
    vocabulary: PathBuf,
    #[serde(skip)]
    ids: Option<Arc<WordTable>>,
    gaps: Gaps,
    /// The folder that the paths of shards are to start from, so that a cache can be moved.
    cache: Option<PathBuf>,
    parts: Parts,
    part: usize,
}

impl Task for NumberShards<'_> {
    const KIND: &'static str = "number";
    type Output = Summary;

    fn run(self, run: &Run) -> Result<Summary> {
        let ids = self.ids.clone().map_or_else(|| self.load_ids(), Ok)?;
        let mut part = PartWriter {
            out: self.parts.writer(run, self.part)?,
            gaps: self.gaps,
            table_len: 0,
            blocks: Vec::new(),
            paths: Vec::new(),
            starts: Spool::new(&run.scratch),
            summary: Summary::default(),
        };
        part.out.begin::<u32>("tables")?;
        for shard in self.group.shards() {
            let shard = shard?;
            run.check()?;
            part.add(&shard, &translation(&shard, &ids)?, &self.stored_path(shard.path())?)?;
            run.progress.advance(shard.any_word.count.into());
        }
        let PartWriter { mut out, blocks, paths, starts, summary, .. } = part;
        out.spooled("starts", starts)?;
        out.section("blocks", &blocks)?;
        out.section("paths", &paths)?;
        out.finish("corpus", &()).map(|()| summary)
    }
}

impl NumberShards<'_> {
    fn load_ids(&self) -> Result<Arc<WordTable>> {
        let file = Container::open(&self.vocabulary)?;
        let text = file.section::<u8>("words")?.load()?;
        let ends = file.section::<u64>("word_offsets")?.load()?;
        Ok(Arc::new(table_of(crate::math::span::ranges(&ends).map(|word| &text[word]))))
    }

    fn stored_path(&self, path: &Path) -> Result<PathBuf> {
        if let Ok(own) = path.strip_prefix(&self.parts.folder) {
            return Ok(Path::new(".").join(own));
        }
        match self.cache.as_ref().and_then(|cache| path.strip_prefix(cache).ok()) {
            Some(entry) => Ok(entry.into()),
            None => std::path::absolute(path).cannot("find", path),
        }
    }
}

/// The corpus's id for each of a shard's words.
fn translation(shard: &StoredShard, ids: &WordTable) -> Result<Vec<u32>> {
    let stored = shard.words()?;
    let mut table = Vec::new();
    let mut words = WordCount::read_all(&stored).map(|(word, _)| word).peekable();
    while words.peek().is_some() {
        table.extend(ids.find_all(words.by_ref().take(TOGETHER)).map(|id| id.unwrap_or(PRUNED).0));
    }
    Ok(table)
}

struct PartWriter {
    out: Writer,
    gaps: Gaps,
    table_len: u32,
    blocks: Vec<Block>,
    paths: Vec<u8>,
    /// Where each document starts among the part's kept tokens.
    starts: Spool<u32>,
    summary: Summary,
}

impl PartWriter {
    fn add(&mut self, shard: &StoredShard, table: &[u32], path: &Path) -> Result<()> {
        let local = shard.tokens()?;
        let starts = shard.starts()?;
        let mut starts = starts.iter().map(|&start| start as usize).peekable();
        let starts_sentence = self.summary.starts_sentence;
        let mut translator = Translator { table, gaps: self.gaps, starts_sentence };
        let before = self.summary.kept as u32;
        let stored = shard.stored_tokens();
        let width = (stored.end - stored.start) / local.len().max(1) as u64;
        let mut kept = Vec::with_capacity(local.len());
        let mut blocks = Vec::new();
        let mut at = 0;
        for end in (1..=local.len().div_ceil(BLOCK_TOKENS).max(1)).map(|it| it * BLOCK_TOKENS) {
            let end = end.min(local.len());
            let mut block = Block {
                stored: [at, end].map(|token| stored.start + width * token as u64),
                kept: [before + kept.len() as u32; 2],
                is_narrow: (width == 1).into(),
                starts_sentence: translator.starts_sentence.into(),
                ..Block::default()
            };
            loop {
                let start = starts.next_if(|&start| start <= end);
                let tokens = &local[at..start.unwrap_or(end)];
                let len = kept.len();
                translator.extend(&mut kept, tokens.iter().copied());
                self.summary
                    .add_tokens(Content { is_read: !tokens.is_empty(), is_kept: kept.len() > len });
                at += tokens.len();
                if start.is_none() {
                    break;
                }
                self.summary.start_document();
                self.starts.push(before + kept.len() as u32)?;
            }
            block.kept[1] = before + kept.len() as u32;
            blocks.push(block);
        }
        self.summary.starts_sentence = translator.starts_sentence;
        self.summary.kept += kept.len() as u64;
        match local.len() {
            _ if kept.is_empty() => Ok(()),
            ..COPIED_TOKENS => self.add_copy(before, bytemuck::cast_slice(&kept)),
            _ => self.add_blocks(blocks, table, path),
        }
    }

    fn add_to_tables(&mut self, ids: &[u32]) -> Result<[u32; 2]> {
        let start = self.table_len;
        self.table_len += ids.len() as u32;
        self.out.append(ids).map(|()| [start, self.table_len])
    }

    fn add_copy(&mut self, before: u32, tokens: &[u32]) -> Result<()> {
        let table = self.add_to_tables(tokens)?;
        let end = before + tokens.len() as u32;
        match self.blocks.last_mut() {
            Some(copy) if copy.path == [0; 2] && end - copy.kept[0] < COPIED_TOKENS as u32 => {
                copy.kept[1] = end;
                copy.table[1] = table[1];
            }
            _ => self.blocks.push(Block { kept: [before, end], table, ..Block::default() }),
        }
        Ok(())
    }

    fn add_blocks(&mut self, blocks: Vec<Block>, table: &[u32], path: &Path) -> Result<()> {
        let table = self.add_to_tables(table)?;
        let start = self.paths.len() as u32;
        self.paths.extend_from_slice(path.as_os_str().as_bytes());
        let path = [start, self.paths.len() as u32];
        self.blocks.extend(blocks.into_iter().map(|block| Block { table, path, ..block }));
        Ok(())
    }
}
