//! The measures of the training pairs, as they are cached between stages.

use std::collections::BTreeSet;
use std::path::Path;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::Plan;
use super::regression::{Data, Fit};
use crate::math::statistics::{dot, mean};
use crate::run::error::Result;
use crate::scoring::alignment::Aligner;
use crate::scoring::regressors::Points;
use crate::store::{Container, Writer};

/// A smaller collection is better served by the regressor of all pairs.
pub const MIN_DOMAIN_PAIRS: usize = 50;

/// The measures and gold scores of the training pairs. The pairs are in a random order in which
/// equal ones are next to each other.
pub struct FeatureTable {
    pub description: Description,
    pub points: Points,
    pub gold: Vec<f64>,
    pub sets: Vec<u32>,
    pub fingerprints: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Description {
    pub measures: usize,
    pub sets: Vec<String>,
    pub aligner: Aligner,
    pub gold_range: [f64; 2],
    /// Whether the user has said which end means the same meaning.
    pub is_range_given: bool,
    pub warnings: Vec<String>,
    /// How each regressor is to be fitted. It is empty until a stage has chosen.
    pub choices: Vec<Choice>,
}

/// How one regressor is to be fitted.
#[derive(Clone, Serialize, Deserialize)]
pub struct Choice {
    /// The collection that the regressor is for, or None for the regressor of all pairs.
    pub domain: Option<String>,
    pub fit: Fit,
}

/// The names of the collections, by whether they have enough pairs for a regressor of their own.
pub struct Domains<'a> {
    pub large_enough: Vec<&'a str>,
    pub too_small: Vec<&'a str>,
}

impl FeatureTable {
    pub fn write(&self, mut out: Writer) -> Result<()> {
        out.section("measures", self.points.values())?;
        out.section("gold", &self.gold)?;
        out.section("sets", &self.sets)?;
        out.section("fingerprints", &self.fingerprints)?;
        out.finish("measures", &self.description)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path)?;
        let gold = file.section("gold")?.load()?.to_vec();
        Ok(Self {
            description: file.meta()?,
            points: Points::new(gold.len(), file.section("measures")?.load()?.to_vec()),
            gold,
            sets: file.section("sets")?.load()?.to_vec(),
            fingerprints: file.section("fingerprints")?.load()?.to_vec(),
        })
    }

    pub fn domains(&self, plan: &Plan) -> Domains<'_> {
        let names = BTreeSet::from_iter(
            self.description.sets.iter().map(String::as_str).filter(|_| plan.domains),
        );
        let (large_enough, too_small) = names.into_iter().partition(|name| {
            self.groups(&self.indices(Some(name))).last() >= Some(&(MIN_DOMAIN_PAIRS - 1))
        });
        Domains { large_enough, too_small }
    }

    /// What has been chosen, or else the plan's first candidate. The regressor of all pairs is first.
    pub fn choices(&self, plan: &Plan) -> Vec<Choice> {
        if !self.description.choices.is_empty() {
            return self.description.choices.clone();
        }
        let fit = Fit {
            method: plan.candidates[0],
            columns: (0..self.description.measures).collect(),
            scale: plan.scale,
        };
        let domains = [None]
            .into_iter()
            .chain(self.domains(plan).large_enough.into_iter().map(|name| Some(name.to_owned())));
        domains.map(|domain| Choice { domain, fit: fit.clone() }).collect()
    }

    pub fn indices(&self, domain: Option<&str>) -> Vec<usize> {
        let is_in =
            |set: u32| domain.is_none_or(|name| self.description.sets[set as usize] == name);
        (0..self.sets.len()).filter(|&index| is_in(self.sets[index])).collect()
    }

    /// For each of these pairs, how many different ones come before it.
    fn groups(&self, indices: &[usize]) -> Vec<usize> {
        let equals = indices.chunk_by(|&a, &b| self.fingerprints[a] == self.fingerprints[b]);
        equals.enumerate().flat_map(|(group, equals)| equals.iter().map(move |_| group)).collect()
    }

    /// The training data of one collection, or of all pairs. Equal pairs share a fold.
    pub fn data(&self, domain: Option<&str>, plan: &Plan) -> Data {
        let indices = self.indices(domain);
        let points = self.points.rows(&indices);
        let mut gold = Vec::from_iter(indices.iter().map(|&index| self.gold[index]));
        if plan.level_sets {
            level(
                &points,
                &Vec::from_iter(indices.iter().map(|&index| self.sets[index] as usize)),
                &mut gold,
            );
        }
        Data {
            points,
            gold,
            folds: self.groups(&indices).iter().map(|group| group % plan.folds).collect(),
        }
    }
}

/// Takes from each set's gold scores how much more generous they are than the others', for the same
/// measures: the set's intercept in a linear model, less the mean intercept.
fn level(points: &Points, sets: &[usize], gold: &mut [f64]) {
    let means = |values: &[f64]| {
        let set_count = sets.iter().max().map_or(0, |last| last + 1);
        let mut sums = vec![0.0; set_count];
        let mut counts = vec![0.0; set_count];
        for (&set, value) in sets.iter().zip(values) {
            sums[set] += value;
            counts[set] += 1.0;
        }
        Vec::from_iter(sets.iter().map(|&set| sums[set] / counts[set]))
    };
    let within =
        |values: &[f64]| Vec::from_iter(values.iter().zip(means(values)).map(|(x, mean)| x - mean));

    let columns = Vec::from_iter(
        points.columns().map(|column| Vec::from_iter(column.iter().copied().map(f64::from))),
    );
    let centred = Vec::from_iter(columns.iter().map(|column| within(column)));
    let ridge = |a: usize, b: usize| {
        dot(&centred[a], &centred[b]) * if a == b { 1.001 } else { 1.0 } + f64::from(a == b) * 1e-6
    };
    let pulls =
        DVector::from_iterator(columns.len(), centred.iter().map(|column| dot(column, gold)));
    let Some(factor) = DMatrix::from_fn(columns.len(), columns.len(), ridge).cholesky() else {
        return;
    };
    let mut rest = gold.to_vec();
    for (column, slope) in columns.iter().zip(&factor.solve(&pulls)) {
        rest.iter_mut().zip(column).for_each(|(rest, x)| *rest -= slope * x);
    }
    let overall = mean(&rest);
    gold.iter_mut().zip(means(&rest)).for_each(|(gold, intercept)| *gold -= intercept - overall);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levelling_removes_a_sets_generosity_and_keeps_what_the_measures_explain() {
        let points = Points::from_rows(&[[0.0], [1.0], [2.0], [3.0]]);
        let mut gold = [0.0, 1.0, 3.0, 4.0];
        level(&points, &[0, 0, 1, 1], &mut gold);
        assert!(
            gold.iter().zip([0.5, 1.5, 2.5, 3.5]).all(|(a, b)| (a - b).abs() < 0.01),
            "{gold:?}"
        );
    }
}
