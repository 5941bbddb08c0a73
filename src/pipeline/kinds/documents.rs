//! Models of documents by words: `tfidf` and `lsa`.

use super::{Recipe, svd, writing_cost};
use crate::math::sparse::Sparse;
use crate::math::svd::Side;
use crate::matrix::tfidf::{self, TfIdf};
use crate::models::{self, weighting::Weighting};
use crate::pipeline::config::Table;
use crate::run::error::Result;
use crate::store::Container;

fn matrix(table: &mut Table, recipe: &mut Recipe) -> Result<TfIdf> {
    let TfIdf { tf, idf, norm } = TfIdf::default();
    let scheme = TfIdf {
        tf: table.choice("tf", tf)?,
        idf: table.choice("idf", idf)?,
        norm: table.choice("norm", norm)?,
    };
    recipe.step(("tfidf", 1), scheme, tfidf::cost, move |inputs, out| {
        tfidf::write(inputs.run, inputs.corpus, scheme, out)
    });
    Ok(scheme)
}

pub fn tfidf(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let scheme = matrix(table, recipe)?;
    let cost = |corpus: &_| writing_cost(corpus, tfidf::cost(corpus).output);
    recipe.artifact(1, (), cost, move |inputs, header, out| {
        let matrix = Sparse::open(&Container::open(inputs.previous)?)?;
        models::tfidf::write(inputs.corpus, &matrix, scheme, header, out)
    });
    Ok(())
}

pub fn lsa(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let source = svd::Source {
        words: Side::Columns,
        scheme: Some(matrix(table, recipe)?),
        weighting: Weighting::Idf,
    };
    svd::space(table, recipe, source, |corpus| (tfidf::shape(corpus), corpus.cells))
}
