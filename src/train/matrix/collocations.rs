//! Finds phrases: neighbouring words a and b that occur together often enough, and whose
//!
//! NPMI = ln(p(ab) / (p(a) p(b))) / −ln p(ab)
//!
//! reaches a threshold (Bouma 2009). A stop word or a symbol is never part of one.

use std::path::PathBuf;

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::cooccurrence;
use super::counts::Counts;
use crate::models::WordId;
use crate::run::error::{ErrorKind, Result};
use crate::run::{Run, machine};
use crate::store::{Parts, Writer};
use crate::text::View;
use crate::train::corpus::pruning::Pruning;
use crate::train::corpus::{Corpus, Gaps, emptying, encode, phrases};

/// In a hash set, apart from its text.
const BYTES_PER_PHRASE: usize = 96;

#[derive(Clone, Copy, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// How often a pair must occur to be a phrase.
    #[default = 10]
    #[schemars(range(min = 1))]
    pub phrase_min_count: u64,
    /// The NPMI that a pair must reach to be a phrase.
    #[default = 0.5]
    #[schemars(range(min = -1, max = 1))]
    pub phrase_threshold: f64,
}

/// Like [`encode::write`], with the phrases of `files` joined first.
pub fn encode_with_phrases(
    run: &Run,
    files: &[PathBuf],
    view: &View,
    pruning: &Pruning,
    settings: Settings,
    out: Writer,
) -> Result<()> {
    let folder = run.temporary_folder()?;
    let [words, counts] = ["words", "counts"].map(|name| folder.path().join(name));
    let joined = Parts::beside(&out)?.shards();
    let writer = |path| Writer::temporary(path, &run.scratch);
    let candidates = Pruning {
        stop_words: pruning.stop_words.clone(),
        stop_symbols: true,
        min_count: settings.phrase_min_count,
        ..Pruning::default()
    };
    let phrases = match encode::write(run, files, view, &candidates, Gaps::Break, writer(&words)?) {
        // No word is common enough to be in a phrase.
        Err(error) if error.kind() == ErrorKind::Data => HashSet::default(),
        outcome => {
            let corpus = outcome.and_then(|()| Corpus::open(&words))?;
            machine::release_memory();
            let neighbours = cooccurrence::Settings {
                window: 1,
                features: corpus.vocabulary.len(),
                directional: true,
            };
            cooccurrence::write(run, &corpus, &neighbours, writer(&counts)?)?;
            machine::release_memory();
            select(run, &corpus, &Counts::open(&counts)?, settings)?
        }
    };
    phrases::join(run, files, &{ phrases }, writer(&joined)?)?;
    machine::release_memory();
    encode::write(
        run,
        &[joined],
        &View { phrases: true, ..view.clone() },
        pruning,
        Gaps::Close,
        out,
    )
}

fn select(
    run: &Run,
    corpus: &Corpus,
    counts: &Counts,
    settings: Settings,
) -> Result<HashSet<Box<str>>> {
    let vocabulary = &corpus.vocabulary;
    let tokens = corpus.statistics.tokens_read as f64;
    let totals = vocabulary.counts.load()?;
    let mut phrases = HashSet::default();
    let mut first = 0;
    // Joining rewrites shards, as removing duplicates does.
    let mut memory = emptying::NEED.least() + 32 * vocabulary.len();
    counts.scan(|row| {
        for cell in row
            .iter()
            .filter(|cell| cell.column % 2 == 1 && cell.value >= settings.phrase_min_count as f32)
        {
            let second = cell.column / 2;
            let both = f64::from(cell.value) / tokens;
            let apart =
                totals[first as usize] as f64 / tokens * (totals[second as usize] as f64 / tokens);
            if libm::log(both / apart) / -libm::log(both) >= settings.phrase_threshold {
                let phrase = format!(
                    "{}_{}",
                    vocabulary.word(WordId(first))?,
                    vocabulary.word(WordId(second))?
                );
                memory += BYTES_PER_PHRASE + phrase.len();
                // Past the budget, go on only to learn what would do.
                phrases.extend((memory <= run.budget.usable()).then(|| phrase.into()));
            }
        }
        first += 1;
        Ok(())
    })?;
    run.budget.require(memory, "for the phrases; a higher `phrase_min_count` finds fewer")?;
    Ok(phrases)
}
