//! Draws words in proportion to their weights in constant time, by Walker's alias method.

/// Each word's slot holds that word up to a threshold, and another word above it.
pub struct Noise(Vec<(u32, u32)>);

impl Noise {
    pub fn new(mut weights: Vec<f64>) -> Self {
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let mut slots = Vec::from_iter((0..weights.len() as u32).map(|word| (0, word)));
        let (mut light, mut heavy): (Vec<usize>, Vec<usize>) =
            (0..weights.len()).partition(|&word| weights[word] < mean);
        while let (Some(small), Some(&large)) = (light.pop(), heavy.last()) {
            slots[small] = ((weights[small] / mean * 2f64.powi(32)) as u32, large as u32);
            weights[large] -= mean - weights[small];
            if weights[large] < mean {
                light.extend(heavy.pop());
            }
        }
        Self(slots)
    }

    #[inline]
    pub fn draw(&self, random: u64) -> u32 {
        let word = ((random >> 32) * self.0.len() as u64) >> 32;
        let (threshold, other) = self.0[word as usize];
        std::hint::select_unpredictable((random as u32) < threshold, word as u32, other)
    }
}
