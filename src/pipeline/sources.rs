//! A corpus's files: fetched, hashed, and each tokenized once for each way of reading it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::cache::Entry;
use super::config::{CorpusConfig, Input};
use super::inventory::Inventory;
use super::snapshot::Snapshot;
use super::source::{CorpusFile, Listed};
use crate::annotator::Annotator;
use crate::input::corpus::{CHUNK, Labelling, Limits};
use crate::input::files::{self, Found, How};
use crate::input::strays;
use crate::input::stream::Allowance;
use crate::release::Out;
use crate::release::manifest::CorpusRecord;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, ErrorKind, IoContext, Result, Shortage};
use crate::run::ledger::{Event, Ledger, MAX_BAD_SHARE};
use crate::run::progress::Measure;
use crate::run::{Run, machine};
use crate::store::{Container, Writer};
use crate::train::corpus::Corpus;
use crate::train::corpus::applicable::FileTraits;
use crate::train::corpus::census::Pruning;
use crate::train::corpus::documents::{Reading, Unit};
use crate::train::corpus::encode::{self, Gaps};
use crate::train::corpus::records::RecordFile;
use crate::train::corpus::sample::Sample;

/// Raise it whenever the same file would give other records.
const RECORDS_VERSION: u32 = 2;
/// What a thread takes to hash a file and look at its start.
const SURVEY_MEMORY: usize = 8 * MIB;
/// The most chunks and files that a sample is taken from.
const SAMPLE_CHUNKS: usize = 16;
const SAMPLE_FILES: usize = 512;

#[derive(Clone)]
pub struct Sources<'a> {
    pub config: &'a CorpusConfig,
    pub files: Vec<CorpusFile>,
    pub annotator: Option<Tagger>,
    /// Whether this is the pass that reads the records, and not the tokens.
    pub records: Option<RecordPass>,
    skipped: Ledger,
    /// Whether the output folder has a release, which a damaged corpus would replace.
    replaces_release: bool,
    /// A length that no record passes, once that has been measured. Both passes share it.
    longest_record: Arc<AtomicUsize>,
}

#[derive(Clone, Serialize)]
pub struct RecordPass {
    #[serde(flatten)]
    pub labelling: Labelling,
    pub excerpt: usize,
}

impl RecordPass {
    pub fn settings(&self) -> serde_json::Value {
        let mut settings = json!(self);
        settings["where"] = json!(self.labelling.shown_conditions());
        settings
    }
}

/// The file that a corpus is tagged with, which an earlier stage may still have to write.
#[derive(Clone)]
pub struct Tagger {
    pub path: PathBuf,
    /// Its key in the cache, or the hash of its content.
    pub key: String,
    /// Of a file of the user's.
    pub snapshot: Option<Snapshot>,
}

/// All the words of some files, read with the defaults and outside any build.
pub fn read_corpus(run: &Run, patterns: &[PathBuf]) -> Result<(Corpus, Ledger)> {
    let mut inputs = Vec::new();
    for pattern in patterns {
        inputs.extend(files::expand(Path::new(""), pattern)?.into_iter().map(Input::Local));
    }
    let (name, reading) = ("corpus".to_owned(), Reading::default());
    let config = CorpusConfig {
        files_as_written: None,
        name,
        files: Vec::new(),
        inputs,
        reading,
        annotator: None,
        selection: None,
        excerpt: 0,
        deduplicate: false,
        max_bad_share: MAX_BAD_SHARE,
    };
    let folder = run.temporary_folder()?;
    let (out, path) = (Out { root: folder.path().to_owned() }, folder.path().join("corpus"));
    std::fs::create_dir(out.cache()).cannot("create the folder", out.cache())?;
    let sources = Sources::survey(run, &config, None, (&out, &Inventory::default()), false)?;
    sources.tokenize(run)?;
    let shards = Vec::from_iter(sources.files.iter().map(|file| file.shards.path.clone()));
    let writer = Writer::temporary(&path, &run.scratch)?;
    encode::write(run, &shards, &config.reading.view, &Pruning::NONE, Gaps::Close, writer)?;
    Ok((Corpus::open(&path)?, sources.ledger()?))
}

