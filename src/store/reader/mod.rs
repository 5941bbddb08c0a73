//! Opens a container without reading its bulk, and checks each block on first use.

#[cfg(feature = "train")]
mod bulk;

use std::fs::File;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memmap2::Mmap;
use serde::de::DeserializeOwned;

use super::layout::{self, ALIGNMENT, BLOCK, Directory, Element, Footer, SectionEntry};
use super::map::map;
use crate::run::error::{Error, ErrorKind, IoContext, Result};

/// How much a scan maps at a time.
const SCAN_BYTES: usize = 2 << 20;

/// An open file of sections, or one of the containers that were copied into such a file.
#[derive(Clone)]
pub struct Container {
    opened: Arc<Opened>,
    directory: Arc<Directory>,
}

struct Opened {
    path: PathBuf,
    file: File,
    whole: Mmap,
    body_len: usize,
    checked: Vec<AtomicBool>,
}

impl Container {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).cannot("open", path)?;
        let metadata = file.metadata().cannot("open", path)?;
        if !metadata.is_file() {
            let remedy = "name an artifact, such as out/current/NAME.ssm";
            return Err(Error::usage("this is not a file").file(path).remedy(remedy));
        }
        let whole = map(&file, 0..metadata.len() as usize, false).cannot("map", path)?;
        let (body_len, directory) = read_structure(&whole, path)?;
        let checked = (0..body_len.div_ceil(BLOCK)).map(|_| AtomicBool::new(false)).collect();
        let path = path.to_owned();
        let opened = Arc::new(Opened { path, file, whole, body_len, checked });
        Ok(Self { opened, directory: Arc::new(directory) })
    }

    /// Opens a container that the writer copied into this one as a part.
    pub fn part(&self, name: &str) -> Result<Self> {
        let (kind, meta) = self.json(name)?;
        let prefix = format!("{name}/");
        let own = |entry: &SectionEntry| {
            Some(SectionEntry { name: entry.name.strip_prefix(&prefix)?.into(), ..entry.clone() })
        };
        let sections = self.sections().iter().filter_map(own).collect();
        let directory = Arc::new(Directory { kind, meta, sections });
        Ok(Self { opened: self.opened.clone(), directory })
    }

    pub fn path(&self) -> &Path {
        &self.opened.path
    }

    pub fn kind(&self) -> &str {
        &self.directory.kind
    }

    pub fn meta<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.directory.meta).map_err(|cause| self.damaged(cause))
    }

    pub fn sections(&self) -> &[SectionEntry] {
        &self.directory.sections
    }

    pub fn has(&self, name: &str) -> bool {
        self.sections().iter().any(|section| section.name == name)
    }

    /// Parses a section that holds JSON.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_slice(&self.section(name)?.load()?).map_err(|cause| self.damaged(cause))
    }

    pub fn section<T: Element>(&self, name: &str) -> Result<Section<T>> {
        let fits = |entry: &&SectionEntry| {
            let bytes = entry.count.saturating_mul(size_of::<T>() as u64);
            (entry.name == name && entry.element == T::NAME)
                && entry.offset.is_multiple_of(ALIGNMENT as u64)
                && entry.offset.saturating_add(bytes) <= self.opened.body_len as u64
        };
        let entry = self.sections().iter().find(fits);
        let entry = entry.ok_or_else(|| self.damaged(format!("it has no section `{name}`")))?;
        let offset = entry.offset as usize;
        let len = entry.count as usize;
        Ok(Section { container: self.clone(), offset, len, element: PhantomData })
    }

    /// Opens a section that must hold `len` elements.
    pub fn sized<T: Element>(&self, name: &str, len: usize) -> Result<Section<T>> {
        let section = self.section(name)?;
        if section.len() != len {
            return Err(self.damaged(format!("section `{name}` has the wrong length")));
        }
        Ok(section)
    }

    pub fn damaged(&self, problem: impl std::fmt::Display) -> Error {
        Error::damaged(self.path(), problem)
    }

    /// Checks the blocks that hold `bytes`. `mapped` is the file from byte `from`, in whole blocks.
    #[inline]
    fn check(&self, bytes: &Range<usize>, mapped: &[u8], from: usize) -> Result<()> {
        let blocks = bytes.start / BLOCK..bytes.end.div_ceil(BLOCK);
        let mut unchecked = blocks.filter(|&block| !self.opened.checked[block].load(Relaxed));
        unchecked.try_for_each(|block| self.check_block(block, mapped, from))
    }

    #[cold]
    fn check_block(&self, block: usize, mapped: &[u8], from: usize) -> Result<()> {
        let start = block * BLOCK;
        let end = ((block + 1) * BLOCK).min(self.opened.body_len);
        let stored = &self.opened.whole[self.opened.body_len + 4 * block..][..4];
        if crc32fast::hash(&mapped[start - from..end - from]).to_le_bytes() != stored {
            return Err(self.damaged(format!("bytes {start} to {end} fail their checksum")));
        }
        self.opened.checked[block].store(true, Relaxed);
        Ok(())
    }
}

