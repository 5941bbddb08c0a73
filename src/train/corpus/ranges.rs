//! Cuts a large file into ranges of whole records, and joins what has been read of them.
//!
//! The cuts follow from the file alone, so its shards are the same whoever reads them.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::file::{CorpusFile, FileRange};
use super::pass::CorpusSettings;
use super::portions::Portion;
use super::tokenizing::State;
use crate::input::corpus::{Boundary, CHUNK, Limits};
use crate::input::stream::Storage;
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::{Error, ErrorKind, IoContext, Result};
use crate::run::task::Task;
use crate::store::{Container, Parts, Writer};
use crate::train::cache::Watch;

/// A plain file is cut into about this many ranges, unless they would be too small or too large.
const RANGES: u64 = 256;
const CHUNKS_PER_RANGE: [u64; 2] = [4, 64];
/// Each cut in bzip2 has two blocks decoded once more, and this is about 80 blocks.
const BZIP2_RANGE_BYTES: u64 = 16 << 20;

fn range_bytes(file: &CorpusFile) -> Option<u64> {
    // Chunks end at records and so fall short of their size. A range should not leave a tiny one over.
    let chunk = (CHUNK - CHUNK / 32) as u64;
    let [least, most] = CHUNKS_PER_RANGE;
    Some(match file.storage? {
        Storage::Plain => (file.bytes() / RANGES / chunk).clamp(least, most) * chunk,
        Storage::Bzip2 => BZIP2_RANGE_BYTES,
    })
}

pub fn is_worth_cutting(file: &CorpusFile) -> bool {
    range_bytes(file).is_some_and(|bytes| file.bytes() >= 2 * bytes)
}

/// The task of finding the boundaries that follow some bytes of a file.
#[derive(Serialize, Deserialize)]
pub struct FindBoundaries<'a> {
    corpus: Cow<'a, CorpusSettings>,
    file: Cow<'a, CorpusFile>,
    bytes: Vec<u64>,
}

impl Task for FindBoundaries<'_> {
    const KIND: &'static str = "cut";
    type Output = Vec<Boundary>;

    fn run(self, run: &Run) -> Result<Vec<Boundary>> {
        let chunks =
            self.file.open(&self.corpus.reading(), Limits::to_look(run.scratch.clone()))?;
        Ok(self.bytes.iter().filter_map(|&byte| chunks.boundary_near(byte)).collect())
    }
}

/// How a file was when it was last read.
#[derive(Serialize, Deserialize)]
struct LastRanges {
    /// The name of its shards in the cache.
    entry: PathBuf,
    bytes: u64,
    blake3: String,
    boundaries: Vec<Value>,
}

/// A file that is being read in ranges. Its parts go straight into the cache, so a stopped build keeps them.
pub struct RangedFile<'a> {
    file: &'a CorpusFile,
    watch: Option<Watch<'a>>,
    parts: Parts,
    boundaries: Vec<Boundary>,
}

