//! Keeps two processes from working in one output folder or cache.
//!
//! `flock` ends with its process, however that ends, but on some cluster file systems it holds only within
//! one machine. So the holder also keeps a claim in the cache: an empty file, which it touches every few
//! seconds, and whose name says who it is.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;

use super::shelf;
use crate::run::error::{Error, ErrorKind, IoContext, Result};

const CLAIM: &str = ".claim-";
const TOUCH_EVERY: Duration = Duration::from_secs(5);
/// Another machine's claim counts for this long after it was touched. NFS may show a file as it was a
/// minute ago.
const CLAIM_LASTS: Duration = Duration::from_secs(120);

/// The lock on an output folder and its cache, which is held until it is dropped.
pub struct Lock {
    _stops_touching: Sender<()>,
    _claim: Option<NamedTempFile>,
    _files: [File; 2],
}

impl Lock {
    /// Takes the lock, or fails at once. `cancelled` is set if another machine takes the folder over,
    /// as after a long suspension of this one.
    pub(super) fn take(root: &Path, cache: &Path, cancelled: Arc<AtomicBool>) -> Result<Self> {
        let path = root.join(".lock");
        let own = File::options().append(true).create(true).open(&path).cannot("create", &path)?;
        own.try_lock().map_err(|cause| match cause {
            TryLockError::Error(cause) => Error::io("lock", &path, cause),
            TryLockError::WouldBlock => busy(root),
        })?;
        // Output folders may link to one cache. Some file systems cannot lock a folder.
        fs::create_dir_all(cache).cannot("create the folder", cache)?;
        let shared = File::open(cache).cannot("open", cache)?;
        if let Err(TryLockError::WouldBlock) = shared.try_lock() {
            return Err(busy(cache));
        }
        let claim = claim(cache)?;
        let (stops_touching, stopped) = mpsc::channel();
        if let Some(path) = claim.as_ref().map(|claim| claim.path().to_owned()) {
            let touch = move || {
                while stopped.recv_timeout(TOUCH_EVERY) == Err(RecvTimeoutError::Timeout) {
                    let touched = File::options().write(true).truncate(true).open(&path);
                    let is_gone =
                        touched.is_err_and(|cause| cause.kind() == std::io::ErrorKind::NotFound);
                    cancelled.fetch_or(is_gone, Ordering::Relaxed);
                }
            };
            std::thread::Builder::new().spawn(touch).cannot("start a thread to lock", cache)?;
        }
        Ok(Self { _stops_touching: stops_touching, _claim: claim, _files: [own, shared] })
    }
}

fn busy(folder: &Path) -> Error {
    Error::new(ErrorKind::TryAgain, "another build is using this folder")
        .file(folder)
        .remedy("wait for it to end, or choose another --out")
}

/// Makes a claim first and looks for others then, so that of two at once at least one gives way. On a full
/// disk there may be no claim, since `gc` has to run there.
fn claim(cache: &Path) -> Result<Option<NamedTempFile>> {
    let process = std::process::id().to_string();
    let prefix =
        format!("{CLAIM}{}-{process}-{}-", machine(), start_of(&process).unwrap_or_default());
    let own = match tempfile::Builder::new().prefix(&prefix).tempfile_in(cache) {
        Err(cause)
            if matches!(
                cause.kind(),
                std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded
            ) =>
        {
            None
        }
        made => Some(made.cannot("create a file", cache)?),
    };
    // The file server's clock, which may not be this machine's.
    let now = own.as_ref().and_then(|own| touched(own.path())).unwrap_or_else(SystemTime::now);
    for other in claims(cache)? {
        if own.as_ref().is_some_and(|own| own.path().file_name() == other.file_name()) {
            continue;
        } else if is_alive(&other, now) {
            return Err(busy(cache).remedy(
                "wait for it to end, or choose another --out; if it was killed on another machine, wait two minutes",
            ));
        }
        // One that cannot be removed is passed over again next time.
        let _ = fs::remove_file(other);
    }
    Ok(own)
}

fn claims(cache: &Path) -> Result<impl Iterator<Item = PathBuf>> {
    let is_claim = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(CLAIM.as_bytes()))
    };
    Ok(shelf::entries(cache)?.into_iter().filter(is_claim))
}

fn is_alive(claim: &Path, now: SystemTime) -> bool {
    let name = claim.file_name().unwrap_or_default().to_string_lossy();
    match Vec::from_iter(name.split('-'))[..] {
        [_, its_machine, process, start, _] if its_machine == machine() => {
            start_of(process).is_some_and(|own| own == start)
        }
        _ => touched(claim).is_some_and(|time| time + CLAIM_LASTS > now),
    }
}

fn touched(claim: &Path) -> Option<SystemTime> {
    File::open(claim).ok()?.metadata().ok()?.modified().ok()
}

/// A name for this machine's running kernel. Containers on one kernel share its locks, whatever their
/// host names.
fn machine() -> String {
    let boot = fs::read("/proc/sys/kernel/random/boot_id");
    let name = boot.unwrap_or_else(|_| rustix::system::uname().nodename().to_bytes().into());
    blake3::hash(&name).to_hex()[..16].to_owned()
}

/// When a running process started, which tells it from a later one with its number.
fn start_of(process: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let mut fields = status.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|&state| state != "Z")?;
    fields.nth(18).map(str::to_owned)
}
