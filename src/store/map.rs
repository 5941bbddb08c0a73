//! Read-only maps of our own files.

use std::fs::File;
use std::io;
use std::ops::Range;

use memmap2::{Mmap, MmapOptions};

/// Maps a range of a file. `populate` reads it in at once, which is cheaper than a fault a page.
#[allow(unsafe_code)]
pub fn map(file: &File, bytes: Range<usize>, populate: bool) -> io::Result<Mmap> {
    let mut options = MmapOptions::new();
    options.offset(bytes.start as u64).len(bytes.len());
    if populate {
        options.populate();
    }
    // SAFETY: a map is sound while nobody changes the file. semspace writes a container under
    // another name, renames it when it is whole, and never writes to it again. We cannot stop
    // another program from overwriting one in place; docs/artifact-format.md tells users not to.
    unsafe { options.map(file) }
}
