//! How alike topics are, within a model or between two.

use foldhash::HashMap;
use pathfinding::prelude::{Matrix, kuhn_munkres};

use crate::models::{Artifact, Topic};
use crate::run::error::Result;

const MAX_TOPICS: usize = 2000;
/// Two topics that are less alike than this have different subjects.
pub const NEW_SUBJECT: f32 = 0.4;

/// How many of each topic's words are compared, in a model with so many topics.
pub fn compared_words(topics: usize) -> usize {
    (100_000 / topics.max(1)).clamp(5, 50)
}

/// What it takes to find the [`partners`] among so many topics.
pub fn memory(topics: usize) -> usize {
    8 * topics.min(MAX_TOPICS).pow(2) + 300 * topics * compared_words(topics)
}

/// The heaviest topics, up to 2,000 of them, each with up to 50 words.
pub fn heaviest(model: &Artifact) -> Result<Vec<Topic>> {
    model.topics(compared_words(model.dimensions())).map(keep_heaviest)
}

pub fn keep_heaviest(mut topics: Vec<Topic>) -> Vec<Topic> {
    topics.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    topics.truncate(MAX_TOPICS);
    topics
}

/// Matches topics one to one, so that the sum of their likeness is the largest (Kuhn and Munkres). For each of `a`,
/// which must be no more than `b`, it gives the index of its partner and their likeness.
pub fn partners(a: &[Topic], b: &[Topic]) -> Vec<(usize, f32)> {
    const STEPS: f32 = 1e4;
    let weights = likeness(a, b).into_iter().map(|it| (it * STEPS).round() as i32).collect();
    let weights = Matrix::from_vec(a.len(), b.len(), weights).expect("there is one for each pair");
    let (_, partners) = kuhn_munkres(&weights);
    let with_likeness = |(own, other)| (other, weights[(own, other)] as f32 / STEPS);
    partners.into_iter().enumerate().map(with_likeness).collect()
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
