//! The word ids of a corpus's tokens, and where its documents start.
//!
//! The tokens are not stored twice. For each shard, a part has a table from the shard's own ids to the corpus's, and
//! the shard's tokens are read through it. Only small shards are copied, since their tables would be no smaller.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::token::Token;
use crate::math::span::{Span, SpanCutter};
use crate::models::WordId;
use crate::run::error::Result;
use crate::store::{Container, Element, Parts, folder_of};

/// Stands in a table for a word that is not kept.
pub(super) const PRUNED: WordId = WordId(u32::MAX);
/// A scan hands over so many tokens or offsets at a time.
const SCAN_LEN: usize = 1 << 18;

/// What becomes of the gap that a pruned token leaves.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gaps {
    /// The tokens on either side become neighbours.
    Close,
    /// The gap ends the sentence.
    Break,
}

/// What comes before a part. The index has one for each part, and one for the end.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PartStart {
    pub tokens: u64,
    pub documents: u64,
    /// 1 if a sentence has started since the last token that was kept.
    pub starts_sentence: u64,
}

impl Element for PartStart {
    const NAME: &'static str = "u64,u64,u64";
}

/// A run of one shard's tokens, which can be read without those before it.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Block {
    /// Its range in the `tokens` of the shard's file.
    pub stored: [u64; 2],
    /// Its range among the part's kept tokens.
    pub kept: [u32; 2],
    /// The range of the shard's table in the part's `tables`. For a copy, that range has the tokens themselves.
    pub table: [u32; 2],
    /// The range of the path of the shard's file in the part's `paths`, which is empty for a copy.
    pub path: [u32; 2],
    /// 1 if a token is one `u16`, and not two.
    pub is_narrow: u32,
    /// 1 if a sentence has started since the part's last kept token.
    pub starts_sentence: u32,
}

impl Element for Block {
    const NAME: &'static str = "u64,u64,u64,u64,u64,u64";
}

fn range([start, end]: [u32; 2]) -> Range<usize> {
    start as usize..end as usize
}

/// Gives tokens the corpus's ids, and drops the pruned ones.
pub(super) struct Translator<'a> {
    pub table: &'a [u32],
    pub gaps: Gaps,
    /// Whether a sentence has started since the last token that was kept.
    pub starts_sentence: bool,
}

impl Translator<'_> {
    #[inline]
    pub fn extend(&mut self, kept: &mut Vec<Token>, local: impl ExactSizeIterator<Item = Token>) {
        let mut len = kept.len();
        kept.resize(len + local.len(), Token::zeroed());
        let room = &mut kept[..];
        let breaks = self.gaps == Gaps::Break;
        let mut starts_sentence = self.starts_sentence;
        // Without branches: a pruned token is written too, and then overwritten.
        for token in local {
            let word = WordId(self.table[token.word().index()]);
            starts_sentence |= token.starts_sentence();
            room[len] = Token::new(word, starts_sentence);
            len += usize::from(word != PRUNED);
            starts_sentence = (word == PRUNED) & (starts_sentence | breaks);
        }
        self.starts_sentence = starts_sentence;
        kept.truncate(len);
    }
}

/// The parts of a corpus.
#[derive(Clone)]
pub(super) struct Index {
    path: PathBuf,
    starts: Vec<PartStart>,
    gaps: Gaps,
}

impl Index {
    pub fn open(file: &Container, gaps: Gaps) -> Result<Self> {
        let starts = file.sized("part_starts", Parts::count(file)? + 1)?.load()?.to_vec();
        Ok(Self { path: file.path().into(), starts, gaps })
    }

    fn end(&self) -> PartStart {
        self.starts[self.starts.len() - 1]
    }

    /// Visits the parts that hold a range of tokens or documents, each with its own share of that range.
    fn visit(
        &self,
        wanted: Range<usize>,
        position: fn(&PartStart) -> u64,
        mut visit: impl FnMut(&Container, &PartStart, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let position = |start: &PartStart| position(start) as usize;
        let first = self.starts[1..].partition_point(|end| position(end) <= wanted.start);
        for (number, ends) in self.starts.windows(2).enumerate().skip(first) {
            let start = position(&ends[0]);
            if start >= wanted.end {
                break;
            }
            let own = wanted.start.max(start) - start..wanted.end.min(position(&ends[1])) - start;
            if !own.is_empty() {
                visit(&Parts::of(&self.path).open(number)?, &ends[0], own)?;
            }
        }
        Ok(())
    }

    /// A path that starts with `.` is among the corpus's own parts. Any other starts from the folder of its index.
    fn shard_path(&self, stored: &[u8]) -> PathBuf {
        let stored = Path::new(OsStr::from_bytes(stored));
        match stored.strip_prefix(".") {
            Ok(own) => Parts::of(&self.path).folder.join(own),
            Err(_) => folder_of(&self.path).join(stored),
        }
    }
}

/// All tokens that are kept, in order.
pub struct Tokens(pub(super) Index);

impl Tokens {
    pub fn len(&self) -> usize {
        self.0.end().tokens as usize
    }

