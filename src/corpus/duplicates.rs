//! Empties every document whose tokens equal an earlier one's. It keeps its place and its id.
//!
//! Documents are known by a 128-bit hash. The hashes go to disk, and are compared in as many parts
//! as the budget asks for.

use std::path::PathBuf;

use foldhash::HashSet;

use super::documents::{Documents, Place};
use super::shard::ShardBuilder;
use super::shards::{self, Replayed, ShardWriter, StoredShard};
use crate::formats::corpus::Limits;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::run::progress::Measure;
use crate::store::{Container, Writer};

/// The hash of a document without tokens, which is never a duplicate.
const EMPTY: u128 = 0;
/// In a hash set, at its emptiest.
const BYTES_PER_HASH: usize = 40;
pub const NEED: Need = Need { fixed: 4 * MIB, per_worker: Limits::WORKER_MEMORY + 8 * MIB };

pub fn write(run: &Run, files: &[PathBuf], out: Writer) -> Result<()> {
    let workers = run.workers(NEED, "to find duplicates")?;
    let folder = run.temporary_folder()?;
    let hashes = hash_documents(run, workers, files, &folder.path().join("hashes"))?;
    let duplicates = find(run, &hashes)?;
    let is_duplicate =
        |document: u64| duplicates[document as usize / 64] >> (document % 64) & 1 == 1;

    let need = Need { fixed: NEED.fixed + 8 * duplicates.len(), ..NEED };
    run.progress.step("removing", shards::tokens(files)?, Measure::Tokens);
    // Documents count from 1, so that the one that a shard continues is always the one before.
    let mut base = 0;
    let numbered = shards::read(files).map(|shard| {
        let shard = shard?;
        base += shard.documents();
        Ok((base - shard.documents(), shard))
    });
    let filter = |builder: &mut ShardBuilder, (mut document, shard): (u64, StoredShard)| {
        shard.replay(|replayed| match replayed {
            Replayed::Document => {
                document += 1;
                builder.document(Place::default(), None);
            }
            Replayed::Token(..) if is_duplicate(document) => {}
            Replayed::Token(token, starts_sentence) => builder.token(token, starts_sentence),
        })?;
        run.progress.advance(shard.any_word.count.into());
        Ok(builder.finish())
    };
    let mut writer = ShardWriter::new(out, &run.scratch)?;
    run.ordered(
        run.workers(need, "to remove duplicates")?,
        numbered,
        || Ok(ShardBuilder::default()),
        filter,
        |shard| writer.append(&shard),
    )?;

    let mut ledger = Ledger::default();
    if let Some(first) = (1..=base).find(|&document| is_duplicate(document)) {
        let count = duplicates.iter().map(|bits| u64::from(bits.count_ones())).sum();
        ledger.record(Event::DuplicateDocuments, count, None, &format!("document {first}"));
    }
    writer.finish(&ledger)
}

fn finish(hasher: &blake3::Hasher) -> u128 {
    if hasher.count() == 0 {
        EMPTY
    } else {
        bytemuck::pod_read_unaligned(&hasher.finalize().as_bytes()[..16])
    }
}

/// One shard: the text of the documents that it shares with its neighbours, and the others' hashes.
#[derive(Default)]
struct Hashed {
    /// None if no document starts here.
    first: Option<Vec<u8>>,
    hashes: Vec<u128>,
    last: Vec<u8>,
}

/// A hash for each document, after one for the tokens before the first.
fn hash_documents(
    run: &Run,
    workers: usize,
    files: &[PathBuf],
    path: &std::path::Path,
) -> Result<Container> {
    run.progress.step("hashing", shards::tokens(files)?, Measure::Tokens);
    let hash = |_: &mut (), shard: StoredShard| {
        let (mut hashed, mut hasher) = (Hashed::default(), blake3::Hasher::new());
        shard.replay(|replayed| match replayed {
            Replayed::Token(token, _) => hashed.last.extend(token.bytes().chain([b' '])),
            Replayed::Document if hashed.first.is_none() => {
                hashed.first = Some(std::mem::take(&mut hashed.last))
            }
            Replayed::Document => {
                hashed.hashes.push(finish(hasher.reset().update(&hashed.last)));
                hashed.last.clear();
            }
        })?;
        run.progress.advance(shard.any_word.count.into());
        Ok(hashed)
    };
    let (mut out, mut open) = (Writer::create(path, &run.scratch)?, blake3::Hasher::new());
    out.begin::<u128>("hashes")?;
    run.ordered(
        workers,
        shards::read(files),
        || Ok(()),
        hash,
        |hashed| {
            if let Some(first) = &hashed.first {
                out.append(&[finish(open.update(first))])?;
                out.append(&hashed.hashes)?;
                open.reset();
            }
            open.update(&hashed.last);
            Ok(())
        },
    )?;
    out.append(&[finish(&open)])?;
    out.finish("hashes", &())?;
    Container::open(path)
}

/// A bit for each hash, set if an equal one comes before it.
fn find(run: &Run, file: &Container) -> Result<Vec<u64>> {
    let hashes = file.section::<u128>("hashes")?;
    let mut duplicates = vec![0u64; hashes.len().div_ceil(64)];
    let fixed = 8 * duplicates.len() + NEED.fixed;
    run.budget.require(fixed + NEED.per_worker, "to find duplicates")?;
    // A growing set holds its old table beside its new one for a moment.
    let parts = (2 * BYTES_PER_HASH * hashes.len()).div_ceil(run.budget.usable() - fixed) as u64;
    for part in 0..parts {
        let (mut seen, mut document) = (HashSet::default(), 0);
        hashes.scan(0..hashes.len(), |hashes| {
            for &hash in hashes {
                let is_again = hash != EMPTY && hash as u64 % parts == part && !seen.insert(hash);
                duplicates[document / 64] |= u64::from(is_again) << (document % 64);
                document += 1;
            }
            run.check()
        })?;
    }
    Ok(duplicates)
}
