//! The stage that writes a PMI matrix as a model.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::corpus::{Corpus, Outline};
use super::inputs::Inputs;
use super::matrix::stages::{Contexts, Matrix};
use super::stage::{Descriptor, Stage, artifact_cost, artifact_settings};
use crate::math::sparse::{Shape, Sparse};
use crate::models::weighting::{Composition, Frequencies};
use crate::models::{Header, Kind};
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
        Descriptor::new("artifact", 1)
    }

    fn settings(&self) -> Value {
        artifact_settings(Kind::Pmi, self.composition)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        let (shape, cells) = Matrix::Contexts(self.contexts).size(corpus);
        Some(artifact_cost(corpus, Sparse::bytes(shape, cells)))
    }

    fn run(&self, _: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        inputs.write_artifact(Kind::Pmi, json!(self.composition), out, &|corpus, header, out| {
            write(corpus, &Sparse::open(&inputs.previous()?)?, self.composition, header, out)
        })
    }
}

fn write(
    corpus: &Corpus,
    matrix: &Sparse,
    composition: Composition,
    header: &mut Header,
    out: &mut Writer,
) -> Result<()> {
    let mut norms = Vec::new();
    matrix.for_each_row(|row| {
        let squares: f64 = row.iter().map(|cell| f64::from(cell.value * cell.value)).sum();
        norms.push(squares.sqrt() as f32);
        Ok(())
    })?;
    if matrix.cells() == 0 {
        header.warnings.push("the matrix is all zeros, so different texts all score 0; use more text or a lower `shift`".into());
    }
    matrix.copy_to(out)?;
    let Shape { rows, columns } = matrix.shape;
    header.metrics = json!({ "rows": rows, "columns": columns, "cells": matrix.cells() });
    out.section("norms", &norms)?;
    out.section("weights", &composition.weights(&Frequencies::of(corpus)?, &norms))
}
