//! A sample of a matrix's rows, on which the first passes are cheap.

use crate::math::sparse::{Cell, Rows};
use crate::run::random;

pub const ONE_IN: usize = 12;
/// A matrix with fewer rows has no sample.
pub const MIN_ROWS: usize = if cfg!(test) { 1 << 14 } else { 1 << 18 };
/// A sample can miss a singular vector that few rows make. So it serves only where each σ² in view is at least that of
/// so many of the heaviest row.
pub const MIN_SUPPORT: f64 = 192.0;

/// The sample's rows among these, which start at the row `first`. They are scaled, so that σ² stays about the same.
pub fn of(rows: &Rows, first: usize) -> Rows {
    let scale = (ONE_IN as f32).sqrt();
    let mut sample = Rows::default();
    for (row, number) in rows.iter().zip(first as u64..) {
        if random::mix(number).is_multiple_of(ONE_IN as u64) {
            sample.cells.extend(row.iter().map(|&cell| Cell { value: scale * cell.value, ..cell }));
            sample.end_row();
        }
    }
    sample
}
