//! The sweeps before those that count.
//!
//! Topics take most sweeps to form, and a sample forms them nearly as well as the whole does. They form better with
//! *heat*: a larger β, which lets a word enter topics that do not have it.

use std::iter::repeat_n;

use super::plan::TIERS;
use super::settings::Settings;

const HEAT: f64 = 5.0;

#[derive(Clone, Copy)]
pub struct Sweep {
    /// Which of the plan's samples it covers.
    pub tier: usize,
    pub heat: f64,
}

/// All of them, in order.
pub fn sweeps(
    &Settings { warm_up, annealing, sweeps_of_new, .. }: &Settings,
) -> impl Iterator<Item = Sweep> + Clone + use<> {
    let cooling = move |sweep| {
        let heat = libm::pow(HEAT, 1.0 - sweep as f64 / annealing as f64);
        Sweep { tier: TIERS - 1, heat }
    };
    repeat_n(Sweep { tier: 0, heat: 1.0 }, sweeps_of_new)
        .chain(repeat_n(Sweep { tier: 0, heat: HEAT }, warm_up))
        .chain(repeat_n(Sweep { tier: 1, heat: 3.0 }, warm_up / 6))
        .chain(repeat_n(Sweep { tier: 2, heat: 1.0 }, warm_up / 16))
        .chain((0..annealing).map(cooling))
}
