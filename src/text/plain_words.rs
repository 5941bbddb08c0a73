//! The fastest path: ASCII words between spaces and harmless punctuation, found 64 bytes at a time.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};

use super::packed::Packed;

const BLOCK: usize = 64;
/// A block, and what the load of its last word may reach.
const REACH: usize = BLOCK + Packed::CAPACITY;

/// The bytes of a word of each length.
const MASKS: [u128; Packed::CAPACITY + 1] = {
    let mut masks = [0; Packed::CAPACITY + 1];
    let mut len = 1;
    while len <= Packed::CAPACITY {
        masks[len] = masks[len - 1] << 8 | 0xff;
        len += 1;
    }
    masks
};

/// A bit for each letter or digit, and one for each byte that could join two words, end a sentence, or be a symbol.
#[inline(always)]
fn classify<S: Simd>(simd: S, block: &[u8]) -> (u64, u64) {
    let bytes = u8x64::from_slice(simd, block);
    let folded = bytes | 0x20;
    let letters = (folded - b'a').simd_lt(26).to_bitmask();
    let digits = (bytes - b'0').simd_lt(10).to_bitmask();
    // `#$%&'`, `:;<=>?@`, `*+./` and `!`.
    let low = (bytes - b'#').simd_lt(5)
        | (bytes - b':').simd_lt(7)
        | (bytes | 5).simd_eq(b'/')
        | bytes.simd_eq(b'!');
    // `\|`, `^_~`, and all that is not ASCII.
    let high = folded.simd_eq(b'|') | folded.simd_ge(b'~');
    let delicate = (low | high).to_bitmask();
    // A comma matters between digits, and a dash unless it joins two words or stands alone.
    let commas = bytes.simd_eq(b',').to_bitmask() & digits << 1;
    let beside_word = (digits | delicate) >> 1 | 1 << 63 | letters << 1 & !(letters >> 1);
    (letters | digits, delicate | commas | bytes.simd_eq(b'-').to_bitmask() & beside_word)
}

#[inline(never)]
fn masks(block: &[u8; REACH]) -> (u64, u64) {
    dispatch!(Level::new(), simd => classify(simd, &block[..BLOCK]))
}

/// Hands over the words that `bytes` starts with, and returns where the first thing is that needs more care.
#[inline(always)]
pub fn read(bytes: &[u8], fold: bool, mut take: impl FnMut(Packed)) -> usize {
    // Digits have this bit already.
    let case = if fold { u128::MAX / 0xff * 0x20 } else { 0 };
    let mut offset = 0;
    let mut padded;
    while offset < bytes.len() {
        let block = match bytes[offset..].first_chunk() {
            Some(block) => block,
            None => {
                padded = [b' '; REACH];
                padded[..bytes.len() - offset].copy_from_slice(&bytes[offset..]);
                &padded
            }
        };
        let (words, delicate) = masks(block);
        let before_delicate = delicate.wrapping_sub(1) & !delicate;
        let mut starts = words & !(words << 1);
        let mut ends = !words & words << 1 & before_delicate;
        while ends != 0 {
            let start = starts.trailing_zeros() as usize;
            let end = ends.trailing_zeros() as usize;
            let Some(mask) = MASKS.get(end - start) else { return offset + start };
            let word = block[start % BLOCK..].first_chunk().expect("the block reaches so far");
            take(Packed((u128::from_le_bytes(*word) | case) & mask));
            starts = starts & (starts - 1);
            ends = ends & (ends - 1);
        }
        let done = (starts | delicate).trailing_zeros() as usize;
        offset += done;
        if delicate != 0 || done == 0 {
            break;
        }
    }
    offset.min(bytes.len())
}
