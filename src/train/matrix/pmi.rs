//! Pointwise mutual information of a word w and a context c, for the pairs that were seen:
//!
//! pmi(w, c) = ln(P(c | w) / Pₐ(c)) − ln(shift), where Pₐ(c) = n(c)ᵃ / Σ n(c′)ᵃ.
//!
//! Smoothing with a < 1 keeps rare contexts from dominating (Levy, Goldberg and Dagan 2015).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use crate::math::span::Span;
use crate::math::sparse::{Cell, Rows, Shape, Sparse, SparseWriter};
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::{Container, Writer};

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

pub fn need(shape: Shape) -> Need {
    Need { fixed: 24 * shape.columns, per_worker: 3 * Sparse::block_memory(shape.columns) }
}

/// `file` holds co-occurrence counts.
pub fn write(run: &Run, file: &Container, settings: &Settings, mut out: Writer) -> Result<()> {
    let counts = Sparse::open(file)?;
    let workers = run.workers(need(counts.shape), "for the PMI matrix")?;
    let sums = file.sized::<f64>("column_sums", counts.shape.columns)?.load()?;
    let smoothed = Vec::from_iter(sums.iter().map(|&sum| libm::pow(sum, settings.smoothing)));
    let total: f64 = smoothed.iter().sum();
    let scales = Vec::from_iter(smoothed.iter().map(|n| total / (n * settings.shift)));
    let floor = if settings.positive { 1.0 } else { 0.0 };

    let weigh = |_: &mut (), span: Span| {
        let mut rows = Rows::with_capacity(span.items.len());
        for row in counts.block(&span)?.rows() {
            let share = 1.0 / row.iter().map(|cell| f64::from(cell.value)).sum::<f64>();
            // Every ratio is written, and overwritten unless it is kept: a branch would mispredict.
            let start = rows.cells.len();
            let mut kept = 0;
            rows.cells.extend_from_slice(row);
            let ratios = &mut rows.cells[start..];
            for &Cell { column, value } in row {
                let ratio = (f64::from(value) * share * scales[column as usize]) as f32;
                ratios[kept] = Cell { column, value: ratio };
                kept += usize::from(ratio > floor);
            }
            ratios[..kept].iter_mut().for_each(|cell| cell.value = libm::logf(cell.value));
            rows.cells.truncate(start + kept);
            rows.end_row();
        }
        run.progress.advance(span.items.len() as u64);
        Ok(rows)
    };
    run.progress.step("weighting", counts.cells() as u64, Measure::Cells);
    let mut matrix = SparseWriter::new(&mut out, &run.scratch)?;
    let spans = counts.spans()?.into_iter().map(Ok);
    run.ordered(workers, spans, || Ok(()), weigh, |rows| matrix.append(&rows))?;
    matrix.finish(counts.shape.columns)?;
    out.finish("matrix", &())
}
