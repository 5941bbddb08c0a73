//! The last stage: the regressors are fitted as they were chosen, and cross-validated for the record.

use std::path::Path;

use serde_json::{Value, json};

use super::regression::Fitted;
use super::table::{Choice, FeatureTable, MIN_DOMAIN_PAIRS};
use super::{Plan, in_parallel};
use crate::math::statistics::{mean, pearson};
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::{Error, Result};

use crate::scoring::scorer::Domain;
use crate::scoring::{Design, FeatureExtractor, Scorer, measures};
use crate::store::Container;

/// A Pearson correlation below this is next to none.
const WEAK: f64 = 0.15;

pub struct Trained {
    pub scorer: Scorer,
    /// What it was trained on, what each regressor is, and how that did on held-out folds.
    pub metrics: Value,
    pub warnings: Vec<String>,
}

enum Done {
    Fold(Vec<(usize, f64)>),
    Whole(Fitted),
}

/// Fits and cross-validates each regressor. `files` are what [`FeatureExtractor::new`] takes.
pub fn fit(
    run: &Run,
    table: &Path,
    design: &Design,
    files: &[Container],
    plan: &Plan,
    need: Need,
) -> Result<Trained> {
    let table = FeatureTable::open(table)?;
    check_direction(&table, design)?;
    let extractor =
        FeatureExtractor::new(design.clone(), files, Some(table.description.aligner.clone()))?;
    let mut fitted = Vec::new();
    let mut reports = Vec::new();
    let mut warnings = [table.description.warnings.clone(), extractor.warnings()].concat();
    warnings.extend(table.domains(plan).too_small.iter().map(|name| {
        format!("`{name}` has fewer than {MIN_DOMAIN_PAIRS} different pairs, so it gets no regressor of its own")
    }));
    for Choice { domain, fit } in table.choices(plan) {
        let data = table.data(domain.as_deref(), plan);
        let mut held_out = Vec::new();
        let work = |fold: &Option<usize>, memory| match *fold {
            None => fit.to(run, &data, memory).map(Done::Whole),
            Some(fold) => fit.held_out(run, &data, fold..fold + 1, memory).map(Done::Fold),
        };
        let folds = (0..plan.folds).filter(|fold| data.folds.contains(fold));
        let jobs = Vec::from_iter([None].into_iter().chain(folds.map(Some)));
        let label = domain.as_deref().unwrap_or("all pairs");
        for done in in_parallel(run, label, need, &jobs, &work)? {
            match done {
                Done::Fold(scores) => held_out.extend(scores),
                Done::Whole(Fitted { regressor, converged }) => {
                    if !converged {
                        warnings.push("the SVR did not converge; lower `c`".to_owned());
                    }
                    fitted.push(Domain { name: domain.clone().unwrap_or_default(), regressor });
                }
            }
        }
        let mut report = json!(fit.method);
        report["domain"] = json!(domain);
        report["pairs"] = json!(data.gold.len());
        report["measures"] =
            fit.columns.iter().map(|&index| &*design.measures[index].name).collect();
        let correlations = correlations(&table, domain.as_deref(), &held_out);
        report["held_out_mean"] = correlations.mean.into();
        report["held_out_all"] = correlations.all.into();
        reports.push(report);
    }
    let held_out = reports[0]["held_out_all"].as_f64();
    if !table.gold.is_empty() && held_out.is_none_or(|pearson| pearson < WEAK) {
        warnings.push("on held-out pairs its scores hardly follow the gold ones; check `columns`, or add pairs".into());
    }
    let gold_range = (!table.gold.is_empty()).then_some(table.description.gold_range);
    let metrics =
        json!({ "pairs": table.gold.len(), "gold_range": gold_range, "regressors": reports });
    let general = fitted.remove(0).regressor;
    let mut trained_on = table.fingerprints;
    trained_on.sort_unstable();
    let scorer = Scorer { extractor, general, domains: fitted, trained_on };
    Ok(Trained { scorer, metrics, warnings })
}

/// Distances that were taken for similarities would give a scorer that is upside down.
fn check_direction(table: &FeatureTable, design: &Design) -> Result<()> {
    let shares = table.points.columns().zip(&design.measures);
    let correlations = Vec::from_iter(
        shares.filter(|(_, measure)| !measure.kind.needs(measures::Need::Training)).filter_map(
            |(column, _)| {
                pearson(&Vec::from_iter(column.iter().copied().map(f64::from)), &table.gold)
            },
        ),
    );
    if table.description.is_range_given || correlations.is_empty() || mean(&correlations) >= -WEAK {
        return Ok(());
    }
    let [low, high] = table.description.gold_range;
    let sets = table.description.sets.join(", ");
    Err(Error::data(format!("the gold scores of {sets} fall as the texts grow alike")).remedy(format!(
        "if they are distances, set gold_range = [{high}, {low}], and else gold_range = [{low}, {high}]"
    )))
}

/// Pearson's correlations of held-out scores with the gold ones.
struct Correlations {
    /// The mean over the sets in which it is defined, weighted by their sizes.
    mean: Option<f64>,
    /// The correlation over all pairs together.
    all: Option<f64>,
}

fn correlations(
    table: &FeatureTable,
    domain: Option<&str>,
    held_out: &[(usize, f64)],
) -> Correlations {
    let indices = table.indices(domain);
    let of = |set: Option<u32>| {
        let chosen = held_out
            .iter()
            .filter(|&&(index, _)| set.is_none_or(|set| table.sets[indices[index]] == set));
        let (scores, gold): (Vec<_>, Vec<_>) =
            chosen.map(|&(index, score)| (score, table.gold[indices[index]])).unzip();
        Some((pearson(&scores, &gold)?, gold.len() as f64))
    };
    let mut sum = 0.0;
    let mut pairs = 0.0;
    for set in 0..table.description.sets.len() as u32 {
        if let Some((correlation, len)) = of(Some(set)) {
            sum += correlation * len;
            pairs += len;
        }
    }
    Correlations {
        mean: (pairs > 0.0).then(|| sum / pairs),
        all: of(None).map(|(correlation, _)| correlation),
    }
}
