//! The last stage of a search: each document's dense vector, terms and text, and each term's documents.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{SCHEME, postings};
use crate::math::span::{self, Span};
use crate::math::sparse::Sparse;
use crate::models::coordinates::Coordinates;
use crate::models::hybrid::{Hybrid, Parameters};
use crate::models::{self, Header, Kind};
use crate::run::budget::{Cost, MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::run::{Run, machine};
use crate::store::{Container, Spool, Writer};
use crate::text::excerpt;
use crate::text::terms::Terms;
use crate::train::corpus::{Corpus, Outline};
use crate::train::documents::entries::{Entry, longest_record, whole_entries};
use crate::train::documents::rows::{RowWriter, Rows};
use crate::train::follow::{Course, Parent};
use crate::train::inputs::Inputs;
use crate::train::matrix::Tally;
use crate::train::matrix::tfidf::{self, TfIdfMatrix};
use crate::train::matrix::weighted::{self, Weighted};
use crate::train::stage::{Descriptor, Records, Stage, artifact_cost};
use crate::train::text_vectors::TextVectors;

const PURPOSE: &str = "to index the documents";
/// A unit of work has at most so many terms, unless one document has more. An encoder takes seconds over them.
const SPAN: usize = 1 << 12;

#[derive(Serialize, Deserialize)]
pub struct IndexDocuments {
    pub terms: Terms,
    pub dense_weight: f64,
    /// The length of the dense vectors, for a forecast.
    pub likely_dim: usize,
    /// The names of the models, for the record.
    pub models: Vec<String>,
    /// Each corpus's `excerpt`, and whether the pipeline gives it. They are here to be part of the stage's key.
    pub excerpts: Vec<(usize, bool)>,
}

#[typetag::serde]
impl Stage for IndexDocuments {
    fn descriptor(&self) -> Descriptor {
        Descriptor { records: Some(Records::WholeTexts), ..Descriptor::new("index", 1) }.following()
    }

    fn settings(&self) -> Value {
        json!({ "dense_weight": self.dense_weight, "models": self.models, "excerpts": self.excerpts })
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        // The rows of terms and their postings, the texts, and each document's vector with its sketch.
        let bytes =
            14 * corpus.cells + 7 * corpus.tokens + (5 * self.likely_dim + 60) * corpus.documents;
        let need = postings::need(corpus.words);
        Some(Cost { need, temporary: bytes / 2, ..artifact_cost(corpus, bytes) })
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        let outline = inputs.corpus()?.outline;
        let of_models = TextVectors::need(inputs, outline.documents)?;
        let of_matrix = weighted::need(tfidf::shape(&outline));
        // The models are queried in their own files, so only the terms' own vectors are mapped here.
        let own = inputs.previous().ok().filter(|_| self.models.is_empty());
        let mapped = own.map_or(Ok(0), |file| models::query_memory(&file))?;
        let longest = longest_record(&inputs.documents);
        let of_postings = postings::need(outline.words);
        Ok(Need {
            fixed: of_models.fixed
                + of_matrix.fixed
                + of_postings.fixed
                + mapped
                + 9 * outline.documents
                + 8 * MIB,
            per_worker: of_postings
                .per_worker
                .max(of_matrix.per_worker + of_models.per_worker + 16 * longest),
        })
    }

    fn run(&self, run: &Run, inputs: &Inputs, mut out: Writer) -> Result<()> {
        let need = self.need(run, inputs)?;
        let workers = run.workers(need, PURPOSE)?;
        let previous = inputs.previous()?;
        let corpus = inputs.corpus()?;
        let mut header = self.header(&previous, &corpus)?;
        out.copy_all(&previous, |_| true)?;
        if let Some(parent) = inputs.parent()? {
            write_coordinates(&parent, &corpus, &mut out)?;
        }
        let matrix = TfIdfMatrix::new(inputs.corpus()?, SCHEME)?;
        let embedder = Embedder {
            model: Hybrid::open(&previous, &header)?,
            vectors: TextVectors::of_stage(inputs)?,
            matrix: &matrix,
            corpus: &corpus,
        };
        embedder.write(run, workers, inputs, &mut header, &mut out)?;
        machine::release_memory();

        let folder = run.temporary_folder()?;
        let path = folder.path().join("terms");
        let mut writer = Writer::temporary(&path, &run.scratch)?;
        let run = &Run {
            budget: run.budget.holding(need.fixed - weighted::need(matrix.shape()).fixed),
            ..run.clone()
        };
        weighted::write(run, &matrix, &mut writer, &mut |_| ())?;
        writer.finish("terms", &())?;
        let rows = Container::open(&path)?;
        out.part("index_terms", &rows, |_| true)?;
        machine::release_memory();
        let memory = run.budget.usable() - weighted::need(matrix.shape()).fixed;
        postings::write(run, &Sparse::open(&rows)?, &matrix.heights()?, memory, &mut out)?;
        out.finish(&Kind::Search.name(), &header)
    }
}

impl IndexDocuments {
    fn header(&self, previous: &Container, corpus: &Corpus) -> Result<Header> {
        #[derive(Deserialize)]
        struct Dense {
            dim: usize,
        }
        let of_space: Header = previous.meta()?;
        let Dense { dim } = of_space.model(previous)?;
        let Self { terms, dense_weight, models, .. } = self;
        let settings = json!({ "dim": dim, "dense_weight": dense_weight, "models": models, "stem": terms.tokenizer.stem });
        let mut header = Header::of(corpus, settings);
        Course::copy(&of_space, &mut header);
        header.model = json!(Parameters {
            terms: terms.clone(),
            dim,
            dense_weight: *dense_weight as f32,
            models: models.len()
        });
        Ok(header)
    }
}

/// A term keeps the coordinate that it has in the parent, and a new one gets the next that was never used.
fn write_coordinates(parent: &Parent, corpus: &Corpus, out: &mut Writer) -> Result<()> {
    let earlier = Coordinates::open(&parent.file, parent.vocabulary.len())?;
    let first = earlier.as_ref().map_or(parent.vocabulary.len(), |it| it.count);
    if first + corpus.vocabulary.len() > i32::MAX as usize {
        return Err(Error::usage("this search has run out of coordinates for new terms")
            .remedy("build it once with `follow = false`, and embed stored vectors again"));
    }
    let mut count = first as u32;
    let mut of_words = Vec::new();
    for id in parent.ids(&corpus.vocabulary, 0..corpus.vocabulary.len())? {
        let kept = id.and_then(|id| earlier.as_ref().map_or(Some(id.0), |it| it.of(id.0)));
        of_words.push(kept.unwrap_or(count));
        count += u32::from(kept.is_none());
    }
    Coordinates::write(&of_words, count, out)
}

struct Embedder<'a> {
    model: Hybrid,
    vectors: Vec<TextVectors>,
    matrix: &'a TfIdfMatrix,
    corpus: &'a Corpus,
}

