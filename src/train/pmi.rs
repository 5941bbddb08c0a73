//! The stage that writes a PMI matrix as a model.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::corpus::Outline;
use super::inputs::Inputs;
use super::matrix::stages::{Contexts, Matrix};
use super::matrix::weighted;
use super::stage::{Descriptor, Stage, artifact_cost, artifact_settings, merged};
use crate::math::sparse::{Cell, Shape, Sparse};
use crate::models::Kind;
use crate::models::weighting::{Composition, Frequencies};
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::Writer;

#[derive(Serialize, Deserialize)]
pub struct WritePmi {
    pub contexts: Contexts,
    pub composition: Composition,
}

#[typetag::serde]
impl Stage for WritePmi {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("artifact", 2)
    }

    fn settings(&self) -> Value {
        artifact_settings(Kind::Pmi, self.own_settings())
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        let (shape, cells) = Matrix::Contexts(self.contexts).size(corpus);
        let mut cost = artifact_cost(corpus, Sparse::bytes(shape, cells));
        cost.need.per_worker = weighted::need(shape).per_worker;
        Some(cost)
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let matrix = Matrix::Contexts(self.contexts).open(&inputs.previous)?;
        inputs.write_artifact(Kind::Pmi, self.own_settings(), out, &|corpus, header, out| {
            let mut norms = Vec::new();
            let cells = weighted::write(run, &*matrix, out, &mut |rows| {
                let squares = |row: &[Cell]| row.iter().map(|it| f64::from(it.value * it.value)).sum();
                norms.extend(rows.iter().map(|row| f64::sqrt(squares(row)) as f32));
            })?;
            if cells == 0 {
                header.warnings.push("the matrix is all zeros, so different texts all score 0; use more text or a lower `shift`".into());
            }
            let Shape { rows, columns } = matrix.shape();
            header.metrics = json!({ "rows": rows, "columns": columns, "cells": cells });
            out.section("norms", &norms)?;
            out.section("weights", &self.composition.weights(&Frequencies::of(corpus)?, &norms))
        })
    }
}

impl WritePmi {
    fn own_settings(&self) -> Value {
        merged(&[json!(self.contexts.weighting), json!(self.composition)])
    }
}
