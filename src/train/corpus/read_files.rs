//! The stage that reads a corpus's files. Each file is tokenized once for each way of reading it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};

use super::documents::Unit;
use super::file::CorpusFile;
use super::pass::{CorpusSettings, RecordPass, Tagger};
use super::portions::{Portion, ReadPortions};
use super::ranges::{self, RangedFile};
use super::records::RecordFile;
use super::sample::Sample;
use crate::annotator::Annotator;
use crate::input::corpus::{CHUNK, Limits};
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result, Shortage};
use crate::run::ledger::Ledger;
use crate::run::progress::Measure;
use crate::run::{Run, machine};
use crate::store::Container;
use crate::train::cache::Entry;

/// Raise it whenever the same file would give other records.
const RECORDS_VERSION: u32 = 5;
/// The most chunks and files that a sample is taken from.
const SAMPLE_CHUNKS: usize = 16;
const SAMPLE_FILES: usize = 512;

#[derive(Clone)]
pub struct ReadFiles {
    pub corpus: CorpusSettings,
    pub files: Vec<CorpusFile>,
    pub annotator: Option<Tagger>,
    /// It is there if this pass reads the records, and not the tokens.
    pub records: Option<RecordPass>,
    /// The files that the survey left out.
    pub skipped: Ledger,
    /// A length that no record passes, once that has been measured. All passes over a corpus share it.
    pub longest_record: Arc<AtomicUsize>,
}

impl ReadFiles {
    pub fn settings(&self) -> Value {
        self.records.as_ref().map_or_else(|| json!(self.corpus.reading), RecordPass::settings)
    }

    /// The same pass over other files.
    fn with_files(&self, files: Vec<CorpusFile>) -> Self {
        Self {
            corpus: self.corpus.clone(),
            files,
            annotator: self.annotator.clone(),
            records: self.records.clone(),
            skipped: Ledger::default(),
            longest_record: self.longest_record.clone(),
        }
    }

    /// The pass over the same files that reads their records.
    pub fn for_records(&self, pass: RecordPass, cache: &Path) -> Self {
        let settings = pass.settings();
        let with_records = |file: &CorpusFile| {
            let keys = [&*file.output.key];
            file.with_output(Entry::new(cache, "records", RECORDS_VERSION, &settings, &keys))
        };
        let mut read = self.with_files(self.files.iter().map(with_records).collect());
        read.records = Some(pass);
        // Only sentences need the annotator to be told apart.
        read.annotator.take_if(|_| self.corpus.reading.document != Some(Unit::Sentence));
        read
    }

    /// The outputs of a pass over the records. Where a document is a file, its name starts from the folder that all
    /// the files, or all the addresses, are in.
    pub fn record_files(&self) -> Vec<RecordFile> {
        let names = Vec::from_iter(self.files.iter().map(|file| PathBuf::from(file.full_name())));
        let local_folder = shared_folder(names.iter().filter(|name| name.is_absolute()).collect());
        let remote_folder = shared_folder(names.iter().filter(|name| name.is_relative()).collect());
        let record_file = |(file, name): (&CorpusFile, &PathBuf)| {
            let folder = if name.is_absolute() { local_folder } else { remote_folder };
            let name = name.strip_prefix(folder).unwrap_or(name);
            let name =
                if file.may_be_a_document { name.display().to_string() } else { String::new() };
            RecordFile { path: file.output.path.clone(), name }
        };
        self.files.iter().zip(&names).map(record_file).collect()
    }

    /// The files that are not in the cache, largest first, and each content once.
    pub fn pending(&self) -> Vec<&CorpusFile> {
        let mut pending = Vec::from_iter(self.files.iter().filter(|file| !file.output.exists()));
        pending.sort_by_key(|&file| (std::cmp::Reverse(file.bytes()), &file.output.key));
        pending.dedup_by_key(|file| &file.output.key);
        pending
    }

    pub fn need(&self) -> Need {
        let decoder = self.pending().iter().map(|file| file.memory).max().unwrap_or(0);
        // Short records grow more on their way to the cache than their tokens do.
        let reading = Limits::WORKER_MEMORY * if self.records.is_some() { 2 } else { 1 };
        let long_records = (self.held() - Limits::USUALLY_HELD) * self.corpus.reading.expansion();
        // The open record grows to its excerpt, and is then copied as JSON.
        let open_record = self.records.as_ref().map_or(0, |pass| 3 * pass.excerpt);
        let mut need =
            Need { fixed: decoder + open_record + 2 * MIB, per_worker: reading + long_records };
        if let Some(Ok(file)) = self.annotator.as_ref().map(|tagger| tagger.path.metadata()) {
            need.fixed += file.len() as usize;
            need.per_worker += Annotator::WORKER_MEMORY;
        }
        need
    }

