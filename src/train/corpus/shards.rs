//! Files of shards.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};

use super::ids::Token;
use super::shard::{Shard, WordCount};
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::store::{Container, Element, Section, Spool, Window, Writer};

/// Where a shard's arrays end in the file's sections.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Ends {
    tokens: u64,
    starts: u64,
    words: u64,
}

impl Element for Ends {
    const NAME: &'static str = "u64x3";
}

pub(super) struct ShardWriter {
    out: Writer,
    starts: Spool<u32>,
    words: Spool<u8>,
    index: Vec<Ends>,
    any_word: Vec<WordCount>,
}

impl ShardWriter {
    pub fn new(mut out: Writer, scratch: &Path) -> Result<Self> {
        out.begin::<u16>("tokens")?;
        let starts = Spool::new(scratch);
        let words = Spool::new(scratch);
        Ok(Self { out, starts, words, index: vec![Ends::default()], any_word: Vec::new() })
    }

    pub fn append(&mut self, shard: &Shard) -> Result<()> {
        self.out.append(&shard.tokens)?;
        self.starts.extend(&shard.starts)?;
        self.words.extend(&shard.words)?;
        let tokens = self.index[self.any_word.len()].tokens + shard.tokens.len() as u64;
        let starts = self.starts.len() as u64;
        let words = self.words.len() as u64;
        self.index.push(Ends { tokens, starts, words });
        self.any_word.push(shard.any_word);
        Ok(())
    }

    pub fn close(mut self) -> Result<Writer> {
        self.out.spooled("starts", self.starts)?;
        self.out.spooled("words", self.words)?;
        self.out.section("index", &self.index)?;
        self.out.section("any_word", &self.any_word).map(|()| self.out)
    }

    pub fn finish(self, ledger: &Ledger) -> Result<()> {
        self.close()?.finish("shards", ledger)
    }
}

/// What a stored shard holds, in order.
pub enum Replayed<'a> {
    Document,
    /// A token, and whether it starts a sentence.
    Token(&'a str, bool),
}

/// How many tokens these files of shards hold.
pub fn tokens(files: &[PathBuf]) -> Result<u64> {
    read(files).map(|shard| Ok(u64::from(shard?.any_word.count))).sum()
}

/// A shard in its file.
pub struct StoredShard {
    file: Container,
    from: Ends,
    to: Ends,
    pub any_word: WordCount,
}

/// The shards of these files in order, with only one file open at a time.
pub fn read(files: &[impl AsRef<Path> + Sync]) -> impl Iterator<Item = Result<StoredShard>> + Send {
    let open = |path: &Path| -> Result<Vec<StoredShard>> {
        let file = Container::open(path)?;
        let index = file.section::<Ends>("index")?;
        let any_word = file.section("any_word")?;
        let shard = |(ends, &any_word): (&[Ends], _)| StoredShard {
            file: file.clone(),
            from: ends[0],
            to: ends[1],
            any_word,
        };
        Ok(index.load()?.windows(2).zip(any_word.load()?.iter()).map(shard).collect())
    };
    files.iter().flat_map(move |path| match open(path.as_ref()) {
        Ok(shards) => shards.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    })
}

impl StoredShard {
    pub fn tokens(&self) -> Result<Vec<Token>> {
        let stored = self.window::<u16>("tokens", self.from.tokens..self.to.tokens)?;
        Ok(if stored.len() == self.any_word.count as usize {
            stored.iter().copied().map(Token::widen).collect()
        } else {
            bytemuck::pod_collect_to_vec(&stored)
        })
    }

    pub fn starts(&self) -> Result<Window<u32>> {
        self.window("starts", self.from.starts..self.to.starts)
    }

    pub fn documents(&self) -> u64 {
        self.to.starts - self.from.starts
    }

    /// The words with their counts, which [`WordCount::read_all`] gives in the order of their local
    /// ids.
    pub fn words(&self) -> Result<Window<u8>> {
        self.window("words", self.from.words..self.to.words)
    }

    pub fn word_bytes(&self) -> usize {
        (self.to.words - self.from.words) as usize
    }

    pub(super) fn load(&self) -> Result<Shard> {
        Ok(Shard {
            tokens: self.window("tokens", self.from.tokens..self.to.tokens)?.to_vec(),
            starts: self.starts()?.to_vec(),
            words: self.words()?.to_vec(),
            any_word: self.any_word,
            ..Shard::default()
        })
    }

    pub fn replay(&self, mut take: impl FnMut(Replayed)) -> Result<()> {
        let stored = self.words()?;
        let words = Vec::from_iter(
            WordCount::read_all(&stored).map(|(word, _)| String::from_utf8_lossy(word)),
        );
        let tokens = self.tokens()?;
        let starts = self.starts()?;
        let mut from = 0;
        for start in starts.iter().map(|&start| Some(start as usize)).chain([None]) {
            let to = start.unwrap_or(tokens.len());
            for token in &tokens[std::mem::replace(&mut from, to)..to] {
                take(Replayed::Token(&words[token.word().index()], token.starts_sentence()));
            }
            if start.is_some() {
                take(Replayed::Document);
            }
        }
        Ok(())
    }

    fn window<T: Element>(&self, name: &str, range: Range<u64>) -> Result<Window<T>> {
        let section: Section<T> = self.file.section(name)?;
        section.window(range.start as usize..range.end as usize)
    }
}
