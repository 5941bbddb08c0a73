//! Writes word vectors in the precision that a model asks for.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::vectors::{Precision, widen};
use crate::math::simd;
use crate::run::error::Result;
use crate::store::Writer;

/// Some vectors as they will be stored. Only the list of their precision is filled.
#[derive(Default)]
pub struct EncodedVectors {
    floats: Vec<f32>,
    halves: Vec<f16>,
    bytes: Vec<i8>,
    scales: Vec<f32>,
    norms: Vec<f32>,
}

impl EncodedVectors {
    /// Overwrites `vector` with the row as it is stored.
    pub fn push(&mut self, precision: Precision, vector: &mut [f32]) {
        let largest = || vector.iter().fold(1e-30, |largest: f32, x| largest.max(x.abs()));
        let scale = match precision {
            Precision::F32 => 1.0,
            Precision::F16 => largest(),
            Precision::Int8 => largest() / 127.0,
        };
        match precision {
            Precision::F32 => self.floats.extend_from_slice(vector),
            Precision::F16 => {
                let start = self.halves.len();
                self.halves.extend(vector.iter().map(|x| f16::from_f32(x / scale)));
                self.halves[start..].convert_to_f32_slice(vector);
            }
            Precision::Int8 => {
                let start = self.bytes.len();
                self.bytes.extend(vector.iter().map(|x| (x / scale + 0.5f32.copysign(*x)) as i8));
                widen(&self.bytes[start..], vector);
            }
        }
        self.scales.push(scale);
        self.norms.push(scale * simd::dot(vector, vector).sqrt());
    }
}

pub struct VectorWriter<'a> {
    out: &'a mut Writer,
    prefix: &'a str,
    precision: Precision,
    scales: Vec<f32>,
    norms: Vec<f32>,
}

impl<'a> VectorWriter<'a> {
    pub fn new(out: &'a mut Writer, precision: Precision) -> Result<Self> {
        Self::with_prefix(out, "", precision)
    }

    /// The names of the sections will start with `prefix`.
    pub fn with_prefix(out: &'a mut Writer, prefix: &'a str, precision: Precision) -> Result<Self> {
        let name = &format!("{prefix}vectors");
        match precision {
            Precision::F32 => out.begin::<f32>(name)?,
            Precision::F16 => out.begin::<f16>(name)?,
            Precision::Int8 => out.begin::<i8>(name)?,
        }
        Ok(Self { out, prefix, precision, scales: Vec::new(), norms: Vec::new() })
    }

    /// Writes the next word's vector, and overwrites `vector` with the row as it was stored.
    pub fn push(&mut self, vector: &mut [f32]) -> Result<()> {
        let mut encoded = EncodedVectors::default();
        encoded.push(self.precision, vector);
        self.append(&encoded)
    }

    pub fn append(&mut self, encoded: &EncodedVectors) -> Result<()> {
        self.scales.extend(&encoded.scales);
        self.norms.extend(&encoded.norms);
        match self.precision {
            Precision::F32 => self.out.append(&encoded.floats),
            Precision::F16 => self.out.append(&encoded.halves),
            Precision::Int8 => self.out.append(&encoded.bytes),
        }
    }

    /// Returns the lengths of the vectors as they were stored.
    pub fn finish(self) -> Result<Vec<f32>> {
        self.out.section(&format!("{}scales", self.prefix), &self.scales)?;
        self.out.section(&format!("{}norms", self.prefix), &self.norms)?;
        Ok(self.norms)
    }
}
