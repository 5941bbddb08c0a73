//! Copies the rows of a file of vectors into an artifact, and collects their keys.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::hash_table::{Entry, HashTable};

use crate::input::vectors::{FastText, Reader, Rows};
use crate::models::subwords::NGRAM_PREFIX;
use crate::models::vocabulary::Word;
use crate::models::{Precision, VectorWriter};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::run::progress::Measure;
use crate::store::Writer;

/// The memory of a word apart from its text, with room for its lists to double.
const BYTES_PER_WORD: usize = 160;

/// The keys so far, each once.
#[derive(Default)]
pub struct Keys {
    pub words: Vec<Word>,
    ids: HashTable<u32>,
    hasher: RandomState,
    memory: usize,
    pub ledger: Ledger,
}

impl Keys {
    /// Says whether the key is new.
    fn add(&mut self, text: Box<str>, line: u64) -> bool {
        let text_of = |&id: &u32| &self.words[id as usize].text;
        let hash = |id: &u32| self.hasher.hash_one(text_of(id));
        match self.ids.entry(self.hasher.hash_one(&text), |id| *text_of(id) == text, hash) {
            Entry::Vacant(_) if text.is_empty() => {
                self.ledger.record(Event::EmptyKeys, 1, Some(line), "")
            }
            Entry::Occupied(_) => self.ledger.record(Event::RepeatedKeys, 1, Some(line), &text),
            Entry::Vacant(slot) => {
                slot.insert(self.words.len() as u32);
                self.memory += BYTES_PER_WORD + text.len();
                self.words.push(Word { text, count: 0, documents: 0 });
                return true;
            }
        }
        false
    }
}

/// Nothing past the last word that is wanted is read, and so it need not be whole.
pub fn copy_rows(
    run: &Run,
    mut reader: Reader,
    mut need: Need,
    max_words: Option<usize>,
    vectors: &mut VectorWriter,
) -> Result<Keys> {
    // The rest of the budget is left for the keys, whose number cannot be taken on trust.
    need.fixed += reader.memory().max(run.budget.usable() / 8);
    let workers = run.threads.min(1 + run.budget.usable() / 8 / need.per_worker);
    let most = max_words.unwrap_or(usize::MAX).min(i32::MAX as usize);
    let layout = reader.layout;
    let mut keys = Keys::default();
    let mut read = 0;
    let mut has_ended = false;
    // Repeated keys do not count, so it can take more rows than words.
    while keys.words.len() < most && !has_ended {
        let goal = reader.rows + (most - keys.words.len()) as u64;
        let batches = std::iter::from_fn(|| {
            let wanted = goal - reader.rows;
            let batch = (wanted > 0).then(|| reader.batch(wanted).transpose())?;
            has_ended = batch.is_none();
            let position = reader.position.get().max(read);
            run.progress.advance(position - std::mem::replace(&mut read, position));
            batch
        });
        let append = |mut rows: Rows| {
            keys.ledger.merge(rows.ledger);
            for ((key, line), row) in
                rows.keys.into_iter().zip(rows.values.chunks_exact_mut(layout.dim))
            {
                if keys.add(key, line) {
                    vectors.push(row)?;
                }
            }
            let task = format!("for more than {} words", keys.words.len());
            let fits =
                run.budget.require(need.fixed + workers * need.per_worker + keys.memory, &task);
            fits.map_err(|error| {
                error.remedy(format!(
                    "raise --memory by {}M for each further million, or set `max_words`",
                    BYTES_PER_WORD * 3 / 2
                ))
            })
        };
        run.ordered(workers, batches, || Ok(()), |_, batch| layout.parse(&batch), append)?;
    }
    if keys.words.is_empty() {
        return Err(Error::data("no row has a key").remedy("start each row with its word"));
    }
    Ok(keys)
}

/// Cuts so many rows into ranges of about a megabyte.
fn parts(rows: usize, dim: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let step = (MIB / 4).div_ceil(dim);
    (0..rows).step_by(step).map(move |first| first..rows.min(first + step))
}

pub fn copy_fasttext_words(
    run: &Run,
    model: &FastText,
    mut need: Need,
    vectors: &mut VectorWriter,
) -> Result<Keys> {
    need.fixed +=
        model.words.iter().map(|word| BYTES_PER_WORD + 48 + 2 * word.len()).sum::<usize>();
    need.fixed += model.hashing.map_or(0, |hashing| 16 * hashing.buckets as usize);
    let workers = run.workers(need, "for the words; `max_words` can keep fewer")?;
    run.progress.step("summing n-grams", model.words.len() as u64, Measure::Words);
    let mut keys = Keys::default();
    let mut words = model.words.iter().zip(1..);
    let append = |mut rows: Vec<f32>| {
        for (row, (word, number)) in rows.chunks_exact_mut(model.dim).zip(words.by_ref()) {
            let key =
                String::from_utf8_lossy(word).replace(|c: char| c.is_ascii_control(), "\u{fffd}");
            if key.as_bytes() != word {
                keys.ledger.record(Event::RepairedBytes, 1, Some(number), "");
            }
            if keys.add(key.into(), number) {
                vectors.push(row)?;
            }
        }
        run.progress.advance((rows.len() / model.dim) as u64);
        Ok(())
    };
    let parts = parts(model.words.len(), model.dim).map(Ok);
    run.ordered(workers, parts, || Ok(()), |_, part| model.word_vectors(part), append)?;
    Ok(keys)
}

pub fn copy_fasttext_ngrams(
    run: &Run,
    model: &FastText,
    precision: Precision,
    out: &mut Writer,
) -> Result<()> {
    let Some(hashing) = model.hashing else { return Ok(()) };
    let mut vectors = VectorWriter::with_prefix(out, NGRAM_PREFIX, precision)?;
    for part in parts(hashing.buckets as usize, model.dim) {
        run.check()?;
        model
            .bucket_vectors(part)?
            .chunks_exact_mut(model.dim)
            .try_for_each(|row| vectors.push(row))?;
    }
    vectors.finish().map(drop)
}