impl<'a> Sources<'a> {
    /// Without `fetch`, nothing is downloaded or revalidated.
    pub fn survey(
        run: &Run,
        config: &'a CorpusConfig,
        annotator: Option<Tagger>,
        (out, inventory): (&Out, &Inventory),
        fetch: bool,
    ) -> Result<Self> {
        let (mut found, mut skipped) = (Vec::new(), Ledger::default());
        let replaces_release = out.current().exists();
        let of = |files, annotator, skipped| Self {
            config,
            files,
            annotator,
            records: None,
            skipped,
            replaces_release,
            longest_record: Arc::default(),
        };
        if let Some(files) = inventory.surveyed.get(&config.name).cloned() {
            return Ok(of(files, annotator, skipped));
        }
        // A corpus folder may hold the output folder, whose files are no part of the corpus.
        let own = Out::CONTENTS.map(|name| out.root.join(name).canonicalize().ok());
        let is_own = |path: PathBuf| {
            own.iter().flatten().any(|folder| path.starts_with(folder)) || Out::is_output(&path)
        };
        for input in &config.inputs {
            match input {
                Input::Local(file)
                    if file.how != How::Named && file.path.canonicalize().is_ok_and(is_own) => {}
                Input::Local(file) => found.push(Listed::new(file.clone(), None)?),
                Input::Remote(remote) => {
                    if let Some(why) =
                        fetch.then(|| remote.fetch(run, &out.cache())).transpose()?.flatten()
                    {
                        skipped.record_file(Event::StaleDownloads, Path::new(&remote.name()), &why);
                    }
                    let file = Found { path: remote.path(&out.cache()), how: How::Named };
                    found.push(Listed::new(file, Some(remote.name()))?);
                }
            }
        }
        let total = found.iter().filter_map(|file| Some(file.stamp?.bytes)).sum();
        run.progress.step(&format!("hashing {}", config.name), total, Measure::Bytes);
        let survey = |_: &mut (), file: Listed| {
            let mut skipped = Ledger::default();
            let reading = (&config.reading, annotator.as_ref().map(|it| &*it.key));
            Ok((file.survey(run, reading, (out, inventory), &mut skipped)?, skipped))
        };
        let workers = (run.budget.usable() / SURVEY_MEMORY).clamp(1, run.threads);
        let (mut files, mut traits) = (Vec::with_capacity(found.len()), FileTraits::default());
        run.ordered(
            workers,
            found.into_iter().map(Ok),
            || Ok(()),
            survey,
            |(surveyed, ledger)| {
                if let Some((source, own)) = surveyed {
                    files.push(source);
                    traits.add(own);
                }
                skipped.merge(ledger);
                Ok(())
            },
        )?;
        let sources = of(files, annotator, skipped);
        if sources.files.is_empty() {
            return Err(sources.why_empty());
        }
        traits.check(&config.reading.options).map_err(|error| sources.name_in(error))?;
        Ok(sources)
    }

    fn why_empty(&self) -> Error {
        let Some(first) = self.skipped.events.get(&Event::SkippedFiles) else {
            return self.name_in(Error::usage("it has no file but those that builds have written"));
        };
        self.check_losses(&self.skipped).err().unwrap_or_else(|| {
            let problem = format!("all its files are skipped, and this is the first: it is {}", first.detail);
            let error = if first.detail == strays::NO_FIELDS { Error::usage(problem) } else { Error::data(problem) };
            self.name_in(error.file(&first.file))
                .remedy("name the files outright, and leave out `text`, `id`, `keep` and `where` if they have no fields")
        })
    }

    fn name_in(&self, error: Error) -> Error {
        error.about(format_args!("[corpus.{}]", self.config.name))
    }

    /// A corpus that was whole for the last release and is not now has failed a gate.
    fn check_losses(&self, ledger: &Ledger) -> Result<()> {
        ledger.check_losses(self.config.max_bad_share).map_err(|error| {
            let (kind, accept) = match self.replaces_release {
                true => (ErrorKind::Gate, " --accept-changes"),
                false => (ErrorKind::Data, ""),
            };
            let flags = format!("--set corpus.{}.max_bad_share=1{accept}", self.config.name);
            let remedy = format!("copy the text again, or build without it with {flags}");
            self.name_in(error).of_kind(kind).remedy(remedy)
        })
    }

