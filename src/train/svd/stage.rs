//! The stage that weights and factors a model's matrix.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Settings, Side};
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::{Checkpoint, Writer};
use crate::train::corpus::Outline;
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
}

#[typetag::serde]
impl Stage for Factor {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("svd", 4).with(Threads::InTasks)
    }

    fn settings(&self) -> Value {
        merged(&[self.matrix.weighting(), json!(self.settings)])
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        Some(super::cost(self.matrix.size(corpus), self.side(), &self.settings))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let checkpoint = Checkpoint::new(run, &inputs.checkpoint);
        super::write(
            run,
            (self.matrix, &inputs.previous),
            self.side(),
            &self.settings,
            checkpoint,
            out,
        )
    }
}
