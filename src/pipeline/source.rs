//! One file of a corpus.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cache::Entry;
use super::inventory::Inventory;
use super::snapshot::{self, Snapshot, Stamp};
use crate::input::corpus::{Chunks, Format, Limits};
use crate::input::files::{Found, How};
use crate::release::Out;
use crate::release::manifest::InputRecord;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::store::{Checkpoint, Writer};
use crate::train::corpus::applicable::FileTraits;
use crate::train::corpus::documents::Reading;
use crate::train::corpus::sample::Sample;
use crate::train::corpus::{records, tokenizing};

/// Raise it whenever the same file would give other shards.
const VERSION: u32 = 4;
/// The entries of a smaller file are not synced. Waiting for the disk would take far longer than making
/// them again, if a power cut should damage them.
const WORTH_A_SYNC: u64 = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct CorpusFile {
    file: Found,
    /// Its path, or the address that it came from.
    pub name: PathBuf,
    /// Its shards, or its records.
    pub shards: Entry,
    /// None for an address that has not been downloaded.
    snapshot: Option<Snapshot>,
    /// Whether it is read only up to the last whole record of its snapshot.
    is_log: bool,
    /// What decompressing it takes.
    pub memory: usize,
}

/// A file that has been found, and not yet opened.
pub struct Listed {
    file: Found,
    url: Option<String>,
    pub stamp: Option<Stamp>,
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

    /// `tagger` is the key of the corpus's annotator. None for a file that is skipped.
    pub fn survey(
        self,
        run: &Run,
        (reading, tagger): (&Reading, Option<&str>),
        (out, inventory): (&Out, &Inventory),
        ledger: &mut Ledger,
    ) -> Result<Option<(CorpusFile, FileTraits)>> {
        let Self { file, url, stamp } = self;
        let name = url.clone().map_or(file.path.clone(), PathBuf::from);
        let (mut snapshot, mut is_log, mut memory, mut traits) = (None, false, 0, FileTraits::ANY);
        if url.is_none() || stamp.is_some() {
            let mut skipped = Ledger::default();
            let opened =
                reading.open(&file, Limits::to_look(out.scratch_or_temporary()), &mut skipped);
            skipped.events.values_mut().for_each(|entry| entry.file.clear());
            ledger.merge(skipped.in_file(&name));
            let Some(chunks) = opened.map_err(|error| error.rename(&file.path, &name))? else {
                return Ok(None);
            };
            let is_bare = chunks.is_bare_text();
            (memory, traits) = (chunks.memory, FileTraits::of(&chunks));
            drop(chunks);
            let taken = inventory.snapshot(
                run,
                &file.path,
                stamp.ok_or_else(|| snapshot::changed(&file.path))?,
            )?;
            is_log = is_bare && taken.is_growing;
            if is_log {
                ledger.record_file(
                    Event::GrowingFiles,
                    &name,
                    &format!("in its first {} bytes", taken.stamp.bytes),
                );
            }
            snapshot = Some(taken);
        }
        let settings = json!([reading, Format::hinted_by(&file.path), is_log]);
        let content = snapshot.as_ref().map(|it| &*it.blake3).or(url.as_deref());
        let keys = Vec::from_iter(content.into_iter().chain(tagger));
        let shards = Entry::new(&out.cache(), "shards", VERSION, &settings, &keys);
        Ok(Some((CorpusFile { name, file, shards, snapshot, is_log, memory }, traits)))
    }
}

impl CorpusFile {
    pub fn bytes(&self) -> u64 {
        self.snapshot.as_ref().map_or(0, |snapshot| snapshot.stamp.bytes)
    }

    pub fn record(&self) -> InputRecord {
        let absolute = std::path::absolute(&self.name).ok().filter(|_| self.name == self.file.path);
        InputRecord {
            path: absolute.as_ref().unwrap_or(&self.name).display().to_string(),
            bytes: self.bytes(),
            blake3: self.snapshot.as_ref().map(|it| it.blake3.clone()).unwrap_or_default(),
        }
    }

