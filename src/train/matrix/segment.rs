//! Rows of counts as they are stored, in LEB128 numbers. A cell is twice the gap from the column before. If its count
//! is not 1, that number is one more, and the count follows. A zero ends each row.

use super::tally::Tally;
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::store::varint;

/// Segments are added up whenever this many bytes of them are held.
pub const HELD_BYTES: usize = 4 * MIB;

/// Moves the tally's row to the end of `segment`, with the cells whose column and count are kept.
#[inline]
pub fn write_row(segment: &mut Vec<u8>, tally: &mut Tally, mut keep: impl FnMut(u32, u64) -> bool) {
    let mut next = 0;
    tally.drain(|column, count| {
        if keep(column, count) {
            varint::write(segment, u64::from(column + 1 - next) << 1 | u64::from(count != 1));
            // Taking it back is quicker than a branch that cannot be foreseen.
            varint::write(segment, count);
            segment.truncate(segment.len() - usize::from(count == 1));
            next = column + 1;
        }
    });
    segment.push(0);
}

/// Hands over the columns and the counts of the first row of `segment`, and moves past it.
#[inline]
pub fn read_row(segment: &mut &[u8], mut take: impl FnMut(u32, u64)) {
    let mut bytes = *segment;
    let mut next = 0;
    while let head @ 1.. = varint::read(&mut bytes) {
        next += (head >> 1) as u32;
        take(next - 1, if head & 1 == 0 { 1 } else { varint::read(&mut bytes) });
    }
    *segment = bytes;
}

/// Adds up segments that have `len` rows each, and lets `take` drain the tally of each row.
pub fn merge(
    tally: &mut Tally,
    len: usize,
    segments: impl Iterator<Item = Result<Vec<u8>>>,
    take: impl FnMut(&mut Tally),
) -> Result<()> {
    let mut held = Vec::<Vec<u8>>::new();
    for segment in segments {
        if held.iter().map(Vec::len).sum::<usize>() > HELD_BYTES {
            let mut sum = Vec::new();
            add_up(&held, len, tally, |tally| write_row(&mut sum, tally, |_, _| true));
            held = vec![sum];
        }
        held.push(segment?);
    }
    add_up(&held, len, tally, take);
    Ok(())
}

/// Adds each row of the segments into the tally, and lets `take` drain it.
fn add_up(segments: &[Vec<u8>], rows: usize, tally: &mut Tally, mut take: impl FnMut(&mut Tally)) {
    let mut segments = Vec::from_iter(segments.iter().map(Vec::as_slice));
    for _ in 0..rows {
        for segment in &mut segments {
            read_row(segment, |column, count| tally.add(column, count));
        }
        take(tally);
    }
}