impl<'a> RangedFile<'a> {
    pub fn cut(
        run: &Run,
        corpus: &CorpusSettings,
        files: &[&'a CorpusFile],
        need: Need,
    ) -> Result<Vec<Self>> {
        let mut tasks = Vec::new();
        let mut owners = Vec::new();
        for (owner, &file) in files.iter().enumerate() {
            let step = range_bytes(file).expect("it is worth cutting");
            let bytes = Vec::from_iter((1..(file.bytes() + step / 2) / step).map(|cut| cut * step));
            for bytes in bytes.chunks(bytes.len().div_ceil(run.slots.div_ceil(files.len()))) {
                let corpus = Cow::Borrowed(corpus);
                tasks.push(FindBoundaries {
                    corpus,
                    file: Cow::Borrowed(file),
                    bytes: bytes.into(),
                });
                owners.push(owner);
            }
        }
        let demand =
            run.narrow(Need { fixed: 0, per_worker: need.least() }, "to read the corpus")?;
        let mut boundaries = vec![Vec::new(); files.len()];
        for (owner, found) in owners.into_iter().zip(run.all(demand, tasks)?) {
            boundaries[owner].extend(found);
        }
        files.iter().zip(boundaries).map(|(file, own)| Self::start(run, file, own)).collect()
    }

    /// The parts of an earlier build are kept only if the file cannot have changed since that build hashed it, and if
    /// that build cut it in the same places. A failed read can make it miss a boundary.
    fn start(run: &Run, file: &'a CorpusFile, boundaries: Vec<Boundary>) -> Result<Self> {
        let parts = Parts::of(&file.output.path);
        let path = parts.folder.join("stamp");
        let stamp = json!([file.stamp(), boundaries]).to_string();
        let is_settled = file.stamp().is_some_and(|stamp| stamp.is_settled);
        if !is_settled || !std::fs::read_to_string(&path).is_ok_and(|earlier| earlier == stamp) {
            parts.remove()?;
            parts.create()?;
            std::fs::write(&path, stamp).cannot("write", &path)?;
        }
        // An index that has lost a part must not count as whole again before the file has been checked.
        let _ = std::fs::remove_file(&file.output.path);
        let ranged = Self { file, watch: file.watch(), parts, boundaries };
        ranged.adopt_unchanged_ranges(run);
        Ok(ranged)
    }

    /// If the file has only been appended to since it was last read, the ranges that were whole then are not read again.
    /// Whatever stands in the way of that, they are.
    fn adopt_unchanged_ranges(&self, run: &Run) -> Option<()> {
        let path = self.file.last_ranges.as_ref()?;
        let last: LastRanges = Container::open(path).ok()?.meta().ok()?;
        self.file.starts_with(run, last.bytes, &last.blake3).then_some(())?;
        let earlier = Parts::of(&path.with_file_name(last.entry));
        let is_same = |(before, now): &(&Value, &Boundary)| **before == json!(now);
        for part in 0..last.boundaries.iter().zip(&self.boundaries).take_while(is_same).count() {
            earlier.open(part).ok()?.verify(|_| run.check()).ok()?;
            // A stopped build may have linked it already.
            let _ = std::fs::hard_link(earlier.path(part), self.parts.path(part));
        }
        Some(())
    }

    fn note_ranges(&self, run: &Run) -> Result<()> {
        let Some(path) = &self.file.last_ranges else { return Ok(()) };
        let last = LastRanges {
            entry: self.file.output.path.file_name().unwrap_or_default().into(),
            bytes: self.file.bytes(),
            blake3: self.file.hash().into(),
            boundaries: self.boundaries.iter().map(|boundary| json!(boundary)).collect(),
        };
        Writer::temporary(path, &run.scratch)?.finish("ranges", &last)
    }

    fn len(&self) -> usize {
        self.boundaries.len() + 1
    }

    fn state(&self, part: usize) -> Result<State> {
        self.parts.open(part)?.meta()
    }

    pub fn pending_portions(&self, run: &Run) -> Vec<Portion<'a>> {
        let bytes = self.file.bytes() / self.len() as u64;
        let portion = |part: usize| {
            let ends = [part.wrapping_sub(1), part].map(|at| self.boundaries.get(at).copied());
            Portion { file: Cow::Borrowed(self.file), range: Some(FileRange { part, ends }), bytes }
        };
        let pending = (0..self.len()).filter(|&part| self.state(part).is_err());
        let portions = Vec::from_iter(pending.map(portion));
        if let done @ 1.. = self.len() - portions.len() {
            run.progress.note(&format!("going on after {done} of {} ranges", self.len()));
            run.progress.advance(done as u64 * bytes);
        }
        portions
    }

    /// Writes the index, once all parts are there.
    pub fn finish(&self, run: &Run) -> Result<()> {
        self.check(run)?;
        let mut whole = State::default();
        for part in 0..self.len() {
            whole.append(self.state(part)?);
        }
        let mut index = Writer::create(&self.file.output.path, &run.scratch)?;
        Parts::list(self.len(), &mut index)?;
        index.finish("shards", &whole.into_ledger())?;
        self.note_ranges(run)
    }

    fn check(&self, run: &Run) -> Result<()> {
        let checked = self.watch.as_ref().map_or(Ok(()), |watch| watch.check(run));
        checked.or_else(|error| self.parts.remove().and(Err(error)))
    }

    /// An error in a range counts its lines from there. All the ranges before it have been read.
    pub fn explain(&self, run: &Run, error: Error) -> Error {
        if error.kind() == ErrorKind::TryAgain || error.path() != Some(&self.file.name) {
            return error;
        }
        let earlier = (0..self.len()).map_while(|part| self.state(part).ok());
        let error = error.after_lines(earlier.map(|state| state.newlines).sum());
        self.check(run).err().unwrap_or(error)
    }
}
