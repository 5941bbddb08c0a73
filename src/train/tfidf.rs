//! Writes a tf-idf matrix as a model.

use serde_json::json;

use super::corpus::Corpus;
use super::matrix::tfidf;
use crate::math::sparse::Shape;
use crate::models::Header;
use crate::models::tfidf::TfIdf;
use crate::run::Run;
use crate::run::error::Result;
use crate::store::Writer;

pub fn write(
    run: &Run,
    corpus: &Corpus,
    scheme: TfIdf,
    header: &mut Header,
    out: &mut Writer,
) -> Result<()> {
    let (Shape { rows, columns }, cells) =
        (tfidf::shape(&corpus.outline), tfidf::write_sections(run, corpus, scheme, out)?);
    header.model = json!(scheme);
    header.metrics = json!({ "rows": rows, "columns": columns, "cells": cells });
    out.section("idf", &scheme.idf.weights(corpus)?)
}
