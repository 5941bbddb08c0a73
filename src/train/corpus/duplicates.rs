//! Empties every document whose tokens equal an earlier one's. It keeps its place and its id.
//!
//! Documents are known by a 128-bit hash.

use std::path::PathBuf;

use super::emptying::{self, Keep, NEED};
use super::shards::{self, Replayed, StoredShard};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::run::progress::Measure;
use crate::store::{Container, Writer};

/// The hash of a document without tokens, which is never a duplicate.
const EMPTY: u128 = 0;

pub fn write(run: &Run, files: &[PathBuf], out: Writer) -> Result<()> {
    let workers = run.workers(NEED, "to find duplicates")?;
    let folder = run.temporary_folder()?;
    let hashes = hash_documents(run, workers, files, &folder.path().join("hashes"))?;
    let duplicates = emptying::repeats(run, &hashes, Keep::First)?;
    let mut ledger = Ledger::default();
    duplicates.account(Event::DuplicateDocuments, &mut ledger);
    emptying::write(run, files, &duplicates, &ledger, out)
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
    /// The text before the first document that starts here. None if no document starts here.
    first: Option<Vec<u8>>,
    hashes: Vec<u128>,
    /// The text of the document that is open at the shard's end.
    last: Vec<u8>,
}

/// Writes a hash for each document to a file at `path`, and opens that.
fn hash_documents(
    run: &Run,
    workers: usize,
    files: &[PathBuf],
    path: &std::path::Path,
) -> Result<Container> {
    run.progress.step("hashing", shards::tokens(files)?, Measure::Tokens);
    let hash = |_: &mut (), shard: StoredShard| {
        let mut hashed = Hashed::default();
        let mut hasher = blake3::Hasher::new();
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
    let mut out = Writer::temporary(path, &run.scratch)?;
    let mut open = blake3::Hasher::new();
    out.begin::<u128>("hashes")?;
    let mut has_begun = false;
    run.ordered(
        workers,
        shards::read(files),
        || Ok(()),
        hash,
        |hashed| {
            if let Some(first) = &hashed.first {
                if std::mem::replace(&mut has_begun, true) {
                    out.append(&[finish(open.update(first))])?;
                }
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
