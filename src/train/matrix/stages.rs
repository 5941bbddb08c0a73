//! The stages that turn a corpus into a sparse matrix.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{cooccurrence, pmi, tfidf};
use crate::math::sparse::{Shape, Sparse};
use crate::models::tfidf::TfIdf;
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::Writer;
use crate::train::corpus::Outline;
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Stage};

/// Writes the tf-idf matrix of documents by words.
#[derive(Serialize, Deserialize)]
pub struct WeighDocuments(pub TfIdf);

#[typetag::serde]
impl Stage for WeighDocuments {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("tfidf", 1)
    }

    fn settings(&self) -> Value {
        json!(self.0)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        Some(tfidf::cost(corpus))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        tfidf::write(run, &inputs.corpus()?, self.0, out)
    }
}

/// Writes how often each word has each context.
#[derive(Serialize, Deserialize)]
pub struct CountContexts(pub cooccurrence::Settings);

#[typetag::serde]
impl Stage for CountContexts {
    fn descriptor(&self) -> Descriptor {
        Descriptor {
            computes_in_floats: false,
            hands_out_tasks: true,
            ..Descriptor::new("cooccurrence", 1)
        }
    }

    fn settings(&self) -> Value {
        json!(self.0)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        Some(self.0.cost(corpus))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        cooccurrence::write(run, &inputs.corpus()?, &self.0, out)
    }
}

/// Turns those counts into PMI.
#[derive(Serialize, Deserialize)]
pub struct WeighContexts(pub Contexts);

#[typetag::serde]
impl Stage for WeighContexts {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("pmi", 1)
    }

    fn settings(&self) -> Value {
        json!(self.0.weighting)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        let (shape, cells) = Matrix::Contexts(self.0).size(corpus);
        Some(Cost { need: pmi::need(shape), output: Sparse::bytes(shape, cells), temporary: 0 })
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        pmi::write(run, &inputs.previous()?, &self.0.weighting, out)
    }
}

/// How a matrix of words by contexts is made.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Contexts {
    #[serde(flatten)]
    pub counting: cooccurrence::Settings,
    #[serde(flatten)]
    pub weighting: pmi::Settings,
}

/// Which matrix a later stage reads.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Matrix {
    /// Documents by words.
    Documents(TfIdf),
    /// Words by contexts.
    Contexts(Contexts),
}

impl Matrix {
    /// Its shape, and about how many cells it has.
    pub fn size(self, corpus: &Outline) -> (Shape, usize) {
        match self {
            Self::Documents(_) => (tfidf::shape(corpus), corpus.cells),
            Self::Contexts(Contexts { counting, weighting }) => {
                (counting.shape(corpus), weighting.cells(counting.cells(corpus)))
            }
        }
    }
}
