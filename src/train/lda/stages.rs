//! The stages of an `lda` model.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Settings;
use crate::models::Kind;
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::Writer;
use crate::train::corpus::Outline;
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Stage, Threads, artifact_settings};

/// Runs the Gibbs sampler.
#[derive(Serialize, Deserialize)]
pub struct SampleTopics(pub Settings);

#[typetag::serde]
impl Stage for SampleTopics {
    fn descriptor(&self) -> Descriptor {
        Descriptor { resumable_setting: Some("sweeps"), ..Descriptor::new("gibbs", 4) }
            .with(Threads::InTasks)
    }

    fn settings(&self) -> Value {
        json!(self.0)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        Some(super::training_cost(corpus, self.0.topics))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        super::train(run, &inputs.corpus()?, &self.0, &inputs.checkpoint, out)
    }
}

/// Measures the topics, and writes their artifact.
#[derive(Serialize, Deserialize)]
pub struct WriteTopics {
    pub training: Settings,
    pub inference_alpha: f64,
}

impl WriteTopics {
    fn own_settings(&self) -> Value {
        json!({ "inference_alpha": self.inference_alpha })
    }
}

#[typetag::serde]
impl Stage for WriteTopics {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("artifact", 1)
    }

    fn settings(&self) -> Value {
        artifact_settings(Kind::Lda, self.own_settings())
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        Some(super::writing_cost(corpus, self.training.topics))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        inputs.write_artifact(Kind::Lda, self.own_settings(), out, &|corpus, header, out| {
            let trained = &inputs.previous;
            super::write(run, corpus, trained, &self.training, self.inference_alpha, header, out)
        })
    }
}
