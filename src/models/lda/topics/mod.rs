//! Trained topics, φ_wk = (n_wk + β) / (n_k + Vβ), and inference for new text.
//!
//! A text's distribution is the fixed point of θ_k ∝ α_k + Σ_w n_w θ_k φ_wk / Σ_j θ_j φ_wj,
//! reached from the uniform one. No randomness enters, so it is a function of the words alone.

#[cfg(feature = "train")]
mod building;
mod ranking;

use bytemuck::{Pod, Zeroable};

pub use self::ranking::WordOrder;
use crate::math::simd;
use crate::models::{Contents, Embedding, Model, WordId};
use crate::run::error::Result;
use crate::store::{Container, Element, Section};

const MAX_ITERATIONS: usize = 100;
/// Inference stops when θ moves by less than this in all.
const TOLERANCE: f64 = 1e-4;

/// A cell of the stored, sparse counts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct TopicCount {
    pub topic: u32,
    pub count: u32,
}

impl Element for TopicCount {
    const NAME: &'static str = "u32,u32";
}

pub struct Topics {
    pub alpha: Vec<f64>,
    beta: f64,
    pub totals: Vec<u64>,
    /// 1 / (n_k + Vβ)
    scales: Vec<f64>,
    offsets: Section<u64>,
    counts: Section<TopicCount>,
}

impl Topics {
    pub fn open(file: &Container, words: usize, beta: f64) -> Result<Self> {
        let alpha = file.section::<f64>("alpha")?.all()?.to_vec();
        let totals = file.sized::<u64>("topic_totals", alpha.len())?.all()?.to_vec();
        let scales =
            totals.iter().map(|&total| 1.0 / (total as f64 + words as f64 * beta)).collect();
        let offsets = file.sized("topic_count_offsets", words + 1)?;
        let counts = file.section("topic_counts")?;
        Ok(Self { alpha, beta, totals, scales, offsets, counts })
    }

    fn words(&self) -> impl Iterator<Item = WordId> + use<> {
        (0..self.offsets.len() as u32 - 1).map(WordId)
    }

    /// A word's counts that are not zero.
    pub fn row(&self, word: WordId) -> Result<&[TopicCount]> {
        let ends = self.offsets.get(word.index()..word.index() + 2)?;
        let row = self.counts.get(ends[0] as usize..ends[1] as usize)?;
        if row.iter().any(|cell| cell.topic as usize >= self.alpha.len()) {
            return Err(self.counts.container().damaged("a topic is out of range"));
        }
        Ok(row)
    }

    /// φ for a word that has this count in a topic.
    pub fn probability(&self, topic: usize, count: u32) -> f64 {
        (f64::from(count) + self.beta) * self.scales[topic]
    }

    /// θ for a bag of words with their counts, under the prior `alpha`.
    pub fn infer(&self, bag: &[(WordId, u64)], alpha: &[f64]) -> Result<Vec<f64>> {
        let rows = bag.iter().map(|&(word, count)| Ok((self.row(word)?, count as f64)));
        let rows: Vec<(&[TopicCount], f64)> = rows.collect::<Result<_>>()?;
        let total = alpha.iter().sum::<f64>() + rows.iter().map(|(_, count)| count).sum::<f64>();
        let mut theta = vec![1.0 / alpha.len() as f64; alpha.len()];
        let mut pull = vec![0.0; alpha.len()];
        for _ in 0..MAX_ITERATIONS {
            let mixture = self.mixture(&theta);
            let mut smooth_pull = 0.0;
            for &(row, count) in &rows {
                let share = count / mixture.probability(row);
                row.iter()
                    .for_each(|cell| pull[cell.topic as usize] += share * f64::from(cell.count));
                smooth_pull += share * self.beta;
            }
            let mut change = 0.0;
            for (k, theta) in theta.iter_mut().enumerate() {
                let next = (alpha[k]
                    + mixture.weights[k] * (std::mem::take(&mut pull[k]) + smooth_pull))
                    / total;
                change += (next - std::mem::replace(theta, next)).abs();
            }
            if change < TOLERANCE {
                break;
            }
        }
        Ok(theta)
    }

    fn mixture(&self, theta: &[f64]) -> Mixture {
        let weights =
            Vec::from_iter(theta.iter().zip(&self.scales).map(|(theta, scale)| theta * scale));
        Mixture { smoothing: self.beta * weights.iter().sum::<f64>(), weights }
    }
}

/// Σ_k θ_k φ_wk, split so that a word costs only its non-zero counts.
struct Mixture {
    weights: Vec<f64>,
    smoothing: f64,
}

impl Mixture {
    fn probability(&self, row: &[TopicCount]) -> f64 {
        let term = |cell: &TopicCount| f64::from(cell.count) * self.weights[cell.topic as usize];
        self.smoothing + row.iter().map(term).sum::<f64>()
    }
}

pub struct TopicModel {
    topics: Topics,
    /// The trained α scaled to the mean that inference uses.
    prior: Vec<f64>,
}

impl TopicModel {
    pub fn new(topics: Topics, inference_alpha: f64) -> Self {
        let scale = inference_alpha * topics.alpha.len() as f64 / topics.alpha.iter().sum::<f64>();
        Self { prior: topics.alpha.iter().map(|alpha| alpha * scale).collect(), topics }
    }
}

impl Model for TopicModel {
    fn dimensions(&self) -> usize {
        self.prior.len()
    }

    fn contents(&self) -> Contents<'_> {
        Contents::Topics(&self.topics)
    }

    fn embed(&self, words: &[WordId]) -> Result<Embedding> {
        let mut words = words.to_vec();
        words.sort_unstable();
        let bag =
            Vec::from_iter(words.chunk_by(PartialEq::eq).map(|same| (same[0], same.len() as u64)));
        Ok(Embedding::Dense(
            self.topics.infer(&bag, &self.prior)?.into_iter().map(|p| p as f32).collect(),
        ))
    }

    /// One minus the Hellinger distance.
    fn similarity(&self, a: &Embedding, b: &Embedding) -> f32 {
        let gap = |(&p, &q): (&f32, &f32)| f64::from(p).sqrt() - f64::from(q).sqrt();
        let squares: f64 = a.values().iter().zip(b.values()).map(gap).map(|gap| gap * gap).sum();
        (1.0 - (squares / 2.0).sqrt()).max(0.0) as f32
    }

    /// A word's vector is its counts in the topics.
    fn cosines(&self, word: WordId) -> Result<Vec<f32>> {
        let length = |row: &[TopicCount]| {
            row.iter().map(|c| c.count as f32 * c.count as f32).sum::<f32>().sqrt()
        };
        let own = self.topics.row(word)?;
        let mut query = vec![0.0; self.dimensions()];
        own.iter().for_each(|cell| query[cell.topic as usize] = cell.count as f32);
        let own = length(own);
        let cosine = |other| {
            let row = self.topics.row(other)?;
            let dot = row.iter().map(|cell| cell.count as f32 * query[cell.topic as usize]).sum();
            Ok(simd::cosine(dot, [own, length(row)]))
        };
        self.topics.words().map(cosine).collect()
    }
}
