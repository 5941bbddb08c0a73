//! The keys and steps that turn a matrix into word vectors, for `lsa` and `wordspace` alike.

use super::{Recipe, writing_cost};
use crate::math::sparse::{Shape, Sparse};
use crate::models::Precision;
use crate::models::tfidf::TfIdf;
use crate::models::weighting::{Composition, Weighting};
use crate::pipeline::config::{Field, Table};
use crate::run::budget::Cost;
use crate::run::error::Result;
use crate::store::Container;
use crate::train::corpus::Outline;
use crate::train::space;
use crate::train::svd::{self, Factors, Side};

const MAX_RANK: usize = 4096;

/// The matrix that a space is made from.
#[derive(Clone, Copy)]
pub struct InputMatrix {
    pub words: Side,
    pub scheme: Option<TfIdf>,
    /// The default.
    pub weighting: Weighting,
}

pub fn composition(
    table: &mut Table,
    default: Weighting,
    can_fold_in: bool,
) -> Result<Composition> {
    let weighting = |field: &Field| match field.choice()? {
        Weighting::FoldIn if !can_fold_in => Err(field
            .error("only an `lsa` model can fold in")
            .remedy("choose from sif, idf, uniform, sum")),
        weighting => Ok(weighting),
    };
    let dependents = table.dependents(&["weighting"], &["sif_a"]);
    let weighting = table.optional("weighting", weighting)?.unwrap_or(default);
    dependents.require(weighting == Weighting::Sif, "`weighting = \"sif\"`")?;
    Ok(Composition {
        weighting,
        sif_a: table.float("sif_a", Composition::default().sif_a, 1e-9..=1.0)?,
    })
}

pub fn storage(table: &mut Table, default: Weighting, can_fold_in: bool) -> Result<space::Storage> {
    let precision = table.choice("precision", Precision::F32)?;
    Ok(space::Storage { precision, composition: composition(table, default, can_fold_in)? })
}

pub fn vectors_cost(dim: usize, storage: space::Storage) -> impl Fn(&Outline) -> Cost {
    let bytes = match storage.precision {
        Precision::F32 => 4,
        Precision::F16 => 2,
        Precision::Int8 => 1,
    };
    move |corpus| writing_cost(corpus, corpus.words * dim * bytes)
}

/// `size` tells the shape of the matrix, and about how many cells it has.
pub fn space(
    table: &mut Table,
    recipe: &mut Recipe,
    source: InputMatrix,
    size: impl Fn(&Outline) -> (Shape, usize) + Send + Sync + 'static,
) -> Result<()> {
    let dim = table.optional("dim", |field| field.integer(1..=MAX_RANK))?;
    let rank = table.optional("rank", |field| match (field.integer(1..=MAX_RANK)?, dim) {
        (rank, Some(dim)) if rank < dim => Err(field
            .error(format_args!("{rank} is less than `dim`"))
            .remedy(format!("raise it to {dim}, or lower `dim`"))),
        (rank, _) => Ok(rank),
    })?;
    let dim = dim.unwrap_or(rank.map_or(250, |rank| rank.min(250)));
    let factoring = svd::Settings {
        rank: rank.unwrap_or(dim),
        oversample: table.integer("oversample", 32, 1..=MAX_RANK)?,
        tolerance: table.float("tolerance", 0.07, 0.0..=1.0)?,
        max_passes: table.integer("max_passes", 20, 2..=1000)?,
        seed: recipe.seed,
    };
    let settings = space::Settings {
        dim,
        power: table.float("power", 0.5, -1.0..=2.0)?,
        storage: storage(table, source.weighting, source.scheme.is_some())?,
    };
    let cost = move |corpus: &_| svd::cost(size(corpus), source.words, &factoring);
    let step = recipe.step(("svd", 2), factoring, cost, move |inputs, out| {
        let matrix = Sparse::open(&Container::open(inputs.previous)?)?;
        svd::write(inputs.run, &matrix, source.words, &factoring, inputs.checkpoint, out)
    });
    step.leads = true;
    recipe.artifact(
        1,
        settings,
        vectors_cost(dim, settings.storage),
        move |inputs, header, out| {
            let factors = Factors::open(inputs.previous)?;
            space::write(inputs.run, inputs.corpus, &factors, source.scheme, &settings, header, out)
        },
    );
    Ok(())
}
