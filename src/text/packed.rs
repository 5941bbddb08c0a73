//! The ASCII fast path: find, measure and fold a short word with no branch for each byte.

/// A token of up to 16 bytes, padded with zeros. Tokens never hold a zero byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Packed(pub u128);

const ONES: u64 = u64::MAX / 0xff;
const HIGH_BITS: u64 = ONES * 0x80;

/// The high bit of each byte that lies in `low..=high`, for bytes below 128.
#[inline(always)]
fn in_range(bytes: u64, low: u8, high: u8) -> u64 {
    let at_least_low = bytes + ONES * u64::from(0x80 - low);
    let above_high = bytes + ONES * u64::from(0x7f - high);
    at_least_low & !above_high & HIGH_BITS
}

/// For eight bytes: the high bits of those that are no ASCII letter or digit, and the bytes folded.
#[inline(always)]
fn classify(bytes: u64, fold: bool) -> (u64, u64) {
    let ascii = bytes & !HIGH_BITS;
    let letters = in_range(ascii | (ONES * 0x20), b'a', b'z');
    let others = (!(letters | in_range(ascii, b'0', b'9')) | bytes) & HIGH_BITS;
    (others, if fold { bytes | (letters >> 2) } else { bytes })
}

impl Packed {
    pub const CAPACITY: usize = 16;

    /// The run of ASCII letters and digits that `bytes` starts with, and its length up to 16.
    #[inline(always)]
    pub fn leading(bytes: &[u8], fold: bool) -> (Self, usize) {
        let block =
            bytes.first_chunk().map_or_else(|| Self::pad(bytes), |b| u128::from_le_bytes(*b));
        let (low_others, low_folded) = classify(block as u64, fold);
        let (high_others, high_folded) = classify((block >> 64) as u64, fold);
        let others = u128::from(low_others) | u128::from(high_others) << 64;
        let folded = u128::from(low_folded) | u128::from(high_folded) << 64;
        let before_first_other = (others >> 7).wrapping_sub(1) & !(others >> 7);
        (Self(folded & before_first_other), others.trailing_zeros() as usize / 8)
    }

    #[inline]
    pub fn new(token: impl AsRef<[u8]>) -> Option<Self> {
        let token = token.as_ref();
        (token.len() <= Self::CAPACITY).then(|| Self(Self::pad(token)))
    }

    /// This token of `len` bytes with `suffix` after it, if that fits.
    #[inline]
    pub fn with_suffix(self, len: usize, suffix: &str) -> Option<Self> {
        let shifted = || Self::pad(suffix.as_bytes()).unbounded_shl(8 * len as u32);
        (len + suffix.len() <= Self::CAPACITY).then(|| Self(self.0 | shifted()))
    }

    /// Pads bytes with zeros. It uses loads that overlap, which is quicker than a copy of any
    /// length.
    #[inline(always)]
    fn pad(bytes: &[u8]) -> u128 {
        let len = bytes.len();
        if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            let [first, last] = [first, last].map(|half| u128::from(u64::from_le_bytes(half)));
            first | last << (8 * (len - 8))
        } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(half)));
            (first | last << (8 * (len - 4))).into()
        } else if len > 0 {
            let byte = |offset: usize| u32::from(bytes[offset]) << (8 * offset);
            (byte(0) | byte(len / 2) | byte(len - 1)).into()
        } else {
            0
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &bytemuck::bytes_of(&self.0)[..Self::CAPACITY - self.0.leading_zeros() as usize / 8]
    }

    /// Copies all 16 bytes and cuts back, which is quicker than a copy of any length.
    #[inline]
    #[cfg(feature = "train")]
    pub fn append_to(self, text: &mut Vec<u8>) {
        let end = text.len() + self.as_bytes().len();
        text.extend_from_slice(&self.0.to_le_bytes());
        text.truncate(end);
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).expect("packed from text")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::run::seeded(2000))]
        #[test]
        fn agrees_with_a_byte_loop(word in "[a-zA-Z0-9]{0,18}", tail: Vec<u8>, fold: bool) {
            let bytes = [word.as_bytes(), &tail].concat();
            let run = bytes.iter().take(16).take_while(|byte| byte.is_ascii_alphanumeric());
            let expected: Vec<u8> = run.map(|b| if fold { b.to_ascii_lowercase() } else { *b }).collect();
            let (packed, len) = Packed::leading(&bytes, fold);
            prop_assert_eq!((packed.as_bytes(), len), (&expected[..], expected.len()));
        }
    }
}
