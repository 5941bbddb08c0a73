//! One draw among the topics that a word has, from the weights n_k c_k: a SIMD pass that keeps its running sums, and
//! then a search through them.
//!
//! A row is laid out as chunks of eight topics. A lane is the same index in every chunk, and the search finds the lane
//! first and the chunk second.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::rows::{CHUNK, Row};

/// A value for every 16-bit number, so that a topic needs no check as an index. Only the pages in use take memory.
pub type ByTopic = [f32; 1 << 16];

/// A thread's own copy of a row, in which it can move tokens. Its topics are in no order.
pub struct OwnRow {
    topics: Vec<[u16; CHUNK]>,
    counts: Vec<[i32; CHUNK]>,
    chunks: usize,
}

impl OwnRow {
    pub fn new(capacity: usize) -> Self {
        Self { topics: vec![[0; CHUNK]; capacity], counts: vec![[0; CHUNK]; capacity], chunks: 0 }
    }

    #[inline(always)]
    pub fn row(&self) -> Row<'_> {
        Row { topics: &self.topics[..self.chunks], counts: &self.counts[..self.chunks] }
    }

    #[inline(always)]
    pub fn copy_from(&mut self, row: Row) {
        self.chunks = row.topics.len();
        self.topics[..self.chunks].copy_from_slice(row.topics);
        self.counts[..self.chunks].copy_from_slice(row.counts);
    }

    /// Gives `topic` a place with a count of 0, unless it has one. `padding` marks the free places.
    pub fn make_room(&mut self, topic: u16, padding: u16) {
        let used = self.row().topics.as_flattened();
        if used.contains(&topic) {
            return;
        }
        let index = used.iter().position(|&it| it == padding).unwrap_or(used.len());
        if index == used.len() {
            self.topics[self.chunks] = [padding; CHUNK];
            self.chunks += 1;
        }
        self.topics.as_flattened_mut()[index] = topic;
        self.counts.as_flattened_mut()[index] = 0;
    }

    /// Both topics must have a place.
    #[inline(always)]
    pub fn move_token<S: Simd>(&mut self, simd: S, from: u16, to: u16) {
        let [zero, minus_one] = [0, -1].map(|value| i32x8::splat(simd, value));
        for (topics, counts) in self.topics[..self.chunks].iter().zip(&mut self.counts) {
            let topics = i32x8::from_fn(simd, |lane| topics[lane].into());
            let change = topics.simd_eq(i32::from(from)).select(minus_one, zero)
                - topics.simd_eq(i32::from(to)).select(minus_one, zero);
            (i32x8::from_slice(simd, counts) + change).store_slice(counts);
        }
    }
}

/// Weighs the row's topics but for `own`, and writes the running sum down each lane to `sums`. Returns the last sums,
/// and the count of `own`.
#[inline(always)]
pub fn weigh<S: Simd>(
    simd: S,
    row: Row,
    own: u16,
    coefficients: &ByTopic,
    sums: &mut [[f32; CHUNK]],
) -> (f32x8<S>, i32) {
    let mut sum = f32x8::splat(simd, 0.0);
    let zero = i32x8::splat(simd, 0);
    let mut own_count = zero;
    // An index is loaded sooner than it is taken out of a vector, which the compiler would do if it saw one source.
    let indices = std::hint::black_box(row.topics);
    let chunks = row.topics.len();
    let (indices, counts, sums) = (&indices[..chunks], &row.counts[..chunks], &mut sums[..chunks]);
    for at in 0..chunks {
        let (topics, indices) = (&row.topics[at], &indices[at]);
        let counts = i32x8::from_slice(simd, &counts[at]);
        let is_own = i32x8::from_fn(simd, |lane| topics[lane].into()).simd_eq(i32::from(own));
        own_count += is_own.select(counts, zero);
        let coefficients = f32x8::from_fn(simd, |lane| coefficients[usize::from(indices[lane])]);
        sum = is_own.select(zero, counts).to_float::<f32x8<S>>().mul_add(coefficients, sum);
        sum.store_slice(&mut sums[at]);
    }
    (sum, own_count.reduce_sum())
}

