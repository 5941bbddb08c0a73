//! Pointwise mutual information of a word w and a context c, for the pairs that were seen:
//!
//! pmi(w, c) = ln(P(c | w) / Pₐ(c)) − ln(shift), where Pₐ(c) = n(c)ᵃ / Σ n(c′)ᵃ.
//!
//! Smoothing with a < 1 keeps rare contexts from dominating (Levy, Goldberg and Dagan 2015).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::counts::Counts;
use super::tally::Tally;
use super::weighted::Weighted;
use crate::math::simd::take_logarithms;
use crate::math::span::Span;
use crate::math::sparse::{Cell, Rows, Shape};
use crate::run::error::Result;

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Whether the cells that are not above zero are dropped.
    #[default = true]
    pub positive: bool,
    /// The power that the contexts' counts are raised to. The usual alternative is 0.75.
    #[default = 1.0]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub smoothing: f64,
    /// Its logarithm is subtracted from every cell.
    #[default = 1.0]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub shift: f64,
}

impl Settings {
    /// About how many of so many cells are kept.
    pub fn cells(&self, counted: usize) -> usize {
        if self.positive { counted / 4 * 3 } else { counted }
    }
}

pub struct PmiMatrix {
    counts: Counts,
    settings: Settings,
    /// For each context, 1 / (Pₐ(c) × shift).
    scales: Vec<f64>,
}

impl PmiMatrix {
    pub fn new(counts: Counts, settings: Settings) -> Result<Self> {
        let sums = counts.column_sums.load()?;
        let smoothed =
            Vec::from_iter(sums.iter().map(|&sum| libm::pow(sum as f64, settings.smoothing)));
        let total: f64 = smoothed.iter().sum();
        let scales = smoothed.iter().map(|n| total / (n * settings.shift)).collect();
        Ok(Self { counts, settings, scales })
    }
}

impl Weighted for PmiMatrix {
    fn shape(&self) -> Shape {
        self.counts.shape
    }

    fn size(&self) -> (usize, usize) {
        (self.settings.cells(self.counts.cells), self.counts.shape.rows)
    }

    fn heights(&self) -> Result<Vec<u64>> {
        Ok(self.counts.column_heights.load()?.to_vec())
    }

    fn spans(&self, max_rows: usize, max_items: usize) -> Result<Vec<Span>> {
        self.counts.spans(max_rows, max_items)
    }

    fn rows(&self, span: &Span, _: &mut Tally) -> Result<Rows> {
        let floor = if self.settings.positive { 0.0 } else { f32::NEG_INFINITY };
        let mut rows = Rows::with_capacity(span.items.len());
        let mut values = Vec::new();
        self.counts.for_each_row(span.rows.clone(), |row| {
            let share = 1.0 / row.iter().map(|cell| cell.value as i64).sum::<i64>() as f64;
            let ratio = |cell: &Cell| {
                (f64::from(cell.value) * share * self.scales[cell.column as usize]) as f32
            };
            values.clear();
            values.extend(row.iter().map(ratio));
            take_logarithms(&mut values);
            // Every cell is written, and overwritten unless it is kept: a branch would mispredict.
            let start = rows.cells.len();
            let mut kept = 0;
            rows.cells.extend_from_slice(row);
            let cells = &mut rows.cells[start..];
            for (&cell, &value) in row.iter().zip(&values) {
                cells[kept] = Cell { value, ..cell };
                kept += usize::from(value > floor);
            }
            rows.cells.truncate(start + kept);
            rows.end_row();
            Ok(())
        })?;
        Ok(rows)
    }
}
