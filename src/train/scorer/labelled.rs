//! The training pairs, with their gold scores brought to the scale of scores.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::input::pairs::Choices;
use crate::input::pairs::sets::{LAYOUTS, Set, SetSource};
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::scoring::MAX_SCORE;
use crate::scoring::scorer::fingerprint;
use crate::store::lookup::join;
use crate::text::Pair;

const MIN_PAIRS: usize = 10;
/// Each set has parameters of its own while the aligner learns.
const MAX_SETS: usize = 200;

/// How labelled pairs are read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Labels {
    #[serde(flatten)]
    pub choices: Choices,
    pub gold_range: Option<[f64; 2]>,
    pub max_pairs: usize,
    pub seed: u64,
}

pub struct Labelled {
    /// The pairs, in a random order in which equal ones are next to each other.
    pub pairs: Vec<LabelledPair>,
    /// The sets that the pairs came from, emptied of their pairs.
    pub sets: Vec<Set>,
    /// The gold scores that became 0 and 5.
    pub gold_range: [f64; 2],
    pub is_range_given: bool,
    pub warnings: Vec<String>,
}

pub struct LabelledPair {
    pub pair: Pair,
    pub gold: f64,
    pub set: usize,
    pub fingerprint: u64,
}

/// Reads the sets. What was repaired or skipped, but for a header, goes to `warnings`, which name
/// no path.
pub fn read_sets(
    sources: &[SetSource],
    choices: &Choices,
    warnings: &mut Vec<String>,
) -> Result<Vec<Set>> {
    let mut sets = Vec::new();
    for source in sources {
        let mut ledger = Ledger::default();
        let set = source.read(choices, &mut ledger)?;
        if let Some(set) = &set {
            ledger.merge(set.ledger.clone());
        }
        ledger.events.retain(|event, entry| *event != Event::TitleRows || entry.count > 1);
        for entry in ledger.events.values_mut() {
            entry.file = source.name();
        }
        warnings.extend(ledger.remarks());
        sets.extend(set);
    }
    match sources.first() {
        Some(source) if sets.is_empty() => Err(Error::data("there are no scored pairs here")
            .file(source.files()[0])
            .remedy(LAYOUTS)),
        _ => Ok(sets),
    }
}

impl Labelled {
    pub fn read(sources: &[SetSource], labels: &Labels) -> Result<Self> {
        let mut pairs = Vec::new();
        let mut warnings = Vec::new();
        let mut sets = read_sets(sources, &labels.choices, &mut warnings)?;
        if let Some(set) = sets.get(MAX_SETS) {
            let error = Error::usage(format!("a scorer is trained on at most {MAX_SETS} sets"));
            return Err(error.file(&set.file).remedy("join the files of one kind"));
        }
        let is_share = sets.iter().flat_map(|set| &set.pairs).all(|&(_, gold)| gold <= 1.0);
        let [low, high] =
            labels.gold_range.unwrap_or([0.0, if is_share { 1.0 } else { MAX_SCORE }]);
        if labels.gold_range.is_none() && !is_share {
            let has_shares = |set: &&Set| {
                let highest = set.pairs.iter().map(|&(_, gold)| gold).fold(0.0, f64::max);
                set.pairs.len() >= MIN_PAIRS && 0.0 < highest && highest <= 1.0
            };
            if let Some(set) = sets.iter().find(has_shares) {
                return Err(Error::data(
                    "this set seems to be scored from 0 to 1, and another is not",
                )
                .file(&set.file)
                .remedy("give all sets one scale, and its ends in `gold_range`"));
            }
            let is_low = |set: &&Set| set.pairs.iter().all(|&(_, gold)| gold <= MAX_SCORE / 2.0);
            warnings.extend(sets.iter().filter(is_low).map(|set| {
                format!("`{}` is taken to be scored from 0 to 5, but no score is in the upper half; give all sets one scale, and its ends in `gold_range`", set.name)
            }));
        }
        for (set, Set { pairs: own, file, .. }) in sets.iter_mut().enumerate() {
            for (pair, gold) in std::mem::take(own) {
                if !(low.min(high)..=low.max(high)).contains(&gold) {
                    return Err(Error::data(format!(
                        "this pair's gold score {gold} is not from {low} to {high}"
                    ))
                    .at(file, pair.line)
                    .remedy("mend it, or give the scale's two ends, as in gold_range = [1, 10]"));
                }
                let fingerprint = fingerprint(&pair).map_err(|error| error.at(file, pair.line))?;
                pairs.push(LabelledPair {
                    pair,
                    gold: (gold - low) * (MAX_SCORE / (high - low)),
                    set,
                    fingerprint,
                });
            }
        }
        pairs.sort_by_key(|pair| join(join(pair.fingerprint, labels.seed), 0));
        if pairs.len() > labels.max_pairs {
            let kept = labels.max_pairs;
            let all = pairs.len();
            warnings.push(format!(
                "it is trained on a sample of {kept} of the {all} pairs; `max_pairs` sets how many"
            ));
            pairs.truncate(kept);
        }
        let is_range_given = labels.gold_range.is_some();
        let labelled = Self { pairs, sets, gold_range: [low, high], is_range_given, warnings };
        labelled.check()?;
        Ok(labelled)
    }

    fn check(&self) -> Result<()> {
        let Some(set) = self.sets.first() else { return Ok(()) };
        let different = BTreeSet::from_iter(self.pairs.iter().map(|pair| pair.fingerprint)).len();
        let problem = if different < MIN_PAIRS {
            format!("training needs {MIN_PAIRS} different pairs, and there are {different}")
        } else if self.pairs.iter().all(|pair| pair.gold == self.pairs[0].gold) {
            "all training pairs have the same gold score".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::data(problem)
            .file(&set.file)
            .remedy("add pairs both alike and unlike, or leave `train` out"))
    }
}
