//! The stage that writes a tf-idf matrix as a model.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::corpus::Outline;
use super::inputs::Inputs;
use super::matrix::tfidf;
use super::stage::{Descriptor, Stage, artifact_cost, artifact_settings};
use crate::math::sparse::Shape;
use crate::models::Kind;
use crate::models::tfidf::TfIdf;
use crate::run::Run;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::Writer;

/// The matrix goes straight into the artifact, since a copy would take as long as the weighting.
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
        let of_matrix = tfidf::cost(corpus);
        let mut cost = artifact_cost(corpus, of_matrix.output);
        cost.need.per_worker = of_matrix.need.per_worker;
        Some(cost)
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let Self(scheme) = *self;
        inputs.write_artifact(Kind::Tfidf, json!(scheme), out, &|corpus, header, out| {
            let Shape { rows, columns } = tfidf::shape(&corpus.outline);
            let cells = tfidf::write_sections(run, corpus, scheme, out)?;
            header.model = json!(scheme);
            header.metrics = json!({ "rows": rows, "columns": columns, "cells": cells });
            out.section("idf", &scheme.idf.weights(corpus)?)
        })
    }
}
