//! Models of words by contexts: `pmi` and `wordspace`.

use std::ops::Bound::{Excluded, Included};

use super::{Recipe, svd, writing_need};
use crate::math::sparse::Sparse;
use crate::math::svd::Side;
use crate::matrix::{cooccurrence, pmi};
use crate::models::{self, weighting::Weighting};
use crate::pipeline::config::Table;
use crate::run::error::Result;
use crate::store::Container;

fn matrix(table: &mut Table, recipe: &mut Recipe) -> Result<cooccurrence::Settings> {
    let counting = cooccurrence::Settings {
        window: table.integer("window", 3, 1..=100)?,
        features: table.integer("features", 20_000, 1..=1 << 30)?,
        directional: table.flag("directional", true)?,
    };
    let weighting = pmi::Settings {
        positive: table.flag("positive", true)?,
        smoothing: table.float("smoothing", 1.0, (Excluded(0.0), Included(1.0)))?,
        shift: table.float("shift", 1.0, 1.0..=1e6)?,
    };
    let need = move |corpus: &_| Ok(counting.need(corpus));
    let step = recipe.step(("cooccurrence", 1), counting, need, move |inputs, out| {
        cooccurrence::write(inputs.run, inputs.corpus, &counting, out)
    });
    step.floats = false;
    let need = move |corpus: &_| Ok(pmi::need(counting.shape(corpus)));
    recipe.step(("pmi", 1), weighting, need, move |inputs, out| {
        pmi::write(inputs.run, &Container::open(inputs.previous)?, &weighting, out)
    });
    Ok(counting)
}

pub fn pmi(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    matrix(table, recipe)?;
    let composition = svd::composition(table, Weighting::Sif, false)?;
    recipe.artifact(1, composition, writing_need, move |inputs, header, out| {
        let matrix = Sparse::open(&Container::open(inputs.previous)?)?;
        models::pmi::write(inputs.corpus, &matrix, composition, header, out)
    });
    Ok(())
}

pub fn wordspace(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let counting = matrix(table, recipe)?;
    let source = svd::Source { words: Side::Rows, scheme: None, weighting: Weighting::Sif };
    svd::space(table, recipe, source, move |corpus| counting.shape(corpus))
}
