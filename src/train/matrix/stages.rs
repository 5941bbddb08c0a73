//! The stage that counts contexts, and the matrices that later stages read.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::counts::Counts;
use super::pmi::PmiMatrix;
use super::tfidf::TfIdfMatrix;
use super::weighted::Weighted;
use super::{cooccurrence, pmi, tfidf};
use crate::math::sparse::Shape;
use crate::models::tfidf::TfIdf;
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::Writer;
use crate::train::corpus::{Corpus, Outline};
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Stage, Threads};

/// Writes how often each word has each context.
#[derive(Serialize, Deserialize)]
pub struct CountContexts(pub cooccurrence::Settings);

#[typetag::serde]
impl Stage for CountContexts {
    fn descriptor(&self) -> Descriptor {
        Descriptor { computes_in_floats: false, ..Descriptor::new("cooccurrence", 2) }
            .with(Threads::InTasks)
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
    /// `path` is the output of the stage before: the corpus, or the counts of contexts.
    pub fn open(self, path: &Path) -> Result<Box<dyn Weighted>> {
        Ok(match self {
            Self::Documents(scheme) => Box::new(TfIdfMatrix::new(Corpus::open(path)?, scheme)?),
            Self::Contexts(contexts) => {
                Box::new(PmiMatrix::new(Counts::open(path)?, contexts.weighting)?)
            }
        })
    }

    /// The settings of its weights.
    pub fn weighting(self) -> Value {
        match self {
            Self::Documents(scheme) => json!(scheme),
            Self::Contexts(contexts) => json!(contexts.weighting),
        }
    }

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