/// Checks everything but the sections, and returns the body's length and the directory.
fn read_structure(file: &[u8], path: &Path) -> Result<(usize, Directory)> {
    if !file.starts_with(&layout::MAGIC) && !file.ends_with(&layout::MAGIC) {
        return Err(Error::new(ErrorKind::Damaged, "this is not a semspace artifact")
            .file(path)
            .remedy("name a whole .ssm file that `semspace build` wrote"));
    }
    let damaged = |problem| Error::damaged(path, problem);
    if file.len() < ALIGNMENT + size_of::<Footer>() || !file.ends_with(&layout::MAGIC) {
        return Err(damaged("it is cut short, or its footer is overwritten"));
    }
    let (rest, footer) = file.split_at(file.len() - size_of::<Footer>());
    let footer: Footer = bytemuck::pod_read_unaligned(footer);
    if footer.version > layout::VERSION && file[8..12] == footer.version.to_le_bytes() {
        let problem = format!("format version {} is newer than this program", footer.version);
        return Err(Error::data(problem).file(path).remedy("upgrade semspace"));
    }
    if footer.version == 0 || !file.starts_with(&layout::preamble(footer.version)) {
        return Err(damaged("its preamble or its version is wrong"));
    }
    let table_len = 4 * footer.body_len.div_ceil(BLOCK as u64);
    let directory_at = footer.body_len.saturating_add(table_len);
    if directory_at.saturating_add(footer.directory_len) != rest.len() as u64 {
        return Err(damaged("its length is not the one in its footer"));
    }
    if crc32fast::hash(&rest[footer.body_len as usize..]) != footer.checksum {
        return Err(damaged("its directory fails its checksum"));
    }
    let directory = serde_json::from_slice(&rest[directory_at as usize..]);
    Ok((footer.body_len as usize, directory.map_err(|cause| Error::damaged(path, cause))?))
}

/// A typed array in a container.
#[derive(Clone)]
pub struct Section<T> {
    container: Container,
    offset: usize,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Section<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn container(&self) -> &Container {
        &self.container
    }

    /// Borrows elements from the file's map, for queries. Their pages stay resident, so stages use
    /// [`Self::window`] instead.
    #[inline]
    pub fn get(&self, range: Range<usize>) -> Result<&[T]> {
        let bytes = self.bytes(range)?;
        let whole = &self.container.opened.whole;
        self.container.check(&bytes, whole, 0)?;
        Ok(bytemuck::cast_slice(&whole[bytes]))
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> Result<T> {
        let at = self.offset + index.min(self.len) * size_of::<T>();
        let opened = &self.container.opened;
        // An element is aligned, and so lies in one block.
        if index < self.len && opened.checked[at / BLOCK].load(Relaxed) {
            return Ok(bytemuck::pod_read_unaligned(&opened.whole[at..at + size_of::<T>()]));
        }
        self.first_at(index)
    }

    #[cold]
    fn first_at(&self, index: usize) -> Result<T> {
        Ok(self.get(index..index.saturating_add(1))?[0])
    }

    /// Where an element would be, unchecked, for a prefetch.
    #[inline]
    pub fn address(&self, index: usize) -> *const T {
        self.container
            .opened
            .whole
            .as_ptr()
            .wrapping_add(self.offset)
            .cast::<T>()
            .wrapping_add(index)
    }

    pub fn all(&self) -> Result<&[T]> {
        self.get(0..self.len)
    }

    /// Elements in a map of their own, whose pages are released when it is dropped.
    pub fn window(&self, range: Range<usize>) -> Result<Window<T>> {
        let bytes = self.bytes(range)?;
        let opened = &self.container.opened;
        let from = bytes.start / BLOCK * BLOCK;
        let to = bytes.end.next_multiple_of(BLOCK).min(opened.body_len);
        let map = map(&opened.file, from..to, true).cannot("map", &opened.path)?;
        self.container.check(&bytes, &map, from)?;
        Ok(Window { map, bytes: bytes.start - from..bytes.end - from, element: PhantomData })
    }

    /// Hands over a range in order, a small window at a time.
    pub fn scan(
        &self,
        range: Range<usize>,
        mut take: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<()> {
        let step = SCAN_BYTES / size_of::<T>();
        (range.clone().step_by(step))
            .try_for_each(|at| take(&self.window(at..range.end.min(at + step))?))
    }

    pub fn load(&self) -> Result<Window<T>> {
        self.window(0..self.len)
    }

    #[inline]
    fn bytes(&self, range: Range<usize>) -> Result<Range<usize>> {
        if range.start > range.end || range.end > self.len {
            return Err(self.container.damaged("an index points outside its section"));
        }
        Ok(self.offset + range.start * size_of::<T>()..self.offset + range.end * size_of::<T>())
    }
}

pub struct Window<T> {
    map: Mmap,
    bytes: Range<usize>,
    element: PhantomData<T>,
}

impl<T: Element> Deref for Window<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.bytes.clone()])
    }
}
