//! The first stage: the aligner learns from the training pairs, and then they are measured.

use super::alignment::{self, Example};
use super::labelled::{Labelled, LabelledPair};
use super::table::{Description, FeatureTable};
use crate::eval::held_out::scoring_need;
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::run::progress::Measure;

use crate::scoring::extractor::Compared;
use crate::scoring::regressors::Points;
use crate::scoring::{Design, FeatureExtractor, measures};
use crate::store::Writer;
use crate::text::Pair;

const BATCH: usize = 64;

/// The memory to measure these pairs. `mapped` is the size of the models and the annotator, any
/// page of which may be touched.
pub fn measuring_need<'a>(
    design: &Design,
    mapped: usize,
    pairs: impl Iterator<Item = &'a Pair>,
) -> Need {
    let mut bytes = 0;
    let mut longest = 0;
    for length in pairs.flat_map(|pair| [pair.first.len(), pair.second.len()]) {
        bytes = bytes + length + 100;
        longest = longest.max(length);
    }
    let per_byte = if design.needs(measures::Need::Alignment) { 50 } else { 4 };
    scoring_need(mapped + per_byte * bytes, design.correct, longest)
}

pub fn measure(
    run: &Run,
    mut extractor: FeatureExtractor,
    labelled: Labelled,
    need: Need,
    out: Writer,
) -> Result<()> {
    if extractor.design.needs(measures::Need::Alignment) {
        let prior = extractor.aligner.clone();
        for _ in 0..alignment::ROUNDS {
            let example =
                |pair: &Compared, own: &LabelledPair| Example::new(pair, own.set, own.gold);
            let examples = each_pair(run, "aligning", need, &extractor, &labelled, example)?;
            extractor.aligner = alignment::improve(
                run,
                &extractor.aligner,
                &prior,
                examples.into_iter().flatten().collect(),
            )?;
        }
    }
    let rows = each_pair(run, "measuring", need, &extractor, &labelled, |pair, _| pair.measures())?;
    let Labelled { pairs, sets, gold_range, is_range_given, warnings } = labelled;
    let table = FeatureTable {
        description: Description {
            measures: extractor.design.measures.len(),
            sets: sets.into_iter().map(|set| set.name).collect(),
            aligner: extractor.aligner,
            gold_range,
            is_range_given,
            warnings,
            choices: Vec::new(),
        },
        points: Points::from_rows(&rows),
        gold: pairs.iter().map(|pair| pair.gold).collect(),
        sets: pairs.iter().map(|pair| pair.set as u32).collect(),
        fingerprints: pairs.iter().map(|pair| pair.fingerprint).collect(),
    };
    table.write(out)
}

fn each_pair<T: Send>(
    run: &Run,
    label: &str,
    need: Need,
    extractor: &FeatureExtractor,
    Labelled { pairs, sets, .. }: &Labelled,
    work: impl Fn(&Compared, &LabelledPair) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let workers = run.workers(need, "to measure the training pairs")?;
    let mut all = Vec::new();
    run.progress.step(label, pairs.len() as u64, Measure::Pairs);
    let of_pair = |own: &LabelledPair| {
        let result = extractor.with(&own.pair, |pair| work(pair, own));
        result.map_err(|error| error.at(&sets[own.set].file, own.pair.line))
    };
    let keep = |results: Vec<T>| {
        run.progress.advance(results.len() as u64);
        all.extend(results);
        Ok(())
    };
    run.ordered(
        workers,
        pairs.chunks(BATCH).map(Ok),
        || Ok(()),
        |(), batch| batch.iter().map(of_pair).collect(),
        keep,
    )?;
    Ok(all)
}
