//! Checks a downloaded file against the checksum that its publisher gives.

use std::path::Path;

use sha2::Digest;

use crate::input::checksum::{Algorithm, Checksum, blake3_of_start, read_range};
use crate::run::Run;
use crate::run::error::{IoContext, Result};
use crate::run::progress::Measure;

impl Checksum {
    /// Says how the file's checksum differs from this one. None if they agree.
    pub(super) fn mismatch(&self, run: &Run, path: &Path) -> Result<Option<String>> {
        run.progress.step("checking", path.metadata().cannot("open", path)?.len(), Measure::Bytes);
        let found = match self.algorithm {
            Algorithm::Sha256 => digest::<sha2::Sha256>(run, path),
            Algorithm::Sha512 => digest::<sha2::Sha512>(run, path),
            Algorithm::Sha1 => digest::<sha1::Sha1>(run, path),
            Algorithm::Md5 => digest::<md5::Md5>(run, path),
            Algorithm::Blake3 => blake3_of_start(run, path, u64::MAX),
        }?;
        let name = self.algorithm.name();
        Ok((found != self.hex).then(|| format!("its {name} checksum is {found}, not {}", self.hex)))
    }
}

fn digest<D: Digest>(run: &Run, path: &Path) -> Result<String> {
    let mut hasher = D::new();
    read_range(run, path, 0..u64::MAX, &mut |bytes| hasher.update(bytes))?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
