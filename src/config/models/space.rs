//! The keys that several kinds with word vectors share.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::Context;
use crate::config::recipe::Recipe;
use crate::config::table::Table;
use crate::models::Kind;
use crate::models::weighting::{Composition, Weighting};
use crate::run::error::Result;
use crate::train::matrix::stages::Matrix;
use crate::train::space::{self, WriteSpace};
use crate::train::svd::{self, stage::Factor};

/// How a matrix becomes word vectors.
#[derive(Deserialize, JsonSchema)]
pub struct SpaceKeys {
    #[serde(flatten)]
    space: space::Settings,
    #[serde(flatten)]
    svd: svd::Settings,
}

impl SpaceKeys {
    /// Adds the stages that factor the matrix and write the artifact.
    pub fn add_to(self, matrix: Matrix, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let Self { mut space, mut svd } = self;
        let table = &context.table;
        if !table.has("rank") {
            svd.rank = space.dim;
        } else if !table.has("dim") {
            space.dim = space.dim.min(svd.rank);
        } else if svd.rank < space.dim {
            let error = table.error_at("rank", format_args!("{} is less than `dim`", svd.rank));
            return Err(error.remedy(format!("raise it to {}, or lower `dim`", space.dim)));
        }
        svd.seed = context.seed;
        complete_composition(&mut space.storage.composition, recipe.kind, table)?;
        recipe.add(Factor { matrix, settings: svd });
        recipe.has_subwords = space.unknown_words.subwords
            && space.storage.composition.weighting != Weighting::FoldIn;
        recipe.add(WriteSpace { matrix, settings: space });
        Ok(())
    }
}

/// Fills in the weighting that is usual for this kind, and checks that a chosen one suits it.
pub fn complete_composition(
    composition: &mut Composition,
    kind: Kind,
    table: &Table,
) -> Result<()> {
    if kind == Kind::Lsa && !table.has("weighting") {
        composition.weighting = Weighting::Idf;
    }
    match composition.weighting {
        Weighting::Sif => Ok(()),
        Weighting::FoldIn if kind != Kind::Lsa => Err(table
            .error_at("weighting", "only an `lsa` model can fold in")
            .remedy("choose from sif, idf, uniform, sum")),
        _ => table.refuse_idle_keys(&["sif_a"], &["weighting"], "`weighting = \"sif\"`"),
    }
}
