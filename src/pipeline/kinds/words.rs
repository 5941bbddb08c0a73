//! Models of words by contexts: `pmi` and `wordspace`.

use std::ops::Bound::{Excluded, Included};

use super::{Recipe, svd, writing_cost};
use crate::math::sparse::{Shape, Sparse};
use crate::models::weighting::Weighting;
use crate::pipeline::config::Table;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::Container;
use crate::train;
use crate::train::corpus::Outline;
use crate::train::matrix::{cooccurrence, pmi};
use crate::train::svd::Side;

/// Returns what tells the shape of the matrix, and about how many cells it has.
fn matrix(
    table: &mut Table,
    recipe: &mut Recipe,
) -> Result<impl Fn(&Outline) -> (Shape, usize) + use<>> {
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
    let cost = move |corpus: &_| counting.cost(corpus);
    let step = recipe.step(("cooccurrence", 1), counting, cost, move |inputs, out| {
        cooccurrence::write(inputs.run, inputs.corpus, &counting, out)
    });
    (step.floats, step.leads) = (false, true);
    let size =
        move |corpus: &Outline| (counting.shape(corpus), weighting.cells(counting.cells(corpus)));
    let cost = move |corpus: &_| {
        let (shape, cells) = size(corpus);
        Cost { need: pmi::need(shape), output: Sparse::bytes(shape, cells), temporary: 0 }
    };
    recipe.step(("pmi", 1), weighting, cost, move |inputs, out| {
        pmi::write(inputs.run, &Container::open(inputs.previous)?, &weighting, out)
    });
    Ok(size)
}

pub fn pmi(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let size = matrix(table, recipe)?;
    let cost = move |corpus: &_| {
        let (shape, cells) = size(corpus);
        writing_cost(corpus, Sparse::bytes(shape, cells))
    };
    let composition = svd::composition(table, Weighting::Sif, false)?;
    recipe.artifact(1, composition, cost, move |inputs, header, out| {
        let matrix = Sparse::open(&Container::open(inputs.previous)?)?;
        train::pmi::write(inputs.corpus, &matrix, composition, header, out)
    });
    Ok(())
}

pub fn wordspace(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let size = matrix(table, recipe)?;
    let source = svd::InputMatrix { words: Side::Rows, scheme: None, weighting: Weighting::Sif };
    svd::space(table, recipe, source, size)
}
