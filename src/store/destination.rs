//! Where a file is written before it gets its name.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::run::error::{Error, IoContext, Result};

/// Creates a temporary file with the permissions of any new file, since it is to become one.
pub fn temporary_file(folder: &Path) -> Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder).cannot("create a file", folder)
}

/// Gives a whole file its name, so that a power cut leaves all of it there or none.
pub(super) fn persist(file: NamedTempFile, path: &Path) -> Result<()> {
    file.as_file().sync_all().cannot("write", path)?;
    file.persist(path).map_err(|failed| failed.error).cannot("write", path)?;
    sync(folder_of(path))
}

/// Replaces a small file in one step.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = temporary_file(folder_of(path))?;
    file.write_all(bytes).cannot("write", path)?;
    persist(file, path)
}

/// Waits until a file or a folder is on the disk, where its file system can tell.
pub fn sync(path: &Path) -> Result<()> {
    match File::open(path).and_then(|file| file.sync_all()) {
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced.cannot("sync", path),
    }
}

/// Has the disk start on what was written, so that a later sync has little to wait for.
#[allow(unsafe_code, unused_variables)]
pub(super) fn start_sync(file: &File) {
    // SAFETY: the call takes an open descriptor, and no pointer.
    #[cfg(target_os = "linux")]
    unsafe {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
        libc::sync_file_range(descriptor, 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Refuses a path for a new file if it is the source, a folder, or in a folder that does not exist.
pub fn check_destination(path: &Path, source: &Path) -> Result<()> {
    let is_source =
        path.canonicalize().is_ok_and(|path| source.canonicalize().is_ok_and(|s| s == path));
    let (problem, remedy) = if is_source {
        ("this is the file that is being read", "write to another")
    } else if path.is_dir() {
        ("this is a folder", "name a file in it")
    } else if !folder_of(path).is_dir() {
        ("its folder does not exist", "create the folder first")
    } else {
        return Ok(());
    };
    Err(Error::usage(problem).file(path).remedy(remedy))
}
