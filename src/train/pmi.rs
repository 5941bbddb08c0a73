//! Writes a PMI matrix as a model.

use serde_json::json;

use super::corpus::Corpus;
use crate::math::sparse::Sparse;
use crate::models::Header;
use crate::models::weighting::{Composition, Frequencies};
use crate::run::error::Result;
use crate::store::Writer;

pub fn write(
    corpus: &Corpus,
    matrix: &Sparse,
    composition: Composition,
    header: &mut Header,
    out: &mut Writer,
) -> Result<()> {
    let mut norms = Vec::new();
    matrix.for_each_row(|row| {
        norms
            .push(row.iter().map(|cell| f64::from(cell.value * cell.value)).sum::<f64>().sqrt()
                as f32);
        Ok(())
    })?;
    if matrix.cells() == 0 {
        header.warnings.push("the matrix is all zeros, so different texts all score 0; use more text or a lower `shift`".into());
    }
    matrix.copy_to(out)?;
    header.metrics = json!({ "rows": matrix.shape.rows, "columns": matrix.shape.columns, "cells": matrix.cells() });
    out.section("norms", &norms)?;
    out.section("weights", &composition.weights(&Frequencies::of(corpus)?, &norms))
}
