//! The stages of a `word2vec` model.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Settings;
use crate::models::Kind;
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::{Checkpoint, Writer};
use crate::train::corpus::Outline;
use crate::train::inputs::Inputs;
use crate::train::space::Storage;
use crate::train::stage::{Descriptor, Stage, artifact_settings};

/// Trains the network by stochastic gradient descent.
#[derive(Serialize, Deserialize)]
pub struct TrainVectors(pub Settings);

#[typetag::serde]
impl Stage for TrainVectors {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("sgd", 2)
    }

    fn settings(&self) -> Value {
        json!(self.0)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        Some(super::cost(corpus, &self.0))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let checkpoint = Checkpoint::new(run, &inputs.checkpoint);
        super::train(run, &inputs.corpus()?, &self.0, checkpoint, out)
    }
}

/// Writes the network's word vectors as an artifact.
#[derive(Serialize, Deserialize)]
pub struct WriteVectors {
    pub dim: usize,
    pub storage: Storage,
}

#[typetag::serde]
impl Stage for WriteVectors {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("artifact", 1)
    }

    fn settings(&self) -> Value {
        artifact_settings(Kind::Word2vec, self.storage)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        Some(self.storage.cost(corpus, self.dim))
    }

    fn run(&self, _: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        inputs.write_artifact(Kind::Word2vec, json!(self.storage), out, &|corpus, header, out| {
            super::write(corpus, &inputs.previous()?, self.dim, self.storage, header, out)
        })
    }
}