/// The index in the row at which `target` falls, from the last and all running sums of [`weigh`]. Rounding can, very
/// rarely, give one that has no weight.
#[inline(always)]
pub fn find_in_row<S: Simd>(lanes: f32x8<S>, sums: &[[f32; CHUNK]], target: f32) -> usize {
    let mut ends = lanes;
    ends += ends.shift_elements_right::<1>(0.0);
    ends += ends.shift_elements_right::<2>(0.0);
    ends += ends.shift_elements_right::<4>(0.0);
    let lane = (ends.simd_le(target).to_bitmask() as u8 & 0x7f).trailing_ones() as usize;
    let rest = target - ends.shift_elements_right::<1>(0.0)[lane];
    // The bits of positive floats are in the floats' own order, and compare sooner.
    let is_passed = |sums: &[f32; CHUNK]| sums[lane].to_bits() as i32 <= rest.to_bits() as i32;
    CHUNK * sums[..sums.len() - 1].partition_point(is_passed) + lane
}

/// The index at which the running sum of `weights` passes `rest`, or their number if it never does.
#[inline(always)]
pub fn find_in_all<S: Simd>(simd: S, weights: &[f32], mut rest: f32) -> usize {
    const STEP: usize = 4 * CHUNK;
    let mut start = 0;
    for step in weights.as_chunks::<STEP>().0 {
        let part = |at: usize| f32x8::from_slice(simd, &step[at * CHUNK..][..CHUNK]);
        let sum = ((part(0) + part(1)) + (part(2) + part(3))).reduce_sum();
        if sum > rest {
            break;
        }
        rest -= sum;
        start += STEP;
    }
    let last = &weights[start..weights.len().min(start + STEP)];
    let mut sum = 0.0;
    let is_passed = |weight: &&f32| {
        sum += **weight;
        sum <= rest
    };
    start + last.iter().filter(is_passed).count()
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::run::seeded(300))]
        #[test]
        fn a_draw_agrees_with_a_plain_search(
            cells in prop::collection::btree_map(0..200u16, (1..50i32, 0.01f32..1.0), 2..100),
            uniform in 0f32..1.0,
        ) {
            let mut coefficients = Box::new([0.0; 1 << 16]);
            cells.iter().for_each(|(&topic, cell)| coefficients[usize::from(topic)] = cell.1);
            let (mut topics, mut counts): (Vec<u16>, Vec<i32>) = cells.iter().map(|(&k, cell)| (k, cell.0)).unzip();
            let own = topics[topics.len() / 2];
            let len = topics.len().next_multiple_of(CHUNK);
            topics.resize(len, 200);
            counts.resize(len, 0);
            let row = Row { topics: topics.as_chunks().0, counts: counts.as_chunks().0 };
            let weight = |at: usize| {
                f64::from(counts[at] * i32::from(topics[at] != own)) * f64::from(coefficients[usize::from(topics[at])])
            };
            let target = f64::from(uniform) * (0..len).map(weight).sum::<f64>();
            let mut sums = vec![[0.0; CHUNK]; len / CHUNK];
            let (drawn, own_count) = dispatch!(Level::new(), simd => {
                let (lanes, own_count) = weigh(simd, row, own, &coefficients, &mut sums);
                (find_in_row(lanes, &sums, target as f32), own_count)
            });

            prop_assert_eq!(own_count, cells[&own].0);
            let search_order = |at: usize| (at % CHUNK, at / CHUNK);
            let before: f64 = (0..len).filter(|&at| search_order(at) < search_order(drawn)).map(weight).sum();
            prop_assert!(weight(drawn) > 0.0 && (before - 1e-3..before + weight(drawn) + 1e-3).contains(&target));
        }

        #[test]
        fn a_search_in_all_weights_agrees_with_a_plain_one(
            weights in prop::collection::vec(0..9u8, 1..200),
            rest in 0..900u32,
        ) {
            let plain = (0..weights.len()).find(|&at| weights[..=at].iter().map(|&it| u32::from(it)).sum::<u32>() > rest);
            let weights = Vec::from_iter(weights.into_iter().map(f32::from));
            let found = dispatch!(Level::new(), simd => find_in_all(simd, &weights, rest as f32));
            prop_assert_eq!(found, plain.unwrap_or(weights.len()));
        }
    }
}
