//! Rows of counts as they are spilled to disk: for each cell the gap from the column before and
//! the count, as LEB128 numbers, and a zero after each row.

use super::tally::Tally;

/// Moves the tally's row to the end of `segment`, leaving out the column `ignored`.
pub fn write_row(segment: &mut Vec<u8>, tally: &mut Tally, ignored: u32) {
    let mut next = 0;
    tally.drain(|column, count| {
        if column != ignored {
            write_number(segment, u64::from(column + 1 - next));
            write_number(segment, count);
            next = column + 1;
        }
    });
    segment.push(0);
}

/// Adds the first row of `segment` to the tally, and moves past it.
pub fn read_row(segment: &mut &[u8], tally: &mut Tally) {
    let (mut bytes, mut next) = (segment.iter(), 0);
    while let gap @ 1.. = read_number(&mut bytes) {
        next += gap as u32;
        tally.add(next - 1, read_number(&mut bytes));
    }
    *segment = bytes.as_slice();
}

#[inline(always)]
fn write_number(segment: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        segment.push(number as u8 | 0x80);
        number >>= 7;
    }
    segment.push(number as u8);
}

#[inline(always)]
fn read_number(bytes: &mut std::slice::Iter<u8>) -> u64 {
    let (mut number, mut shift) = (0, 0);
    for &byte in bytes {
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
        shift += 7;
    }
    number
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_past_32_bits_survive_a_merge() {
        let (mut tally, mut segment) = (Tally::new(1000), Vec::new());
        [(999, 1), (0, 3 << 31), (200, 128)].iter().for_each(|&(column, n)| tally.add(column, n));
        write_row(&mut segment, &mut tally, 999);
        (0..2).for_each(|_| read_row(&mut &segment[..], &mut tally));
        let mut cells = Vec::new();
        tally.drain(|column, count| cells.push((column, count)));
        assert_eq!(cells, [(0, 3 << 32), (200, 256)]);
    }
}
