//! Counting on a cluster: a task for each stretch of tokens, and then one for each run of bands.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::cooccurrence::{BYTES_PER_TOKEN, Settings, write_counts};
use super::counter::Counter;
use super::segment::merge;
use crate::math::sparse::{Rows, Sparse, SparseWriter};
use crate::run::Run;
use crate::run::cluster::{Work, WorkerPool};
use crate::run::error::{IoContext, Result};
use crate::store::{Container, Writer};
use crate::train::corpus::Corpus;

/// Bands differ in their work, so there are this many runs of them for each stretch.
const MERGES_PER_STRETCH: usize = 2;

/// The task of counting the contexts in one stretch of tokens.
#[derive(Serialize, Deserialize)]
pub struct Stretch {
    corpus: PathBuf,
    settings: Settings,
    tokens: Range<usize>,
    /// The file to write: the bands' segments end to end, and where each starts.
    segments: PathBuf,
}

impl Work for Stretch {
    const KIND: &str = "count";

    fn run(self, run: &Run) -> Result<Vec<PathBuf>> {
        let corpus = Corpus::open(&self.corpus)?;
        let own = BYTES_PER_TOKEN * self.tokens.len();
        run.budget.require(
            self.settings.worker_memory(&corpus.outline) + own,
            "to count co-occurrences",
        )?;
        let counter = Counter::new(run, &corpus, &self.settings)?;
        let mut out = Writer::temporary(&self.segments, &run.scratch)?;
        let mut end = 0;
        out.begin::<u8>("segments")?;
        let ends = counter.count(&mut counter.tally(), self.tokens, |segment| {
            end += segment.len() as u64;
            out.append(segment)?;
            Ok(end)
        })?;
        out.section("offsets", &[&[0], &ends[..]].concat())?;
        out.finish("segments", &())?;
        Ok(vec![self.segments])
    }
}

/// The task of adding up all stretches' segments for a run of bands.
#[derive(Serialize, Deserialize)]
pub struct Bands {
    corpus: PathBuf,
    settings: Settings,
    bands: Range<usize>,
    segments: Vec<PathBuf>,
    rows: PathBuf,
}

impl Work for Bands {
    const KIND: &str = "merge";

    fn run(self, run: &Run) -> Result<Vec<PathBuf>> {
        let corpus = Corpus::open(&self.corpus)?;
        let counter = Counter::new(run, &corpus, &self.settings)?;
        let open = |path: &PathBuf| {
            let file = Container::open(path)?;
            Ok((file.section::<u8>("segments")?, file.section::<u64>("offsets")?))
        };
        let stretches: Vec<_> = self.segments.iter().map(open).collect::<Result<_>>()?;
        let mut out = Writer::temporary(&self.rows, &run.scratch)?;
        let mut tally = counter.tally();
        let mut matrix = SparseWriter::new(&mut out, &run.scratch)?;
        for band in self.bands {
            run.check()?;
            let segments = stretches.iter().map(|(segments, offsets)| {
                let bytes = offsets.at(band)? as usize..offsets.at(band + 1)? as usize;
                Ok(segments.window(bytes)?.to_vec())
            });
            matrix.append(&merge(&mut tally, counter.bands[band].len(), segments)?)?;
        }
        matrix.finish(counter.columns)?;
        out.finish("matrix", &())?;
        Ok(vec![self.rows])
    }
}

/// Has the workers count a stretch for each of `cuts` and merge them, and writes the matrix.
pub fn write(
    run: &Run,
    workers: &WorkerPool,
    (corpus, settings): (&Corpus, Settings),
    cuts: Vec<Range<usize>>,
    out: Writer,
) -> Result<()> {
    let folder = run.temporary_folder()?;
    let counter = Counter::new(run, corpus, &settings)?;
    let source = corpus.tokens.container().path();
    let stretches = Vec::from_iter(cuts.into_iter().map(|tokens| Stretch {
        segments: folder.path().join(format!("segments-{}", tokens.start)),
        corpus: source.into(),
        settings,
        tokens,
    }));
    workers.ordered(run, (&stretches, None), |_| Ok(()))?;

    let bands = counter.bands.len();
    let step = bands.div_ceil(MERGES_PER_STRETCH * stretches.len());
    let merges = Vec::from_iter((0..bands).step_by(step).map(|first| Bands {
        corpus: source.into(),
        settings,
        bands: first..bands.min(first + step),
        segments: stretches.iter().map(|stretch| stretch.segments.clone()).collect(),
        rows: folder.path().join(format!("rows-{first}")),
    }));
    write_counts(run, counter.columns, out, |take| {
        workers.ordered(run, (&merges, None), |index| {
            let path = &merges[index].rows;
            let part = Sparse::open(&Container::open(path)?)?;
            part.spans()?.iter().try_for_each(|span| take(Rows::of(&part.block(span)?)))?;
            std::fs::remove_file(path).cannot("remove", path)
        })
    })
}
