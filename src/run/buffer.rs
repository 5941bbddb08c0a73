//! Large arrays for the kernels: zeroed, page-aligned, on huge pages where the system has them,
//! and handed back to the system when dropped.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;
#[cfg(target_os = "linux")]
use memmap2::Advice;
use memmap2::MmapMut;

use super::budget::ByteSize;
use super::error::{Error, ErrorKind, Result};

const HUGE_PAGE: usize = 2 << 20;

pub struct Buffer<T> {
    map: MmapMut,
    /// The array's place in the map. The rest is never touched, and takes no memory.
    bytes: Range<usize>,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let len = len * size_of::<T>();
        let map = MmapMut::map_anon(len + HUGE_PAGE).map_err(|cause| {
            let size = ByteSize(len as u64);
            Error::new(ErrorKind::Failure, format!("cannot allocate {size}: {cause}"))
                .remedy("set --memory to what this machine can really give")
        })?;
        let start = map.as_ptr().align_offset(HUGE_PAGE);
        // Only hints: without huge pages the kernels are slower, and no less right.
        #[cfg(target_os = "linux")]
        let _ = (map.advise(Advice::NoHugePage), map.advise_range(Advice::HugePage, start, len));
        Ok(Self { map, bytes: start..start + len, element: PhantomData })
    }

    /// At least `len` elements, for a small array that is read at random. On a huge page it fills the caches evenly.
    pub fn on_huge_pages(len: usize) -> Result<Self> {
        Self::zeroed(len.next_multiple_of(HUGE_PAGE / size_of::<T>()))
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.bytes.clone()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[self.bytes.clone()])
    }
}
