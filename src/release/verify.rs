//! Checks every checksum of an artifact or a release.

use std::path::Path;

use super::manifest::Manifest;
use crate::run::error::{Error, Result};
use crate::store::Container;

#[derive(Debug, serde::Serialize)]
pub struct Digest {
    pub file: String,
    pub bytes: u64,
    pub blake3: String,
}

/// Checks every block of a container, and hashes its bytes while handing them to `take`.
pub fn digest(file: &Container, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<Digest> {
    let mut hasher = blake3::Hasher::new();
    file.verify(|bytes| {
        hasher.update(bytes);
        take(bytes)
    })?;
    let blake3 = hasher.finalize().to_string();
    Ok(Digest { file: file.path().display().to_string(), bytes: file.bytes(), blake3 })
}

/// Checks an artifact, or all those of a release. `path` is an artifact, a release folder or an output
/// folder.
pub fn verify(path: &Path) -> Result<Vec<Digest>> {
    let check = |path: &Path| digest(&Container::open(path)?, |_| Ok(()));
    if !path.is_dir() {
        return Ok(vec![check(path)?]);
    }
    let folder = Manifest::folder(path)?;
    let mut digests = Vec::new();
    for artifact in Manifest::read(&folder)?.artifacts.into_values() {
        let file = folder.join(artifact.file);
        if !file.exists() {
            return Err(Error::damaged(&file, "the manifest lists it, and it is missing"));
        }
        let digest = check(&file)?;
        if digest.blake3 != artifact.blake3 {
            return Err(Error::damaged(&file, "it is not the file that the manifest lists"));
        }
        digests.push(digest);
    }
    Ok(digests)
}
