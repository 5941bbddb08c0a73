//! An array that one task hands to others: in memory among threads, and in a file on a cluster.

use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::segments::{Mapped, SegmentWriter, Segments};
use crate::run::Run;
use crate::run::buffer::Buffer;
use crate::run::error::Result;

#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub enum Shared<T> {
    Filed(Segments),
    #[serde(skip)]
    Held(Arc<Buffer<T>>),
}

impl<T: Pod> Shared<T> {
    /// The array lasts for as long as `folder` does.
    pub fn new(run: &Run, folder: &Path, array: Buffer<T>) -> Result<Self> {
        if !run.is_distributed {
            return Ok(Self::Held(Arc::new(array)));
        }
        let mut file = SegmentWriter::create(folder)?;
        file.push(&array)?;
        file.finish().map(Self::Filed)
    }

    pub fn copy_of(run: &Run, folder: &Path, elements: &[T]) -> Result<Self> {
        let mut array = Buffer::zeroed(elements.len())?;
        array.copy_from_slice(elements);
        Self::new(run, folder, array)
    }

    pub fn read(&self, range: Range<usize>) -> Result<impl Deref<Target = [T]>> {
        Ok(match self {
            Self::Held(array) => Elements::Borrowed(&array[range]),
            Self::Filed(file) => Elements::Mapped(file.map_first(range)?),
        })
    }
}

enum Elements<'a, T> {
    Borrowed(&'a [T]),
    Mapped(Mapped<T>),
}

impl<T: Pod> Deref for Elements<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(elements) => elements,
            Self::Mapped(elements) => elements,
        }
    }
}
