//! Where a search's terms stand in its embeddings, if it follows a parent.
//!
//! Word ids go by the terms' counts, so they change with the text. A coordinate stays with its term, and is never given
//! to another.

use crate::run::error::Result;
use crate::store::Container;

pub struct Coordinates {
    /// Each term's coordinate, by its word id.
    of_words: Vec<u32>,
    /// The word ids, in the order of their coordinates.
    words: Vec<u32>,
    /// How many coordinates have been given out, to the terms that have gone too.
    pub count: usize,
}

impl Coordinates {
    /// None if the coordinates are the word ids, of which there are so many.
    pub fn open(file: &Container, words: usize) -> Result<Option<Self>> {
        if !file.has("term_coordinates") {
            return Ok(None);
        }
        let read = |name| Ok(file.sized::<u32>(name, words)?.load()?.to_vec());
        let count = file.sized::<u32>("term_coordinate_count", 1)?.at(0)?;
        let own = Self {
            of_words: read("term_coordinates")?,
            words: read("term_order")?,
            count: count as usize,
        };
        if own.of_words.iter().any(|&it| it >= count)
            || own.words.iter().any(|&it| it as usize >= words)
        {
            return Err(file.damaged("a term's coordinate is out of range"));
        }
        Ok(Some(own))
    }

    pub fn of(&self, word: u32) -> Option<u32> {
        self.of_words.get(word as usize).copied()
    }

    pub fn word_at(&self, coordinate: u32) -> Option<u32> {
        let place =
            self.words.binary_search_by_key(&coordinate, |&word| self.of_words[word as usize]);
        place.ok().map(|place| self.words[place])
    }

    /// `of_words` are all below `count`.
    #[cfg(feature = "train")]
    pub fn write(of_words: &[u32], count: u32, out: &mut crate::store::Writer) -> Result<()> {
        let mut words = Vec::from_iter(0..of_words.len() as u32);
        words.sort_unstable_by_key(|&word| of_words[word as usize]);
        out.section("term_coordinates", of_words)?;
        out.section("term_order", &words)?;
        out.section("term_coordinate_count", &[count])
    }
}
