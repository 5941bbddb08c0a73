//! A scorer's keys for its regressor.

use std::ops::Bound::{Excluded, Included};

use serde::Deserialize;

use crate::pipeline::config::{Field, Table};
use crate::run::error::Result;
use crate::scoring::regressors::svr::{self, Kernel};
use crate::scoring::regressors::{Method, mars, network};
use crate::train::scorer::{MAX_SUBSET_MEASURES, Plan};

/// Of one key's values to choose among.
const MAX_VALUES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Regressor {
    Svr,
    Network,
    Mars,
    Mean,
}

pub fn regressor(table: &mut Table, trains: bool) -> Result<Regressor> {
    let read = |field: &Field| match field.choice()? {
        regressor if trains || regressor == Regressor::Mean => Ok(regressor),
        _ => Err(field
            .error("this regressor needs training pairs")
            .remedy("name them in `train`, or use \"mean\"")),
    };
    Ok(table.optional("regressor", read)?.unwrap_or(if trains {
        Regressor::Svr
    } else {
        Regressor::Mean
    }))
}

/// Also says whether the subsets of the measures are searched.
pub fn read(
    table: &mut Table,
    regressor: Regressor,
    trains: bool,
    measures: usize,
    seed: u64,
) -> Result<(Plan, bool)> {
    let candidates = match regressor {
        Regressor::Mean => vec![Method::Mean],
        Regressor::Svr => grid(table, measures)?,
        Regressor::Network => vec![Method::Network(network::Settings {
            hidden: table.integer("hidden", 3, 1..=20)?,
            tolerance: table.float("tolerance", 1e-5, 0.0..=1.0)?,
            seed,
        })],
        Regressor::Mars => {
            let usual = mars::Settings::of_degree(table.integer("degree", 1, 1..=3)?);
            let neighbors = table.integer("neighbors", 100, 0..=10_000)?;
            let penalties =
                values(table, "penalty", &[usual.penalty], |field| field.float(0.0..=1e4))?;
            penalties
                .into_iter()
                .map(|penalty| Method::Mars {
                    spline: mars::Settings { penalty, ..usual },
                    neighbors,
                })
                .collect()
        }
    };
    let mut flag = |key, too_many: bool| {
        let read = |field: &Field| match field.flag()? {
            true if !trains => {
                Err(field.error("this needs training pairs").remedy("name them in `train`"))
            }
            true if too_many => Err(field
                .error(format_args!("{measures} measures have too many subsets"))
                .remedy(format!("name at most {MAX_SUBSET_MEASURES} in `measures`"))),
            flag => Ok(flag),
        };
        table.optional(key, read).map(Option::unwrap_or_default)
    };
    let (domains, level_sets) = (flag("domains", false)?, flag("level_sets", false)?);
    let selects = flag("select", measures > MAX_SUBSET_MEASURES)?;
    let (scale, folds) = (table.flag("scale", true)?, table.integer("folds", 10, 2..=100)?);
    Ok((Plan { candidates, scale, folds, domains, level_sets }, selects))
}

fn values<T: Clone>(
    table: &mut Table,
    key: &'static str,
    default: &[T],
    read: impl Fn(&Field) -> Result<T>,
) -> Result<Vec<T>> {
    let all = |field: &Field| match &field.items()[..] {
        items if (1..=MAX_VALUES).contains(&items.len()) => items.iter().map(&read).collect(),
        _ => Err(field.error(format_args!("give from 1 to {MAX_VALUES} values"))),
    };
    Ok(table.optional(key, all)?.unwrap_or_else(|| default.to_vec()))
}

fn grid(table: &mut Table, measures: usize) -> Result<Vec<Method>> {
    let number = |low| move |field: &Field| field.float((low, Included(1e4)));
    let dependents = table.dependents(&["kernel"], &["gamma"]);
    let kernels = values(table, "kernel", &[Kernel::Rbf], Field::choice)?;
    dependents.require(kernels.contains(&Kernel::Rbf), "`kernel = \"rbf\"`")?;
    let cs = values(table, "c", &[0.3, 1.0, 3.0, 10.0], number(Excluded(0.0)))?;
    let epsilons = values(table, "epsilon", &[0.2, 0.5], number(Included(0.0)))?;
    let gammas = values(
        table,
        "gamma",
        &[0.1, 0.3, 1.0].map(|it| it / measures as f64),
        number(Excluded(0.0)),
    )?;
    let mut grid = Vec::new();
    for kernel in kernels {
        for &gamma in if kernel == Kernel::Rbf { &gammas[..] } else { &[0.0] } {
            for &c in &cs {
                grid.extend(
                    epsilons
                        .iter()
                        .map(|&epsilon| Method::Svr(svr::Settings { kernel, c, epsilon, gamma })),
                );
            }
        }
    }
    Ok(grid)
}
