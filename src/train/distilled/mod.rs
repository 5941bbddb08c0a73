//! Fits word vectors to an encoder, so that their sum over a text comes near to the encoder's vector of it.
//!
//! The examples are passages of the corpus. Each word starts from the encoder's vector of that word alone, which is
//! all that a word has if no passage shows it.

mod columns;
mod ridge;
mod words;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use smart_default::SmartDefault;

use self::columns::Columns;
use self::ridge::Lanes;
pub use self::words::MAX_OF_TEACHER;
use super::corpus::{Corpus, Outline};
use super::documents::entries::{longest_record, whole_entries};
use super::follow::RotationFit;
use super::inputs::Inputs;
use super::matrix::tfidf::smooth_idf;
use super::space::UnknownWords;
use super::stage::{Descriptor, Records, Stage, artifact_cost, merged};
use super::text_vectors::{LIKELY_DIM, TextVectors, trust_in_mean};
use crate::math::sparse::Rows;
use crate::models::space::Parameters;
use crate::models::subwords::{self, Ngrams};
use crate::models::tfidf::{Idf, Norm, Tf, TfIdf};
use crate::models::vocabulary::Vocabulary;
use crate::models::{Header, Kind, Precision, VectorWriter, Words};
use crate::run::budget::{Cost, MIB, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::run::{Run, machine};
use crate::store::{Container, Writer};
use crate::text::passages;

/// About 200 word pieces, which most encoders take at once.
const PASSAGE_BYTES: usize = 1000;
const SCHEME: TfIdf = TfIdf { tf: Tf::Log, idf: Idf::Smooth, norm: Norm::L2 };
/// What the teacher's unit vector of a word is multiplied by, to be that word's prior.
const PRIOR_SCALE: f32 = 0.5;

#[derive(Clone, Copy, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The teacher encodes a seeded sample of at most this many passages, of up to 1,000 bytes each.
    #[default = 50_000]
    #[schemars(range(min = 1))]
    pub max_passages: usize,
    /// How strongly a word's vector is held to the teacher's vector of that word alone.
    #[default = 0.3]
    #[schemars(range(min = 0.001, max = 1000))]
    pub ridge: f64,
    /// How each number of a vector is stored.
    pub precision: Precision,
    #[serde(flatten)]
    pub unknown_words: UnknownWords,
    /// The pipeline's seed, which is no key of the model's table.
    #[schemars(skip)]
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Distil(pub Settings);

#[typetag::serde]
impl Stage for Distil {
    fn descriptor(&self) -> Descriptor {
        Descriptor { records: Some(Records::WholeTexts), ..Descriptor::new("distilling", 1) }
            .following()
    }

    fn settings(&self) -> Value {
        json!(self.0)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        let bytes = 4 * LIKELY_DIM * (corpus.words + MAX_OF_TEACHER);
        Some(Cost { temporary: bytes, ..artifact_cost(corpus, bytes) })
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        let corpus = inputs.corpus()?;
        let words = corpus.outline.words + MAX_OF_TEACHER;
        let tokens = corpus.statistics.tokens_read as usize;
        let passages = self.0.max_passages.min(corpus.outline.documents + tokens / 50);
        let of_teacher = TextVectors::need(inputs, words + passages)?;
        // A passage is held as its text, and then as its cells too.
        let of_passages = 100 * passages + (24 * tokens).min(3 * PASSAGE_BYTES * passages);
        let of_words = 200 * words + subwords::index_cost(words).0;
        let of_solver = ridge::BYTES_PER_COLUMN * words + size_of::<Lanes>() * passages;
        Ok(Need {
            fixed: of_teacher.fixed
                + of_passages
                + of_words
                + 4 * longest_record(&inputs.documents)
                + 8 * MIB,
            per_worker: of_teacher.per_worker.max(of_solver),
        })
    }

    fn run(&self, run: &Run, inputs: &Inputs, mut out: Writer) -> Result<()> {
        let Settings { precision, unknown_words, ridge, .. } = self.0;
        let workers = run.workers(self.need(run, inputs)?, "to distil the teacher")?;
        let corpus = inputs.corpus()?;
        let teacher = TextVectors::of_stage(inputs)?.remove(0);
        let dim = teacher.model.dimensions();
        let (words, spellings) = words::of(&corpus, &teacher.model)?;
        let documents = corpus.statistics.documents as f64;
        let idf = Vec::from_iter(
            words.iter().map(|word| smooth_idf(documents, word.documents as f64) as f32),
        );
        let folder = run.temporary_folder()?;
        let path = folder.path().join("vocabulary");
        let mut writer = Writer::temporary(&path, &run.scratch)?;
        Vocabulary::write(&words, &mut writer)?;
        writer.finish("vocabulary", &())?;
        let vocabulary = Vocabulary::open(&Container::open(&path)?)?;

        let (passages, rows) =
            rows_of(self.sample(run, inputs, &corpus)?, &corpus, &vocabulary, &idf)?;
        run.progress.step("encoding words", spellings.len() as u64, Measure::Words);
        let vectors = Columns::encode(run, workers, &teacher, &spellings)?;
        run.progress.step("encoding passages", passages.len() as u64, Measure::Documents);
        let targets = Columns::encode(run, workers, &teacher, &passages)?;
        teacher.note().inspect(|note| run.progress.note(note));
        let mut header = Header::of(&corpus, inputs.earlier_settings.clone());
        header.settings["teacher"] = teacher.model.header.settings.clone();
        drop(teacher);
        machine::release_memory();

        run.progress.step("fitting", vectors.blocks().len() as u64, Measure::Fits);
        let fit = |_: &mut (), block| {
            let mut own = centred(vectors.read(block)?, PRIOR_SCALE);
            ridge::solve(&rows, &centred(targets.read(block)?, 1.0), ridge as f32, &mut own);
            run.progress.advance(1);
            vectors.write(block, &own)
        };
        run.ordered(workers, vectors.blocks().map(Ok), || Ok(()), fit, Ok)?;

        let parent = inputs.parent()?;
        let fit = |mut fit: RotationFit| {
            vectors.for_each_row(|it| fit.add(it)).and_then(|()| fit.finish())
        };
        let rotation = RotationFit::new(parent.as_ref(), &vocabulary, dim).map(fit).transpose()?;
        let mut writer = VectorWriter::new(&mut out, precision)?;
        vectors.for_each_row(|vector| match &rotation {
            Some(rotation) => writer.push(&mut rotation.turn(vector)),
            None => writer.push(vector),
        })?;
        writer.finish()?;
        out.section("weights", &idf)?;
        if unknown_words.subwords {
            subwords::write_index(&vocabulary, &corpus.too_common, &mut out)?;
        }
        vocabulary.copy_to(&mut out)?;
        // A guessed word is added at its own weight, so a query's row keeps its length.
        let fold_in = Some(TfIdf { norm: Norm::None, ..SCHEME });
        let ngrams = unknown_words.subwords.then_some(Ngrams::Index);
        header.model = json!(Parameters { dim, power: None, precision, fold_in, ngrams });
        header.settings = merged(&[header.settings, json!(self.0)]);
        header.metrics = json!({ "passages": passages.len(), "words_of_teacher": words.len() - corpus.outline.words });
        out.finish(&Kind::Distilled.name(), &header)
    }
}

impl Distil {
    /// The passages with the least hashes, each once. So a corpus that grows keeps most of its sample.
    fn sample(&self, run: &Run, inputs: &Inputs, corpus: &Corpus) -> Result<Vec<String>> {
        let mut sample = BTreeMap::new();
        run.progress.step("sampling", corpus.outline.documents as u64, Measure::Documents);
        for entry in whole_entries(&inputs.documents)? {
            run.check()?;
            run.progress.advance(1);
            for passage in
                passages::of(entry?.text(), corpus.view.tokenizer.language, PASSAGE_BYTES)
            {
                let mut hasher = blake3::Hasher::new();
                let hash =
                    hasher.update(&self.0.seed.to_le_bytes()).update(passage.as_bytes()).finalize();
                sample.insert(*hash.as_bytes(), passage.to_owned());
                if sample.len() > self.0.max_passages {
                    sample.pop_last();
                }
            }
        }
        Ok(sample.into_values().collect())
    }
}

/// The passages that have a known word, and their tf-idf rows.
fn rows_of(
    passages: Vec<String>,
    corpus: &Corpus,
    vocabulary: &Vocabulary,
    idf: &[f32],
) -> Result<(Vec<String>, Rows)> {
    let mut kept = Vec::new();
    let mut rows = Rows::default();
    for passage in passages {
        let words = Words::look_up(
            &corpus.view.tokenizer.tokens(&passage)?.join(" "),
            &corpus.view,
            vocabulary,
        )?;
        if !words.known.is_empty() {
            rows.cells.extend(SCHEME.row(&words.known, |word| Ok(idf[word as usize]))?);
            rows.end_row();
            kept.push(passage);
        }
    }
    Ok((kept, rows))
}

/// Takes away what all the rows have in common, and scales the rest.
fn centred(mut rows: Vec<Lanes>, scale: f32) -> Vec<Lanes> {
    let share = f64::from(trust_in_mean(rows.len())) / rows.len() as f64;
    for lane in 0..ridge::LANES {
        let mean = (share * rows.iter().map(|row| f64::from(row[lane])).sum::<f64>()) as f32;
        rows.iter_mut().for_each(|row| row[lane] = scale * (row[lane] - mean));
    }
    rows
}
