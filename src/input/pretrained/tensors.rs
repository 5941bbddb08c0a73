//! Reads the weights in a file of safetensors, a few rows at a time.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use half::{bf16, f16};
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};

use super::{Files, WEIGHTS};
use crate::run::error::{IoContext, Result};
use crate::store;

pub struct Tensors<'a> {
    files: &'a Files,
    file: File,
    /// Where the first tensor starts in the file.
    start: usize,
    metadata: Metadata,
    /// What the names start with in a model that was saved with a head, such as `bert.`.
    prefix: String,
}

impl<'a> Tensors<'a> {
    pub fn open(files: &'a Files) -> Result<Self> {
        let path = files.path(WEIGHTS)?;
        let file = File::open(path).cannot("open", path)?;
        let len = file.metadata().cannot("open", path)?.len() as usize;
        let map = store::map(&file, 0..len, false).cannot("map", path)?;
        let (header, metadata) = SafeTensors::read_metadata(&map).map_err(|cause| {
            files
                .fault(WEIGHTS, format!("these are no whole weights: {cause}"))
                .remedy("copy the model again; a clone of it needs Git LFS")
        })?;
        let names = metadata.offset_keys();
        let prefix =
            names.iter().find_map(|name| name.strip_suffix("embeddings.word_embeddings.weight"));
        let prefix = prefix.unwrap_or_default().to_owned();
        Ok(Self { files, file, start: size_of::<u64>() + header, metadata, prefix })
    }

    fn find(&self, name: &str) -> Option<&TensorInfo> {
        let older = name
            .replace("LayerNorm.weight", "LayerNorm.gamma")
            .replace("LayerNorm.bias", "LayerNorm.beta");
        [name, &older]
            .into_iter()
            .find_map(|name| self.metadata.info(&format!("{}{name}", self.prefix)))
    }

    /// How many rows a tensor has, if there is one of this name.
    pub fn rows(&self, name: &str) -> Option<usize> {
        self.find(name)?.shape.first().copied()
    }

    /// Some rows of a matrix that has so many columns. A vector has one.
    pub fn read(&self, name: &str, rows: Range<usize>, columns: usize) -> Result<Vec<f32>> {
        let fits = |info: &&TensorInfo| {
            info.shape.split_first().is_some_and(|(&all, rest)| {
                rows.end <= all && rest.iter().product::<usize>() == columns
            })
        };
        let problem = || format!("it has no `{name}` of the shape that config.json gives");
        let info =
            self.find(name).filter(fits).ok_or_else(|| self.files.fault(WEIGHTS, problem()))?;
        let row_bytes = columns * info.dtype.bitsize() / 8;
        let mut bytes = vec![0; rows.len() * row_bytes];
        let offset = self.start + info.data_offsets.0 + rows.start * row_bytes;
        self.file
            .read_exact_at(&mut bytes, offset as u64)
            .cannot("read", self.files.path(WEIGHTS)?)?;
        let halves = bytes.as_chunks().0.iter();
        let values: Vec<f32> = match info.dtype {
            Dtype::F32 => bytemuck::pod_collect_to_vec(&bytes),
            Dtype::F16 => halves.map(|&half| f16::from_le_bytes(half).into()).collect(),
            Dtype::BF16 => halves.map(|&half| bf16::from_le_bytes(half).into()).collect(),
            other => {
                let error = self.files.fault(WEIGHTS, format!("`{name}` is of the type {other}"));
                return Err(error.remedy("use the model's weights in floats of 32 or 16 bits"));
            }
        };
        if !values.iter().all(|value| value.is_finite()) {
            return Err(self
                .files
                .fault(WEIGHTS, format!("`{name}` has a value that is no number")));
        }
        Ok(values)
    }
}
