//! Files of shards.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::shard::{Shard, WordCount};
use super::token::Token;
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::store::{Container, Element, Parts, Section, Spool, Window, Writer};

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

pub struct ShardWriter {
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

/// A shard that is made from whole texts has the tokens of about so many of their bytes.
pub const TEXT_BYTES: usize = 512 << 10;

/// Gathers texts into batches of [`TEXT_BYTES`], by their sizes.
pub fn batches<T>(
    mut texts: impl Iterator<Item = Result<T>> + Send,
    size: fn(&T) -> usize,
) -> impl Iterator<Item = Result<Vec<T>>> + Send {
    std::iter::from_fn(move || {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < TEXT_BYTES
            && let Some(text) = texts.next()
        {
            bytes += text.as_ref().map_or(TEXT_BYTES, size);
            batch.push(text);
        }
        (!batch.is_empty()).then(|| batch.into_iter().collect())
    })
}

/// How many tokens these files of shards hold.
pub fn tokens(files: &[PathBuf]) -> Result<u64> {
    read(files).map(|shard| Ok(u64::from(shard?.any_word.count))).sum()
}

/// A shard in its file.
pub struct StoredShard {
    file: Container,
    /// Its number in that file.
    number: usize,
    from: Ends,
    to: Ends,
    pub any_word: WordCount,
}

type Shards<'a> = Box<dyn Iterator<Item = Result<StoredShard>> + Send + 'a>;

/// The shards of these files and their parts in order, with only one file open at a time.
pub fn read(files: &[impl AsRef<Path> + Sync]) -> Shards<'_> {
    Box::new(files.iter().flat_map(|path| read_file(path.as_ref())))
}

fn read_file(path: &Path) -> Shards<'static> {
    let open = || -> Result<Shards> {
        let file = Container::open(path)?;
        if let count @ 1.. = Parts::count(&file)? {
            let parts = Parts::of(path);
            return Ok(Box::new((0..count).flat_map(move |part| read_file(&parts.path(part)))));
        }
        let index = file.section::<Ends>("index")?.load()?.to_vec();
        let any_word = file.section::<WordCount>("any_word")?.load()?.to_vec();
        Ok(Box::new(any_word.into_iter().enumerate().map(move |(number, any_word)| {
            let file = file.clone();
            Ok(StoredShard { file, number, from: index[number], to: index[number + 1], any_word })
        })))
    };
    open().unwrap_or_else(|error| Box::new([Err(error)].into_iter()))
}

/// Consecutive shards, as the work of one task.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ShardGroup {
    /// Each file, with the numbers of its shards.
    files: Vec<(PathBuf, Range<usize>)>,
    /// How many documents start before it.
    pub documents_before: u64,
}

impl ShardGroup {
    /// A group has at most about so many tokens and documents, so that it can count them in 32 bits.
    const MAX_SIZE: u64 = 1 << 26;

    /// Cuts the shards of these files into about `count` groups or more, and shows each shard to `visit` with the
    /// number of documents before it.
    pub fn cut(
        files: &[PathBuf],
        count: usize,
        mut visit: impl FnMut(&StoredShard, u64),
    ) -> Result<Vec<Self>> {
        let mut sizes = Vec::new();
        let mut paths = Vec::<PathBuf>::new();
        let mut documents = 0;
        for shard in read(files) {
            let shard = shard?;
            visit(&shard, documents);
            if shard.number == 0 {
                paths.push(shard.path().into());
            }
            sizes.push((paths.len() - 1, shard.number, shard.any_word.count, shard.documents()));
            documents += shard.documents();
        }
        let tokens: u64 = sizes.iter().map(|size| u64::from(size.2)).sum();
        let full = ((tokens + documents) / count as u64).clamp(1 << 16, Self::MAX_SIZE);
        let mut groups = Vec::<Self>::new();
        let mut before = 0;
        let mut documents_before = 0;
        for (file, number, tokens, documents) in sizes {
            if before >= full * groups.len() as u64 {
                groups.push(Self { documents_before, ..Self::default() });
            }
            let group = groups.last_mut().expect("one is open");
            match group.files.last_mut() {
                Some((_, numbers)) if number > 0 => numbers.end += 1,
                _ => group.files.push((paths[file].clone(), number..number + 1)),
            }
            before += u64::from(tokens) + documents;
            documents_before += documents;
        }
        Ok(groups)
    }

    pub fn shards(&self) -> impl Iterator<Item = Result<StoredShard>> {
        let is_own = |shard: &Result<StoredShard>, numbers: &Range<usize>| {
            shard.as_ref().map_or(true, |shard| numbers.contains(&shard.number))
        };
        let of_file = move |(path, numbers): (PathBuf, Range<usize>)| {
            read_file(&path).filter(move |shard| is_own(shard, &numbers))
        };
        self.files.iter().cloned().flat_map(of_file)
    }
}

impl StoredShard {
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Where its tokens are in its file's section.
    pub fn stored_tokens(&self) -> Range<u64> {
        self.from.tokens..self.to.tokens
    }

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
