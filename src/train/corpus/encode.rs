//! The second stage: shards with local ids become one stream of global ids, without pruned words.

use std::path::PathBuf;

use super::census::{self, Census, Pruning};
use super::ids::{Meta, Token};
use super::shard::WordCount;
use super::shards::{self, StoredShard};
use super::word_table::{TOGETHER, WordTable};
use crate::models::vocabulary::Vocabulary;
use crate::models::{Statistics, WordId};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::store::{Spool, Writer};
use crate::text::View;

/// What becomes of the gap that a pruned token leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gaps {
    /// The tokens on either side become neighbours.
    Close,
    /// The gap ends the sentence.
    Break,
}

pub fn write(
    run: &Run,
    files: &[PathBuf],
    view: &View,
    pruning: &Pruning,
    gaps: Gaps,
    mut out: Writer,
) -> Result<()> {
    let mut census = census::take(run, files, view.tokenizer, pruning)?;
    refuse_if_empty(&census, pruning)?;
    Vocabulary::write(&census.words, &mut out)?;
    let need = Need { fixed: census.memory(), per_worker: 14 * MIB };
    let mut ids = WordTable::default();
    for words in std::mem::take(&mut census.words).chunks(TOGETHER) {
        ids.add_all(words.iter().map(|word| word.text.as_bytes()));
    }

    let workers = run.workers(need, "to number the words")?;
    run.progress.step("numbering words", census.all.count, Measure::Tokens);
    let mut stream = Stream::new(Spool::new(&run.scratch));
    out.begin::<Token>("tokens")?;
    let translate = |_: &mut (), shard| translate(&shard, &ids, gaps);
    run.ordered(
        workers,
        shards::read(files),
        || Ok(()),
        translate,
        |part| {
            run.progress.advance(part.read as u64);
            stream.append(part, &mut out)
        },
    )?;
    stream.start_document(stream.kept, stream.read)?;
    out.spooled("offsets", stream.offsets)?;

    let statistics = Statistics {
        documents: census.all.documents,
        emptied_documents: stream.emptied,
        first_emptied_document: stream.first_emptied,
        tokens_read: census.all.count,
        tokens_kept: stream.kept,
        words_read: census.distinct,
        words_kept: ids.len() as u64,
    };
    out.finish("corpus", &Meta { view: view.clone(), statistics, too_common: census.too_common })
}

fn refuse_if_empty(census: &Census, pruning: &Pruning) -> Result<()> {
    if census.all.count == 0 {
        return Err(Error::data("the corpus is empty: no documents with a word in them were read")
            .remedy("see what its files hold with `semspace tokens FILE`"));
    }
    if census.words.is_empty() {
        let words = census.distinct;
        let count = pruning.min_count;
        return Err(Error::data(format!("pruning leaves none of the corpus's {words} words"))
            .remedy(format!("lower `min_count` (now {count}), or relax the other pruning keys")));
    }
    Ok(())
}

/// One shard in global ids.
struct Translated {
    tokens: Vec<Token>,
    /// Where each document starts, after pruning and before.
    starts: Vec<[u32; 2]>,
    read: usize,
    /// Whether a sentence started after the last token that was kept.
    sentence_pending: bool,
}

fn translate(shard: &StoredShard, ids: &WordTable, gaps: Gaps) -> Result<Translated> {
    const PRUNED: WordId = WordId(u32::MAX);
    let stored = shard.words()?;
    let mut global = Vec::new();
    let mut words = WordCount::read_all(&stored).map(|(word, _)| word).peekable();
    while words.peek().is_some() {
        global.extend(ids.find_all(words.by_ref().take(TOGETHER)).map(|id| id.unwrap_or(PRUNED)));
    }
    let local = shard.tokens()?;
    let local_starts = shard.starts()?;
    let mut tokens = vec![Token::new(PRUNED, false); local.len()];
    let mut starts = Vec::with_capacity(local_starts.len() + 1);
    let mut kept = 0;
    let mut from = 0;
    let mut pending = false;
    for to in local_starts.iter().copied().chain([local.len() as u32]) {
        // Without branches: a pruned token is written too, and then overwritten.
        for token in &local[from as usize..to as usize] {
            let word = global[token.word().index()];
            pending |= token.starts_sentence();
            tokens[kept] = Token::new(word, pending);
            kept += usize::from(word != PRUNED);
            pending = (word == PRUNED) & (pending | (gaps == Gaps::Break));
        }
        starts.push([kept as u32, to]);
        from = to;
    }
    starts.pop();
    tokens.truncate(kept);
    Ok(Translated { tokens, starts, read: local.len(), sentence_pending: pending })
}

/// Joins translated shards.
struct Stream {
    offsets: Spool<u64>,
    kept: u64,
    read: u64,
    sentence_pending: bool,
    /// Where the open document started, among the tokens that are kept.
    open_kept: u64,
    /// Where the open document started, among all the tokens that were read.
    open_read: u64,
    emptied: u64,
    first_emptied: Option<u64>,
}

impl Stream {
    fn new(offsets: Spool<u64>) -> Self {
        Self {
            offsets,
            kept: 0,
            read: 0,
            sentence_pending: true,
            open_kept: 0,
            open_read: 0,
            emptied: 0,
            first_emptied: None,
        }
    }

    fn append(&mut self, mut part: Translated, out: &mut Writer) -> Result<()> {
        if let Some(first) = part.tokens.first_mut() {
            let pending = std::mem::take(&mut self.sentence_pending);
            *first = Token::new(first.word(), first.starts_sentence() || pending);
        }
        self.sentence_pending |= part.sentence_pending;
        for [kept, read] in part.starts {
            self.start_document(self.kept + u64::from(kept), self.read + u64::from(read))?;
        }
        self.kept += part.tokens.len() as u64;
        self.read += part.read as u64;
        out.append(&part.tokens)
    }

    fn start_document(&mut self, kept: u64, read: u64) -> Result<()> {
        if kept == self.open_kept && read > self.open_read {
            self.emptied += 1;
            self.first_emptied.get_or_insert(self.offsets.len() as u64);
        }
        self.open_kept = kept;
        self.open_read = read;
        self.offsets.push(kept)
    }
}
