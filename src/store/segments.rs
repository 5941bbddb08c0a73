//! Scratch files that one task writes and others read: a list of arrays, and then where each starts.
//!
//! They have no checksums, since only the build that wrote them reads them.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::marker::PhantomData;
use std::ops::{Deref, Range, RangeInclusive};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use super::destination::temporary_file;
use super::map::map;
use crate::run::error::{IoContext, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct Segments {
    path: Arc<Path>,
    /// Where the list of offsets is.
    index: u64,
}

pub struct SegmentWriter {
    file: BufWriter<File>,
    path: PathBuf,
    offsets: Vec<u64>,
}

impl SegmentWriter {
    /// The file has a name of its own, and goes when `folder` does.
    pub fn create(folder: &Path) -> Result<Self> {
        let kept = temporary_file(folder)?.keep().map_err(|failed| failed.error);
        let (file, path) = kept.cannot("create a file", folder)?;
        Ok(Self { file: BufWriter::with_capacity(64 << 10, file), path, offsets: vec![0] })
    }

    /// Adds a segment, and returns its number. Segments that are to be mapped must keep each other aligned.
    pub fn push<T: Pod>(&mut self, elements: &[T]) -> Result<usize> {
        let number = self.offsets.len() - 1;
        self.file.write_all(bytemuck::cast_slice(elements)).cannot("write", &self.path)?;
        self.offsets.push(self.offsets[number] + size_of_val(elements) as u64);
        Ok(number)
    }

    pub fn finish(mut self) -> Result<Segments> {
        let written = self.file.write_all(bytemuck::cast_slice(&self.offsets));
        written.and_then(|()| self.file.flush()).cannot("write", &self.path)?;
        Ok(Segments { path: self.path.into(), index: self.offsets[self.offsets.len() - 1] })
    }
}

impl Segments {
    pub fn bytes(&self) -> u64 {
        self.index
    }

    pub fn load<T: Pod>(&self, number: usize) -> Result<Vec<T>> {
        let (file, bytes) = self.find(number..=number)?;
        let mut elements = vec![T::zeroed(); bytes.len() / size_of::<T>()];
        let read = file.read_exact_at(bytemuck::cast_slice_mut(&mut elements), bytes.start as u64);
        read.cannot("read", &*self.path).map(|()| elements)
    }

    /// Maps some segments as one.
    pub fn map(&self, numbers: RangeInclusive<usize>) -> Result<Mapped<u8>> {
        let (file, bytes) = self.find(numbers)?;
        self.map_bytes(&file, bytes)
    }

    /// Maps some elements of the first segment.
    pub(super) fn map_first<T: Pod>(&self, range: Range<usize>) -> Result<Mapped<T>> {
        let file = File::open(&self.path).cannot("open", &*self.path)?;
        self.map_bytes(&file, range.start * size_of::<T>()..range.end * size_of::<T>())
    }

    fn map_bytes<T>(&self, file: &File, bytes: Range<usize>) -> Result<Mapped<T>> {
        Ok(Mapped { map: map(file, bytes, true).cannot("map", &*self.path)?, element: PhantomData })
    }

    fn find(&self, numbers: RangeInclusive<usize>) -> Result<(File, Range<usize>)> {
        let file = File::open(&self.path).cannot("open", &*self.path)?;
        let mut ends = vec![0u64; numbers.clone().count() + 1];
        let at = self.index + 8 * *numbers.start() as u64;
        file.read_exact_at(bytemuck::cast_slice_mut(&mut ends), at).cannot("read", &*self.path)?;
        Ok((file, ends[0] as usize..ends[ends.len() - 1] as usize))
    }
}

/// Many [`Segments`] that many tasks need. It is a file, so that each task does not carry a copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct SegmentsList(Segments);

impl SegmentsList {
    /// The list's files must be in `folder`.
    pub fn new(list: &[Segments], folder: &Path) -> Result<Self> {
        let names =
            list.iter().map(|it| (it.path.file_name().map(OsStr::to_string_lossy), it.index));
        let mut file = SegmentWriter::create(folder)?;
        file.push(&serde_json::to_vec(&Vec::from_iter(names)).expect("a list is plain data"))?;
        file.finish().map(Self)
    }

    pub fn load(&self) -> Result<Vec<Segments>> {
        let path = &*self.0.path;
        let names = serde_json::from_slice::<Vec<(String, u64)>>(&self.0.load(0)?);
        let names = names.map_err(std::io::Error::from).cannot("read", path)?.into_iter();
        Ok(names
            .map(|(name, index)| Segments { path: path.with_file_name(name).into(), index })
            .collect())
    }
}

pub struct Mapped<T> {
    map: Mmap,
    element: PhantomData<T>,
}

impl<T: Pod> Deref for Mapped<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map)
    }
}
