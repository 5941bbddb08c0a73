//! What training and exports need of trained topics, beyond inference.

use super::Topics;
use crate::models::WordId;
use crate::run::error::Result;
use crate::store::Writer;

impl Topics {
    pub fn copy_to(&self, out: &mut Writer) -> Result<()> {
        out.copy("topic_counts", &self.counts)?;
        out.copy("topic_count_offsets", &self.offsets)?;
        out.section("topic_totals", &self.totals)?;
        out.section("alpha", &self.alpha)
    }

    /// φ for one topic and every word.
    pub fn distribution(&self, topic: usize) -> Result<Vec<f64>> {
        let probability = |word| {
            let cell = self.row(word)?.iter().find(|cell| cell.topic as usize == topic);
            Ok(self.probability(topic, cell.map_or(0, |cell| cell.count)))
        };
        self.words().map(probability).collect()
    }

    /// How often each word was seen in training.
    pub fn word_counts(&self) -> Result<Vec<u64>> {
        self.words()
            .map(|word| Ok(self.row(word)?.iter().map(|cell| u64::from(cell.count)).sum()))
            .collect()
    }

    /// A word's share of all the training tokens, of which there are so many.
    #[cfg(feature = "reports")]
    pub fn overall_probability(&self, word: WordId, tokens: u64) -> Result<f64> {
        Ok(self.row(word)?.iter().map(|cell| f64::from(cell.count)).sum::<f64>() / tokens as f64)
    }

    /// The topic that a word most likely has in a text with these shares of the topics.
    #[cfg(feature = "reports")]
    pub fn likeliest_topic(&self, word: WordId, shares: &[f32]) -> Result<Option<usize>> {
        let weights = self.row(word)?.iter().map(|cell| {
            let topic = cell.topic as usize;
            (topic, f64::from(shares[topic]) * self.probability(topic, cell.count))
        });
        Ok(weights.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(topic, _)| topic))
    }

    /// ln p(bag | θ)
    pub fn log_probability(&self, bag: &[(WordId, u64)], theta: &[f64]) -> Result<f64> {
        let mixture = self.mixture(theta);
        bag.iter()
            .map(|&(word, n)| Ok(n as f64 * libm::log(mixture.probability(self.row(word)?))))
            .sum()
    }
}
