//! Correlation, ranks, a least-squares line, and the digamma function, for training and evaluation.

use super::mean;

/// The sum of products of deviations from the means.
fn comoment(x: &[f64], y: &[f64]) -> f64 {
    let mean_x = mean(x);
    let mean_y = mean(y);
    x.iter().zip(y).map(|(x, y)| (x - mean_x) * (y - mean_y)).sum()
}

fn varies(values: &[f64]) -> bool {
    values.iter().any(|&value| value != values[0])
}

/// Pearson's correlation. None if either side is constant.
pub fn pearson(x: &[f64], y: &[f64]) -> Option<f64> {
    (varies(x) && varies(y)).then(|| comoment(x, y) / (comoment(x, x) * comoment(y, y)).sqrt())
}

/// The order of some values, from which any sample of them is ranked without sorting.
pub struct Ranking {
    /// For each value, how many are less.
    below: Vec<usize>,
}

impl Ranking {
    pub fn of(values: &[f64]) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        Self { below: values.iter().map(|x| sorted.partition_point(|other| other < x)).collect() }
    }

    /// The ranks of the values at these indices, among themselves. Tied values share the mean of
    /// their ranks.
    pub fn among(&self, indices: &[usize]) -> Vec<f64> {
        let mut ranks = vec![0.0; self.below.len()];
        let mut passed = 0.0;
        for &at in indices {
            ranks[self.below[at]] += 1.0;
        }
        for tied in &mut ranks {
            let count = *tied;
            *tied = passed + (count + 1.0) / 2.0;
            passed += count;
        }
        indices.iter().map(|&at| ranks[self.below[at]]).collect()
    }
}

/// The predictions of `y` by the least-squares line from `x`.
pub fn fit_line(x: &[f64], y: &[f64]) -> Vec<f64> {
    let slope = if varies(x) { comoment(x, y) / comoment(x, x) } else { 0.0 };
    let mean_x = mean(x);
    let mean_y = mean(y);
    x.iter().map(|x| mean_y + slope * (x - mean_x)).collect()
}

/// The digamma function of a positive `x`: the recurrence up to 10, and then the asymptotic series.
pub fn digamma(mut x: f64) -> f64 {
    let mut sum = 0.0;
    while x < 10.0 {
        sum -= 1.0 / x;
        x += 1.0;
    }
    let r = 1.0 / (x * x);
    sum + libm::log(x)
        - 0.5 / x
        - r * (1.0 / 12.0 - r * (1.0 / 120.0 - r * (1.0 / 252.0 - r / 240.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn correlations_of_a_small_case() {
        let x = [1.0, 2.0, 2.0, 7.0];
        let y = [1.0, 3.0, 2.0, 4.0];
        assert!((pearson(&x, &y).unwrap() - 9.0 / 110f64.sqrt()).abs() < 1e-12);
        assert_eq!(Ranking::of(&x).among(&[0, 1, 2, 3]), [1.0, 2.5, 2.5, 4.0]);
        assert_eq!(Ranking::of(&y).among(&[3, 1, 1, 1, 2]), [5.0, 3.0, 3.0, 3.0, 1.0]);
        assert_eq!(pearson(&[0.1; 3], &[1.0, 2.0, 3.0]), None);
        assert_eq!(pearson(&[], &[]), None);
        assert_eq!(fit_line(&[0.0, 1.0, 2.0], &[1.0, 4.0, 4.0]), [1.5, 3.0, 4.5]);
    }

    #[test]
    fn digamma_has_its_known_values() {
        let euler = 0.577_215_664_901_532_9;
        assert!((digamma(1.0) + euler).abs() < 1e-10);
        assert!((digamma(0.5) + euler + 4f64.ln()).abs() < 1e-10);
    }
}
