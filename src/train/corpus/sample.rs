//! Estimates the outline of a corpus from a little of its text.
//!
//! Words that the sample has twice or more are scaled up. The rarer ones follow Heaps' law: with β the
//! share of the sample's V words that it has once, about V λ^(−β) / Γ(1 − β) words of the corpus are so
//! common that a sample is expected to have them λ times or more.

use foldhash::HashMap;

use super::Outline;
use super::documents::Reading;
use super::pruning::Pruning;
use super::shard::{Shard, ShardBuilder, WordCount};
use crate::input::corpus::Chunks;
use crate::run::error::Result;

#[derive(Clone, Default)]
pub struct Sample {
    words: HashMap<Box<[u8]>, Frequency>,
    documents: f64,
    cells: f64,
    /// The bytes that the shards of the whole text would take.
    pub shard_bytes: f64,
}

#[derive(Clone, Copy, Default)]
struct Frequency {
    /// How often the sample has the word.
    seen: u64,
    /// How often the whole text is estimated to have it.
    count: f64,
}

impl Sample {
    /// Reads up to `most` chunks of a file of `bytes` bytes. Also returns the length of their text.
    pub fn of_file(
        reading: &Reading,
        chunks: Chunks,
        most: usize,
        bytes: u64,
    ) -> Result<(Self, u64)> {
        let mut sample = Self::default();
        let mut builder = ShardBuilder::default();
        let mut read = 0;
        let mut text = 0;
        let mut chunks = chunks.peekable();
        for chunk in chunks.by_ref().take(most) {
            let chunk = chunk?;
            read += chunk.advance;
            text += reading.read(&chunk, &mut builder)?.bytes;
            sample.add_shard(&builder.finish());
        }
        let scale = chunks.peek().map_or(1.0, |_| bytes as f64 / read.max(1) as f64);
        Ok((Self::default().with(&sample, scale), text))
    }

    fn add_shard(&mut self, shard: &Shard) {
        self.documents += shard.starts.len() as f64;
        self.shard_bytes +=
            (2 * shard.tokens.len() + 4 * shard.starts.len() + shard.words.len()) as f64;
        for (word, seen) in WordCount::read_all(&shard.words) {
            self.add_word(word, seen.count.into(), seen.count.into());
            self.cells += f64::from(seen.documents);
        }
    }

    fn add_word(&mut self, word: &[u8], seen: u64, count: f64) {
        let frequency = self.words.entry(word.into()).or_default();
        frequency.seen += seen;
        frequency.count += count;
    }

    /// Adds another sample, which then stands for `scale` times as much text as it did.
    pub fn with(mut self, other: &Self, scale: f64) -> Self {
        for (word, frequency) in &other.words {
            self.add_word(word, frequency.seen, scale * frequency.count);
        }
        self.documents += scale * other.documents;
        self.cells += scale * other.cells;
        self.shard_bytes += scale * other.shard_bytes;
        self
    }

    pub fn outline(&self, pruning: &Pruning) -> Outline {
        let mut seen = 0;
        let mut tokens = 0.0;
        for frequency in self.words.values() {
            seen += frequency.seen;
            tokens += frequency.count;
        }
        let scale = tokens / seen.max(1) as f64;
        let least = pruning.min_count.max(pruning.min_documents) as f64;
        let is_whole = scale < 1.001;
        let known = self.words.iter().filter(|(word, frequency)| {
            (is_whole || frequency.seen > 1)
                && !pruning.stop_words.contains(&*String::from_utf8_lossy(word))
        });
        // Each estimated count, with how many words have it.
        let counts = known.map(|(_, frequency)| frequency.count).filter(|&count| count >= least);
        let mut counts = Vec::from_iter(counts.map(|count| (count, 1)));
        counts.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        counts.drain(..pruning.drop_top.min(counts.len()));

        let distinct = self.words.len() as f64;
        let once = self.words.values().filter(|it| it.seen == 1).count();
        let beta = (once as f64 / distinct).min(0.9);
        let mut words = counts.len();
        let mut count = 2.0 * scale;
        while !is_whole && count > least {
            count = least.max(count / 2.0);
            let all = (distinct * (scale / count).powf(beta) / libm::tgamma(1.0 - beta)) as usize;
            counts.push((1.4 * count, all.saturating_sub(words)));
            words = words.max(all);
        }
        let mut outline = Outline::default();
        for (count, words) in counts {
            let room = pruning.max_words.unwrap_or(usize::MAX) - outline.words;
            outline.add(count.round() as usize, words.min(room));
        }
        outline.documents = self.documents as usize;
        outline.cells = (self.cells * outline.tokens as f64 / tokens) as usize;
        outline
    }
}
