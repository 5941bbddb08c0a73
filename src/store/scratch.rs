//! Nameless temporary files, which vanish with the process however it ends.

use std::fs::File;
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bytemuck::Pod;

use crate::run::error::{IoContext, Result};

/// An array on disk that many threads read and write at once.
pub struct Scratch<T> {
    file: File,
    folder: PathBuf,
    element: PhantomData<T>,
}

impl<T: Pod> Scratch<T> {
    pub fn create(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).cannot("create a temporary file", folder)?;
        Ok(Self { file, folder: folder.to_owned(), element: PhantomData })
    }

    pub fn zeroed(folder: &Path, len: usize) -> Result<Self> {
        let array = Self::create(folder)?;
        array
            .file
            .set_len((len * size_of::<T>()) as u64)
            .cannot("write a temporary file", folder)?;
        Ok(array)
    }

    /// Replaces the contents of `elements` by a range of the array.
    pub fn load(&self, range: Range<usize>, elements: &mut Vec<T>) -> Result<()> {
        elements.resize(range.len(), T::zeroed());
        self.read(range.start, elements)
    }

    pub fn write(&self, at: usize, elements: &[T]) -> Result<()> {
        let offset = (at * size_of::<T>()) as u64;
        let written = self.file.write_all_at(bytemuck::cast_slice(elements), offset);
        written.cannot("write a temporary file", &self.folder)
    }

    pub fn read(&self, at: usize, elements: &mut [T]) -> Result<()> {
        let offset = (at * size_of::<T>()) as u64;
        let read = self.file.read_exact_at(bytemuck::cast_slice_mut(elements), offset);
        read.cannot("read a temporary file", &self.folder)
    }
}

/// A list that is written once and read once, and goes to disk when it grows long.
pub struct Spool<T> {
    folder: PathBuf,
    file: Option<Scratch<T>>,
    spilled: usize,
    recent: Vec<T>,
}

impl<T: Pod> Spool<T> {
    const IN_MEMORY: usize = (128 << 10) / size_of::<T>();

    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), file: None, spilled: 0, recent: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.spilled + self.recent.len()
    }

    pub fn push(&mut self, element: T) -> Result<()> {
        self.extend(&[element])
    }

    pub fn extend(&mut self, elements: &[T]) -> Result<()> {
        if self.recent.len() + elements.len() <= Self::IN_MEMORY {
            self.recent.extend_from_slice(elements);
            return Ok(());
        }
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Scratch::create(&self.folder)?),
        };
        for part in [&self.recent, elements] {
            file.write(self.spilled, part)?;
            self.spilled += part.len();
        }
        self.recent.clear();
        Ok(())
    }

    /// Hands over all elements in order, a part at a time.
    pub fn drain(self, mut take: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        if let Some(file) = &self.file {
            let mut part = vec![T::zeroed(); Self::IN_MEMORY];
            for at in (0..self.spilled).step_by(Self::IN_MEMORY) {
                part.truncate(self.spilled - at);
                file.read(at, &mut part)?;
                take(&part)?;
            }
        }
        take(&self.recent)
    }
}
