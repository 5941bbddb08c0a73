//! Checksums of files: those that publishers give, and our own.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use sha2::Digest;

use crate::run::Run;
use crate::run::error::{IoContext, Result};
use crate::run::progress::Measure;

type Hash = fn(&Run, &Path) -> Result<String>;

/// Each with the length of its hexadecimal digest.
const ALGORITHMS: [(&str, usize, Hash); 5] = [
    ("sha256", 64, digest::<sha2::Sha256>),
    ("sha512", 128, digest::<sha2::Sha512>),
    ("sha1", 40, digest::<sha1::Sha1>),
    ("md5", 32, digest::<md5::Md5>),
    ("blake3", 64, blake3),
];

/// Written like `sha256:HEX`.
#[derive(Clone, Debug)]
pub struct Checksum {
    algorithm: usize,
    hex: String,
}

impl FromStr for Checksum {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let (name, hex) = text.split_once(':').unwrap_or(("", &text));
        let fits =
            |&(known, len, _): &(&str, usize, _)| [known, ""].contains(&name) && hex.len() == len;
        let algorithm = ALGORITHMS
            .iter()
            .position(fits)
            .filter(|_| hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let algorithm = algorithm
            .ok_or("expected sha256, sha512, sha1, md5 or blake3, a colon, and the whole digest")?;
        Ok(Self { algorithm, hex: hex.to_owned() })
    }
}

impl Checksum {
    /// What is wrong with the file, if anything.
    pub fn mismatch(&self, run: &Run, path: &Path) -> Result<Option<String>> {
        let (name, _, hash) = ALGORITHMS[self.algorithm];
        run.progress.step("checking", path.metadata().cannot("open", path)?.len(), Measure::Bytes);
        let found = hash(run, path)?;
        Ok((found != self.hex).then(|| format!("its {name} checksum is {found}, not {}", self.hex)))
    }
}

fn blake3(run: &Run, path: &Path) -> Result<String> {
    blake3_of_start(run, path, u64::MAX)
}

/// Of the first `len` bytes.
pub fn blake3_of_start(run: &Run, path: &Path, len: u64) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    read(run, path, len, |bytes| _ = hasher.update(bytes))?;
    Ok(hasher.finalize().to_string())
}

fn digest<D: Digest>(run: &Run, path: &Path) -> Result<String> {
    let mut hasher = D::new();
    read(run, path, u64::MAX, |bytes| hasher.update(bytes))?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn read(run: &Run, path: &Path, len: u64, mut take: impl FnMut(&[u8])) -> Result<()> {
    let (mut file, mut buffer) =
        (File::open(path).cannot("open", path)?.take(len), vec![0; 256 << 10]);
    while let len @ 1.. = file.read(&mut buffer).cannot("read", path)? {
        run.check()?;
        take(&buffer[..len]);
        run.progress.advance(len as u64);
    }
    Ok(())
}