    /// The pass over the same files that reads their records. Only sentences need the annotator to be told apart.
    pub fn for_records(&self, pass: RecordPass, cache: &Path) -> Self {
        let of_file = |file: &CorpusFile| {
            let shards = Entry::new(
                cache,
                "records",
                RECORDS_VERSION,
                &pass.settings(),
                &[&file.shards.key],
            );
            let mut file = file.clone();
            file.shards = shards;
            file
        };
        let annotator =
            self.annotator.clone().filter(|_| self.config.reading.document == Some(Unit::Sentence));
        let files = self.files.iter().map(of_file).collect();
        Self {
            config: self.config,
            files,
            annotator,
            records: Some(pass),
            skipped: Ledger::default(),
            replaces_release: self.replaces_release,
            longest_record: self.longest_record.clone(),
        }
    }

    /// Where a document is a file, its name starts from the folder that all the files, or all the addresses, are in.
    pub fn record_files(&self) -> Vec<RecordFile> {
        let by_files = self.config.reading.document == Some(Unit::File);
        let names = Vec::from_iter(self.files.iter().map(|file| PathBuf::from(file.record().path)));
        let folders = [false, true].map(|are_local| {
            let alike = || names.iter().filter(move |name| name.is_absolute() == are_local);
            let holds_all = |folder: &&Path| alike().all(|name| name.starts_with(folder));
            alike()
                .next()
                .and_then(|name| name.ancestors().skip(1).find(holds_all))
                .unwrap_or(Path::new(""))
        });
        let of_file = |(file, name): (&CorpusFile, &PathBuf)| {
            let name = name.strip_prefix(folders[usize::from(name.is_absolute())]).unwrap_or(name);
            let name = if by_files { name.display().to_string() } else { String::new() };
            RecordFile { path: file.shards.path.clone(), name }
        };
        self.files.iter().zip(&names).map(of_file).collect()
    }

    /// The files that are not in the cache, largest first, and each content once.
    pub fn pending(&self) -> Vec<&CorpusFile> {
        let mut pending = Vec::from_iter(self.files.iter().filter(|file| !file.shards.exists()));
        pending.sort_by_key(|&file| (std::cmp::Reverse(file.bytes()), &file.shards.key));
        pending.dedup_by_key(|file| &file.shards.key);
        pending
    }

    pub fn need(&self) -> Need {
        let decoder = self.pending().iter().map(|file| file.memory).max().unwrap_or(0);
        let annotator = self.annotator.as_ref().and_then(|it| it.path.metadata().ok());
        let (mapped, own) =
            annotator.map_or((0, 0), |file| (file.len() as usize, Annotator::WORKER_MEMORY));
        // Short records grow more on their way to the cache than their tokens do.
        let reading = Limits::WORKER_MEMORY * if self.records.is_some() { 2 } else { 1 };
        let beyond = (self.held() - Limits::USUALLY_HELD) * self.config.reading.expansion();
        Need { fixed: decoder + mapped + 2 * MIB, per_worker: reading + own + beyond }
    }

    /// The most bytes of a file that a worker is known to have to hold.
    fn held(&self) -> usize {
        Limits::next_size(self.longest_record.load(Relaxed)).max(Limits::USUALLY_HELD)
    }

    /// Reads the pending files, so that [`Self::need`] covers their longest record.
    pub fn measure_records(&self, run: &Run, scratch: &Path) -> Result<()> {
        self.pending().into_iter().try_for_each(|file| {
            let longest = file.longest_record(run, &self.config.reading, scratch.into())?;
            self.longest_record.fetch_max(longest, Relaxed);
            Ok(())
        })
    }

