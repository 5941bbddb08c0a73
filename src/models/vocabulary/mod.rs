//! The words of a model with their counts, searched in place through a stored hash table.

#[cfg(feature = "train")]
mod writing;

#[cfg(feature = "train")]
pub use self::writing::Word;
use crate::run::error::Result;
use crate::store::{Container, Section};

const EMPTY_SLOT: u32 = u32::MAX;

/// A word's rank in its vocabulary: the commonest word is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WordId(pub u32);

impl WordId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
pub struct Vocabulary {
    text: Section<u8>,
    offsets: Section<u64>,
    table: Section<u32>,
    pub counts: Section<u64>,
    pub documents: Section<u64>,
}

/// The slots to try for a word, in a table whose length is a power of two: from the 64-bit FNV-1a
/// hash with its halves folded together, and then onwards.
fn probes(word: &[u8], slots: usize) -> impl Iterator<Item = usize> {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = word.iter().fold(0xcbf2_9ce4_8422_2325, step);
    let first = (hash ^ (hash >> 32)) as usize;
    (0..slots).map(move |step| first.wrapping_add(step) & (slots - 1))
}

impl Vocabulary {
    pub fn open(file: &Container) -> Result<Self> {
        let counts = file.section("word_counts")?;
        Ok(Self {
            text: file.section("words")?,
            offsets: file.sized("word_offsets", counts.len() + 1)?,
            table: file.section("word_table")?,
            documents: file.sized("word_documents", counts.len())?,
            counts,
        })
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    pub fn id(&self, word: &str) -> Result<Option<WordId>> {
        for slot in probes(word.as_bytes(), self.table.len()) {
            match self.table.at(slot)? {
                EMPTY_SLOT => break,
                id if self.bytes(WordId(id))? == word.as_bytes() => return Ok(Some(WordId(id))),
                _ => {}
            }
        }
        Ok(None)
    }

    pub fn word(&self, id: WordId) -> Result<&str> {
        str::from_utf8(self.bytes(id)?).map_err(|cause| self.text.container().damaged(cause))
    }

    fn bytes(&self, id: WordId) -> Result<&[u8]> {
        let ends = self.offsets.get(id.index()..id.index() + 2)?;
        self.text.get(ends[0] as usize..ends[1] as usize)
    }
}
