//! Writes a container front to back with `write`, and gives it its name only when it is whole.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tempfile::NamedTempFile;

use super::destination::{persist, start_sync, temporary_file};
use super::layout::{self, ALIGNMENT, BLOCK, Directory, Element, Footer, SectionEntry};
use super::reader::{Container, Section};
use super::scratch::Spool;
use crate::run::error::{IoContext, Result};

/// How much is written between two hints to the disk.
const SYNC_STEP: usize = 8 << 20;

pub struct Writer {
    file: BufWriter<NamedTempFile>,
    destination: PathBuf,
    /// Whether the file outlasts the build, and so is synced.
    lasts: bool,
    written: usize,
    block: crc32fast::Hasher,
    checksums: Vec<u32>,
    sections: Vec<SectionEntry>,
}

impl Writer {
    /// Starts a container. The folder `scratch` holds the file until it is finished, and must be on
    /// the same file system as `destination`.
    pub fn create(destination: &Path, scratch: &Path) -> Result<Self> {
        let mut writer = Self {
            file: BufWriter::with_capacity(BLOCK, temporary_file(scratch)?),
            destination: destination.to_owned(),
            lasts: true,
            written: 0,
            block: crc32fast::Hasher::new(),
            checksums: Vec::new(),
            sections: Vec::new(),
        };
        writer.write(&layout::preamble(layout::VERSION))?;
        Ok(writer)
    }

    /// Starts a container that is not synced: one that only this build reads, or that is quicker to
    /// make again than to sync.
    pub fn temporary(destination: &Path, scratch: &Path) -> Result<Self> {
        Ok(Self { lasts: false, ..Self::create(destination, scratch)? })
    }

    pub fn destination(&self) -> &Path {
        &self.destination
    }

    pub fn lasts(&self) -> bool {
        self.lasts
    }

    pub(super) fn redirect(self, destination: &Path) -> Self {
        Self { destination: destination.to_owned(), ..self }
    }

    /// Starts a section, which [`Self::append`] fills.
    pub fn begin<T: Element>(&mut self, name: &str) -> Result<()> {
        self.align()?;
        let name = name.to_owned();
        let element = T::NAME.to_owned();
        self.sections.push(SectionEntry { name, element, offset: self.written as u64, count: 0 });
        Ok(())
    }

    pub fn append<T: Element>(&mut self, elements: &[T]) -> Result<()> {
        let section = self.sections.last_mut().filter(|section| section.element == T::NAME);
        section.expect("a section of this type was begun").count += elements.len() as u64;
        self.write(bytemuck::cast_slice(elements))
    }

    pub fn section<T: Element>(&mut self, name: &str, elements: &[T]) -> Result<()> {
        self.begin::<T>(name)?;
        self.append(elements)
    }

    /// Adds a section that was set aside while another was being written.
    pub fn spooled<T: Element>(&mut self, name: &str, spool: Spool<T>) -> Result<()> {
        self.begin::<T>(name)?;
        spool.drain(|elements| self.append(elements))
    }

    /// Adds a section of another container.
    pub fn copy<T: Element>(&mut self, name: &str, section: &Section<T>) -> Result<()> {
        self.begin::<T>(name)?;
        section.scan(0..section.len(), |elements| self.append(elements))
    }

    /// Adds the chosen sections of another container.
    pub fn copy_all(&mut self, file: &Container, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
        self.copy_under("", file, &is_chosen)
    }

    /// Adds another container with its chosen sections, for [`Container::part`] to open.
    pub fn part(
        &mut self,
        name: &str,
        file: &Container,
        is_chosen: impl Fn(&str) -> bool,
    ) -> Result<()> {
        self.json(name, &(file.kind(), file.meta::<serde_json::Value>()?))?;
        self.copy_under(&format!("{name}/"), file, &is_chosen)
    }

    fn copy_under(
        &mut self,
        prefix: &str,
        file: &Container,
        is_chosen: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        for entry in file.sections().iter().filter(|entry| is_chosen(&entry.name)) {
            self.align()?;
            let name = format!("{prefix}{}", entry.name);
            let bytes = file.raw(entry)?;
            self.sections.push(SectionEntry { name, offset: self.written as u64, ..entry.clone() });
            bytes.scan(0..bytes.len(), |bytes| self.write(bytes))?;
        }
        Ok(())
    }

    pub fn json(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.section(name, &serde_json::to_vec(value).expect("a section is plain data"))
    }

    /// Writes the directory and the footer, and gives the file its name.
    pub fn finish(self, kind: &str, meta: &impl Serialize) -> Result<()> {
        self.finish_with(kind, serde_json::to_value(meta).expect("metadata is plain data"))
    }

    fn finish_with(mut self, kind: &str, meta: serde_json::Value) -> Result<()> {
        self.align()?;
        if !self.written.is_multiple_of(BLOCK) {
            self.checksums.push(self.block.finalize());
        }
        let directory = Directory { kind: kind.to_owned(), meta, sections: self.sections };
        let directory = serde_json::to_vec(&directory).expect("a directory is plain data");
        let mut tail = [bytemuck::cast_slice(&self.checksums), &directory[..]].concat();
        let footer = Footer {
            body_len: self.written as u64,
            directory_len: directory.len() as u64,
            checksum: crc32fast::hash(&tail),
            version: layout::VERSION,
            magic: layout::MAGIC,
        };
        tail.extend_from_slice(bytemuck::bytes_of(&footer));
        let path = &self.destination;
        self.file.write_all(&tail).cannot("write", path)?;
        let file = self.file.into_inner().map_err(|e| e.into_error()).cannot("write", path)?;
        if self.lasts {
            return persist(file, path);
        }
        file.persist(path).map(drop).map_err(|e| e.error).cannot("write", path)
    }

    fn align(&mut self) -> Result<()> {
        self.write(&[0; ALIGNMENT][..self.written.next_multiple_of(ALIGNMENT) - self.written])
    }

    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).cannot("write", &self.destination)?;
        if self.lasts && self.written % SYNC_STEP + bytes.len() >= SYNC_STEP {
            start_sync(self.file.get_ref().as_file());
        }
        while !bytes.is_empty() {
            let (head, rest) = bytes.split_at(bytes.len().min(BLOCK - self.written % BLOCK));
            self.block.update(head);
            self.written += head.len();
            if self.written.is_multiple_of(BLOCK) {
                self.checksums.push(std::mem::take(&mut self.block).finalize());
            }
            bytes = rest;
        }
        Ok(())
    }
}
