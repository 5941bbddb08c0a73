//! What this machine has, and what this process has used of it.

use std::fs;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use super::budget::ByteSize;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Three quarters of the memory that this process may use, or 4 GiB where that is not known.
pub fn default_memory() -> ByteSize {
    let installed = kibibytes("/proc/meminfo", "MemTotal:");
    let limit = installed.into_iter().chain(cgroup_limits()).min();
    ByteSize(limit.map_or(4 << 30, |bytes| bytes / 4 * 3))
}

/// The limits of this process's control group and of those above it.
fn cgroup_limits() -> Vec<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = groups.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or("/");
    let folder = std::path::PathBuf::from(format!("/sys/fs/cgroup{group}"));
    let files = folder.ancestors().map(|folder| folder.join("memory.max"));
    files
        .chain(["/sys/fs/cgroup/memory/memory.limit_in_bytes".into()])
        .filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok())
        .collect()
}

/// What the file system that holds `path`, or would, has left for this user.
pub fn free_disk(path: &Path) -> Option<u64> {
    let path = std::path::absolute(path).ok()?;
    let facts = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    // Some network file systems give no figures.
    (facts.f_blocks > 0).then(|| facts.f_bavail.saturating_mul(facts.f_frsize))
}

/// The peak resident size of this process so far, on systems that tell.
pub fn peak_memory() -> Option<u64> {
    kibibytes("/proc/self/status", "VmHWM:")
}

/// Also gives the most that was resident meanwhile: exact if that is a new peak, and else from samples.
pub fn with_peak_memory<T>(work: impl FnOnce() -> T) -> (T, Option<u64>) {
    let (before, (alive, ended)) = (peak_memory(), mpsc::channel::<()>());
    let watch = move || {
        let resident = || kibibytes("/proc/self/status", "VmRSS:");
        let wait = || {
            ended.recv_timeout(Duration::from_millis(25)) == Err(mpsc::RecvTimeoutError::Timeout)
        };
        std::iter::from_fn(|| wait().then(resident)).fold(resident(), Option::max)
    };
    let (watcher, result) = (std::thread::Builder::new().spawn(watch), work());
    drop(alive);
    let sampled = watcher.ok().and_then(|watcher| watcher.join().ok()?);
    (result, peak_memory().filter(|&peak| Some(peak) > before).or(sampled))
}

fn kibibytes(file: &str, field: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

/// Hands freed heap memory back to the system, so that it does not count against the next stage.
/// The pool's other threads must be idle.
#[allow(unsafe_code)]
pub fn release_memory() {
    // SAFETY: `mallopt` and `malloc_trim` take no pointer, and lock what they change.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        // `malloc_trim` leaves the top of each thread's own heap, which only a large `free` cuts back.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 0);
        rayon::broadcast(|_| drop(std::hint::black_box(Vec::<u8>::with_capacity(100 << 10))));
        libc::malloc_trim(0);
        // That ended glibc's own tuning. With these, a stage still reuses its buffers.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
    }
}
