//! The BLAKE3 hash of a large file, from ranges that are hashed side by side.
//!
//! BLAKE3 is a binary tree over its input, so aligned ranges whose size is a power of two are subtrees of it.

use std::ops::Range;

use blake3::hazmat::{self, ChainingValue, HasherExt, Mode};

use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::task::Demand;

const MIN_RANGE: u64 = 2 << 20;
const MAX_RANGES: u64 = 1024;

/// Hands a range's bytes, in order, to the function that it is given.
pub type ReadRange<'a> = &'a (dyn Fn(&Run, Range<u64>, &mut dyn FnMut(&[u8])) -> Result<()> + Sync);

/// `kind` names the tasks. With one thread, the run need not be in a pool.
pub fn hash_in_ranges(run: &Run, kind: &str, len: u64, read: ReadRange) -> Result<String> {
    let step = len.div_ceil(MAX_RANGES).next_power_of_two().max(MIN_RANGE);
    if len <= step {
        let mut hasher = blake3::Hasher::new();
        read(run, 0..len, &mut |bytes| _ = hasher.update(bytes))?;
        return Ok(hasher.finalize().to_string());
    }
    let hash = |run: &Run, start: u64| {
        let mut hasher = blake3::Hasher::new();
        hasher.set_input_offset(start);
        let mut is_empty = true;
        read(run, start..len.min(start + step), &mut |bytes| {
            is_empty &= bytes.is_empty();
            hasher.update(bytes);
        })?;
        // A file that has shrunk gets some wrong hash, as it would in one piece.
        Ok(if is_empty { ChainingValue::default() } else { hasher.finalize_non_root() })
    };
    // The least budget has room for one range.
    let need = Need { fixed: 0, per_worker: 4 * MIB };
    let one = Demand { threads: 1, memory: need.least(), at_once: 1 };
    let demand = run.narrow(need, "to hash a file").unwrap_or(one);
    let mut subtrees = Vec::new();
    run.each_here(kind, demand, (0..len).step_by(step as usize).collect(), hash, |subtree| {
        subtrees.push(subtree);
        Ok(())
    })?;
    let [left, right] = children(&subtrees);
    Ok(hazmat::merge_subtrees_root(&left, &right, Mode::Hash).to_string())
}

/// The left child has the largest power of two of the subtrees that leaves some for the right one.
fn children(subtrees: &[ChainingValue]) -> [ChainingValue; 2] {
    let (left, right) = subtrees.split_at(subtrees.len().next_power_of_two() / 2);
    [left, right].map(|side| match side {
        [only] => *only,
        _ => {
            let [left, right] = children(side);
            hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_give_the_hash_of_the_whole() {
        let (run, _folder) = crate::run::for_test(3, "1G");
        let bytes = Vec::from_iter((0..11u32 << 20).map(|at| (at % 251) as u8));
        for len in [0, 1, 2 << 20, (2 << 20) + 1, 4 << 20, (6 << 20) - 5, 11 << 20] {
            let read = |_: &Run, range: Range<u64>, take: &mut dyn FnMut(&[u8])| {
                take(&bytes[range.start as usize..range.end as usize]);
                Ok(())
            };
            let hash = run.install(|| hash_in_ranges(&run, "hash", len as u64, &read)).unwrap();
            assert_eq!(hash, blake3::hash(&bytes[..len]).to_string(), "{len}");
        }
    }
}
