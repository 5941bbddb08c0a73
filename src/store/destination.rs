//! Where a file is written before it gets its name.

use std::path::Path;

use tempfile::NamedTempFile;

use crate::run::error::{Error, IoContext, Result};

/// With the permissions of any new file, since it is to become one.
pub fn temporary_file(folder: &Path) -> Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder).cannot("create a file", folder)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Refuses a name that the user gave for a new file, if nothing good could come of it.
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
