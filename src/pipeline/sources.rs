//! A corpus's files: hashed, and each tokenized once for each way of reading it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use serde_json::json;

use super::cache::Entry;
use super::config::CorpusConfig;
use crate::corpus::documents::Reading;
use crate::corpus::shards;
use crate::formats::corpus::{CHUNK, Chunks};
use crate::formats::files::{Found, How};
use crate::formats::stream::Stream;
use crate::release::Out;
use crate::release::manifest::{CorpusRecord, InputRecord};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, IoContext, Result};
use crate::run::ledger::Ledger;
use crate::run::progress::Measure;
use crate::store::{Container, Writer};

/// Raise it whenever the same file would give other shards.
const VERSION: u32 = 1;

pub struct Sources {
    pub name: String,
    pub reading: Reading,
    pub files: Vec<Source>,
    skipped: Ledger,
}

pub struct Source {
    pub path: PathBuf,
    pub shards: Entry,
    stamp: Stamp,
    blake3: String,
    /// What decompressing it takes.
    memory: usize,
}

/// What tells that a file has changed since it was hashed.
#[derive(PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).cannot("open", path)?;
        Ok(Self { bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}

impl Sources {
    pub fn survey(run: &Run, config: &CorpusConfig, out: &Out) -> Result<Self> {
        let (name, reading) = (config.name.clone(), config.reading.clone());
        // A corpus folder may hold the output folder, whose files are no part of the corpus.
        let own = Out::CONTENTS.map(|name| out.root.join(name).canonicalize().ok());
        let is_own = |file: &Found| {
            let path = (file.how != How::Named).then(|| file.path.canonicalize().ok()).flatten();
            path.is_some_and(|path| own.iter().flatten().any(|folder| path.starts_with(folder)))
        };
        let total =
            config.files.iter().filter_map(|file| file.path.metadata().ok()).map(|m| m.len()).sum();
        run.progress.step(&format!("hashing {name}"), total, Measure::Bytes);
        let survey = |_: &mut (), file: &Found| {
            let mut skipped = Ledger::default();
            Ok((Source::survey(run, file, &reading, out, &mut skipped)?, skipped))
        };
        let (mut files, mut skipped) = (Vec::new(), Ledger::default());
        let workers = (run.budget.usable() / (6 * MIB)).clamp(1, run.threads);
        let wanted = config.files.iter().filter(|file| !is_own(file)).map(Ok);
        run.ordered(
            workers,
            wanted,
            || Ok(()),
            survey,
            |(source, ledger)| {
                files.extend(source);
                skipped.merge(ledger);
                Ok(())
            },
        )?;
        Ok(Self { name, reading, files, skipped })
    }

    pub fn pending(&self) -> Vec<&Source> {
        let mut pending = Vec::from_iter(self.files.iter().filter(|file| !file.shards.exists()));
        pending.sort_by_key(|&file| (std::cmp::Reverse(file.stamp.bytes), &file.shards.key));
        pending.dedup_by_key(|file| &file.shards.key);
        pending
    }

    pub fn need(&self) -> Need {
        shards::need(self.pending().iter().map(|file| file.memory).max().unwrap_or(0))
    }

    /// Several files at once keep the cores busy while each is decompressed. A file that would
    /// outlast the others gets all the threads to itself.
    pub fn tokenize(&self, run: &Run) -> Result<()> {
        let (pending, need) = (self.pending(), self.need());
        let mut left: u64 = pending.iter().map(|file| file.stamp.bytes).sum();
        run.progress.step("reading", left, Measure::Bytes);
        let workers = run.workers(need, "to read the corpus")?;
        let lanes =
            run.workers(Need { fixed: 0, per_worker: need.least() }, "to read the corpus")?;
        let mut files = pending.into_iter().peekable();
        while let Some(file) = files
            .next_if(|file| 2 * file.stamp.bytes * workers as u64 > 3 * left || lanes < workers)
        {
            let spare = run.budget.usable() - workers * need.per_worker;
            file.tokenize(run, workers, spare, &self.reading)?;
            left -= file.stamp.bytes;
        }
        let (queue, spare) =
            (std::sync::Mutex::new(files), run.budget.usable() / lanes - need.per_worker);
        let next = || queue.lock().expect("no worker panicked").next();
        (0..lanes).into_par_iter().try_for_each(|_| {
            let outcome = std::iter::from_fn(next)
                .try_for_each(|file| file.tokenize(run, 1, spare, &self.reading));
            // A failure ends the other lanes too.
            outcome.inspect_err(|_| std::iter::from_fn(next).for_each(drop))
        })
    }

    /// Once every file is tokenized.
    pub fn record(&self) -> Result<CorpusRecord> {
        let mut ledger = self.skipped.clone();
        for file in &self.files {
            ledger.merge(Container::open(&file.shards.path)?.meta::<Ledger>()?.in_file(&file.path));
        }
        Ok(CorpusRecord { settings: json!(self.reading), inputs: self.inputs(), ledger })
    }

    pub fn inputs(&self) -> Vec<InputRecord> {
        let input = |file: &Source| InputRecord {
            path: std::path::absolute(&file.path)
                .as_ref()
                .unwrap_or(&file.path)
                .display()
                .to_string(),
            bytes: file.stamp.bytes,
            blake3: file.blake3.clone(),
        };
        self.files.iter().map(input).collect()
    }
}

impl Source {
    fn survey(
        run: &Run,
        file: &Found,
        reading: &Reading,
        out: &Out,
        skipped: &mut Ledger,
    ) -> Result<Option<Self>> {
        let path = file.path.clone();
        if file.how == How::Named && !path.is_file() {
            let remedy = "save it to a file first; a build reads its input twice";
            return Err(Error::usage("this is not a regular file").file(path).remedy(remedy));
        }
        let Some(text) = reading.open_found(file, skipped)? else { return Ok(None) };
        let (stamp, mut hasher) = (Stamp::of(&path)?, blake3::Hasher::new());
        let mut input = File::open(&path).cannot("open", &path)?;
        while hasher.count() < stamp.bytes {
            run.check()?;
            let before = hasher.count();
            hasher
                .update_reader(std::io::Read::take(&mut input, 16 << 20))
                .cannot("read", &path)?;
            run.progress.advance(hasher.count() - before);
            if hasher.count() == before {
                return Err(changed(&path));
            }
        }
        let blake3 = hasher.finalize().to_string();
        let shards = Entry::new(&out.cache(), "shards", VERSION, &json!(reading), &[&blake3]);
        Ok(Some(Self { path, shards, stamp, blake3, memory: text.stream.memory }))
    }

    fn tokenize(&self, run: &Run, workers: usize, spare: usize, reading: &Reading) -> Result<()> {
        let text = reading.open(Stream::open(&self.path, spare)?)?.text(&self.path)?;
        // Shards of a file that changed on the way must not be kept under its old hash.
        let unchanged = std::iter::once_with(|| match Stamp::of(&self.path) {
            Ok(stamp) if stamp == self.stamp => None,
            _ => Some(Err(changed(&self.path))),
        });
        let chunks = Chunks::new(text, CHUNK).chain(unchanged.flatten());
        let out = Writer::create(&self.shards.path, &run.scratch)?;
        shards::write(run, workers, chunks, reading, out).map_err(|error| error.file(&self.path))
    }
}

fn changed(path: &Path) -> Error {
    Error::data("the file changed while it was being read")
        .file(path)
        .remedy("build again once it is complete")
}
