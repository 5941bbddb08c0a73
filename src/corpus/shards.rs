//! The first stage: one input file becomes one file of shards.

use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::documents::Reading;
use super::ids::Token;
use super::shard::{Shard, ShardBuilder, Sighting};
use crate::formats::corpus::{CHUNK, Chunk};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::store::{Container, Element, Section, Spool, Window, Writer};

/// `decoder` is the memory that decompressing the file takes.
pub fn need(decoder: usize) -> Need {
    Need { fixed: decoder + 2 * MIB, per_worker: 12 * CHUNK }
}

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
    mut out: Writer,
) -> Result<()> {
    out.begin::<Token>("tokens")?;
    let folder = &run.scratch;
    let (mut starts, mut text, mut words) =
        (Spool::new(folder), Spool::new(folder), Spool::new(folder));
    let (mut index, mut any_word) = (vec![Ends::default()], Vec::new());
    let (mut ledger, mut empties) = (Ledger::default(), EmptyDocuments::default());
    let tokenize = |builder: &mut ShardBuilder, chunk: Chunk| {
        let ledger = reading.read(&chunk, builder)?;
        run.progress.advance(chunk.advance);
        Ok((builder.finish(), ledger))
    };
    let append = |(shard, account): (Shard, Ledger)| {
        ledger.merge(account);
        empties.add(&shard, &mut ledger);
        out.append(&shard.tokens)?;
        starts.extend(&shard.starts)?;
        text.extend(&shard.text)?;
        words.extend(&shard.words)?;
        any_word.push(shard.any_word);
        let [starts, text, words] = [starts.len(), text.len(), words.len()].map(|len| len as u64);
        index.push(Ends { tokens: ledger.tokens, starts, text, words });
        Ok(())
    };
    run.ordered(workers, chunks, || Ok(ShardBuilder::default()), tokenize, append)?;
    empties.close(&mut ledger);
    out.spooled("starts", starts)?;
    out.spooled("text", text)?;
    out.spooled("words", words)?;
    out.section("index", &index)?;
    out.section("any_word", &any_word)?;
    out.finish("shards", &ledger)
}

/// Counts empty documents. A shard's last document may get its tokens from the next shard.
#[derive(Default)]
struct EmptyDocuments {
    /// The line of the open document, while it has no token.
    open: Option<u64>,
}

impl EmptyDocuments {
    fn add(&mut self, shard: &Shard, ledger: &mut Ledger) {
        let len = shard.tokens.len() as u32;
        if shard.starts.first().copied().unwrap_or(len) > 0 {
            self.open = None;
        }
        let Some(&last) = shard.starts.last() else { return };
        self.close(ledger);
        if shard.first_empty.is_some() {
            let count = shard.starts.windows(2).filter(|pair| pair[0] == pair[1]).count();
            ledger.record(Event::EmptyDocuments, count as u64, shard.first_empty, "");
        }
        self.open = (last == len).then_some(shard.last_line);
    }

    fn close(&mut self, ledger: &mut Ledger) {
        if let Some(line) = self.open.take() {
            ledger.record(Event::EmptyDocuments, 1, Some(line), "");
        }
    }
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

    fn window<T: Element>(&self, name: &str, range: Range<u64>) -> Result<Window<T>> {
        let section: Section<T> = self.file.section(name)?;
        section.window(range.start as usize..range.end as usize)
    }
}
