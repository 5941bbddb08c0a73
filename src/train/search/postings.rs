//! Turns the documents' rows of terms into each term's list of documents.

use crate::math::sparse::Sparse;
use crate::models::index::postings::stored;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::{Spool, Writer};

/// A row's number and a weight.
const BYTES_PER_POSTING: usize = 6;

pub fn need(terms: usize) -> Need {
    Need { fixed: 24 * terms + 2 * Sparse::block_memory(terms), per_worker: 16 * MIB }
}

/// `documents` says how many rows have each term. The rows are read once for each part of the lists that fits in
/// `memory`.
pub fn write(
    run: &Run,
    rows: &Sparse,
    documents: &[u64],
    memory: usize,
    out: &mut Writer,
) -> Result<()> {
    let mut offsets = vec![0];
    documents.iter().for_each(|count| offsets.push(offsets[offsets.len() - 1] + count));
    out.section("index_posting_offsets", &offsets)?;
    out.begin::<u32>("index_posting_rows")?;
    let mut all_weights = Spool::new(&run.scratch);
    let step = memory / BYTES_PER_POSTING;
    run.progress.step("inverting", rows.cells() as u64, Measure::Cells);
    for first in (0..rows.cells()).step_by(step) {
        run.check()?;
        let len = step.min(rows.cells() - first);
        let mut numbers = vec![0u32; len];
        let mut weights = vec![0u16; len];
        let mut next = offsets.clone();
        let mut number = 0;
        rows.for_each_row(|row| {
            for cell in row {
                let place = &mut next[cell.column as usize];
                let at = (*place as usize).wrapping_sub(first);
                *place += 1;
                if at < len {
                    numbers[at] = number;
                    weights[at] = stored(cell.value);
                }
            }
            number += 1;
            Ok(())
        })?;
        out.append(&numbers)?;
        all_weights.extend(&weights)?;
        run.progress.advance(len as u64);
    }
    out.spooled("index_posting_weights", all_weights)
}
