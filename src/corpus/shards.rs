//! The first stage: one input file becomes one file of shards.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};

use super::documents::{Place, Reading};
use super::ids::Token;
use super::shard::{Shard, ShardBuilder, Sighting};
use crate::formats::corpus::Chunk;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::store::{Container, Element, Section, Spool, Window, Writer};

/// Where a shard's arrays end in the file's sections.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Ends {
    tokens: u64,
    starts: u64,
    text: u64,
    words: u64,
}

impl Element for Ends {
    const NAME: &'static str = "u64x4";
}

pub fn write(
    run: &Run,
    workers: usize,
    chunks: impl Iterator<Item = Result<Chunk>> + Send,
    reading: &Reading,
    out: Writer,
) -> Result<()> {
    let mut writer = ShardWriter::new(out, &run.scratch)?;
    let (mut ledger, mut empties) = (Ledger::default(), EmptyDocuments::default());
    let tokenize = |builder: &mut ShardBuilder, chunk: Chunk| {
        let ledger = reading.read(&chunk, builder)?;
        run.progress.advance(chunk.advance);
        Ok((builder.finish(), ledger))
    };
    let append = |(shard, account): (Shard, Ledger)| {
        ledger.merge(account);
        empties.add(&shard, &mut ledger);
        writer.append(&shard)
    };
    run.ordered(workers, chunks, || Ok(ShardBuilder::default()), tokenize, append)?;
    empties.close(&mut ledger);
    writer.finish(&ledger)
}

pub(super) struct ShardWriter {
    out: Writer,
    starts: Spool<u32>,
    text: Spool<u8>,
    words: Spool<Sighting>,
    index: Vec<Ends>,
    any_word: Vec<Sighting>,
}

impl ShardWriter {
    pub fn new(mut out: Writer, scratch: &Path) -> Result<Self> {
        out.begin::<Token>("tokens")?;
        let (starts, text, words) = (Spool::new(scratch), Spool::new(scratch), Spool::new(scratch));
        Ok(Self { out, starts, text, words, index: vec![Ends::default()], any_word: Vec::new() })
    }

    pub fn append(&mut self, shard: &Shard) -> Result<()> {
        self.out.append(&shard.tokens)?;
        self.starts.extend(&shard.starts)?;
        self.text.extend(&shard.text)?;
        self.words.extend(&shard.words)?;
        let tokens = self.index[self.any_word.len()].tokens + shard.tokens.len() as u64;
        let [starts, text, words] =
            [self.starts.len(), self.text.len(), self.words.len()].map(|len| len as u64);
        self.index.push(Ends { tokens, starts, text, words });
        self.any_word.push(shard.any_word);
        Ok(())
    }

    pub fn finish(mut self, ledger: &Ledger) -> Result<()> {
        self.out.spooled("starts", self.starts)?;
        self.out.spooled("text", self.text)?;
        self.out.spooled("words", self.words)?;
        self.out.section("index", &self.index)?;
        self.out.section("any_word", &self.any_word)?;
        self.out.finish("shards", ledger)
    }
}

/// Counts empty documents. A shard's last document may get its tokens from the next shard.
#[derive(Default)]
struct EmptyDocuments {
    /// The open document, while it has no token.
    open: Option<Place>,
}

impl EmptyDocuments {
    fn add(&mut self, shard: &Shard, ledger: &mut Ledger) {
        let len = shard.tokens.len() as u32;
        if shard.starts.first().copied().unwrap_or(len) > 0 {
            self.open = None;
        }
        let Some(&last) = shard.starts.last() else { return };
        self.close(ledger);
        if let Some(first) = &shard.first_empty {
            Self::record(
                first,
                shard.starts.windows(2).filter(|pair| pair[0] == pair[1]).count(),
                ledger,
            );
        }
        self.open = (last == len).then(|| shard.last.clone());
    }

    fn close(&mut self, ledger: &mut Ledger) {
        self.open.take().iter().for_each(|place| Self::record(place, 1, ledger));
    }

    fn record(first: &Place, count: usize, ledger: &mut Ledger) {
        let mut account = Ledger::default();
        account.record(Event::EmptyDocuments, count as u64, Some(first.line), "");
        ledger.merge(account.in_file(first.member.as_deref().unwrap_or(Path::new(""))));
    }
}

/// What a stored shard holds, in order.
pub enum Replayed<'a> {
    Document,
    /// With whether it starts a sentence.
    Token(&'a str, bool),
}

/// How many tokens these files of shards hold.
pub fn tokens(files: &[PathBuf]) -> Result<u64> {
    read(files).map(|shard| Ok(u64::from(shard?.any_word.count))).sum()
}

/// A shard in a file that [`write`] wrote.
pub struct StoredShard {
    file: Container,
    from: Ends,
    to: Ends,
    pub any_word: Sighting,
}

/// The shards of these files in order, with only one file open at a time.
pub fn read(files: &[impl AsRef<Path> + Sync]) -> impl Iterator<Item = Result<StoredShard>> + Send {
    let open = |path: &Path| -> Result<Vec<StoredShard>> {
        let file = Container::open(path)?;
        let (index, any_word) = (file.section::<Ends>("index")?, file.section("any_word")?);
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
    pub fn tokens(&self) -> Result<Window<Token>> {
        self.window("tokens", self.from.tokens..self.to.tokens)
    }

    pub fn starts(&self) -> Result<Window<u32>> {
        self.window("starts", self.from.starts..self.to.starts)
    }

    pub fn documents(&self) -> u64 {
        self.to.starts - self.from.starts
    }

    /// Visits the words in the order of their local ids.
    pub fn words(&self, mut visit: impl FnMut(&[u8], &Sighting)) -> Result<()> {
        let text = self.window::<u8>("text", self.from.text..self.to.text)?;
        let (text, mut start) = (&*text, 0);
        for word in self.window::<Sighting>("words", self.from.words..self.to.words)?.iter() {
            visit(&text[start..word.end as usize], word);
            start = word.end as usize;
        }
        Ok(())
    }

    pub fn replay(&self, mut take: impl FnMut(Replayed)) -> Result<()> {
        let mut words = Vec::<Box<str>>::new();
        self.words(|word, _| words.push(String::from_utf8_lossy(word).into()))?;
        let (tokens, starts, mut from) = (self.tokens()?, self.starts()?, 0);
        for start in starts.iter().map(|&start| Some(start as usize)).chain([None]) {
            let to = start.unwrap_or(tokens.len());
            for token in &tokens[std::mem::replace(&mut from, to)..to] {
                take(Replayed::Token(&words[token.word().index()], token.starts_sentence()));
            }
            start.iter().for_each(|_| take(Replayed::Document));
        }
        Ok(())
    }

    fn window<T: Element>(&self, name: &str, range: Range<u64>) -> Result<Window<T>> {
        let section: Section<T> = self.file.section(name)?;
        section.window(range.start as usize..range.end as usize)
    }
}
