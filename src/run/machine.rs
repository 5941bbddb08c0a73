//! What this machine has, and what this process has used of it.

use std::fs;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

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
    let mut limits = unified_cgroup_limits(&groups, Path::new("/sys/fs/cgroup"));
    if let Ok(mut system) = System::new() {
        system.refresh_memory();
        // It is 0 where the system does not tell.
        if system.total_memory() > 0 {
            limits.push(system.total_memory());
        }
        let of_root_group = system.cgroup_limits();
        let of_own_groups = own_process(&mut system).and_then(Process::cgroup_limits);
        for group in [of_root_group, of_own_groups].into_iter().flatten() {
            limits.push(group.total_memory);
        }
    }
    limits.into_iter().min().map(ByteSize)
}

/// This process, with its use of memory read afresh.
fn own_process(system: &mut System) -> Option<&Process> {
    let pid = sysinfo::get_current_pid().ok()?;
    let memory_only = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory_only);
    system.process(pid)
}

/// The limits of a process's control group of version 2, and of all groups above it. `groups` is
/// the text of `/proc/self/cgroup`.
///
/// These are read by hand for two reasons. sysinfo ignores `memory.high`, past which a process is
/// not killed but slowed to a crawl. And it misses an ancestor's `memory.max` if the process's own
/// group has no memory controller.
fn unified_cgroup_limits(groups: &str, mount: &Path) -> Vec<u64> {
    let own_group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let mut limits = Vec::new();
    for group in Path::new(own_group).ancestors() {
        for file in ["memory.max", "memory.high"] {
            if let Ok(text) = fs::read_to_string(mount.join(group).join(file))
                && let Ok(limit) = text.trim().parse()
            {
                limits.push(limit);
            }
        }
    }
    limits
}

/// The bytes that this user may still write to the file system that holds `path`, or would hold it.
pub fn free_disk(path: &Path) -> Option<u64> {
    let path = std::path::absolute(path).ok()?;
    let facts = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    // Some network file systems give no figures.
    (facts.f_blocks > 0).then(|| facts.f_bavail.saturating_mul(facts.f_frsize))
}

/// The peak resident size of this process so far, on systems that tell.
///
/// It is read by hand, because sysinfo gives only the present size.
pub fn peak_memory() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: u64 = value.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}

/// Runs `work`, and also returns the most memory that was resident meanwhile. The figure is exact
/// if it is a new peak of this process, and else comes from samples.
pub fn with_peak_memory<T>(work: impl FnOnce() -> T) -> (T, Option<u64>) {
    let peak_before = peak_memory();
    let (working, ended) = mpsc::channel();
    let sampler = std::thread::Builder::new().spawn(move || sample_resident_memory(&ended));
    let result = work();
    drop(working);
    let sampled = sampler.ok().and_then(|sampler| sampler.join().ok()?);
    let new_peak = peak_memory().filter(|&peak| Some(peak) > peak_before);
    (result, new_peak.or(sampled))
}

/// The largest resident size that is seen until the sender of `ended` is dropped.
fn sample_resident_memory(ended: &mpsc::Receiver<()>) -> Option<u64> {
    let mut system = System::new().ok()?;
    let mut resident = || own_process(&mut system).map(Process::memory);
    let mut largest = resident();
    while ended.recv_timeout(Duration::from_millis(25)) == Err(mpsc::RecvTimeoutError::Timeout) {
        largest = largest.max(resident());
    }
    largest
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
        let free_a_block = || drop(std::hint::black_box(Vec::<u8>::with_capacity(100 << 10)));
        match rayon::current_thread_index() {
            Some(_) => drop(rayon::broadcast(|_| free_a_block())),
            None => free_a_block(),
        }
        libc::malloc_trim(0);
        // Setting a threshold ends glibc's own tuning. With these two, a stage still reuses its
        // buffers.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_of_a_group_and_of_its_ancestors_are_found() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in
            [("memory.max", "900"), ("jobs/memory.high", "200\n"), ("jobs/one/memory.max", "max")]
        {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        let limits = |groups| unified_cgroup_limits(groups, mount.path());
        assert_eq!(limits("5:cpu,memory:/slurm/job_7\n0::/\n"), [900]);
        assert_eq!(limits("0::/jobs/one/step\n"), [200, 900]);
    }

    #[test]
    fn the_memory_in_use_is_within_the_limit() {
        let ((), resident) = with_peak_memory(|| ());
        assert!((1..=memory_limit().unwrap().0).contains(&resident.unwrap()));
    }
}
