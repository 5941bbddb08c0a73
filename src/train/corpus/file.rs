//! One file of a corpus.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::applicable::FileTraits;
use super::documents::{Reading, Unit};
use super::sample::Sample;
use super::{records, tokenizing};
use crate::input::checksum::blake3_of_start;
use crate::input::corpus::{Boundary, Chunks, Format, Limits};
use crate::input::files::{Found, How};
use crate::input::records::partitions;
use crate::input::stream::Storage;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::run::progress::Silent;
use crate::store::{Checkpoint, Parts, Writer};
use crate::train::cache::{self, Entry, Inventory, Snapshot, Stamp, Watch};

/// Raise it whenever the same file would give other shards.
const VERSION: u32 = 7;
/// The entries of a smaller file are not synced. Waiting for the disk would take far longer than making
/// them again, if a power cut should damage them.
const WORTH_A_SYNC: u64 = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct CorpusFile {
    file: Found,
    /// Its path, or the address that it came from.
    pub name: PathBuf,
    /// Where its shards go, or its records.
    pub output: Entry,
    /// None for an address that has not been downloaded.
    snapshot: Option<Snapshot>,
    /// Whether it is read only up to the last whole record of its snapshot.
    is_log: bool,
    /// Whether it, or a member of it, can be one document, whose id is then its name.
    pub may_be_a_document: bool,
    /// The memory that decompressing or converting it takes.
    pub memory: usize,
    /// How it is stored, if it can be read in ranges.
    pub storage: Option<Storage>,
    /// For a large file, the note in the cache that tells of the last ranges that were read under its name.
    pub last_ranges: Option<PathBuf>,
}

/// One of the ranges that a large file is tokenized in, each into a part of the file's shards.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FileRange {
    pub part: usize,
    /// None stands for the file's start, or its end.
    pub ends: [Option<Boundary>; 2],
}

/// A file that has been found, and not yet opened.
pub struct Listed {
    file: Found,
    url: Option<String>,
    pub stamp: Option<Stamp>,
}

/// What the survey of a corpus's files works with.
pub struct Surveyor<'a> {
    pub run: &'a Run,
    pub reading: &'a Reading,
    /// The cache key or the hash of the corpus's annotator.
    pub tagger_key: Option<&'a str>,
    pub inventory: &'a Inventory,
    pub cache: &'a Path,
    pub scratch: &'a Path,
}

impl Listed {
    pub fn new(file: Found, url: Option<String>) -> Result<Self> {
        let stamp = match Stamp::of(&file.path) {
            Err(error) if file.how == How::Named && url.is_none() => return Err(error),
            // What a folder holds need not be a file. It is then skipped and counted.
            stamp => stamp.ok(),
        };
        Ok(Self { file, url, stamp })
    }
}

impl Surveyor<'_> {
    /// Looks at the start of a file, and hashes it. None for a file that is skipped.
    pub fn survey(
        &self,
        listed: Listed,
        ledger: &mut Ledger,
    ) -> Result<Option<(CorpusFile, FileTraits)>> {
        let Listed { file, url, stamp } = listed;
        let name = url.clone().map_or(file.path.clone(), PathBuf::from);
        let mut snapshot = None;
        let mut is_log = false;
        let mut memory = 0;
        let mut storage = None;
        let mut format = None;
        let mut may_be_a_document = true;
        let mut traits = FileTraits::ANY;
        let awaits_download = url.is_some() && stamp.is_none();
        if !awaits_download {
            let mut skipped = Ledger::default();
            let limits = Limits::to_look(self.scratch.into());
            let opened = self.reading.open(&file, limits, &mut skipped);
            skipped.events.values_mut().for_each(|entry| entry.file.clear());
            ledger.merge(skipped.in_file(&name));
            let Some(chunks) = opened.map_err(|error| error.rename(&file.path, &name))? else {
                return Ok(None);
            };
            let is_bare = chunks.is_bare_text();
            memory = chunks.memory;
            storage = chunks.storage();
            format = chunks.origin().map(|origin| origin.description.format);
            may_be_a_document =
                chunks.origin().is_none_or(|origin| self.reading.unit(origin) == Unit::File);
            traits = FileTraits::of(&chunks);
            drop(chunks);

            let stamp = stamp.ok_or_else(|| cache::changed(&file.path))?;
            let taken = self.inventory.snapshot(self.run, &file.path, stamp)?;
            is_log = is_bare && taken.is_growing;
            if is_log {
                storage = None;
                let detail = format!("in its first {} bytes", taken.stamp.bytes);
                ledger.record_file(Event::GrowingFiles, &name, &detail);
            }
            snapshot = Some(taken);
        }
        // The path has a say in how a file is read, and the folders above Parquet give it fields.
        let by_path = json!([format, Format::hinted_by(&file.path), partitions(&file.path)]);
        let settings = json!([self.reading, by_path, is_log]);
        let content = snapshot.as_ref().map(|snapshot| &*snapshot.blake3).or(url.as_deref());
        let keys = Vec::from_iter(content.into_iter().chain(self.tagger_key));
        let output = Entry::new(self.cache, "shards", VERSION, &settings, &keys);
        let is_large = storage.is_some() && stamp.is_some_and(|stamp| stamp.bytes >= WORTH_A_SYNC);
        let last_ranges = is_large.then(|| {
            let path = std::path::absolute(&file.path).unwrap_or_default();
            let keys = [&*path.to_string_lossy(), self.tagger_key.unwrap_or_default()];
            Entry::new(self.cache, "ranges", VERSION, &settings, &keys).path
        });
        Ok(Some((
            CorpusFile {
                name,
                file,
                output,
                snapshot,
                is_log,
                may_be_a_document,
                memory,
                storage,
                last_ranges,
            },
            traits,
        )))
    }
}

