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
            Ok((cell.map_or(0.0, |cell| cell.count.into()) + self.beta) * self.scales[topic])
        };
        self.words().map(probability).collect()
    }

    /// How often each word was seen in training.
    pub fn word_counts(&self) -> Result<Vec<u64>> {
        self.words()
            .map(|word| Ok(self.row(word)?.iter().map(|cell| u64::from(cell.count)).sum()))
            .collect()
    }

    /// ln p(bag | θ)
    pub fn log_probability(&self, bag: &[(WordId, u64)], theta: &[f64]) -> Result<f64> {
        let mixture = self.mixture(theta);
        bag.iter()
            .map(|&(word, n)| Ok(n as f64 * libm::log(mixture.probability(self.row(word)?))))
            .sum()
    }
}
