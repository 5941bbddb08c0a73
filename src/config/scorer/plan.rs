//! A scorer's keys for how its regressor is chosen and fitted.

use schemars::JsonSchema;
use serde::Deserialize;
use smart_default::SmartDefault;

use super::regressors::Regressor;
use crate::config::table::Table;
use crate::run::error::Result;
use crate::scoring::regressors::Method;
use crate::train::scorer::{MAX_SUBSET_MEASURES, Plan};

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PlanKeys {
    /// What turns the measures into a score.
    ///
    /// Default: `svr` with `train`, else `mean`
    regressor: Option<Regressor>,
    /// Whether each measure is given a mean of 0 and a deviation of 1.
    #[default = true]
    scale: bool,
    /// The folds of cross-validation. Equal pairs share a fold.
    #[default = 10]
    #[schemars(range(min = 2, max = 100))]
    folds: usize,
    /// Whether each *collection*, the sets of one name, gets a regressor of its own if it has 50 different pairs.
    domains: bool,
    /// Whether every subset of up to 12 measures is tried, and the one with the best Pearson is kept. With
    /// `domains`, that is done only for the collections.
    pub select: bool,
    /// Whether it removes how much more generously each set was scored than the others, which is the set's
    /// intercept in a linear model.
    level_sets: bool,
}

impl PlanKeys {
    /// `trains` says whether the scorer has training pairs.
    pub fn regressor(&self, table: &Table, trains: bool) -> Result<Regressor> {
        match self.regressor {
            None if trains => Ok(Regressor::Svr),
            None | Some(Regressor::Mean) => Ok(Regressor::Mean),
            Some(regressor) if trains => Ok(regressor),
            Some(_) => Err(table
                .error_at("regressor", "this regressor needs training pairs")
                .remedy("name them in `train`, or use \"mean\"")),
        }
    }

    pub fn plan(
        &self,
        table: &Table,
        candidates: Vec<Method>,
        trains: bool,
        measures: usize,
    ) -> Result<Plan> {
        let Self { scale, folds, domains, select, level_sets, .. } = *self;
        let switches = [("domains", domains), ("level_sets", level_sets), ("select", select)];
        if !trains && let Some((key, _)) = switches.iter().find(|(_, is_on)| *is_on) {
            let error = table.error_at(key, "this needs training pairs");
            return Err(error.remedy("name them in `train`"));
        }
        if select && measures > MAX_SUBSET_MEASURES {
            return Err(table
                .error_at("select", format_args!("{measures} measures have too many subsets"))
                .remedy(format!("name at most {MAX_SUBSET_MEASURES} in `measures`")));
        }
        Ok(Plan { candidates, scale, folds, domains, level_sets })
    }
}
