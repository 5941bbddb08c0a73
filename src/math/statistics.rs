//! Correlations, a least-squares line, and the digamma function.

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The sum of products of deviations from the means.
fn comoment(x: &[f64], y: &[f64]) -> f64 {
    let (mean_x, mean_y) = (mean(x), mean(y));
    x.iter().zip(y).map(|(x, y)| (x - mean_x) * (y - mean_y)).sum()
}

fn varies(values: &[f64]) -> bool {
    values.iter().any(|&value| value != values[0])
}

/// Undefined where either side is constant.
pub fn pearson(x: &[f64], y: &[f64]) -> Option<f64> {
    (varies(x) && varies(y)).then(|| comoment(x, y) / (comoment(x, x) * comoment(y, y)).sqrt())
}

pub fn spearman(x: &[f64], y: &[f64]) -> Option<f64> {
    pearson(&ranks(x), &ranks(y))
}

/// Ties share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        tied.iter().for_each(|&index| ranks[index] = below as f64 + (tied.len() + 1) as f64 / 2.0);
        below += tied.len();
    }
    ranks
}

/// `x` put through the line that predicts `y` best.
pub fn fit_line(x: &[f64], y: &[f64]) -> Vec<f64> {
    let slope = if varies(x) { comoment(x, y) / comoment(x, x) } else { 0.0 };
    let (mean_x, mean_y) = (mean(x), mean(y));
    x.iter().map(|x| mean_y + slope * (x - mean_x)).collect()
}

/// For positive `x`: the recurrence up to 10, and then the asymptotic series.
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
        let (x, y) = ([1.0, 2.0, 2.0, 7.0], [1.0, 3.0, 2.0, 4.0]);
        assert!((pearson(&x, &y).unwrap() - 9.0 / 110f64.sqrt()).abs() < 1e-12);
        assert!((spearman(&x, &y).unwrap() - 0.9f64.sqrt()).abs() < 1e-12);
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