impl CorpusFile {
    pub fn bytes(&self) -> u64 {
        self.snapshot.as_ref().map_or(0, |snapshot| snapshot.stamp.bytes)
    }

    /// The hash of its content, which is empty for an address that has not been downloaded.
    pub fn hash(&self) -> &str {
        self.snapshot.as_ref().map_or("", |snapshot| &snapshot.blake3)
    }

    /// Its absolute path, or its address.
    pub fn full_name(&self) -> String {
        let absolute = std::path::absolute(&self.name).ok().filter(|_| self.name == self.file.path);
        absolute.as_ref().unwrap_or(&self.name).display().to_string()
    }

    /// Whether its first bytes, so many, have this hash.
    pub fn starts_with(&self, run: &Run, bytes: u64, blake3: &str) -> bool {
        let run = Run { progress: Arc::new(Silent), ..run.clone() };
        bytes <= self.bytes()
            && blake3_of_start(&run, &self.file.path, bytes).is_ok_and(|hash| hash == blake3)
    }

    /// The same file, with another output.
    pub fn with_output(&self, output: Entry) -> Self {
        Self { output, ..self.clone() }
    }

    pub fn open(&self, reading: &Reading, limits: Limits) -> Result<Chunks> {
        let limits = Limits { log_bytes: self.is_log.then(|| self.bytes()), ..limits };
        reading
            .open(&self.file, limits, &mut Ledger::default())?
            .ok_or_else(|| cache::changed(&self.file.path))
    }

    /// See [`Sample::of_file`].
    pub fn sample(
        &self,
        reading: &Reading,
        chunks: usize,
        limits: Limits,
    ) -> Result<(Sample, u64)> {
        Sample::of_file(reading, self.open(reading, limits)?, chunks, self.bytes())
    }

    /// A length that none of its records passes.
    pub fn longest_record(&self, run: &Run, reading: &Reading, scratch: PathBuf) -> Result<usize> {
        let measured = self.open(reading, Limits::to_look(scratch))?.longest_record(run);
        measured.map_err(|error| error.rename(&self.file.path, &self.name))
    }

    pub fn stamp(&self) -> Option<Stamp> {
        self.snapshot.as_ref().map(|snapshot| snapshot.stamp)
    }

