//! The stages that choose by cross-validation: a regressor's settings, and its measures.

use std::path::Path;

use super::regression::Fit;
use super::table::FeatureTable;
use super::{Plan, fitting_need, in_parallel};
use crate::math::statistics::pearson;
use crate::run::Run;
use crate::run::error::Result;

use crate::store::Writer;

pub const MAX_SUBSET_MEASURES: usize = 12;
/// Choices are made on a sample of at most this many pairs, since a fit takes time by their square.
const SAMPLE: usize = 3000;

/// Each regressor gets the candidate with the least squared error.
pub fn tune(run: &Run, table: &Path, plan: &Plan, out: Writer) -> Result<()> {
    let candidates = |fit: &Fit, _| {
        plan.candidates.iter().map(|&method| Fit { method, ..fit.clone() }).collect()
    };
    let loss = |scores: &[f64], gold: &[f64]| {
        scores.iter().zip(gold).map(|(a, b)| (a - b) * (a - b)).sum()
    };
    choose(run, table, plan, &candidates, loss, out)
}

/// Each regressor gets the subset of the measures that correlates best. Where collections have their
/// own regressors, that of all pairs keeps all measures.
pub fn search_subsets(run: &Run, table: &Path, plan: &Plan, out: Writer) -> Result<()> {
    let candidates = |fit: &Fit, is_general: bool| {
        let subset = |bits: usize| Fit {
            columns: fit.columns.iter().copied().filter(|index| bits >> index & 1 == 1).collect(),
            ..fit.clone()
        };
        let all = (1 << fit.columns.len()) - 1;
        let first = if is_general && plan.domains { all } else { 1 };
        (first..=all).map(subset).collect()
    };
    let loss = |scores: &[f64], gold: &[f64]| -pearson(scores, gold).unwrap_or(-1.0);
    choose(run, table, plan, &candidates, loss, out)
}

fn choose(
    run: &Run,
    table: &Path,
    plan: &Plan,
    candidates: &dyn Fn(&Fit, bool) -> Vec<Fit>,
    loss: fn(&[f64], &[f64]) -> f64,
    out: Writer,
) -> Result<()> {
    let mut table = FeatureTable::open(table)?;
    let mut choices = table.choices(plan);
    let need = fitting_need(table.gold.len(), table.description.measures);
    for choice in &mut choices {
        let fits = candidates(&choice.fit, choice.domain.is_none());
        let data = table.data(choice.domain.as_deref(), plan);
        let data = data.rows(&Vec::from_iter(0..data.gold.len().min(SAMPLE)));
        let try_out = |fit: &Fit, memory| {
            let held_out = fit.held_out(run, &data, 0..plan.folds, memory)?;
            let (scores, gold): (Vec<_>, Vec<_>) =
                held_out.into_iter().map(|(index, score)| (score, data.gold[index])).unzip();
            Ok(loss(&scores, &gold))
        };
        if fits.len() > 1 {
            let losses = in_parallel(
                run,
                choice.domain.as_deref().unwrap_or("all pairs"),
                need,
                &fits,
                &try_out,
            )?;
            let ranked = fits.into_iter().zip(losses);
            let (best, _) =
                ranked.min_by(|(_, a), (_, b)| a.total_cmp(b)).expect("there are several");
            choice.fit = best;
        }
    }
    table.description.choices = choices;
    table.write(out)
}
