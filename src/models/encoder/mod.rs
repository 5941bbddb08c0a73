//! A pretrained sentence-transformers model, which reads a text as it is written.
//!
//! A text's vector does not depend on the texts that are encoded with it, so vectors can be cached by content.

mod arithmetic;
mod network;
mod parameters;
mod pieces;

use std::sync::OnceLock;

#[cfg(feature = "train")]
pub use self::arithmetic::{PANEL, pack};
use self::network::Network;
pub use self::parameters::{Parameters, Pooling};
#[cfg(feature = "train")]
pub use self::parameters::{Prompts, Shape};
pub use self::pieces::Pieces;
use self::pieces::Window;
use super::{Embedded, Embedding, Header, Role, TextModel};
use crate::math::simd;
use crate::run::error::Result;
use crate::store::Container;

/// Windows go through the network together until they have so many pieces.
const BATCH: usize = 256;

pub struct Encoder {
    file: Container,
    pub parameters: Parameters,
    network: Network,
    /// A large vocabulary takes a second to load, which `inspect` and reports do without.
    pieces: OnceLock<Pieces>,
}

pub(super) fn open(file: &Container, header: &Header) -> Result<Box<dyn TextModel>> {
    Ok(Box::new(Encoder::open(file, header)?))
}

impl Encoder {
    pub fn open(file: &Container, header: &Header) -> Result<Self> {
        let parameters: Parameters = header.model(file)?;
        let network = Network::open(file, parameters.shape)?;
        Ok(Self { file: file.clone(), parameters, network, pieces: OnceLock::new() })
    }

    pub fn pieces(&self) -> Result<&Pieces> {
        if let Some(pieces) = self.pieces.get() {
            return Ok(pieces);
        }
        let json = self.file.section("tokenizer")?.load()?;
        let pieces = Pieces::new(&json).map_err(|cause| self.file.damaged(cause))?;
        Ok(self.pieces.get_or_init(|| pieces))
    }

    /// One vector from the states of a window's pieces.
    fn pool(&self, window: &Window, states: &[f32]) -> Vec<f32> {
        let Parameters { pooling, pools_prompt, shape, .. } = self.parameters;
        let skipped = if pools_prompt { 0 } else { window.prompt };
        let rows = states.chunks_exact(shape.dim).skip(skipped);
        let count = rows.len() as f32;
        let mut pooled = vec![0.0; shape.dim];
        let mut sum =
            |scale| rows.clone().for_each(|row| simd::add_scaled(&mut pooled, scale, row));
        match pooling {
            Pooling::Mean => sum(1.0 / count),
            Pooling::MeanSqrtLenTokens => sum(1.0 / count.sqrt()),
            Pooling::Cls => pooled.copy_from_slice(&states[skipped * shape.dim..][..shape.dim]),
            Pooling::Max => {
                pooled.fill(f32::MIN);
                for row in rows {
                    pooled.iter_mut().zip(row).for_each(|(most, value)| *most = most.max(*value));
                }
            }
        }
        if self.parameters.normalizes {
            simd::normalize(&mut pooled);
        }
        pooled
    }
}

impl TextModel for Encoder {
    fn dimensions(&self) -> usize {
        self.parameters.shape.dim
    }

    /// A text that is longer than the model's length gets the mean of its windows, weighted by their lengths.
    fn embed(&self, texts: &[&str], role: Role) -> Result<Vec<Embedded>> {
        let Parameters { length, lowercases, normalizes, shape, ref prompts, .. } = self.parameters;
        let mut windows = Vec::new();
        let mut counts = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            let own = self.pieces()?.windows(prompts.of(role), text, length, lowercases)?;
            counts.push(own.iter().map(|window| window.text).sum::<usize>());
            windows.extend(own.into_iter().map(|window| (index, window)));
        }
        let mut vectors = vec![vec![0.0; shape.dim]; texts.len()];
        let mut rest = &windows[..];
        while !rest.is_empty() {
            let mut size = 0;
            let has_room = |(_, window): &&(usize, Window)| {
                size += window.ids.len();
                size - window.ids.len() < BATCH
            };
            let batch;
            (batch, rest) = rest.split_at(rest.iter().take_while(has_room).count());
            let ids = Vec::from_iter(batch.iter().map(|(_, window)| &window.ids[..]));
            let mut states = &self.network.states(&ids)?[..];
            for (index, window) in batch {
                let own;
                (own, states) = states.split_at(window.ids.len() * shape.dim);
                let share = window.text as f32 / counts[*index] as f32;
                simd::add_scaled(&mut vectors[*index], share, &self.pool(window, own));
            }
        }
        let finish = |(mut vector, count): (Vec<f32>, usize)| {
            if normalizes {
                simd::normalize(&mut vector);
            }
            Embedded { embedding: Embedding::Dense(vector), tokens: count, known: count }
        };
        Ok(vectors.into_iter().zip(counts).map(finish).collect())
    }
}
