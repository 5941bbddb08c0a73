//! The stage that reads a corpus's files. Each file is tokenized once for each way of reading it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::documents::{Reading, Unit};
use super::file::CorpusFile;
use super::records::RecordFile;
use super::sample::Sample;
use crate::annotator::Annotator;
use crate::input::corpus::{CHUNK, Labelling, Limits};
use crate::input::stream::Allowance;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, ErrorKind, Result, Shortage};
use crate::run::ledger::Ledger;
use crate::run::progress::Measure;
use crate::run::{Run, machine};
use crate::store::Container;
use crate::train::cache::{Entry, Snapshot};

/// Raise it whenever the same file would give other records.
const RECORDS_VERSION: u32 = 4;
/// The most chunks and files that a sample is taken from.
const SAMPLE_CHUNKS: usize = 16;
const SAMPLE_FILES: usize = 512;
/// A cluster reads files in batches of at least this size, and in at most about this many batches.
const BATCH_BYTES: u64 = 256 << 10;
const MAX_BATCHES: u64 = 1024;

#[derive(Clone, Serialize, Deserialize)]
pub struct ReadFiles {
    pub corpus: CorpusSettings,
    pub files: Vec<CorpusFile>,
    pub annotator: Option<Tagger>,
    /// It is there if this pass reads the records, and not the tokens.
    pub records: Option<RecordPass>,
    /// The files that the survey left out.
    pub skipped: Ledger,
    /// A length that no record passes, once that has been measured. All passes over a corpus share it.
    #[serde(skip)]
    pub longest_record: Arc<AtomicUsize>,
}

/// What all passes over one corpus have in common.
#[derive(Clone, Serialize, Deserialize)]
pub struct CorpusSettings {
    pub name: String,
    /// Its serialized form has only what changes the tokens, so the next two fields have the rest.
    pub reading: Reading,
    pub labelling: Labelling,
    pub has_annotator: bool,
    pub max_bad_share: f64,
    /// Whether the output folder has a release, which a damaged corpus would replace.
    pub replaces_release: bool,
}

/// What a pass over the records takes from each.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecordPass {
    #[serde(flatten)]
    pub labelling: Labelling,
    pub excerpt: usize,
}

/// The file that a corpus is tagged with, which an earlier stage may still have to write.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tagger {
    pub path: PathBuf,
    /// Its key in the cache, or the hash of its content.
    pub key: String,
    /// It is there if the file is the user's, and not a stage's.
    pub snapshot: Option<Snapshot>,
}

impl RecordPass {
    fn settings(&self) -> Value {
        let mut settings = json!(self);
        settings["where"] = json!(self.labelling.shown_conditions());
        settings
    }
}

impl CorpusSettings {
    fn reading(&self) -> Reading {
        let mut reading = Reading { accepts_untagged: self.has_annotator, ..self.reading.clone() };
        reading.options.labelling = self.labelling.clone();
        reading
    }

    /// Says that an error is this corpus's.
    pub fn name_in(&self, error: Error) -> Error {
        error.about(format_args!("[corpus.{}]", self.name))
    }

    /// A corpus that was whole for the last release and is not now has failed a gate.
    pub fn check_losses(&self, ledger: &Ledger) -> Result<()> {
        ledger.check_losses(self.max_bad_share).map_err(|error| {
            let (kind, accept) = match self.replaces_release {
                true => (ErrorKind::Gate, " --accept-changes"),
                false => (ErrorKind::Data, ""),
            };
            let flags = format!("--set corpus.{}.max_bad_share=1{accept}", self.name);
            let remedy = format!("copy the text again, or build without it with {flags}");
            self.name_in(error).of_kind(kind).remedy(remedy)
        })
    }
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

    /// The pending files, cut into passes that can run side by side.
    pub fn batches(&self) -> Vec<Self> {
        let pending = self.pending();
        let all_bytes: u64 = pending.iter().map(|file| file.bytes()).sum();
        let least_bytes = BATCH_BYTES.max(all_bytes / MAX_BATCHES);
        let mut batches = Vec::new();
        let mut bytes = least_bytes;
        for file in pending {
            if bytes >= least_bytes {
                batches.push(self.with_files(Vec::new()));
                bytes = 0;
            }
            batches.last_mut().expect("one is open").files.push(file.clone());
            bytes += file.bytes();
        }
        batches
    }

    pub fn need(&self) -> Need {
        let decoder = self.pending().iter().map(|file| file.memory).max().unwrap_or(0);
        // Short records grow more on their way to the cache than their tokens do.
        let reading = Limits::WORKER_MEMORY * if self.records.is_some() { 2 } else { 1 };
        let long_records = (self.held() - Limits::USUALLY_HELD) * self.corpus.reading.expansion();
        let mut need = Need { fixed: decoder + 2 * MIB, per_worker: reading + long_records };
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

    /// Several files are read at once, each in a lane of its own, which keeps the cores busy while they are
    /// decompressed. A file that would outlast the others gets all the threads to itself.
    fn read_pending(&self, run: &Run) -> Result<()> {
        let pending = self.pending();
        let need = self.need();
        let mut bytes_left: u64 = pending.iter().map(|file| file.bytes()).sum();
        run.progress.step("reading", bytes_left, Measure::Bytes);
        let task = "to read the corpus";
        let workers = run.workers(need, task)?;
        let lanes = run.workers(Need { fixed: 0, per_worker: need.least() }, task)?;

        let tagger = self.annotator.as_ref();
        let mut reading = self.corpus.reading();
        reading.annotator = tagger.map(|tagger| Annotator::open(&tagger.path)).transpose()?;
        reading.options.labelling =
            self.records.as_ref().map(|pass| pass.labelling.clone()).unwrap_or_default();
        let excerpt = self.records.as_ref().map(|pass| pass.excerpt);
        let watch = tagger.and_then(|tagger| Some(tagger.snapshot.as_ref()?.watch(&tagger.path)));
        let check_tagger = || watch.as_ref().map_or(Ok(()), |watch| watch.check(run));
        let read = |file: &CorpusFile, lanes: usize, threads: usize| {
            // What is to spare goes half to decompression, and half to long records.
            let needed = threads * need.per_worker + need.fixed;
            let spare = (run.budget.usable() / lanes).saturating_sub(needed) / 2;
            let limits = Limits {
                allowance: Allowance { memory: file.memory + spare, threads },
                held: self.held() + spare / threads / reading.expansion(),
                scratch: run.scratch.clone(),
                ..Limits::unbounded(threads)
            };
            file.read(run, &reading, excerpt, limits, &check_tagger)
        };

        let mut files = pending.into_iter().peekable();
        while let Some(file) = files
            .next_if(|file| 2 * file.bytes() * workers as u64 > 3 * bytes_left || lanes < workers)
        {
            read(file, 1, workers)?;
            bytes_left -= file.bytes();
        }
        let queue = Mutex::new(files);
        let next = || queue.lock().expect("no worker panicked").next();
        (0..lanes).into_par_iter().try_for_each(|_| {
            let outcome = std::iter::from_fn(next).try_for_each(|file| read(file, lanes, 1));
            // A failure ends the other lanes too.
            outcome.inspect_err(|_| std::iter::from_fn(next).for_each(drop))
        })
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
