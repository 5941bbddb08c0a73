//! The sizes of a corpus, from which a stage tells what it will take before it runs.

use crate::models::vocabulary::Vocabulary;
use crate::run::error::Result;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The number of documents, with the empty ones.
    pub documents: usize,
    pub tokens: usize,
    pub words: usize,
    /// The number of pairs of a word and a document that holds it.
    pub cells: usize,
    /// Each count that occurs, from the largest, with how many words have it.
    counts: Vec<(usize, usize)>,
}

impl Outline {
    pub(super) fn of(vocabulary: &Vocabulary, documents: usize) -> Result<Self> {
        let cells = vocabulary.documents.load()?.iter().sum::<u64>() as usize;
        let mut outline = Self { documents, cells, ..Self::default() };
        for same in vocabulary.counts.load()?.chunk_by(PartialEq::eq) {
            outline.add(same[0] as usize, same.len());
        }
        Ok(outline)
    }

    pub(super) fn add(&mut self, count: usize, words: usize) {
        self.counts.push((count, words));
        self.tokens += count * words;
        self.words += words;
    }

    /// The sum over all words of a function of their counts.
    pub fn sum(&self, of_count: impl Fn(usize) -> usize) -> usize {
        self.counts.iter().map(|&(count, words)| words * of_count(count)).sum()
    }

    /// About how many bytes the corpus's tables, documents and vocabulary take.
    pub fn bytes(&self) -> usize {
        self.tokens / 2 + 4 * self.documents + self.vocabulary_bytes()
    }

    pub fn vocabulary_bytes(&self) -> usize {
        44 * self.words
    }
}
