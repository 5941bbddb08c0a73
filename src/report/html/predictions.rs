//! A model's or a scorer's scores against the gold ones.

use serde::Serialize;

use super::charts;
use crate::eval::held_out::Scored;
use crate::math::statistics::{fit_line, keep_first};
use crate::run::error::Result;
use crate::scoring::PairScorer;
use crate::text::{Pair, excerpt};

const PLOTTED: usize = 1200;
const WORST: usize = 8;

#[derive(Serialize)]
pub struct Predictions {
    model: String,
    /// Each set's name, pairs and Pearson correlation.
    sets: Vec<(String, usize, Option<f64>)>,
    chart: String,
    worst: Vec<Miss>,
}

#[derive(Serialize)]
struct Miss {
    set: String,
    line: u64,
    /// The pair's texts, with only the words that the release has itself.
    texts: [String; 2],
    gold: f64,
    score: f64,
    /// The distance from the gold score to its set's least-squares line, since a cosine has another
    /// scale.
    distance: f64,
}

impl Predictions {
    /// Plots the scores and finds the worst misses. None if no pair counts. `pairs_at` is given a set's
    /// index and the indices of some of its pairs, and returns those pairs with their indices.
    pub fn new(
        model: &str,
        pair_scorer: &PairScorer,
        sets: &[Scored],
        pairs_at: impl Fn(usize, &[usize]) -> Result<Vec<(usize, Pair)>>,
    ) -> Result<Option<Self>> {
        let mut worst = Vec::new();
        for (number, set) in sets.iter().enumerate() {
            let fitted = fit_line(&set.scores, &set.gold);
            let distance = |at: usize| (fitted[at] - set.gold[at]).abs();
            let mut farthest = Vec::from_iter(0..fitted.len());
            keep_first(&mut farthest, WORST, |&a, &b| {
                distance(b).total_cmp(&distance(a)).then(a.cmp(&b))
            });
            let indices = Vec::from_iter(farthest.iter().map(|&at| set.indices[at] as usize));
            for (index, pair) in pairs_at(number, &indices)? {
                let at = set.indices.partition_point(|&it| (it as usize) < index);
                let shown = |text: &str| {
                    pair_scorer.known_words(text).map(|text| excerpt(&text, 400).to_owned())
                };
                worst.push(Miss {
                    set: set.name.clone(),
                    line: pair.line,
                    texts: [shown(&pair.first)?, shown(&pair.second)?],
                    gold: set.gold[at],
                    score: set.scores[at],
                    distance: distance(at),
                });
            }
        }
        worst.sort_by(|a, b| b.distance.total_cmp(&a.distance));
        worst.truncate(WORST);
        let points =
            sets.iter().flat_map(|set| set.gold.iter().copied().zip(set.scores.iter().copied()));
        let step = points.clone().count().div_ceil(PLOTTED).max(1);
        let chart =
            charts::scatter(["gold score", "predicted"], &Vec::from_iter(points.step_by(step)));
        let sets =
            sets.iter().map(|set| (set.name.clone(), set.gold.len(), set.pearson())).collect();
        Ok(chart.map(|chart| Self { model: model.into(), sets, chart, worst }))
    }
}