    pub fn window(&self, wanted: Range<usize>) -> Result<Vec<Token>> {
        let mut tokens = Vec::with_capacity(wanted.len());
        self.0.visit(
            wanted,
            |start| start.tokens,
            |part, start, own| {
                let first = tokens.len();
                let is_first_of_part = own.start == 0;
                self.read_part(part, own, &mut tokens)?;
                if is_first_of_part && start.starts_sentence == 1 {
                    tokens[first] = Token::new(tokens[first].word(), true);
                }
                Ok(())
            },
        )?;
        Ok(tokens)
    }

    /// Hands over a range in order, a small window at a time.
    pub fn scan(
        &self,
        range: Range<usize>,
        mut take: impl FnMut(&[Token]) -> Result<()>,
    ) -> Result<()> {
        let mut starts = range.clone().step_by(SCAN_LEN);
        starts.try_for_each(|at| take(&self.window(at..range.end.min(at + SCAN_LEN))?))
    }

    fn read_part(
        &self,
        part: &Container,
        wanted: Range<usize>,
        tokens: &mut Vec<Token>,
    ) -> Result<()> {
        let blocks = part.section::<Block>("blocks")?;
        let blocks = blocks.all()?;
        let blocks = &blocks[blocks.partition_point(|it| range(it.kept).end <= wanted.start)..];
        let blocks = &blocks[..blocks.partition_point(|it| range(it.kept).start < wanted.end)];
        let tables = part.section::<u32>("tables")?;
        let mut translated = Vec::new();
        for of_shard in blocks.chunk_by(|a, b| a.table == b.table) {
            let first = of_shard[0];
            let own = |block: &Block| {
                let kept = range(block.kept);
                wanted.start.max(kept.start) - kept.start..wanted.end.min(kept.end) - kept.start
            };
            let table = tables.window(range(first.table))?;
            if range(first.path).is_empty() {
                tokens.extend_from_slice(bytemuck::cast_slice(&table[own(&first)]));
                continue;
            }
            let path = self.0.shard_path(part.section("paths")?.get(range(first.path))?);
            let from = first.stored[0] as usize;
            let to = of_shard[of_shard.len() - 1].stored[1] as usize;
            let stored = Container::open(&path)?.section::<u16>("tokens")?.window(from..to)?;
            for block in of_shard {
                let local =
                    &stored[block.stored[0] as usize - from..block.stored[1] as usize - from];
                let starts_sentence = block.starts_sentence == 1;
                let mut translator =
                    Translator { table: &table, gaps: self.0.gaps, starts_sentence };
                translated.clear();
                match block.is_narrow {
                    1 => {
                        translator.extend(&mut translated, local.iter().map(|&it| Token::widen(it)))
                    }
                    _ => {
                        let wide = local.as_chunks::<2>().0.iter().map(|&it| bytemuck::cast(it));
                        translator.extend(&mut translated, wide);
                    }
                }
                if translated.len() != range(block.kept).len() {
                    return Err(part.damaged("it does not fit its shards"));
                }
                tokens.extend_from_slice(&translated[own(block)]);
            }
        }
        Ok(())
    }
}

/// Where each document starts, and where the last one ends. Empty documents keep their place.
pub struct Offsets(pub(super) Index);

impl Offsets {
    pub fn len(&self) -> usize {
        self.0.end().documents as usize + 1
    }

    pub fn window(&self, wanted: Range<usize>) -> Result<Vec<u64>> {
        let mut offsets = Vec::with_capacity(wanted.len());
        self.0.visit(
            wanted.clone(),
            |start| start.documents,
            |part, start, own| {
                let starts = part.section::<u32>("starts")?.window(own)?;
                offsets.extend(starts.iter().map(|&kept| start.tokens + u64::from(kept)));
                Ok(())
            },
        )?;
        offsets.resize(wanted.len(), self.0.end().tokens);
        Ok(offsets)
    }

    /// The offsets of a span's documents, and of its end.
    pub fn of(&self, span: &Span) -> Result<Vec<u64>> {
        self.window(span.rows.start..span.rows.end + 1)
    }

    pub fn scan(
        &self,
        range: Range<usize>,
        mut take: impl FnMut(&[u64]) -> Result<()>,
    ) -> Result<()> {
        let mut starts = range.clone().step_by(SCAN_LEN);
        starts.try_for_each(|at| take(&self.window(at..range.end.min(at + SCAN_LEN))?))
    }

    /// Spans of at most so many documents and tokens. A longer document is a span of its own.
    pub fn spans(&self, max_documents: usize, max_tokens: usize) -> Result<Vec<Span>> {
        let mut cutter = SpanCutter::new(max_documents, max_tokens);
        self.scan(1..self.len(), |ends| {
            ends.iter().for_each(|&end| cutter.add_row(end as usize));
            Ok(())
        })?;
        Ok(cutter.finish())
    }
}