    /// A record that is too long for one of many workers is read by fewer. If it is too long for one, the
    /// refusal names a budget for the longest of all.
    pub fn tokenize(&self, run: &Run) -> Result<()> {
        loop {
            let held = self.held();
            let error = match self.tokenize_pending(run) {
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
            run.budget
                .require(self.need().least(), "for the long record here")
                .map_err(at_record)?;
        }
    }

    /// Several files at once keep the cores busy while each is decompressed. A file that would
    /// outlast the others gets all the threads to itself.
    fn tokenize_pending(&self, run: &Run) -> Result<()> {
        let (pending, need, task) = (self.pending(), self.need(), "to read the corpus");
        let mut left: u64 = pending.iter().map(|file| file.bytes()).sum();
        run.progress.step("reading", left, Measure::Bytes);
        let (workers, lanes) = (
            run.workers(need, task)?,
            run.workers(Need { fixed: 0, per_worker: need.least() }, task)?,
        );
        let annotator = self.annotator.as_ref().map(|it| Annotator::open(&it.path)).transpose()?;
        let mut reading = Reading { annotator, ..self.config.reading.clone() };
        reading.options.labelling =
            self.records.as_ref().map(|pass| pass.labelling.clone()).unwrap_or_default();
        let excerpt = self.records.as_ref().map(|pass| pass.excerpt);
        let tagger =
            self.annotator.as_ref().and_then(|it| Some(it.snapshot.as_ref()?.watch(&it.path)));
        let check_tagger = || tagger.iter().try_for_each(|watch| watch.check(run));
        let tokenize = |file: &CorpusFile, lanes: usize, threads: usize| {
            // What is to spare goes half to decompression, and half to long records.
            let spare = (run.budget.usable() / lanes)
                .saturating_sub(threads * need.per_worker + need.fixed)
                / 2;
            let limits = Limits {
                allowance: Allowance { memory: file.memory + spare, threads },
                held: self.held() + spare / threads / reading.expansion(),
                scratch: run.scratch.clone(),
                ..Limits::unbounded(threads)
            };
            file.tokenize(run, (&reading, excerpt), limits, &check_tagger)
        };
        let mut files = pending.into_iter().peekable();
        while let Some(file) =
            files.next_if(|file| 2 * file.bytes() * workers as u64 > 3 * left || lanes < workers)
        {
            tokenize(file, 1, workers)?;
            left -= file.bytes();
        }
        let queue = std::sync::Mutex::new(files);
        let next = || queue.lock().expect("no worker panicked").next();
        (0..lanes).into_par_iter().try_for_each(|_| {
            let outcome = std::iter::from_fn(next).try_for_each(|file| tokenize(file, lanes, 1));
            // A failure ends the other lanes too.
            outcome.inspect_err(|_| std::iter::from_fn(next).for_each(drop))
        })
    }

    /// The starts of files from all over the corpus, as far as they can be read.
    pub fn sample(&self, run: &Run, scratch: &Path) -> Sample {
        let chunks = (run.budget.usable() / (2 * Limits::WORKER_MEMORY)).clamp(1, SAMPLE_CHUNKS);
        let limits =
            Limits { scratch: scratch.into(), held: Limits::USUALLY_HELD, ..Limits::unbounded(1) };
        let mut spread = Vec::from_iter(&self.files);
        spread.sort_by_key(|file| &file.shards.key);
        let (mut sample, mut text, mut sampled) = (Sample::default(), 0, 0);
        for file in spread.into_iter().take(SAMPLE_FILES) {
            if let Ok((own, len)) =
                file.sample(&self.config.reading, chunks.div_ceil(self.files.len()), limits.clone())
            {
                (sample, text, sampled) =
                    (sample.with(&own, 1.0), text + len, sampled + file.bytes());
            }
            if text as usize >= chunks * CHUNK {
                break;
            }
        }
        let all: u64 = self.files.iter().map(CorpusFile::bytes).sum();
        Sample::default().with(&sample, all as f64 / sampled.max(1) as f64)
    }

    /// Once every file is tokenized. Too much that is bad is an error, and so is a field that no record has.
    pub fn ledger(&self) -> Result<Ledger> {
        let mut ledger = self.skipped.clone();
        for file in &self.files {
            ledger.merge(Container::open(&file.shards.path)?.meta::<Ledger>()?.in_file(&file.name));
        }
        ledger.check_records(self.config.max_bad_share)?;
        self.check_losses(&ledger)?;
        ledger.check_fields(|_| true).map_err(|error| self.name_in(error))?;
        ledger.named_fields.clear();
        Ok(ledger)
    }

    pub fn record(&self) -> Result<CorpusRecord> {
        Ok(CorpusRecord {
            files: self.config.files.clone(),
            files_as_written: self.config.files_as_written.clone(),
            id: None,
            settings: json!(self.config.reading),
            selection: self.config.selection_keys(),
            inputs: self.files.iter().map(CorpusFile::record).collect(),
            ledger: self.ledger()?,
            profile: None,
        })
    }
}
