//! Corpora. One thread cuts a stream into chunks, and any thread can then parse a chunk.

mod plain;

use super::encoding::Decoding;
use super::stream::Text;
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::run::ledger::Ledger;

/// The usual size of a chunk. It is fixed, so that no result can depend on the machine.
pub const CHUNK: usize = 2 * MIB;

/// The nested parts of a corpus, of which the user picks one as the document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    File,
    Block,
    Line,
}

/// What a parser finds.
pub trait Events {
    /// A part starts at this line of the file.
    fn open(&mut self, part: Part, line: u64);

    /// Running text, which still has to be split into sentences and tokens.
    fn text(&mut self, text: &str, line: u64) -> Result<()>;
}

pub struct Chunk {
    bytes: Vec<u8>,
    decoding: Decoding,
    line: u64,
    start: plain::Start,
    /// How many bytes of the file itself were read for this chunk.
    pub advance: u64,
}

impl Chunk {
    pub fn continues_sentence(&self) -> bool {
        self.start == plain::Start::InSentence
    }

    pub fn parse(&self, events: &mut impl Events, ledger: &mut Ledger) -> Result<()> {
        ledger.bytes += self.bytes.len() as u64;
        if self.start == plain::Start::File {
            ledger.files += 1;
            events.open(Part::File, 1);
        }
        let text = self.decoding.decode(&self.bytes, self.line, ledger);
        plain::parse(&text, self.line, self.start, events)
    }
}

pub struct Chunks {
    text: Text,
    size: usize,
    carried: Vec<u8>,
    line: u64,
    position: u64,
    /// How the next chunk starts, if there is one.
    next: Option<plain::Start>,
}

impl Chunks {
    pub fn new(text: Text, size: usize) -> Self {
        let next = Some(plain::Start::File);
        Self { text, size, carried: Vec::new(), line: 1, position: 0, next }
    }

    fn cut(&mut self, start: plain::Start) -> Result<Chunk> {
        let mut bytes = std::mem::take(&mut self.carried);
        if !self.text.stream.fill(&mut bytes, self.size)? {
            let (at, next) = plain::cut(&bytes, start);
            (self.carried, self.next) = (bytes.split_off(at), Some(next));
        }
        let line = self.line;
        self.line += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        let before = std::mem::replace(&mut self.position, self.text.stream.position());
        let (decoding, advance) = (self.text.decoding, self.position - before);
        Ok(Chunk { bytes, decoding, line, start, advance })
    }
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next.take().map(|start| self.cut(start))
    }
}
