//! Random streams that depend only on the seed and a position in the work.

use rand::SeedableRng;
pub use rand::rngs::Xoshiro256PlusPlus as Stream;

/// What a stream is for. The numbers are part of the artifacts' bytes.
#[derive(Clone, Copy)]
pub enum Purpose {
    Sketch = 1,
    Gibbs = 2,
    HeldOut = 3,
    StartVectors = 4,
    Shuffle = 5,
    Windows = 6,
    Perceptron = 7,
    Network = 8,
    Bootstrap = 9,
    Trials = 10,
    Negatives = 11,
    Inheritance = 12,
}

pub fn stream(seed: u64, purpose: Purpose, round: u64, position: u64) -> Stream {
    let key = [purpose as u64, round, position].into_iter().fold(mix(seed), |key, x| mix(key ^ x));
    Stream::seed_from_u64(key)
}

/// One step of SplitMix64.
pub fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
