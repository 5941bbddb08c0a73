//! Measures, verifies and copies whole sections and files, which no query does.

use std::marker::PhantomData;
use std::ops::Range;

use super::{Container, Section};
use crate::run::error::Result;
use crate::store::layout::{self, Element, SectionEntry};

impl Container {
    pub fn version(&self) -> u32 {
        bytemuck::pod_read_unaligned(&self.opened.whole[layout::MAGIC.len()..][..4])
    }

    pub fn bytes(&self) -> u64 {
        self.opened.whole.len() as u64
    }

    /// The total size in bytes of the sections whose names are chosen.
    pub fn bytes_of(&self, is_chosen: impl Fn(&str) -> bool) -> Result<usize> {
        self.sections()
            .iter()
            .filter(|entry| is_chosen(&entry.name))
            .map(|entry| Ok(self.raw(entry)?.len()))
            .sum()
    }

    /// The bytes of a section of any type.
    pub(in crate::store) fn raw(&self, entry: &SectionEntry) -> Result<Section<u8>> {
        let bits = entry.element.split(',').map(|part| part.get(1..)?.parse::<u8>().ok());
        let size = bits.map(|bits| Some(u64::from(bits? / 8))).sum::<Option<u64>>();
        let len = size.map_or(u64::MAX, |size| entry.count.saturating_mul(size));
        if entry.offset.saturating_add(len) > self.opened.body_len as u64 {
            return Err(self.damaged(format!("section `{}` does not fit", entry.name)));
        }
        let offset = entry.offset as usize;
        let len = len as usize;
        Ok(Section { container: self.clone(), offset, len, element: PhantomData })
    }

    /// Checks every block, and hands over all the file's bytes in order.
    pub fn verify(&self, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.verify_range(0..self.opened.whole.len(), take)
    }

    /// Does the same for a range of the file's bytes.
    pub fn verify_range(
        &self,
        bytes: Range<usize>,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let len = self.opened.body_len;
        let body = Section { container: self.clone(), offset: 0, len, element: PhantomData };
        body.scan(bytes.start.min(len)..bytes.end.min(len), &mut take)?;
        take(&self.opened.whole[bytes.start.max(len)..bytes.end.max(len)])
    }
}

impl<T: Element> Section<T> {
    /// Copies all elements into `copy`, which is as long as the section.
    pub fn copy_to(&self, mut copy: &mut [T]) -> Result<()> {
        self.scan(0..self.len, |part| {
            copy.split_off_mut(..part.len()).expect("it is as long").copy_from_slice(part);
            Ok(())
        })
    }
}
