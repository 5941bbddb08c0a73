//! Tells when a chain has settled, from the likelihoods on its way.

use serde::{Deserialize, Serialize};

/// The sweeps between two looks at the likelihood.
pub const EVERY: usize = 10;
pub const MAX_SWEEPS: usize = 2000;
/// The likelihood is held against those of so many looks before.
const SPAN: usize = 10;
/// A chain has settled when the span has raised the log-likelihood of a token by less than this.
const TOLERANCE: f64 = 0.002;
/// With more tokens than this, sweeps are dear, and the tolerance grows with the root of their number.
const CHEAP_TOKENS: f64 = 500_000.0;

#[derive(Default, Serialize, Deserialize)]
pub struct Settling {
    likelihoods: Vec<f64>,
    /// The sweep at which the chain was first found to have settled.
    pub sweep: Option<usize>,
}

impl Settling {
    /// Takes the log-likelihood of a token after [`EVERY`] more sweeps.
    pub fn add(&mut self, likelihood: f64, tokens: usize) {
        if self.sweep.is_some() {
            return;
        }
        self.likelihoods.push(likelihood);
        let sweep = EVERY * self.likelihoods.len();
        let tolerance = TOLERANCE * (tokens as f64 / CHEAP_TOKENS).max(1.0).sqrt();
        // The likelihood dips when the priors are first learned, so it is held against the span's lowest.
        let span = self.likelihoods.last_chunk::<{ SPAN + 1 }>();
        let is_flat = |span: &[f64; _]| span.iter().all(|before| likelihood - before < tolerance);
        if span.is_some_and(is_flat) || sweep >= MAX_SWEEPS {
            self.sweep = Some(sweep);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_settles_when_its_gain_is_small_and_a_large_one_sooner() {
        let settles_at = |tokens, likelihood: fn(f64) -> f64| {
            let mut settling = Settling::default();
            (1..300).for_each(|look| settling.add(likelihood(f64::from(10 * look)), tokens));
            settling.sweep
        };
        // The gain of a hundred sweeps is 1 / (s - 100) - 1 / s. It falls under 0.002 at 279, and under 0.02 at 137.
        assert_eq!(settles_at(1000, |sweep| -1.0 / sweep), Some(280));
        assert_eq!(settles_at(50_000_000, |sweep| -1.0 / sweep), Some(140));
        let dips = |sweep: f64| if sweep < 30.0 { 0.0 } else { -1.0 / sweep };
        assert_eq!(settles_at(1000, dips), Some(280));
        assert_eq!(settles_at(1000, |sweep| sweep), Some(MAX_SWEEPS));
    }
}
