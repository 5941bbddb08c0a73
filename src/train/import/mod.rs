//! Another tool's word vectors as an artifact. The rows stream through, and only the keys are held.

mod rows;

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::rows::Keys;
use super::inputs::Inputs;
use super::space::{self, Storage};
use super::stage::{Descriptor, Stage, merged};
use crate::annotator::Annotator;
use crate::input::archive;
use crate::input::stream::Allowance;
use crate::input::vectors::{FastText, Options, Reader, is_fasttext};
use crate::models::subwords::Ngrams;
use crate::models::vocabulary::{Vocabulary, Word};
use crate::models::weighting::{Frequencies, Weighting};
use crate::models::{Header, Kind, Statistics, VectorWriter};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::store::Writer;
use crate::text::pos::Pos;
use crate::text::{Form, View};
use crate::train::corpus::Corpus;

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
        Descriptor::new("artifact", 3)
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

/// What is known of the vectors once they are in the artifact.
struct Copied {
    keys: Keys,
    norms: Vec<f32>,
    dim: usize,
    ngrams: Option<Ngrams>,
}

impl ImportVectors {
    fn copy(
        &self,
        run: &Run,
        file: &Path,
        corpus: Option<&Corpus>,
        out: &mut Writer,
    ) -> Result<Copied> {
        let Settings { max_words, storage: Storage { precision, composition }, .. } = self.settings;
        let is_summed = composition.weighting == Weighting::Sum;
        let allowance = Allowance { memory: run.budget.usable() / 8, threads: run.threads };
        let (stream, position) =
            archive::only_file(file, self.options.member.as_deref(), allowance, &run.scratch)?;
        let path = stream.path.clone();
        run.progress.step(
            "importing",
            file.metadata().map_or(0, |file| file.len()),
            Measure::Bytes,
        );
        let mut vectors = VectorWriter::new(out, precision)?;
        let copied = if is_fasttext(&stream.head) {
            let model = FastText::read(run, stream, max_words.unwrap_or(usize::MAX), &run.scratch);
            let model = model.map_err(|error| error.file(&path))?;
            let keys = rows::copy_fasttext_words(run, &model, need(corpus), &mut vectors)?;
            let norms = vectors.finish()?;
            rows::copy_fasttext_ngrams(run, &model, precision, out)?;
            Copied {
                keys,
                norms,
                dim: model.dim,
                ngrams: model.hashing.map(|hashing| Ngrams::Fasttext { hashing, is_summed }),
            }
        } else {
            let mut reader = Reader::new(stream, &self.options)?;
            reader.position = position;
            let dim = reader.layout.dim;
            let keys = rows::copy_rows(run, reader, need(corpus), max_words, &mut vectors);
            Copied {
                keys: keys.map_err(|error| error.file(&path))?,
                norms: vectors.finish()?,
                dim,
                ngrams: None,
            }
        };
        if copied.norms.len() > 1 && copied.norms.iter().all(|&norm| norm == 0.0) {
            return Err(Error::data("all the vectors are zeros")
                .file(&path)
                .remedy("export them again"));
        }
        Ok(copied)
    }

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
        let settings = &self.settings;
        let Copied { keys: Keys { mut words, ledger, .. }, norms, dim, ngrams } =
            self.copy(run, file, corpus, &mut out)?;

        let is_key = |word: &Word| Pos::SUFFIXES.iter().any(|suffix| word.text.ends_with(suffix));
        let token = if words.iter().all(is_key) { Form::LemmaPos } else { Form::Word };
        let tokenizer = corpus.map(|corpus| corpus.view.tokenizer).unwrap_or_default().verbatim();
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
        header.model = space::plain(dim, settings.storage.precision, ngrams);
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

/// A corpus that folds case counts all the spellings of a word as one.
fn count(words: &mut [Word], corpus: &Corpus) -> Result<()> {
    let Vocabulary { counts, documents, .. } = &corpus.vocabulary;
    let mut buffer = String::new();
    for word in words {
        let mut id = Ok(None);
        let mut look_up = |token: &str| id = corpus.vocabulary.id(token);
        // A key that is too long to be a token is in no corpus.
        _ = corpus.view.tokenizer.whole(&word.text, "", &mut buffer, &mut look_up);
        if let Some(id) = id? {
            (word.count, word.documents) = (counts.at(id.index())?, documents.at(id.index())?);
        }
    }
    Ok(())
}
