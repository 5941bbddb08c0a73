//! The two tables of vectors, and the distributions of the negatives.

use rand::RngExt;
use rayon::prelude::*;

use super::Settings;
use super::classes::Classes;
use super::noise::Noise;
use crate::run::buffer::Buffer;
use crate::run::error::Result;
use crate::run::random::{self, Purpose};
use crate::store::{Container, Writer};

pub struct Network<'a> {
    pub settings: &'a Settings,
    pub classes: Classes,
    pub inputs: Buffer<f32>,
    pub outputs: Buffer<f32>,
    /// For each class.
    pub noise: Vec<Noise>,
}

impl<'a> Network<'a> {
    /// For words with these counts. Input vectors start small and random, and output vectors at zero.
    pub fn start(counts: &[u64], settings: &'a Settings) -> Result<Self> {
        let classes = Classes::of(counts.len());
        let len = classes.count * classes.rows * settings.stride();
        let mut inputs = Buffer::zeroed(len)?;
        let of_classes = inputs.par_chunks_mut(len / classes.count).enumerate();
        of_classes.for_each(|(class, rows)| {
            let mut random = random::stream(settings.seed, Purpose::StartVectors, 0, class as u64);
            for row in rows.chunks_exact_mut(settings.stride()) {
                row[..settings.dim]
                    .fill_with(|| (2.0 * random.random::<f32>() - 1.0) / settings.dim as f32);
            }
        });
        let noise = |class: usize| {
            let counts = counts[class..].iter().step_by(classes.count);
            Noise::new(counts.map(|&count| libm::pow(count as f64, settings.smoothing)).collect())
        };
        let noise = (0..classes.count).map(noise).collect();
        Ok(Self { settings, classes, inputs, outputs: Buffer::zeroed(len)?, noise })
    }

    /// The floats of one class in a table.
    pub fn class_len(&self) -> usize {
        self.classes.rows * self.settings.stride()
    }

    pub fn input(&self, word: u32) -> &[f32] {
        let stride = self.settings.stride();
        &self.inputs[self.classes.row(word) * stride..][..stride]
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.section("inputs", &self.inputs)?;
        out.section("outputs", &self.outputs)
    }

    pub fn load(&mut self, file: &Container) -> Result<()> {
        file.sized("inputs", self.inputs.len())?.copy_to(&mut self.inputs)?;
        file.sized("outputs", self.outputs.len())?.copy_to(&mut self.outputs)
    }
}
