//! The topics' mean shares in one group, with intervals from the studentized bootstrap of its documents.
//!
//! Shares are very skewed: most documents have next to nothing of a topic. The bootstrap's plain percentiles then
//! give intervals that are too short.

use rand::RngExt;

use crate::run::random::Stream;

/// A larger group's documents are dealt at random into so many pools, and those are resampled.
pub const POOLS: usize = 200;
const ROUNDS: usize = 999;
/// So many rounds lie beyond each end of a 95% interval.
const TAIL: usize = 24;

/// Whole documents, which are drawn together.
#[derive(Clone)]
pub struct Pool {
    pub weight: f64,
    /// For each topic, the sum of the rows' shares times their weights.
    pub sums: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub share: f64,
    /// A single document has none.
    pub interval: Option<[f64; 2]>,
}

/// An estimate for each topic. There has to be a pool, and each has to have some weight.
pub fn estimate(pools: &[Pool], random: &mut Stream) -> Vec<Estimate> {
    let count = pools.len();
    let total: f64 = pools.iter().map(|pool| pool.weight).sum();
    let share = |topic: usize| pools.iter().map(|pool| pool.sums[topic]).sum::<f64>() / total;
    let shares = Vec::from_iter((0..pools[0].sums.len()).map(share));
    if count == 1 {
        return shares.into_iter().map(|share| Estimate { share, interval: None }).collect();
    }
    let residual = |pool: &Pool| {
        let sums = pool.sums.iter().zip(&shares).map(|(sum, share)| sum - share * pool.weight);
        Pool { weight: pool.weight, sums: sums.collect() }
    };
    let residuals = Vec::from_iter(pools.iter().map(residual));
    let errors = Vec::from_iter(resample(&residuals, &vec![1.0; count]).map(|(_, error)| error));
    // A resample that misses the few documents with a topic has almost no error, and would stretch the interval to 1.
    let least_error = ((count - 1) as f64 / 12.0).min(0.25);
    let mut pivots = vec![Vec::with_capacity(ROUNDS); shares.len()];
    for _ in 0..ROUNDS {
        let mut times = vec![0.0; count];
        (0..count).for_each(|_| times[random.random_range(0..count)] += 1.0);
        for (((shift, error), whole), pivots) in
            resample(&residuals, &times).zip(&errors).zip(&mut pivots)
        {
            pivots.push(shift / error.max(least_error * whole).max(f64::MIN_POSITIVE));
        }
    }
    let of_topic = |((share, error), mut pivots): ((f64, f64), Vec<f64>)| {
        let mut end = |rank| {
            let (_, pivot, _) = pivots.select_nth_unstable_by(rank, f64::total_cmp);
            (share - *pivot * error).clamp(0.0, 1.0)
        };
        Estimate {
            share,
            interval: Some([end(ROUNDS - 1 - TAIL).min(share), end(TAIL).max(share)]),
        }
    };
    shares.into_iter().zip(errors).zip(pivots).map(of_topic).collect()
}

/// For each topic, the mean of the pools when each is taken so many `times`, and the standard error of that mean.
fn resample(pools: &[Pool], times: &[f64]) -> impl Iterator<Item = (f64, f64)> + use<> {
    let topics = pools[0].sums.len();
    let [mut sums, mut squares, mut products] = [(); 3].map(|()| vec![0.0; topics]);
    let mut weight = 0.0;
    let mut square_weight = 0.0;
    for (pool, &times) in pools.iter().zip(times).filter(|(_, times)| **times > 0.0) {
        weight += times * pool.weight;
        square_weight += times * pool.weight * pool.weight;
        for (((own, sum), square), product) in
            pool.sums.iter().zip(&mut sums).zip(&mut squares).zip(&mut products)
        {
            *sum += times * own;
            *square += times * own * own;
            *product += times * own * pool.weight;
        }
    }
    let correction = pools.len() as f64 / (pools.len() - 1) as f64;
    sums.into_iter().zip(squares).zip(products).map(move |((sum, square), product)| {
        let mean = sum / weight;
        let variation = square - 2.0 * mean * product + mean * mean * square_weight;
        (mean, (correction * variation.max(0.0)).sqrt() / weight)
    })
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn intervals_cover_the_true_mean_about_as_often_as_they_claim() {
        // The k-th power of a uniform number has the mean 1 / (k + 1). The ninth is as skewed as a topic's share.
        let powers = [1, 3, 9];
        let mut random = Stream::seed_from_u64(1);
        for documents in [3, 10, 40] {
            let mut covered = [0; 3];
            for _ in 0..400 {
                let mut pool = || {
                    let weight = f64::from(random.random_range(1..10));
                    let sums = powers.map(|power| weight * random.random::<f64>().powi(power));
                    Pool { weight, sums: sums.into() }
                };
                let pools = Vec::from_iter((0..documents).map(|_| pool()));
                for ((estimate, power), covered) in
                    estimate(&pools, &mut random).iter().zip(powers).zip(&mut covered)
                {
                    let [low, high] = estimate.interval.unwrap();
                    *covered += usize::from((low..=high).contains(&(1.0 / f64::from(power + 1))));
                }
            }
            // A few documents cannot show how skewed a share is.
            let judged = if documents < 20 { &covered[..2] } else { &covered[..] };
            assert!(
                judged.iter().all(|count| (352..=396).contains(count)),
                "{documents}: {covered:?}"
            );
        }
    }
}
