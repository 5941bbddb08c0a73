//! The tasks that read a corpus: batches of small files, ranges of large ones, and large ones that have to be read whole.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::file::{CorpusFile, FileRange};
use super::pass::{CorpusSettings, RecordPass, Tagger};
use crate::annotator::Annotator;
use crate::input::corpus::Limits;
use crate::input::stream::{Allowance, Storage};
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::run::task::Task;
use crate::store::Parts;

const PURPOSE: &str = "to read the corpus";
/// Files differ in their work, so there are this many batches for each slot, unless they would be too small.
const BATCHES_PER_SLOT: u64 = 8;
const MIN_BATCH_BYTES: u64 = 256 << 10;
/// A cluster may grow while a corpus is read, so a large corpus has more batches than its first workers need.
const MAX_BATCH_BYTES: u64 = 64 << 20;

/// A file, or a range of one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Portion<'a> {
    pub file: Cow<'a, CorpusFile>,
    pub range: Option<FileRange>,
    /// About how many of the file's bytes it has.
    pub bytes: u64,
}

impl<'a> Portion<'a> {
    pub fn whole(file: &'a CorpusFile) -> Self {
        Self { file: Cow::Borrowed(file), range: None, bytes: file.bytes() }
    }

    fn is_read(&self) -> bool {
        match self.range {
            Some(range) => Parts::of(&self.file.output.path).open(range.part).is_ok(),
            None => self.file.output.exists(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ReadPortions<'a> {
    pub corpus: Cow<'a, CorpusSettings>,
    pub annotator: Option<Tagger>,
    pub records: Option<RecordPass>,
    pub need: Need,
    /// The most bytes of a file that a thread is known to have to hold.
    pub held: usize,
    pub portions: Vec<Portion<'a>>,
}

impl<'a> ReadPortions<'a> {
    /// Reads the portions of each file. Most are read side by side, which keeps the cores busy while they are
    /// decompressed. One that would outlast the others gets all the threads to itself.
    pub fn hand_out(&self, run: &Run, mut files: Vec<Vec<Portion<'a>>>) -> Result<()> {
        let wide = run.wide(self.need, run.threads, PURPOSE)?;
        let narrow = run.narrow(Need { fixed: 0, per_worker: self.need.least() }, PURPOSE)?;
        files.retain(|portions| !portions.is_empty());
        files.sort_by_key(|portions| std::cmp::Reverse(portions[0].bytes));
        let bytes_of = |portions: &Vec<Portion>| portions.iter().map(|it| it.bytes).sum::<u64>();
        let mut bytes_left: u64 = files.iter().map(bytes_of).sum();
        let lacks_memory = run.cluster.is_none() && narrow.at_once < wide.threads;
        let mut files = files.into_iter().peekable();
        let mut large = Vec::new();
        while let Some(portions) = files.next_if(|portions| {
            let Portion { file, range, bytes } = &portions[0];
            let is_quick = range.is_some() && file.storage == Some(Storage::Plain);
            let outlasts = 2 * bytes * run.slots as u64 > 3 * bytes_left && !is_quick;
            wide.threads > 1 && outlasts || lacks_memory
        }) {
            bytes_left -= bytes_of(&portions);
            large.extend(portions);
        }
        run.all(wide, self.batches(large, 0))?;
        let least_bytes = bytes_left / (BATCHES_PER_SLOT * run.slots as u64);
        run.all(narrow, self.batches(files.flatten().collect(), least_bytes)).map(drop)
    }

    fn batches(&self, portions: Vec<Portion<'a>>, least_bytes: u64) -> Vec<Self> {
        let mut batches = Vec::new();
        let mut bytes = u64::MAX;
        for portion in portions {
            if bytes >= least_bytes.clamp(MIN_BATCH_BYTES, MAX_BATCH_BYTES) {
                batches.push(self.clone());
                bytes = 0;
            }
            bytes += portion.bytes;
            batches.last_mut().expect("one is open").portions.push(portion);
        }
        batches
    }
}

impl Task for ReadPortions<'_> {
    const KIND: &'static str = "read";
    type Output = ();

    fn run(self, run: &Run) -> Result<()> {
        let tagger = self.annotator.as_ref();
        let watch = tagger.and_then(|tagger| Some(tagger.snapshot.as_ref()?.watch(&tagger.path)));
        let check_tagger = || watch.as_ref().map_or(Ok(()), |watch| watch.check(run));
        let mut reading = self.corpus.reading();
        reading.annotator = tagger.map(|tagger| Annotator::open(&tagger.path)).transpose()?;
        reading.options.labelling =
            self.records.as_ref().map(|pass| pass.labelling.clone()).unwrap_or_default();
        let excerpt = self.records.as_ref().map(|pass| pass.excerpt);
        let threads = run.threads;
        // What is to spare goes half to decompression, and half to long records.
        let needed = threads * self.need.per_worker + self.need.fixed;
        let spare = run.budget.usable().saturating_sub(needed) / 2;
        // A task whose worker was lost runs again, and keeps what it had finished.
        self.portions.iter().filter(|it| !it.is_read()).try_for_each(
            |Portion { file, range, .. }| {
                let limits = Limits {
                    allowance: Allowance { memory: file.memory + spare, threads },
                    held: self.held + spare / threads / reading.expansion(),
                    scratch: run.scratch.clone(),
                    ..Limits::unbounded(threads)
                };
                run.check()?;
                match *range {
                    Some(range) => file.read_range(run, &reading, range, limits, &check_tagger),
                    None => file.read(run, &reading, excerpt, limits, &check_tagger),
                }
            },
        )
    }
}
