//! Writes a large copy past the page cache, whose fresh pages cost more than the disk does.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// What the address, the length and the offset of a direct write are multiples of.
const PAGE: usize = 4096;

/// Writes past the page cache. Where the bytes or the file system do not allow that, it is an
/// ordinary write.
pub fn write_direct(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let is_aligned =
        [bytes.as_ptr().addr(), bytes.len(), offset as usize].map(|number| number % PAGE) == [0; 3];
    if is_aligned && set_direct(file, true).is_ok() {
        let written = file.write_all_at(bytes, offset);
        set_direct(file, false)?;
        if written.is_ok() {
            return written;
        }
    }
    file.write_all_at(bytes, offset)
}

#[cfg(target_os = "linux")]
fn set_direct(file: &File, is_direct: bool) -> io::Result<()> {
    use rustix::fs::{OFlags, fcntl_setfl};
    Ok(fcntl_setfl(file, if is_direct { OFlags::DIRECT } else { OFlags::empty() })?)
}

#[cfg(not(target_os = "linux"))]
fn set_direct(_: &File, _: bool) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
