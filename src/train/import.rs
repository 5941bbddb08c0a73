//! Another tool's word vectors as an artifact. The rows stream through, and only the keys are held.

use std::hash::BuildHasher;
use std::path::Path;

use foldhash::fast::RandomState;
use hashbrown::hash_table::{Entry, HashTable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::inputs::Inputs;
use super::space::{self, Storage};
use super::stage::{Descriptor, Stage, merged};
use crate::annotator::Annotator;
use crate::input::stream::Allowance;
use crate::input::vectors::{Options, Reader, Rows};
use crate::models::vocabulary::{Vocabulary, Word};
use crate::models::weighting::Frequencies;
use crate::models::{Header, Kind, Statistics, VectorWriter};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::run::progress::Measure;
use crate::store::Writer;
use crate::text::pos::Pos;
use crate::text::{self, Form, Tokenizer, View};
use crate::train::corpus::Corpus;

/// The memory of a word apart from its text, with room for its lists to double.
const BYTES_PER_WORD: usize = 160;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Only this many of the file's first words are read.
    ///
    /// Default: all
    #[schemars(range(min = 1))]
    pub max_words: Option<usize>,
    /// Whether two words of a query are joined where the file has them as `New_York`.
    pub phrases: bool,
    #[serde(flatten)]
    pub storage: Storage,
}

/// The role of the file that [`ImportVectors`] reads.
pub const VECTORS: &str = "vectors";

#[derive(Serialize, Deserialize)]
pub struct ImportVectors {
    pub options: Options,
    pub settings: Settings,
}

#[typetag::serde]
impl Stage for ImportVectors {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("artifact", 2)
    }

    fn settings(&self) -> Value {
        merged(&[json!({ "kind": Kind::Import }), json!(self.options), json!(self.settings)])
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        let corpus = inputs.corpus.as_deref().map(Corpus::open).transpose()?;
        Ok(need(corpus.as_ref()))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let corpus = inputs.corpus.as_deref().map(Corpus::open).transpose()?;
        let file = &inputs.files(VECTORS)[0];
        self.write(run, file, corpus.as_ref(), inputs.annotator.as_deref(), out)
    }
}

pub fn need(corpus: Option<&Corpus>) -> Need {
    let counts = corpus.map_or(0, |corpus| 64 * corpus.vocabulary.len());
    Need { fixed: counts + 16 * MIB, per_worker: Reader::WORKER_MEMORY }
}

