//! How alike topics are, within a model or between two.

use foldhash::HashMap;

use crate::models::{Artifact, Topic};
use crate::run::error::Result;

const MAX_TOPICS: usize = 2000;

/// The heaviest topics, up to 2,000 of them, each with up to 50 words.
pub fn heaviest(model: &Artifact) -> Result<Vec<Topic>> {
    let mut topics = model.topics((100_000 / model.dimensions().max(1)).clamp(5, 50))?;
    topics.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    topics.truncate(MAX_TOPICS);
    Ok(topics)
}

/// A row for each of `a`, with a value from 0 to 1 for each of `b`: Bhattacharyya's coefficient, Σ √(p q),
/// of their top words' shares.
pub fn likeness(a: &[Topic], b: &[Topic]) -> Vec<f32> {
    let mut topics_by_word = HashMap::<&str, Vec<(usize, f32)>>::default();
    for (index, topic) in b.iter().enumerate() {
        for (word, root) in roots(topic) {
            topics_by_word.entry(word).or_default().push((index, root));
        }
    }
    let mut rows = vec![0.0; a.len() * b.len()];
    for (topic, row) in a.iter().zip(rows.chunks_exact_mut(b.len().max(1))) {
        for (word, root) in roots(topic) {
            let Some(others) = topics_by_word.get(word) else { continue };
            for &(index, other) in others {
                row[index] += root * other;
            }
        }
    }
    rows
}

fn roots(topic: &Topic) -> impl Iterator<Item = (&str, f32)> {
    let total: f32 = topic.probabilities.iter().sum();
    topic
        .words
        .iter()
        .zip(&topic.probabilities)
        .map(move |(word, p)| (word.as_str(), (p / total).sqrt()))
}
