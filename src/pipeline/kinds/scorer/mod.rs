//! The `[scorer.NAME]` tables, and the steps that build a scorer.

mod design;
mod pairs;
mod plan;

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

pub use self::design::Known;
use self::pairs::Pairs;
pub use self::pairs::sources;
use super::recipe::{Step, merged};
use super::{Given, Recipe};
use crate::eval;
use crate::models::{Header, SCORER, Statistics};
use crate::pipeline::config::Table;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::scoring::{Design, FeatureExtractor, PairScorer};
use crate::store::{Container, Writer};
use crate::text::View;
use crate::train::scorer::{self, Plan, Trained};

/// All that a scorer's steps share.
struct Work {
    design: Design,
    plan: Plan,
    pairs: Pairs,
}

pub fn recipe(table: &mut Table, known: &[Known], seed: u64) -> Result<Recipe> {
    let pairs = Pairs::read(table, seed)?;
    let (regressor, trains) =
        (plan::regressor(table, !pairs.train.is_empty())?, !pairs.train.is_empty());
    let (design, uses) = design::read(table, known, regressor != plan::Regressor::Mean)?;
    let (plan, selects) = plan::read(table, regressor, trains, design.measures.len(), seed)?;
    let work = Arc::new(Work { design, plan, pairs });
    let Work { design, plan, pairs } = &*work;

    let mut recipe = Recipe::new(SCORER, seed);
    let measuring = merged([
        json!(design),
        json!(pairs.labels),
        json!({ "train": pairs::names(&pairs.train) }),
    ]);
    let step = add(
        &mut recipe,
        &work,
        "measures",
        &measuring,
        Work::measuring_need,
        |work, given, out| {
            let extractor = FeatureExtractor::new(work.design.clone(), &open(&given.uses)?, None)?;
            scorer::measure(
                given.run,
                extractor,
                work.pairs.labelled()?,
                work.measuring_need(given)?,
                out,
            )
        },
    );
    (step.files, step.uses) = (pairs::inputs(&pairs.train), uses.clone());
    if plan.candidates.len() > 1 {
        add(&mut recipe, &work, "tuning", &json!(plan), Work::fitting_need, |work, given, out| {
            scorer::tune(given.run, given.previous, &work.plan, out)
        });
    }
    if selects {
        add(&mut recipe, &work, "subsets", &json!(plan), Work::fitting_need, |work, given, out| {
            scorer::search_subsets(given.run, given.previous, &work.plan, out)
        });
    }
    let own =
        merged([json!(plan), json!({ "select": selects, "test": pairs::names(&pairs.test) })]);
    let mut all = merged([measuring, own.clone()]);
    all["measures"] = json!(design.measure_names());
    let step =
        add(&mut recipe, &work, "artifact", &own, Work::last_need, move |work, given, out| {
            work.finish(given, all.clone(), out)
        });
    (step.version, step.files, step.uses) = (3, pairs::inputs(&pairs.test), uses);
    recipe.test_sets = Box::new(move || work.pairs.test_sets(&mut Vec::new()));
    Ok(recipe)
}

fn add<'r>(
    recipe: &'r mut Recipe,
    work: &Arc<Work>,
    name: &'static str,
    settings: &Value,
    need: fn(&Work, &Given) -> Result<Need>,
    write: impl Fn(&Work, &Given, Writer) -> Result<()> + Send + Sync + 'static,
) -> &'r mut Step {
    let (first, second) = (work.clone(), work.clone());
    recipe.any_step(
        (name, 2),
        settings,
        move |given| need(&first, given),
        move |given, out| write(&second, given, out),
    )
}

fn open(paths: &[PathBuf]) -> Result<Vec<Container>> {
    paths.iter().map(|path| Container::open(path)).collect()
}

/// Of those that are built so far.
fn size(paths: &[PathBuf]) -> usize {
    paths.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len() as usize).sum()
}

impl Work {
    fn measuring_need(&self, given: &Given) -> Result<Need> {
        let labelled = self.pairs.labelled()?;
        Ok(scorer::measuring_need(
            &self.design,
            size(&given.uses),
            labelled.pairs.iter().map(|it| &it.pair),
        ))
    }

    fn fitting_need(&self, _: &Given) -> Result<Need> {
        Ok(scorer::fitting_need(self.pairs.labelled()?.pairs.len(), self.design.measures.len()))
    }

    /// Test pairs are scored on all threads.
    fn last_need(&self, given: &Given) -> Result<Need> {
        let (fitting, sets) = (self.fitting_need(given)?, self.pairs.test_sets(&mut Vec::new())?);
        let pairs = sets.iter().flat_map(|set| &set.pairs).map(|pair| &pair.0);
        let testing = scorer::measuring_need(&self.design, size(&given.uses), pairs);
        Ok(Need {
            fixed: fitting.fixed + testing.fixed + given.run.threads * testing.per_worker,
            ..fitting
        })
    }

    fn finish(&self, given: &Given, settings: Value, mut out: Writer) -> Result<()> {
        let (files, need) = (open(&given.uses)?, self.last_need(given)?);
        let Trained { scorer, mut metrics, mut warnings } =
            scorer::fit(given.run, given.previous, &self.design, &files, &self.plan, need)?;
        scorer.write(&mut out)?;
        let sets = self.pairs.test_sets(&mut warnings)?;
        if !sets.is_empty() {
            let options = eval::Options {
                resamples: eval::RESAMPLES,
                measures: false,
                domain: None,
                reranker: None,
            };
            let mut test =
                eval::of_sets(&sets, Some(&PairScorer::Scorer(scorer.into())), &options)?;
            test.sets.iter_mut().chain(&mut test.word_sets).for_each(|set| set.file.clear());
            warnings.append(&mut test.warnings);
            out.section("test_scores", &test.scores)?;
            metrics["test"] = json!(test);
        }
        let header = Header::new(View::default(), Statistics::default(), settings);
        out.finish(SCORER, &Header { metrics, warnings, ..header })
    }
}