impl Embedder<'_> {
    fn write(
        self,
        run: &Run,
        workers: usize,
        inputs: &Inputs,
        header: &mut Header,
        out: &mut Writer,
    ) -> Result<()> {
        let documents = self.corpus.outline.documents;
        let mut entries = whole_entries(&inputs.documents)?;
        let step =
            if self.vectors.iter().any(|it| it.model.reads_texts()) { SPAN } else { 8 * SPAN };
        let rows = (2 * MIB / longest_record(&inputs.documents)).clamp(1, 256);
        let work = self.corpus.offsets.spans(rows, step)?.into_iter().map(|span| {
            match entries.by_ref().take(span.rows.len()).collect::<Result<Vec<_>>>()? {
                own if own.len() == span.rows.len() => Ok((span, own)),
                _ => Err(Error::damaged(
                    &self.corpus.path,
                    "it has more documents than there are records",
                )),
            }
        });
        let mut writer = RowWriter::new(out, documents, &run.scratch)?;
        let mut texts = Spool::new(&run.scratch);
        let mut offsets = Spool::new(&run.scratch);
        offsets.push(0)?;
        run.progress.step("embedding", documents as u64, Measure::Documents);
        run.ordered(
            workers,
            work,
            || Ok(Tally::new(self.corpus.outline.words)),
            |tally, (span, entries)| self.embed(&span, entries, tally),
            |(rows, own_texts)| {
                run.progress.advance(own_texts.len() as u64);
                for text in own_texts {
                    texts.extend(text.as_bytes())?;
                    offsets.push(texts.len() as u64)?;
                }
                writer.append(&rows)
            },
        )?;
        self.vectors.iter().filter_map(TextVectors::note).for_each(|note| run.progress.note(&note));
        writer.finish(&inputs.documents, header)?;
        out.spooled("index_texts", texts)?;
        out.spooled("index_text_offsets", offsets)
    }

    /// The rows of some documents, and what is kept of their texts.
    fn embed(
        &self,
        span: &Span,
        entries: Vec<Entry>,
        tally: &mut Tally,
    ) -> Result<(Rows, Vec<String>)> {
        let terms = self.matrix.rows(span, tally)?;
        let texts = Vec::from_iter(entries.iter().map(Entry::text));
        let of_models: Vec<_> =
            self.vectors.iter().map(|it| it.of(&texts)).collect::<Result<_>>()?;
        let offsets = self.corpus.offsets.of(span)?;
        let mut rows = Rows::default();
        let mut kept = Vec::new();
        let documents = entries.into_iter().zip(terms.iter()).zip(span::ranges(&offsets));
        for (index, ((mut entry, row), tokens)) in documents.enumerate() {
            let joined = Vec::from_iter(of_models.iter().flat_map(|all| &all[index]).copied());
            rows.add_dense(&self.model.dense_part(row, &joined)?, false);
            kept.push(excerpt(entry.text(), entry.kept_bytes).to_owned());
            entry.document.text.clear();
            rows.add(entry, tokens.len());
        }
        Ok((rows, kept))
    }
}
