//! The correlations of scores with gold scores, and their bootstrap intervals.

use rand::RngExt;
use rayon::prelude::*;
use serde::Serialize;

use crate::math::statistics::{Ranking, fit_line, pearson};
use crate::run::random::{Purpose, stream};

/// From the 2.5th to the 97.5th percentile of the resamples.
pub type Interval = Option<[f64; 2]>;

pub fn central_interval(mut values: Vec<f64>) -> Interval {
    values.sort_by(f64::total_cmp);
    let tail = values.len() / 40;
    Some([*values.get(tail)?, values[values.len() - 1 - tail]])
}

/// A correlation is `None` where it is undefined, as when every pair scores the same.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct OfSet {
    pub pearson: Option<f64>,
    pub spearman: Option<f64>,
    pub pearson_interval: Interval,
    pub spearman_interval: Interval,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Overall {
    /// Each set's Pearson, weighted by its pairs.
    pub mean: Option<f64>,
    /// Pearson over the sets joined.
    pub all: Option<f64>,
    /// Pearson over the sets joined, after a least-squares line is fitted to the gold scores within each.
    pub allnrm: Option<f64>,
    pub mean_interval: Interval,
    pub all_interval: Interval,
    pub allnrm_interval: Interval,
}

/// A set's scores and its gold scores.
pub type Scores = [Vec<f64>; 2];

/// The correlations over all sets and of each. Each resample draws, within each set, as many pairs as it has.
pub fn agreement(sets: &[Scores], resamples: usize) -> (Overall, Vec<OfSet>) {
    let rankings = Vec::from_iter(sets.iter().map(|set| set.each_ref().map(|it| Ranking::of(it))));
    let resample = |round: usize| {
        let mut random = stream(1, Purpose::Bootstrap, round as u64, 0);
        figures(sets, &rankings, |len| (0..len).map(|_| random.random_range(0..len)).collect())
    };
    let whole = figures(sets, &rankings, |len| (0..len).collect());
    let resampled: Vec<_> = (0..resamples).into_par_iter().map(resample).collect();
    let interval =
        |index: usize| central_interval(resampled.iter().filter_map(|it| it[index]).collect());
    let of_set = |first: usize| OfSet {
        pearson: whole[first],
        spearman: whole[first + 1],
        pearson_interval: interval(first),
        spearman_interval: interval(first + 1),
    };
    let first = 2 * sets.len();
    let overall = Overall {
        mean: whole[first],
        all: whole[first + 1],
        allnrm: whole[first + 2],
        mean_interval: interval(first),
        all_interval: interval(first + 1),
        allnrm_interval: interval(first + 2),
    };
    (overall, (0..sets.len()).map(|set| of_set(2 * set)).collect())
}

/// Each set's Pearson and Spearman, and then Mean, ALL and ALLnrm, for the pairs that `draw` picks.
fn figures(
    sets: &[Scores],
    rankings: &[[Ranking; 2]],
    mut draw: impl FnMut(usize) -> Vec<usize>,
) -> Vec<Option<f64>> {
    let mut figures = Vec::new();
    let mut weighted = Some(0.0);
    let mut all_scores = Vec::new();
    let mut all_gold = Vec::new();
    let mut all_fitted = Vec::new();
    for (set, [of_scores, of_gold]) in sets.iter().zip(rankings) {
        let drawn = draw(set[0].len());
        let [scores, gold] =
            set.each_ref().map(|it| Vec::from_iter(drawn.iter().map(|&at| it[at])));
        let linear = pearson(&scores, &gold);
        figures.extend([linear, pearson(&of_scores.among(&drawn), &of_gold.among(&drawn))]);
        weighted = weighted.zip(linear).map(|(sum, own)| sum + own * drawn.len() as f64);
        all_fitted.extend(fit_line(&scores, &gold));
        all_scores.extend(scores);
        all_gold.extend(gold);
    }
    let mean = weighted.filter(|_| !all_gold.is_empty()).map(|sum| sum / all_gold.len() as f64);
    figures.extend([mean, pearson(&all_scores, &all_gold), pearson(&all_fitted, &all_gold)]);
    figures
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_of_normal_data_is_near_fishers() {
        let mut random = stream(5, Purpose::Bootstrap, 0, 1);
        let mut normal = || (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
        let scores: Vec<f64> = (0..2000).map(|_| normal()).collect();
        let gold = scores.iter().map(|x| x + normal()).collect();
        let (overall, sets) = agreement(&[[scores, gold]], 1000);
        let z = sets[0].pearson.unwrap().atanh();
        let fishers = [-1.96, 1.96].map(|reach| (z + reach / 1997f64.sqrt()).tanh());
        let found = sets[0].pearson_interval.unwrap();
        assert!(
            (0..2).all(|end| (found[end] - fishers[end]).abs() < 0.003),
            "{found:?} {fishers:?}"
        );
        assert_eq!(overall.all_interval, Some(found));
    }
}
