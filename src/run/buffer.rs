//! Large arrays for the kernels: zeroed, page-aligned, on huge pages where the system has them,
//! and handed back to the system when dropped.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use super::budget::ByteSize;
use super::error::{Error, ErrorKind, Result};

pub struct Buffer<T> {
    map: MmapMut,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len * size_of::<T>();
        let map = MmapMut::map_anon(bytes).map_err(|cause| {
            let size = ByteSize(bytes as u64);
            Error::new(ErrorKind::Failure, format!("cannot allocate {size}: {cause}"))
                .remedy("set --memory to what this machine can really give")
        })?;
        // Only a hint: without huge pages the kernels are slower, and no less right.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self { map, element: PhantomData })
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map)
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map)
    }
}