    /// The most bytes of a file that a worker is known to have to hold.
    fn held(&self) -> usize {
        Limits::next_size(self.longest_record.load(Relaxed)).max(Limits::USUALLY_HELD)
    }

    /// Reads the pending files, so that [`Self::need`] covers their longest record.
    pub fn measure_records(&self, run: &Run, scratch: &Path) -> Result<()> {
        let reading = self.corpus.reading();
        for file in self.pending() {
            let longest = file.longest_record(run, &reading, scratch.into())?;
            self.longest_record.fetch_max(longest, Relaxed);
        }
        Ok(())
    }

    /// A record that is too long for one of many workers is read by fewer. If it is too long for one, the
    /// refusal names a budget for the longest of all.
    pub fn run(&self, run: &Run) -> Result<()> {
        loop {
            let held = self.held();
            let error = match self.read_pending(run) {
                Err(error) if error.shortage() == Some(Shortage::LongRecord) => error,
                outcome => return outcome,
            };
            machine::release_memory();
            self.measure_records(run, &run.scratch)?;
            // Stray quotes can make a table's row longer than it was measured.
            self.longest_record.fetch_max(held, Relaxed);
            let at_record = |refusal: Error| {
                refusal.at(error.path().unwrap_or(Path::new("")), error.line_number().unwrap_or(1))
            };
            let least = self.need().least();
            run.budget.require(least, "for the long record here").map_err(at_record)?;
        }
    }

    /// Large files are cut into ranges, where they can be.
    fn read_pending(&self, run: &Run) -> Result<()> {
        let pending = self.pending();
        run.progress.step("reading", pending.iter().map(|it| it.bytes()).sum(), Measure::Bytes);
        let reader = ReadPortions {
            corpus: Cow::Borrowed(&self.corpus),
            annotator: self.annotator.clone(),
            records: self.records.clone(),
            need: self.need(),
            held: self.held(),
            portions: Vec::new(),
        };
        let (large, others): (Vec<_>, Vec<_>) = pending
            .into_iter()
            .partition(|file| self.records.is_none() && ranges::is_worth_cutting(file));
        let ranged = RangedFile::cut(run, &self.corpus, &large, reader.need)?;
        let of_ranged = ranged.iter().map(|file| file.pending_portions(run));
        let of_others = others.into_iter().map(|file| vec![Portion::whole(file)]);
        match reader.hand_out(run, of_ranged.chain(of_others).collect()) {
            Ok(()) => ranged.iter().try_for_each(|file| file.finish(run)),
            Err(error) => Err(ranged.iter().fold(error, |error, file| file.explain(run, error))),
        }
    }

    /// The starts of files from all over the corpus, as far as they can be read.
    pub fn sample(&self, run: &Run, scratch: &Path) -> Sample {
        let chunks = (run.budget.usable() / (2 * Limits::WORKER_MEMORY)).clamp(1, SAMPLE_CHUNKS);
        let chunks_per_file = chunks.div_ceil(self.files.len());
        let limits =
            Limits { scratch: scratch.into(), held: Limits::USUALLY_HELD, ..Limits::unbounded(1) };
        let reading = self.corpus.reading();
        let mut shuffled = Vec::from_iter(&self.files);
        shuffled.sort_by_key(|file| &file.output.key);

        let mut sample = Sample::default();
        let mut text_bytes = 0;
        let mut file_bytes = 0;
        for file in
            shuffled.into_iter().filter(|file| file.memory < run.budget.usable()).take(SAMPLE_FILES)
        {
            if let Ok((own, bytes)) = file.sample(&reading, chunks_per_file, limits.clone()) {
                sample = sample.with(&own, 1.0);
                text_bytes += bytes;
                file_bytes += file.bytes();
            }
            if text_bytes as usize >= chunks * CHUNK {
                break;
            }
        }
        let all_bytes: u64 = self.files.iter().map(CorpusFile::bytes).sum();
        Sample::default().with(&sample, all_bytes as f64 / file_bytes.max(1) as f64)
    }

    /// What was read and skipped, once every file is in the cache. Too much that is bad is an error, and so is a
    /// field that no record has.
    pub fn ledger(&self) -> Result<Ledger> {
        let mut ledger = self.skipped.clone();
        for file in &self.files {
            ledger.merge(Container::open(&file.output.path)?.meta::<Ledger>()?.in_file(&file.name));
        }
        ledger.check_records(self.corpus.max_bad_share)?;
        self.corpus.check_losses(&ledger)?;
        ledger.check_fields(|_| true).map_err(|error| self.corpus.name_in(error))?;
        ledger.named_fields.clear();
        Ok(ledger)
    }
}

/// The deepest folder that holds all these files.
fn shared_folder(files: Vec<&PathBuf>) -> &Path {
    let holds_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
    let first = files.first().copied();
    first.and_then(|file| file.ancestors().skip(1).find(holds_all)).unwrap_or(Path::new(""))
}
