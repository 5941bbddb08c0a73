//! The `[scorer.NAME]` tables, and the stages that build a scorer.

mod design;
mod models;
mod pairs;
mod plan;
mod regressors;

use std::sync::Arc;

use serde_json::Value;

use self::design::DesignKeys;
use self::pairs::PairKeys;
use self::plan::PlanKeys;
use self::regressors::Regressor;
use super::files::pair_sets;
use super::keys::schema_of;
use super::known::KnownModel;
use super::recipe::Recipe;
use super::table::Table;
use super::tree::Node;
use crate::input::pairs::sets::SetSource;
use crate::models::Kind;
use crate::run::error::Result;
use crate::train::cache::Input;
use crate::train::scorer::stages::{
    MeasurePairs, ScorerSettings, SearchSubsets, Tune, WriteScorer,
};

/// The schemas of all the structs that a scorer's table may be read into.
pub fn schemas() -> Vec<Value> {
    let common = [schema_of::<DesignKeys>(), schema_of::<PairKeys>(), schema_of::<PlanKeys>()];
    common.into_iter().chain(regressors::schemas()).collect()
}

pub fn read(name: &str, node: Node, models: &[KnownModel], seed: u64) -> Result<Recipe> {
    let mut table = Table::named("scorer", name, node)?;
    if models.iter().any(|model| model.name == name) {
        let error = table.error(format!("a model is called `{name}` too"));
        return Err(error.remedy("rename one of them; each is published as NAME.ssm"));
    }
    let design_keys: DesignKeys = table.read_some()?;
    let pair_keys: PairKeys = table.read_some()?;
    let plan_keys: PlanKeys = table.read_some()?;
    let trains = !pair_keys.train.is_empty();
    let regressor = plan_keys.regressor(&table, trains)?;
    let regressor_keys = regressor.read_keys(&mut table)?;
    table.finish()?;

    let mut recipe = Recipe::new(name, Kind::Scorer);
    let learns = regressor != Regressor::Mean;
    let (design, artifacts) = design_keys.design(&table, models, learns, &mut recipe.notes)?;
    let measures = design.measures.len();
    let candidates = regressor_keys.candidates(&table, measures, seed)?;
    let settings = Arc::new(ScorerSettings {
        design,
        plan: plan_keys.plan(&table, candidates, trains, measures)?,
        selects: plan_keys.select,
        train: pair_sets(&pair_keys.train)?,
        test: pair_sets(&pair_keys.test)?,
        labels: pair_keys.labels(&table, seed)?,
    });

    let measuring = recipe.add(MeasurePairs(settings.clone()));
    measuring.reading("train", &files_of(&settings.train)).artifacts = artifacts.clone();
    if settings.plan.candidates.len() > 1 {
        recipe.add(Tune(settings.clone()));
    }
    if settings.selects {
        recipe.add(SearchSubsets(settings.clone()));
    }
    let writing = recipe.add(WriteScorer(settings.clone()));
    writing.reading("test", &files_of(&settings.test)).artifacts = artifacts;
    recipe.scorer = Some(settings);
    Ok(recipe)
}

fn files_of(sets: &[SetSource]) -> Vec<Input> {
    sets.iter().flat_map(SetSource::files).map(Input::named).collect()
}
