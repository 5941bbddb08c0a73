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
use crate::train::space::{Storage, UnknownWords};
use crate::train::stage::{Descriptor, Stage, Threads, artifact_settings, merged};

/// Trains the network by stochastic gradient descent.
#[derive(Serialize, Deserialize)]
pub struct TrainVectors(pub Settings);

#[typetag::serde]
impl Stage for TrainVectors {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("sgd", 3)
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
    pub unknown_words: UnknownWords,
}

impl WriteVectors {
    fn own_settings(&self) -> Value {
        merged(&[json!(self.storage), json!(self.unknown_words)])
    }
}

#[typetag::serde]
impl Stage for WriteVectors {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("artifact", 2).with(Threads::UpTo(1)).following()
    }

    fn settings(&self) -> Value {
        artifact_settings(Kind::Word2vec, self.own_settings())
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        Some(self.unknown_words.add_cost(self.storage.cost(corpus, self.dim), corpus))
    }

    fn run(&self, _: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        inputs.write_artifact(Kind::Word2vec, self.own_settings(), out, &|corpus, header, out| {
            let parent = inputs.parent()?;
            super::write(
                corpus,
                (&inputs.previous()?, parent.as_ref()),
                self.dim,
                self.storage,
                header,
                out,
            )?;
            self.unknown_words.write(corpus, header, out)
        })
    }
}
