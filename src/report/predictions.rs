//! A model's or a scorer's scores against the gold ones.

use serde::Serialize;

use super::charts;
use crate::corpus::records::excerpt;
use crate::formats::pairs::sets::Set;
use crate::math::statistics::{fit_line, pearson};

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
    texts: [String; 2],
    gold: f64,
    score: f64,
    /// From the gold score to its set's least-squares line, since a cosine has another scale.
    distance: f64,
}

impl Predictions {
    /// `scores` has one for each pair of each set, and NaN for those that do not count. None if none does.
    pub fn new(model: &str, sets: &[Set], scores: &[f32]) -> Option<Self> {
        let (mut scores, mut figures, mut points, mut worst) =
            (scores.iter(), Vec::new(), Vec::new(), Vec::<Miss>::new());
        for set in sets {
            let counted =
                Vec::from_iter(set.pairs.iter().zip(&mut scores).filter(|it| !it.1.is_nan()));
            let (gold, own): (Vec<_>, Vec<_>) =
                counted.iter().map(|&(pair, &score)| (pair.1, f64::from(score))).unzip();
            let distances =
                Vec::from_iter(fit_line(&own, &gold).iter().zip(&gold).map(|(a, b)| (a - b).abs()));
            let mut order = Vec::from_iter(0..distances.len());
            order.sort_by(|&a, &b| distances[b].total_cmp(&distances[a]));
            worst.extend(order.into_iter().take(WORST).map(|at| {
                let pair = &counted[at].0.0;
                let texts = [&pair.first, &pair.second].map(|text| excerpt(text, 400).to_owned());
                Miss { texts, gold: gold[at], score: own[at], distance: distances[at] }
            }));
            figures.push((set.name.clone(), gold.len(), pearson(&own, &gold)));
            points.extend(gold.into_iter().zip(own));
        }
        worst.sort_by(|a, b| b.distance.total_cmp(&a.distance));
        worst.truncate(WORST);
        let plotted =
            Vec::from_iter(points.iter().copied().step_by(points.len().div_ceil(PLOTTED).max(1)));
        Some(Self {
            model: model.into(),
            sets: figures,
            chart: charts::scatter(["gold score", "predicted"], &plotted)?,
            worst,
        })
    }
}
