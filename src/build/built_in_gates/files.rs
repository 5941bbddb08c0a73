//! What has become of the current release's input files.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::input::stream::{Allowance, Stream};
use crate::release::manifest::InputRecord;
use crate::run::budget::{ByteSize, KIB};
use crate::run::error::Result;

/// A file that keeps less of its bytes has been gutted.
const GUTTED: f64 = 0.1;
const NAMED_FILES: usize = 10;

/// The bytes before and now of the paths that both have.
pub fn bytes_at_shared_paths(before: &[InputRecord], now: &[InputRecord]) -> Option<[u64; 2]> {
    let sizes = sizes_by_path(now);
    sum(before.iter().filter_map(|old| Some([old.bytes, *sizes.get(&*old.path)?])))
}

/// The same of the files whose content has been replaced.
pub fn bytes_of_rewritten(before: &[InputRecord], now: &[InputRecord]) -> Option<[u64; 2]> {
    sum(rewritten(before, now).into_iter().map(|versions| versions.map(|file| file.bytes)))
}

fn sum(sizes: impl Iterator<Item = [u64; 2]>) -> Option<[u64; 2]> {
    sizes.reduce(|a, b| [a[0] + b[0], a[1] + b[1]])
}

fn sizes_by_path(files: &[InputRecord]) -> HashMap<&str, u64> {
    files.iter().map(|file| (&*file.path, file.bytes)).collect()
}

/// The records before and now of each file whose content has been replaced. Files that only trade their names,
/// as rotated logs do, are not among them.
fn rewritten<'a>(before: &'a [InputRecord], now: &'a [InputRecord]) -> Vec<[&'a InputRecord; 2]> {
    let [old_hashes, new_hashes] =
        [before, now].map(|all| HashSet::<_>::from_iter(all.iter().map(|it| &it.blake3)));
    let by_path = HashMap::<_, _>::from_iter(now.iter().map(|file| (&file.path, file)));
    let versions = |old: &'a InputRecord| {
        let new = *by_path.get(&old.path)?;
        let is_new = !old_hashes.contains(&new.blake3) || new.bytes == 0;
        (is_new && !new_hashes.contains(&old.blake3)).then_some([old, new])
    };
    before.iter().filter_map(versions).collect()
}

/// The bytes that gutted files have lost. A log that is started again has lost nothing, if its earlier text now
/// starts a new file, compressed or not, or has been appended to another.
pub fn bytes_lost_by_gutting(before: &[InputRecord], now: &[InputRecord]) -> u64 {
    let mut gutted = rewritten(before, now);
    gutted.retain(|[old, new]| (new.bytes as f64) < GUTTED * old.bytes as f64);
    gutted.sort_by_key(|[old, _]| old.bytes);
    let old_sizes = sizes_by_path(before);
    for other in now {
        let old_size = old_sizes.get(&*other.path).copied().unwrap_or(0);
        if other.bytes > old_size && !gutted.is_empty() {
            let ends = gutted.iter().map(|[old, _]| old.bytes);
            // A download or a member that cannot be opened by its path is no rotated log.
            let hashes =
                hashes_of_stretches(other.path.as_ref(), old_size, ends).unwrap_or_default();
            gutted.retain(|[old, _]| !hashes.contains(&old.blake3));
        }
    }
    gutted.iter().map(|[old, new]| old.bytes - new.bytes).sum()
}

/// Of the stretches of a file's text that have this start and these rising lengths.
fn hashes_of_stretches(
    path: &Path,
    start: u64,
    lengths: impl Iterator<Item = u64>,
) -> Result<HashSet<String>> {
    let mut stream = Stream::open(path, Allowance::ONE_THREAD)?;
    let mut hasher = blake3::Hasher::new();
    let mut hashes = HashSet::new();
    let mut buffer = Vec::new();
    let mut position = 0;
    for end in lengths.map(|length| start + length) {
        while position < end {
            buffer.clear();
            stream.fill(&mut buffer, (end - position).min(256 * KIB as u64) as usize)?;
            if buffer.is_empty() {
                return Ok(hashes);
            }
            hasher
                .update(buffer.get(start.saturating_sub(position) as usize..).unwrap_or_default());
            position += buffer.len() as u64;
        }
        hashes.insert(hasher.finalize().to_string());
    }
    Ok(hashes)
}

/// The files that came, went or changed, those whose size changed most first.
pub fn changed(before: &[InputRecord], now: &[InputRecord]) -> Vec<String> {
    let [old, new] =
        [before, now].map(|all| HashMap::<_, _>::from_iter(all.iter().map(|it| (&it.path, it))));
    let paths = old.keys().chain(new.keys().filter(|path| !old.contains_key(*path)));
    let versions = paths.map(|&path| (path, old.get(path), new.get(path)));
    let mut changed = Vec::from_iter(versions.filter(|(_, old, new)| old != new));
    let bytes = |file: Option<&&InputRecord>| file.map_or(0, |file| file.bytes);
    changed.sort_by_key(|&(path, old, new)| {
        (std::cmp::Reverse(bytes(old).abs_diff(bytes(new))), path)
    });
    let describe = |&(path, old, new): &(&String, _, _)| {
        let [from, to] = [old, new].map(|file| ByteSize(bytes(file)));
        match (old, new) {
            (None, _) => format!("{path} (new, {to})"),
            (_, None) => format!("{path} (gone, {from})"),
            _ => format!("{path} (from {from} to {to})"),
        }
    };
    let more = changed.len().checked_sub(NAMED_FILES).filter(|&more| more > 0);
    let named = changed.iter().take(NAMED_FILES).map(describe);
    named.chain(more.map(|more| format!("and {more} more"))).collect()
}
