//! The stage that weights and factors a model's matrix.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::guess::Origin;
use super::{Settings, Side, Start};
use crate::models::{Kind, Statistics};
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::{Checkpoint, Writer};
use crate::train::corpus::Outline;
use crate::train::follow::{Course, drift};
use crate::train::inputs::Inputs;
use crate::train::matrix::stages::Matrix;
use crate::train::stage::{Descriptor, Stage, Threads, merged};

#[derive(Serialize, Deserialize)]
pub struct Factor {
    pub matrix: Matrix,
    pub settings: Settings,
}

impl Factor {
    /// The side of the matrix that stands for the words.
    fn side(&self) -> Side {
        match self.matrix {
            Matrix::Documents(_) => Side::Columns,
            Matrix::Contexts(_) => Side::Rows,
        }
    }

    fn parent(&self, inputs: &Inputs) -> Result<Option<(Origin, Course)>> {
        let Some(parent) = inputs.parent()?.filter(|it| it.vectors.is_some()) else {
            return Ok(None);
        };
        let corpus = inputs.corpus()?;
        let (kind, of_matrix) = match self.matrix {
            Matrix::Documents(scheme) => (Kind::Lsa, json!(scheme)),
            Matrix::Contexts(contexts) => (Kind::Wordspace, json!(contexts)),
        };
        let changed = match Kind::named(parent.file.kind()) {
            // Its space has no other key, and is narrower than that only if its text is too small.
            Some(Kind::Search) => {
                let Statistics { documents, words_kept, .. } = parent.header.corpus;
                let dim = (self.settings.rank as u64).min(documents).min(words_kept);
                (parent.header.settings["dim"] != dim).then(|| "dim".into())
            }
            own if own == Some(kind) => {
                parent.changed_setting(&merged(&[of_matrix, json!(self.settings)]))
            }
            _ => Some("kind".into()),
        };
        let has_no_rank_of_its_own =
            parent.header.settings["rank"] == parent.header.settings["dim"];
        let changed = changed
            .map(|key| if key == "rank" && has_no_rank_of_its_own { "dim".into() } else { key });
        let earlier =
            parent.counts(&parent.ids(&corpus.vocabulary, 0..corpus.vocabulary.len())?)?;
        let drift = drift(&corpus.vocabulary, &earlier, parent.header.corpus.tokens_kept)?;
        let origin = Origin { corpus: corpus.path, parent: parent.file.path().into() };
        Ok(Some((origin, Course::new(changed.as_deref(), drift))))
    }
}

#[typetag::serde]
impl Stage for Factor {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("svd", 4).with(Threads::InTasks).following()
    }

    fn settings(&self) -> Value {
        merged(&[self.matrix.weighting(), json!(self.settings)])
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        Some(super::cost(self.matrix.size(corpus), self.side(), &self.settings))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let start = Start {
            checkpoint: Checkpoint::new(run, &inputs.checkpoint),
            parent: self.parent(inputs)?,
        };
        super::write(run, (self.matrix, &inputs.previous), self.side(), &self.settings, start, out)
    }
}
