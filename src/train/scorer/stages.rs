//! The stages of a scorer: measure the training pairs, tune, search the subsets of the measures, and fit.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Labelled, Labels, Plan, Trained, read_sets};
use crate::eval;
use crate::input::pairs::sets::{Set, SetSource};
use crate::models::query_memory;
use crate::models::{Header, Kind, Statistics};
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::scoring::{Design, FeatureExtractor, PairScorer};
use crate::store::{Container, Writer};
use crate::text::View;
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Phase, Stage, merged};

/// All that a scorer's table says. Each stage depends only on the part of it that is in its settings.
#[derive(Serialize, Deserialize)]
pub struct ScorerSettings {
    pub design: Design,
    pub plan: Plan,
    /// Whether the subsets of the measures are searched.
    pub selects: bool,
    pub train: Vec<SetSource>,
    pub test: Vec<SetSource>,
    pub labels: Labels,
}

impl ScorerSettings {
    pub fn test_sets(&self, warnings: &mut Vec<String>) -> Result<Vec<Set>> {
        read_sets(&self.test, &self.labels.choices, warnings)
    }

    fn labelled(&self) -> Result<Labelled> {
        Labelled::read(&self.train, &self.labels)
    }

    /// The names of the training sets count too, since they name the collections.
    fn of_measuring(&self) -> Value {
        merged(&[json!(self.design), json!(self.labels), json!({ "train": names(&self.train) })])
    }

    fn fitting_need(&self) -> Result<Need> {
        Ok(super::fitting_need(self.labelled()?.pairs.len(), self.design.measures.len()))
    }
}

fn names(sets: &[SetSource]) -> Vec<String> {
    sets.iter().map(SetSource::name).collect()
}

const fn descriptor(name: &'static str, version: u32) -> Descriptor {
    Descriptor { phase: Phase::Scorers, ..Descriptor::new(name, version) }
}

fn open_models(inputs: &Inputs) -> Result<Vec<Container>> {
    inputs.artifacts.iter().map(|path| Container::open(path)).collect()
}

/// The memory of those of the scorer's models that are built so far.
fn bytes_of_models(inputs: &Inputs) -> usize {
    let built = inputs.artifacts.iter().filter_map(|path| Container::open(path).ok());
    built.filter_map(|file| query_memory(&file).ok()).sum()
}

#[derive(Serialize, Deserialize)]
pub struct MeasurePairs(pub Arc<ScorerSettings>);

#[typetag::serde]
impl Stage for MeasurePairs {
    fn descriptor(&self) -> Descriptor {
        descriptor("measures", 2)
    }

    fn settings(&self) -> Value {
        self.0.of_measuring()
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        let labelled = self.0.labelled()?;
        let pairs = labelled.pairs.iter().map(|labelled| &labelled.pair);
        Ok(super::measuring_need(&self.0.design, bytes_of_models(inputs), pairs))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let extractor = FeatureExtractor::new(self.0.design.clone(), &open_models(inputs)?, None)?;
        super::measure(run, extractor, self.0.labelled()?, self.need(run, inputs)?, out)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Tune(pub Arc<ScorerSettings>);

#[typetag::serde]
impl Stage for Tune {
    fn descriptor(&self) -> Descriptor {
        descriptor("tuning", 2)
    }

    fn settings(&self) -> Value {
        json!(self.0.plan)
    }

    fn need(&self, _: &Run, _: &Inputs) -> Result<Need> {
        self.0.fitting_need()
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        super::tune(run, &inputs.previous, &self.0.plan, out)
    }
}

#[derive(Serialize, Deserialize)]
pub struct SearchSubsets(pub Arc<ScorerSettings>);

#[typetag::serde]
impl Stage for SearchSubsets {
    fn descriptor(&self) -> Descriptor {
        descriptor("subsets", 2)
    }

    fn settings(&self) -> Value {
        json!(self.0.plan)
    }

    fn need(&self, _: &Run, _: &Inputs) -> Result<Need> {
        self.0.fitting_need()
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        super::search_subsets(run, &inputs.previous, &self.0.plan, out)
    }
}

/// Fits the regressors as they were chosen, scores the test pairs, and writes the artifact.
#[derive(Serialize, Deserialize)]
pub struct WriteScorer(pub Arc<ScorerSettings>);

#[typetag::serde]
impl Stage for WriteScorer {
    fn descriptor(&self) -> Descriptor {
        descriptor("artifact", 3)
    }

    fn settings(&self) -> Value {
        let own = json!({ "select": self.0.selects, "test": names(&self.0.test) });
        merged(&[json!(self.0.plan), own])
    }

    /// The test pairs are scored on all threads, whatever the number of workers that fit.
    fn need(&self, run: &Run, inputs: &Inputs) -> Result<Need> {
        let fitting = self.0.fitting_need()?;
        let sets = self.0.test_sets(&mut Vec::new())?;
        let pairs = sets.iter().flat_map(|set| &set.pairs).map(|(pair, _)| pair);
        let testing = super::measuring_need(&self.0.design, bytes_of_models(inputs), pairs);
        let fixed = fitting.fixed + testing.fixed + run.threads * testing.per_worker;
        Ok(Need { fixed, ..fitting })
    }

    fn run(&self, run: &Run, inputs: &Inputs, mut out: Writer) -> Result<()> {
        let ScorerSettings { design, plan, .. } = &*self.0;
        let models = open_models(inputs)?;
        let need = self.need(run, inputs)?;
        let Trained { scorer, mut metrics, mut warnings } =
            super::fit(run, &inputs.previous, design, &models, plan, need)?;
        scorer.write(&mut out)?;

        let sets = self.0.test_sets(&mut warnings)?;
        if !sets.is_empty() {
            let options = eval::Options {
                resamples: eval::RESAMPLES,
                measures: false,
                domain: None,
                queries: None,
                reranker: None,
            };
            let scorer = PairScorer::Scorer(scorer.into());
            let mut test = eval::of_sets(&sets, Some(&scorer), &options)?;
            // An artifact's bytes must not depend on where its inputs lie.
            test.sets.iter_mut().chain(&mut test.word_sets).for_each(|set| set.file.clear());
            warnings.append(&mut test.warnings);
            out.section("test_scores", &test.scores)?;
            metrics["test"] = json!(test);
        }

        let measures = json!({ "measures": design.measure_names() });
        let settings = merged(&[self.0.of_measuring(), self.settings(), measures]);
        let header = Header::new(View::default(), Statistics::default(), settings);
        out.finish(&Kind::Scorer.name(), &Header { metrics, warnings, ..header })
    }
}