    fn open(&self, reading: &Reading, limits: Limits) -> Result<Chunks> {
        let limits = Limits { log_bytes: self.is_log.then(|| self.bytes()), ..limits };
        reading
            .open(&self.file, limits, &mut Ledger::default())?
            .ok_or_else(|| snapshot::changed(&self.file.path))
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

    /// With `excerpt`, it writes the records. `check_tagger` fails if the annotator's file has changed.
    pub fn tokenize(
        &self,
        run: &Run,
        (reading, excerpt): (&Reading, Option<usize>),
        limits: Limits,
        check_tagger: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<()> {
        let watch = self.snapshot.as_ref().map(|snapshot| snapshot.watch(&self.file.path));
        let (workers, chunks) = (limits.allowance.threads, self.open(reading, limits)?);
        let is_intact = || match self.snapshot.as_ref().zip(watch.as_ref()) {
            Some((snapshot, _)) if self.is_log && snapshot.has_grown(run, &self.file.path) => {
                check_tagger()
            }
            Some((_, watch)) => watch.check(run).and_then(|()| check_tagger()),
            None => check_tagger(),
        };
        let create = if self.bytes() < WORTH_A_SYNC { Writer::temporary } else { Writer::create };
        let writer = || create(&self.shards.path, &run.scratch);
        let saved = self.shards.checkpoint();
        let written = match excerpt {
            Some(excerpt) => {
                let chunks =
                    chunks.chain(std::iter::once_with(is_intact).filter_map(Result::err).map(Err));
                records::write(run, workers, chunks, (reading, excerpt), writer()?)
            }
            None => tokenizing::write(
                run,
                workers,
                (chunks, is_intact),
                reading,
                writer,
                Checkpoint::new(run, &saved),
            ),
        };
        written
            .map(|()| Checkpoint::discard(&saved))
            .map_err(|error| error.rename(&self.file.path, &self.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Container;

    #[test]
    fn only_an_append_may_come_between_the_survey_and_the_reading() {
        let (run, folder) = crate::run::for_test(1, "1G");
        let (out, path, reading) =
            (Out { root: folder.path().into() }, folder.path().join("log"), Reading::default());
        std::fs::create_dir(out.cache()).unwrap();
        let read = |inventory: &Inventory, then: &str| {
            let listed = Listed::new(Found { path: path.clone(), how: How::Named }, None).unwrap();
            let source = listed
                .survey(&run, (&reading, None), (&out, inventory), &mut Ledger::default())
                .unwrap()
                .unwrap()
                .0;
            std::fs::write(&path, then).unwrap();
            let tokenized =
                source.tokenize(&run, (&reading, None), Limits::unbounded(1), &|| Ok(()));
            tokenized.map(|()| {
                Container::open(&source.shards.path).unwrap().meta::<Ledger>().unwrap().documents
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
        let (out, path) = (Out { root: folder.path().into() }, folder.path().join("text"));
        let reading = Reading::default();
        std::fs::create_dir(out.cache()).unwrap();
        let overwrite = |text: &str, time| {
            std::fs::write(&path, text).unwrap();
            std::fs::File::open(&path).unwrap().set_modified(time).unwrap();
        };
        let time = std::time::SystemTime::now();
        overwrite("one", time);
        let listed = Listed::new(Found { path: path.clone(), how: How::Named }, None).unwrap();
        let surveyed = listed.survey(
            &run,
            (&reading, None),
            (&out, &Inventory::default()),
            &mut Ledger::default(),
        );
        let source = surveyed.unwrap().unwrap().0;
        let tokenize = || source.tokenize(&run, (&reading, None), Limits::unbounded(1), &|| Ok(()));
        overwrite("two", time);
        assert!(tokenize().unwrap_err().problem().contains("changed") && !source.shards.exists());
        overwrite("one", time);
        assert!(tokenize().is_ok() && source.shards.exists());
    }
}
