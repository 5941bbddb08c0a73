//! The stage that writes a tf-idf matrix as a model.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::corpus::Outline;
use super::inputs::Inputs;
use super::matrix::tfidf::{self, TfIdfMatrix};
use super::matrix::weighted;
use super::stage::{Descriptor, Stage, artifact_cost, artifact_settings};
use crate::math::sparse::{Shape, Sparse};
use crate::models::Kind;
use crate::models::tfidf::TfIdf;
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::Writer;

#[derive(Serialize, Deserialize)]
pub struct WriteTfIdf(pub TfIdf);

#[typetag::serde]
impl Stage for WriteTfIdf {
    fn descriptor(&self) -> Descriptor {
        Descriptor::new("artifact", 1)
    }

    fn settings(&self) -> Value {
        artifact_settings(Kind::Tfidf, self.0)
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        let shape = tfidf::shape(corpus);
        let mut cost = artifact_cost(corpus, Sparse::bytes(shape, corpus.cells));
        cost.need.per_worker = weighted::need(shape).per_worker;
        Some(cost)
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let Self(scheme) = *self;
        inputs.write_artifact(Kind::Tfidf, json!(scheme), out, &|corpus, header, out| {
            let Shape { rows, columns } = tfidf::shape(&corpus.outline);
            let matrix = TfIdfMatrix::new(inputs.corpus()?, scheme)?;
            let cells = weighted::write(run, &matrix, out, &mut |_| ())?;
            header.model = json!(scheme);
            header.metrics = json!({ "rows": rows, "columns": columns, "cells": cells });
            out.section("idf", &scheme.idf.weights(corpus)?)
        })
    }
}
