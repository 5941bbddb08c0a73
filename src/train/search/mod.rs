//! The stages of a model of kind `search`.
//!
//! [`CutTerms`] gives the vocabulary its terms. The dense vectors then come from the stages of an `lsa` model, or from
//! [`JoinModels`]. [`IndexDocuments`] adds the documents to either.

mod indexing;
mod postings;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::indexing::IndexDocuments;
use super::corpus::terms;
use super::documents::entries::{longest_record, whole_entries};
use super::inputs::Inputs;
use super::stage::{Descriptor, Records, Stage};
use super::text_vectors::{TextVectors, trust_in_mean};
use crate::math::simd;
use crate::models::Kind;
use crate::models::tfidf::{Idf, Norm, Tf, TfIdf};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::Writer;
use crate::text::terms::Terms;

/// How the documents' terms are weighted. A query's are weighted in the same way.
pub const SCHEME: TfIdf = TfIdf { tf: Tf::Log, idf: Idf::Damped, norm: Norm::L2 };
/// The centre of the models' vectors is that of at most so many documents.
const CENTRE_DOCUMENTS: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct CutTerms(pub Terms);

#[typetag::serde]
impl Stage for CutTerms {
    fn descriptor(&self) -> Descriptor {
        Descriptor { records: Some(Records::WholeTexts), ..Descriptor::of_corpus("terms", 1) }
    }

    fn settings(&self) -> Value {
        json!(self.0)
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        Ok(terms::need(longest_record(&inputs.documents)))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let workers = run.workers(self.need(run, inputs)?, "to find the terms")?;
        run.progress.step("finding terms", 0, Measure::Documents);
        let texts = whole_entries(&inputs.documents)?.map(|entry| {
            run.progress.advance(1);
            Ok(entry?.text().to_owned())
        });
        terms::write(run, workers, &self.0, texts, out)
    }
}

/// Writes the terms' weights, the models, and the centre of the documents in each model's space.
#[derive(Serialize, Deserialize)]
pub struct JoinModels;

#[typetag::serde]
impl Stage for JoinModels {
    fn descriptor(&self) -> Descriptor {
        Descriptor { records: Some(Records::WholeTexts), ..Descriptor::new("joining", 1) }
    }

    fn settings(&self) -> Value {
        json!({})
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        let Need { fixed, per_worker } = TextVectors::need(inputs, CENTRE_DOCUMENTS)?;
        let longest = longest_record(&inputs.documents);
        let of_corpus = 64 * inputs.corpus()?.outline.words + 4 * longest + 8 * MIB;
        Ok(Need { fixed: fixed + of_corpus, per_worker: per_worker + 16 * longest })
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let workers = run.workers(self.need(run, inputs)?, "to embed the documents")?;
        let models = TextVectors::of_stage(inputs)?;
        inputs.write_artifact(Kind::Search, json!({}), out, &|corpus, header, out| {
            let step = corpus.outline.documents.div_ceil(CENTRE_DOCUMENTS);
            let mut centre = Vec::new();
            for (index, vectors) in models.iter().enumerate() {
                run.progress.step(
                    "embedding",
                    (corpus.outline.documents / step) as u64,
                    Measure::Documents,
                );
                centre.extend(centre_of(run, workers, inputs, step, vectors)?);
                vectors.note().inspect(|note| run.progress.note(note));
                out.part(&format!("model{index}"), &vectors.model.file, |name| {
                    !name.starts_with("index")
                })?;
            }
            header.model = json!({ "dim": centre.len() });
            out.section("centre", &centre)?;
            out.section("weights", &SCHEME.idf.weights(corpus)?)
        })
    }
}

/// The mean unit vector of every `step`th document.
fn centre_of(
    run: &Run,
    workers: usize,
    inputs: &Inputs,
    step: usize,
    vectors: &TextVectors,
) -> Result<Vec<f32>> {
    let mut sum = vec![0.0; vectors.model.dimensions()];
    let mut count = 0;
    let entries = whole_entries(&inputs.documents)?.step_by(step);
    run.ordered(
        workers,
        entries,
        || Ok(()),
        |(), entry| vectors.of(&[entry.text()]),
        |found| {
            run.progress.advance(1);
            simd::add_scaled(&mut sum, 1.0, &found[0]);
            count += usize::from(found[0].iter().any(|&value| value != 0.0));
            Ok(())
        },
    )?;
    Ok(sum.iter().map(|sum| sum * trust_in_mean(count) / count.max(1) as f32).collect())
}
