//! Writes a vocabulary with its hash table.

use std::cmp::Ordering;

use super::{EMPTY_SLOT, Vocabulary, probes};
use crate::run::error::Result;
use crate::store::Writer;

#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Word {
    pub text: Box<str>,
    pub count: u64,
    /// How many documents hold it.
    pub documents: u64,
}

impl Word {
    /// The order of word ids.
    pub fn rank(&self, other: &Self) -> Ordering {
        other.count.cmp(&self.count).then_with(|| self.text.cmp(&other.text))
    }
}

impl Vocabulary {
    pub fn write(words: &[Word], out: &mut Writer) -> Result<()> {
        let mut table = vec![EMPTY_SLOT; (words.len() * 3 / 2 + 1).next_power_of_two()];
        let mut offsets = vec![0];
        out.begin::<u8>("words")?;
        for (word, id) in words.iter().zip(0..) {
            let text = word.text.as_bytes();
            out.append(text)?;
            offsets.push(offsets[id as usize] + text.len() as u64);
            let free = probes(text, table.len()).find(|&slot| table[slot] == EMPTY_SLOT);
            table[free.expect("the table has more slots than words")] = id;
        }
        out.section("word_offsets", &offsets)?;
        out.section("word_table", &table)?;
        out.section("word_counts", &Vec::from_iter(words.iter().map(|word| word.count)))?;
        out.section("word_documents", &Vec::from_iter(words.iter().map(|word| word.documents)))
    }

    pub fn copy_to(&self, out: &mut Writer) -> Result<()> {
        out.copy("words", &self.text)?;
        out.copy("word_offsets", &self.offsets)?;
        out.copy("word_table", &self.table)?;
        out.copy("word_counts", &self.counts)?;
        out.copy("word_documents", &self.documents)
    }
}
