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
    ByteSize(memory_limit().map_or(4 << 30, |limit| limit.0 / 4 * 3))
}

/// The least of the machine's memory and the limits of this process's control groups.
pub fn memory_limit() -> Option<ByteSize> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = cgroup_limits(&groups, Path::new("/sys/fs/cgroup"));
    kibibytes("/proc/meminfo", "MemTotal:").into_iter().chain(limits).min().map(ByteSize)
}

/// The limits of the groups that a process is in, and of all above them. Past `memory.high` it is not
/// killed, but slowed to a crawl.
fn cgroup_limits(groups: &str, mount: &Path) -> Vec<u64> {
    let group_of = |controller: &str| {
        let own = groups.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|it| it == controller).then_some(group)
        });
        Path::new(own.unwrap_or_default().trim_start_matches('/'))
    };
    let version_1 = group_of("memory")
        .ancestors()
        .map(|group| mount.join("memory").join(group).join("memory.limit_in_bytes"));
    let version_2 = group_of("")
        .ancestors()
        .flat_map(|group| ["memory.max", "memory.high"].map(|file| mount.join(group).join(file)));
    version_1
        .chain(version_2)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_of_nested_groups_are_found_in_both_versions() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("memory/memory.limit_in_bytes", "900"),
            ("memory/slurm/job_7/memory.limit_in_bytes", "100\n"),
            ("jobs/memory.high", "200"),
            ("jobs/one/memory.max", "max"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        let limits = |groups| cgroup_limits(groups, mount.path());
        assert_eq!(limits("5:cpu,memory:/slurm/job_7/step_0\n0::/\n"), [100, 900]);
        assert_eq!(limits("0::/jobs/one\n"), [900, 200]);
    }
}
