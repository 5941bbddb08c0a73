//! Models of documents by words: `tfidf` and `lsa`.

use super::{Recipe, svd, writing_cost};
use crate::models::tfidf::TfIdf;
use crate::models::weighting::Weighting;
use crate::pipeline::config::Table;
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::train;
use crate::train::matrix::tfidf;
use crate::train::svd::Side;

fn scheme(table: &mut Table) -> Result<TfIdf> {
    let TfIdf { tf, idf, norm } = TfIdf::default();
    Ok(TfIdf {
        tf: table.choice("tf", tf)?,
        idf: table.choice("idf", idf)?,
        norm: table.choice("norm", norm)?,
    })
}

/// The matrix goes straight into the artifact, since a copy would take as long as the weighting.
pub fn tfidf(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let scheme = scheme(table)?;
    let cost = |corpus: &_| {
        let Cost { need, output, .. } = tfidf::cost(corpus);
        let mut cost = writing_cost(corpus, output);
        cost.need.per_worker = need.per_worker;
        cost
    };
    recipe.artifact(1, scheme, cost, move |inputs, header, out| {
        train::tfidf::write(inputs.run, inputs.corpus, scheme, header, out)
    });
    Ok(())
}

pub fn lsa(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let scheme = scheme(table)?;
    recipe.step(("tfidf", 1), scheme, tfidf::cost, move |inputs, out| {
        tfidf::write(inputs.run, inputs.corpus, scheme, out)
    });
    let source =
        svd::InputMatrix { words: Side::Columns, scheme: Some(scheme), weighting: Weighting::Idf };
    svd::space(table, recipe, source, |corpus| (tfidf::shape(corpus), corpus.cells))
}
