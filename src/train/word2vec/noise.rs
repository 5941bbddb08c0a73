//! Draws words in proportion to their weights in constant time, by Walker's alias method.

use super::classes::Index;

/// The distribution that the negatives of one class are drawn from. It has a slot for each word.
pub struct Noise {
    slots: Vec<Slot>,
}

/// A slot gives its own word below `threshold`, out of 2³², and `alias` from there on.
#[derive(Clone, Copy)]
struct Slot {
    threshold: u32,
    alias: Index,
}

impl Noise {
    pub fn new(mut weights: Vec<f64>) -> Self {
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let mut slots = Vec::from_iter(
            (0..weights.len()).map(|word| Slot { threshold: 0, alias: word as Index }),
        );
        let (mut light, mut heavy): (Vec<usize>, Vec<usize>) =
            (0..weights.len()).partition(|&word| weights[word] < mean);
        while let (Some(small), Some(&large)) = (light.pop(), heavy.last()) {
            let threshold = (weights[small] / mean * 2f64.powi(32)) as u32;
            slots[small] = Slot { threshold, alias: large as Index };
            weights[large] -= mean - weights[small];
            if weights[large] < mean {
                light.extend(heavy.pop());
            }
        }
        Self { slots }
    }

    #[inline]
    pub fn draw(&self, random: u64) -> Index {
        let word = ((random >> 32) * self.slots.len() as u64) >> 32;
        let Slot { threshold, alias } = self.slots[word as usize];
        std::hint::select_unpredictable((random as u32) < threshold, word as Index, alias)
    }
}
