//! Rows of counts as they are spilled to disk: for each cell the gap from the column before and
//! the count, as LEB128 numbers, and a zero after each row.

use super::tally::Tally;
use crate::math::sparse::{Cell, Rows};
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::store::varint;

/// Segments are added up whenever this many bytes of them are held.
pub const HELD_BYTES: usize = 4 * MIB;

/// Moves the tally's row to the end of `segment`, leaving out the column `ignored`.
pub fn write_row(segment: &mut Vec<u8>, tally: &mut Tally, ignored: u32) {
    let mut next = 0;
    tally.drain(|column, count| {
        if column != ignored {
            varint::write(segment, u64::from(column + 1 - next));
            varint::write(segment, count);
            next = column + 1;
        }
    });
    segment.push(0);
}

/// Adds the first row of `segment` to the tally, and moves past it.
fn read_row(segment: &mut &[u8], tally: &mut Tally) {
    let mut bytes = *segment;
    let mut next = 0;
    while let gap @ 1.. = varint::read(&mut bytes) {
        next += gap as u32;
        tally.add(next - 1, varint::read(&mut bytes));
    }
    *segment = bytes;
}

/// The sum of segments that have `len` rows each.
pub fn merge(
    tally: &mut Tally,
    len: usize,
    segments: impl Iterator<Item = Result<Vec<u8>>>,
) -> Result<Rows> {
    let mut held = Vec::<Vec<u8>>::new();
    for segment in segments {
        if held.iter().map(Vec::len).sum::<usize>() > HELD_BYTES {
            let mut sum = Vec::new();
            add_up(&held, len, tally, |tally| write_row(&mut sum, tally, u32::MAX));
            held = vec![sum];
        }
        held.push(segment?);
    }
    let mut rows =
        Rows::with_capacity(held.iter().map(|segment| segment.len() / 2).max().unwrap_or(0));
    add_up(&held, len, tally, |tally| {
        tally.drain(|column, count| rows.cells.push(Cell { column, value: count as f32 }));
        rows.end_row();
    });
    Ok(rows)
}

/// Adds each row of the segments into the tally, and lets `take` drain it.
fn add_up(segments: &[Vec<u8>], rows: usize, tally: &mut Tally, mut take: impl FnMut(&mut Tally)) {
    let mut segments = Vec::from_iter(segments.iter().map(Vec::as_slice));
    for _ in 0..rows {
        segments.iter_mut().for_each(|segment| read_row(segment, tally));
        take(tally);
    }
}