    pub fn watch(&self) -> Option<Watch<'_>> {
        self.snapshot.as_ref().map(|snapshot| snapshot.watch(&self.file.path))
    }

    /// Writes the tokens of one range. The caller has to see that the file does not change.
    pub fn read_range(
        &self,
        run: &Run,
        reading: &Reading,
        range: FileRange,
        limits: Limits,
        check_tagger: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<()> {
        let parts = Parts::of(&self.output.path);
        let saved = parts.path(range.part).with_extension("checkpoint");
        let write = || {
            let workers = limits.allowance.threads;
            let chunks = self.open(reading, limits)?.between(range.ends)?;
            let writer = || parts.writer(run, range.part);
            let checkpoint = Checkpoint::new(run, &saved);
            let (out, state) = tokenizing::write(
                run,
                workers,
                (chunks, check_tagger),
                reading,
                writer,
                checkpoint,
            )?;
            out.finish("shards", &state)
        };
        write().map_err(|error| error.rename(&self.file.path, &self.name))?;
        Checkpoint::discard(&saved);
        Ok(())
    }

    /// Writes its tokens, or with an `excerpt` its records. `check_tagger` fails if the annotator's file has changed.
    pub fn read(
        &self,
        run: &Run,
        reading: &Reading,
        excerpt: Option<usize>,
        limits: Limits,
        check_tagger: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<()> {
        let path = &self.file.path;
        let watch = self.watch();
        let workers = limits.allowance.threads;
        let chunks = self.open(reading, limits)?;
        let is_intact = || {
            if let Some((snapshot, watch)) = self.snapshot.as_ref().zip(watch.as_ref())
                && !(self.is_log && snapshot.has_grown(run, path))
            {
                watch.check(run)?;
            }
            check_tagger()
        };
        let create = if self.bytes() < WORTH_A_SYNC { Writer::temporary } else { Writer::create };
        let writer = || create(&self.output.path, &run.scratch);
        let saved = self.output.checkpoint();
        let written = match excerpt {
            Some(excerpt) => {
                let last_check = std::iter::once_with(is_intact).filter_map(Result::err).map(Err);
                records::write(
                    run,
                    workers,
                    chunks.chain(last_check),
                    (reading, excerpt),
                    writer()?,
                )
            }
            None => {
                let checkpoint = Checkpoint::new(run, &saved);
                tokenizing::write(run, workers, (chunks, is_intact), reading, writer, checkpoint)
                    .and_then(|(out, state)| out.finish("shards", &state.into_ledger()))
            }
        };
        written.map_err(|error| error.rename(path, &self.name))?;
        Checkpoint::discard(&saved);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Container;

    fn surveyed(run: &Run, path: &Path, inventory: &Inventory) -> CorpusFile {
        let surveyor = Surveyor {
            run,
            reading: &Reading::default(),
            tagger_key: None,
            inventory,
            cache: &run.scratch,
            scratch: &run.scratch,
        };
        let listed = Listed::new(Found { path: path.into(), how: How::Named }, None).unwrap();
        surveyor.survey(listed, &mut Ledger::default()).unwrap().unwrap().0
    }

    fn tokenize(run: &Run, file: &CorpusFile) -> Result<()> {
        file.read(run, &Reading::default(), None, Limits::unbounded(1), &|| Ok(()))
    }

    #[test]
    fn only_an_append_may_come_between_the_survey_and_the_reading() {
        let (run, folder) = crate::run::for_test(1, "1G");
        let path = folder.path().join("log");
        let read = |inventory: &Inventory, then: &str| {
            let file = surveyed(&run, &path, inventory);
            std::fs::write(&path, then).unwrap();
            tokenize(&run, &file).map(|()| {
                Container::open(&file.output.path).unwrap().meta::<Ledger>().unwrap().documents
            })
        };
        for (later, is_append) in
            [("one\ntwo\nthree\nfour\n", true), ("ONE\ntwo\nthree\n", false), ("one\n", false)]
        {
            let inventory = Inventory::default();
            std::fs::write(&path, "one\ntwo\nthr").unwrap();
            assert!(read(&inventory, later).unwrap_err().problem().contains("changed"));
            assert_eq!(inventory.find_logs(&run, &path), is_append);
            if is_append {
                assert_eq!(read(&inventory, later).unwrap(), 2);
                assert!(
                    read(&inventory, "1\ntwo\nthree\nfour\n").is_err()
                        && !inventory.find_logs(&run, &path)
                );
            }
        }
    }

    #[test]
    fn nothing_is_cached_from_a_file_that_was_overwritten_and_given_its_time_back() {
        let (run, folder) = crate::run::for_test(1, "1G");
        let path = folder.path().join("text");
        let overwrite = |text: &str, time| {
            std::fs::write(&path, text).unwrap();
            std::fs::File::open(&path).unwrap().set_modified(time).unwrap();
        };
        let time = std::time::SystemTime::now();
        overwrite("one", time);
        let file = surveyed(&run, &path, &Inventory::default());
        overwrite("two", time);
        assert!(tokenize(&run, &file).unwrap_err().problem().contains("changed"));
        assert!(!file.output.exists());
        overwrite("one", time);
        assert!(tokenize(&run, &file).is_ok() && file.output.exists());
    }
}
