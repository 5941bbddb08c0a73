//! What a sweep adds when it varies the number of topics. No one figure tells the best number, so it gives four.

use crate::config::Pipeline;
use crate::eval::metrics::{COHERENCE, EXCLUSIVITY, Metric, PERPLEXITY, STABILITY};
use crate::math::statistics::mean;
use crate::models::lda::likeness::{heaviest, partners};
use crate::models::{Artifact, Kind};
use crate::report::ranking::Repeat;
use crate::run::error::Result;

/// A setting of an `lda` model's last stages.
fn setting(pipeline: &Pipeline, model: &str, key: &str) -> Option<u64> {
    let recipe = pipeline.recipes.iter().find(|it| it.name == model && it.kind == Kind::Lda)?;
    recipe.steps.iter().find_map(|step| step.stage.settings()[key].as_u64())
}

pub fn differ(first: &Pipeline, other: &Pipeline, model: &str) -> bool {
    setting(first, model, "topics") != setting(other, model, "topics")
}

/// Whether it takes another seed to tell the model's stability.
pub fn has_one_chain(pipeline: &Pipeline, model: &str) -> bool {
    setting(pipeline, model, "chains") == Some(1)
}

/// Adds those of the four figures that are not there, for the model that ranks the trials.
pub fn add_metrics(metrics: &mut Vec<Metric>) {
    for kind in [&COHERENCE, &EXCLUSIVITY, &PERPLEXITY, &STABILITY] {
        let subject = metrics[0].subject.clone();
        let metric = Metric { subject, kind, sets: Vec::new(), collections: Vec::new() };
        if !metrics.iter().any(|known| known.is_like(&metric)) {
            metrics.push(metric);
        }
    }
}

/// Where a model has no stability of its own, each of a trial's runs is held against the others.
pub fn add_stability(metrics: &[Metric], runs: &mut [Repeat]) -> Result<()> {
    for (column, metric) in metrics.iter().enumerate() {
        if metric.kind.name != STABILITY.name || runs.len() < 2 || runs[0].values[column].is_some()
        {
            continue;
        }
        let topics = |run: &Repeat| heaviest(&Artifact::open(&run.artifacts[metric.model()].file)?);
        let models: Vec<_> = runs.iter().map(topics).collect::<Result<_>>()?;
        for (own, run) in runs.iter_mut().enumerate() {
            let others = (0..models.len()).filter(|&other| other != own);
            let pairs = others.flat_map(|other| partners(&models[own], &models[other]));
            run.values[column] =
                Some(mean(&Vec::from_iter(pairs.map(|(_, likeness)| likeness.into()))));
        }
    }
    Ok(())
}