impl ImportVectors {
    /// `corpus` tells how common the words are. Without it, their order does. Its annotator is kept
    /// for `lemma::pos` keys.
    pub fn write(
        &self,
        run: &Run,
        file: &Path,
        corpus: Option<&Corpus>,
        annotator: Option<&Path>,
        mut out: Writer,
    ) -> Result<()> {
        let Self { options, settings } = self;
        let allowance = Allowance { memory: run.budget.usable() / 8, threads: run.threads };
        let reader = Reader::open(file, options, allowance, &run.scratch)?;
        let path = reader.path();
        let dim = reader.layout.dim;
        run.progress.step(
            "importing",
            file.metadata().map_or(0, |file| file.len()),
            Measure::Bytes,
        );
        let mut vectors = VectorWriter::new(&mut out, settings.storage.precision)?;
        let keys = copy_rows(run, reader, need(corpus), settings.max_words, &mut vectors);
        let Keys { mut words, ledger, .. } = keys.map_err(|error| error.file(&path))?;
        let norms = vectors.finish()?;
        if norms.len() > 1 && norms.iter().all(|&norm| norm == 0.0) {
            return Err(Error::data("all the vectors are zeros")
                .file(&path)
                .remedy("export them again"));
        }

        let is_key = |word: &Word| Pos::SUFFIXES.iter().any(|suffix| word.text.ends_with(suffix));
        let token = if words.iter().all(is_key) { Form::LemmaPos } else { Form::Word };
        let tokenizer = Tokenizer::default().verbatim();
        let phrases = settings.phrases;
        let cleaning = corpus.map(|corpus| corpus.view.cleaning.clone()).unwrap_or_default();
        let view = View {
            tokenizer,
            cleaning,
            token,
            phrases,
            lowercase_fallback: true,
            ..View::default()
        };
        let rows = words.len() as u64;
        let statistics = corpus.map_or_else(Statistics::default, |corpus| corpus.statistics);
        let mut header =
            Header::new(view, Statistics { words_kept: rows, ..statistics }, json!(settings));
        if let Some(corpus) = corpus {
            count(&mut words, corpus)?;
        }
        let counts = Vec::from_iter(words.iter().map(|word| word.count));
        let documents = Vec::from_iter(words.iter().map(|word| word.documents));
        let (frequencies, source) = match corpus {
            Some(_) => (Frequencies::Counted { statistics, counts, documents }, "corpus"),
            None if is_alphabetical(&words) => (Frequencies::Equal, "equal"),
            None => (Frequencies::ByRank, "rank"),
        };
        out.section("weights", &settings.storage.composition.weights(&frequencies, &norms))?;
        Vocabulary::write(&words, &mut out)?;
        if let Some(path) = annotator.filter(|_| token == Form::LemmaPos) {
            Annotator::open(path)?.copy_tagger(&mut out)?;
        }

        let counted = words.iter().filter(|word| word.count > 0).count();
        header.warnings = doubts(&words, dim, corpus.map(|_| counted));
        header.model = space::plain(dim, settings.storage.precision);
        header.metrics = json!({
            "frequencies": source,
            "words_in_corpus": corpus.map(|_| counted),
        });
        header.ledger = (!ledger.events.is_empty()).then_some(ledger);
        out.finish(&Kind::Import.name(), &header)
    }
}

/// A file by frequency may have its ties in alphabetical order, so words are compared with distant ones. Collations
/// differ over case, accents and signs, so a few of those may be out of place.
fn is_alphabetical(words: &[Word]) -> bool {
    let first = &words[..words.len().min(1000)];
    let distant = first.iter().zip(&first[first.len() / 2..]);
    let falls =
        distant.filter(|(early, late)| early.text.to_lowercase() > late.text.to_lowercase());
    first.len() > 100
        && (first.is_sorted_by(|a, b| a.text <= b.text) || falls.count() <= first.len() / 40)
}

/// `counted` is how many of the words a corpus had.
fn doubts(words: &[Word], dim: usize, counted: Option<usize>) -> Vec<String> {
    let is_fraction = |word: &&Word| word.text.contains('.') && word.text.parse::<f32>().is_ok();
    let doubts = [
        (dim == 1, "each row has one number, so this may be no file of vectors"),
        (
            words.iter().filter(is_fraction).count() * 2 > words.len(),
            "most keys are numbers; each row must start with its word",
        ),
        (counted == Some(0), "the corpus has none of these words, so all weigh the same"),
        (
            counted.is_none() && is_alphabetical(words),
            "the words are in alphabetical order, so all weigh the same; name a corpus to tell how common they are",
        ),
    ];
    doubts.into_iter().filter(|doubt| doubt.0).map(|doubt| doubt.1.to_owned()).collect()
}

/// The keys so far, each once.
#[derive(Default)]
struct Keys {
    words: Vec<Word>,
    ids: HashTable<u32>,
    hasher: RandomState,
    memory: usize,
    ledger: Ledger,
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
fn copy_rows(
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

/// A corpus that folds case counts all the spellings of a word as one.
fn count(words: &mut [Word], corpus: &Corpus) -> Result<()> {
    let Vocabulary { counts, documents, .. } = &corpus.vocabulary;
    for word in words {
        let folded = corpus.view.tokenizer.lowercase.then(|| text::fold(&word.text));
        if let Some(id) = corpus.vocabulary.id(folded.as_deref().unwrap_or(&word.text))? {
            (word.count, word.documents) = (counts.at(id.index())?, documents.at(id.index())?);
        }
    }
    Ok(())
}
