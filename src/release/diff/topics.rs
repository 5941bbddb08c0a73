//! Topics matched one to one, so that the sum of their likeness is the largest (Kuhn and Munkres).

use pathfinding::prelude::{Matrix, kuhn_munkres};
use serde::Serialize;

use crate::models::lda::likeness::{heaviest, likeness};
use crate::models::{Artifact, Contents, Topic};
use crate::run::error::Result;

#[derive(Serialize)]
pub struct Matching {
    pub mean_similarity: f64,
    /// The matched topics, the least alike first.
    pub pairs: Vec<Pair>,
    /// The topics that are left over where one model has more.
    pub only_a: Vec<Brief>,
    pub only_b: Vec<Brief>,
}

#[derive(Serialize)]
pub struct Pair {
    pub similarity: f64,
    pub a: Brief,
    pub b: Brief,
}

/// A topic by its number and its first words.
#[derive(Serialize)]
pub struct Brief {
    pub topic: usize,
    pub words: Vec<String>,
}

fn brief(topic: &Topic) -> Brief {
    Brief { topic: topic.topic, words: topic.words.iter().take(8).cloned().collect() }
}

impl Matching {
    pub fn of(a: &Artifact, b: &Artifact) -> Result<Option<Self>> {
        let has_topics = |model: &Artifact| matches!(model.contents(), Contents::Topics(_));
        if !has_topics(a) || !has_topics(b) {
            return Ok(None);
        }
        Ok(Some(Self::between(&heaviest(a)?, &heaviest(b)?)))
    }

    fn between(a: &[Topic], b: &[Topic]) -> Self {
        if a.len() > b.len() {
            let Self { mean_similarity, pairs, only_a, only_b } = Self::between(b, a);
            let pairs = pairs.into_iter().map(|it| Pair { a: it.b, b: it.a, ..it }).collect();
            return Self { mean_similarity, pairs, only_a: only_b, only_b: only_a };
        }
        const STEPS: f32 = 1e4;
        let weights = likeness(a, b).into_iter().map(|it| (it * STEPS).round() as i32).collect();
        let weights =
            Matrix::from_vec(a.len(), b.len(), weights).expect("there is one for each pair");
        let (total, partners) = kuhn_munkres(&weights);
        let share = |weight: i32| f64::from(weight) / f64::from(STEPS);
        let pair = |(own, &other): (usize, &usize)| Pair {
            similarity: share(weights[(own, other)]),
            a: brief(&a[own]),
            b: brief(&b[other]),
        };
        let mut pairs = Vec::from_iter(partners.iter().enumerate().map(pair));
        pairs.sort_by(|x, y| x.similarity.total_cmp(&y.similarity));
        let only_b = (0..b.len())
            .filter(|index| !partners.contains(index))
            .map(|index| brief(&b[index]))
            .collect();
        Self {
            mean_similarity: share(total) / a.len().max(1) as f64,
            pairs,
            only_a: Vec::new(),
            only_b,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_matching_is_the_best_in_all_where_a_greedy_one_is_not() {
        let topics = |all: &[&str]| {
            let topic = |(topic, words): (usize, &&str)| Topic {
                topic,
                weight: 1.0,
                coherence: 0.0,
                words: words.chars().map(String::from).collect(),
                probabilities: vec![0.1; 4],
            };
            Vec::from_iter(all.iter().enumerate().map(topic))
        };
        let found =
            Matching::between(&topics(&["abcd", "abxy", "0123"]), &topics(&["abcz", "cdvw"]));
        let pairs =
            Vec::from_iter(found.pairs.iter().map(|it| (it.a.topic, it.b.topic, it.similarity)));
        assert_eq!(pairs, [(1, 0, 0.5), (0, 1, 0.5)]);
        assert!(
            found.mean_similarity == 0.5 && found.only_a[0].topic == 2 && found.only_b.is_empty()
        );
    }
}
