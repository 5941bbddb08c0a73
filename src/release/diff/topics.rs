//! The topics of two models, matched one to one.

use serde::Serialize;

use crate::models::lda::likeness::{NEW_SUBJECT, heaviest, partners};
use crate::models::{Artifact, Contents, Topic};
use crate::run::error::Result;

/// A topic has grown or faded if its weight has changed by this factor.
const CHANGE: f64 = 1.1;

#[derive(Default, Serialize)]
pub struct Matching {
    pub mean_similarity: f64,
    /// The matched topics, the least alike first.
    pub pairs: Vec<Pair>,
    /// The topics that are left over where one model has more.
    pub only_a: Vec<Brief>,
    pub only_b: Vec<Brief>,
    /// The numbers in `b` of the topics with a subject that `a` lacks.
    pub appeared: Vec<usize>,
    /// Those of the other topics whose weights have changed, the largest change first.
    pub grew: Vec<usize>,
    pub faded: Vec<usize>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Its share of the tokens.
    pub weight: f64,
    pub words: Vec<String>,
}

impl Brief {
    /// Its number, and its label if it has one.
    pub fn name(&self) -> String {
        let label = self.label.as_ref().map_or(String::new(), |label| format!(" ({label})"));
        format!("{}{label}", self.topic)
    }
}

fn brief(topic: &Topic) -> Brief {
    let words = topic.words.iter().take(8).cloned().collect();
    Brief { topic: topic.topic, label: topic.label.clone(), weight: topic.weight, words }
}

impl Matching {
    pub fn of(a: &Artifact, b: &Artifact) -> Result<Option<Self>> {
        let has_topics = |model: &Artifact| matches!(model.contents(), Contents::Topics(_));
        if !has_topics(a) || !has_topics(b) {
            return Ok(None);
        }
        Ok(Some(Self::between(&heaviest(a)?, &heaviest(b)?).with_trends()))
    }

    fn with_trends(self) -> Self {
        let (replaced, mut kept): (Vec<_>, Vec<_>) =
            self.pairs.iter().partition(|pair| pair.similarity < NEW_SUBJECT.into());
        let appeared =
            replaced.iter().map(|pair| &pair.b).chain(&self.only_b).map(|it| it.topic).collect();
        let change = |pair: &Pair| (pair.b.weight - pair.a.weight).abs();
        kept.sort_by(|x, y| change(y).total_cmp(&change(x)));
        let grew = kept
            .iter()
            .filter(|it| it.b.weight > CHANGE * it.a.weight)
            .map(|it| it.b.topic)
            .collect();
        let faded = kept
            .iter()
            .filter(|it| it.a.weight > CHANGE * it.b.weight)
            .map(|it| it.b.topic)
            .collect();
        Self { appeared, grew, faded, ..self }
    }

    /// The topic with this number in `b`, and its partner.
    pub fn find(&self, topic: usize) -> Option<(&Brief, Option<&Brief>)> {
        let matched = self.pairs.iter().map(|pair| (&pair.b, Some(&pair.a)));
        matched.chain(self.only_b.iter().map(|it| (it, None))).find(|(own, _)| own.topic == topic)
    }

    fn between(a: &[Topic], b: &[Topic]) -> Self {
        if a.len() > b.len() {
            let Self { mean_similarity, pairs, only_a, only_b, .. } = Self::between(b, a);
            let pairs = pairs.into_iter().map(|it| Pair { a: it.b, b: it.a, ..it }).collect();
            return Self {
                mean_similarity,
                pairs,
                only_a: only_b,
                only_b: only_a,
                ..Self::default()
            };
        }
        let partners = partners(a, b);
        let pair = |(own, &(other, likeness)): (&Topic, &(usize, f32))| Pair {
            // A wider float would add digits.
            similarity: (f64::from(likeness) * 1e4).round() / 1e4,
            a: brief(own),
            b: brief(&b[other]),
        };
        let mut pairs = Vec::from_iter(a.iter().zip(&partners).map(pair));
        pairs.sort_by(|x, y| x.similarity.total_cmp(&y.similarity));
        let only_b = (0..b.len())
            .filter(|&index| partners.iter().all(|&(partner, _)| partner != index))
            .map(|index| brief(&b[index]))
            .collect();
        let total: f64 = pairs.iter().map(|pair| pair.similarity).sum();
        Self { mean_similarity: total / a.len().max(1) as f64, pairs, only_b, ..Self::default() }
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
                words: words.chars().map(String::from).collect(),
                probabilities: vec![0.1; 4],
                ..Topic::default()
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
