//! Holds a build's artifacts against the pipeline's own gates.

use super::account;
use super::context::BuildContext;
use super::graph::Graph;
use crate::config::Gate;
use crate::eval::metrics::Metric;
use crate::release;
use crate::release::manifest::{GateRecord, Manifest};
use crate::report::Predictions;
use crate::run::error::Result;

/// Checks every gate. `earlier` is the manifest that `max_drop` compares with.
pub fn check(
    context: &BuildContext,
    graph: &Graph,
    earlier: Option<&Manifest>,
) -> Result<(Vec<GateRecord>, Vec<Predictions>)> {
    let run = &context.run;
    let gates = &graph.pipeline.gates;
    let mut records = Vec::new();
    let mut predictions = Vec::new();
    for (index, Gate { metric, min, max_drop }) in gates.iter().enumerate() {
        run.check()?;
        let (value, own_predictions) = account::measure(context, graph, metric)?;
        predictions.extend(own_predictions);
        let twins = gates[..index].iter().filter(|gate| gate.metric.is_like(metric)).count();
        let baseline = match max_drop {
            Some(_) => baseline(context, graph, earlier, metric, value, twins)?,
            None => Baseline::Known(None),
        };
        let before = if let Baseline::Known(before) = baseline { before } else { None };
        if max_drop.is_some() && baseline == Baseline::Known(None) {
            run.progress.note(&format!(
                "`max_drop` does not apply: the current release has no figure for {}",
                metric.model()
            ));
        }
        let after_drop = max_drop.zip(before).map(|(fall, before)| fall.floor(before));
        let floor = min.iter().copied().chain(after_drop).reduce(f64::max);
        let is_high_enough = value.is_some_and(|value| floor.is_none_or(|floor| value >= floor));
        records.push(GateRecord {
            model: metric.model().into(),
            metric: metric.kind.name.into(),
            value,
            before,
            floor,
            passed: is_high_enough && baseline != Baseline::Lost,
        });
    }
    Ok((records, predictions))
}

/// The current release's figure.
#[derive(Clone, Copy, PartialEq)]
enum Baseline {
    /// None if the release lacks the model, or its figure is undefined.
    Known(Option<f64>),
    /// The artifact is damaged, and the manifest has no figure either.
    Lost,
}

/// `value` is the new artifact's figure. `twins` is how many earlier gates have this model and metric.
fn baseline(
    BuildContext { run, out, .. }: &BuildContext,
    graph: &Graph,
    earlier: Option<&Manifest>,
    metric: &Metric,
    value: Option<f64>,
    twins: usize,
) -> Result<Baseline> {
    let name = metric.model();
    let released = out.released(name);
    let record = earlier.and_then(|manifest| manifest.artifacts.get(name));
    if record.is_some_and(|record| record.key == graph.stages[graph.index_of(name)].job.key()) {
        return Ok(Baseline::Known(value));
    }
    let digests = release::verify(&released);
    if digests.is_ok_and(|digests| record.is_none_or(|record| digests[0].blake3 == record.blake3)) {
        return Ok(Baseline::Known(metric.measure(run, &released, None)?.value));
    }
    let Some((manifest, record)) = earlier.zip(record) else { return Ok(Baseline::Known(None)) };
    let file = released.display();
    run.progress.warn(&format!("{file} is damaged, so `max_drop` needs its manifest's figure"));
    let mut alike =
        manifest.gates.iter().filter(|it| it.model == name && it.metric == metric.kind.name);
    let recorded =
        metric.stored(&record.corpus, &record.metrics).or_else(|| alike.nth(twins)?.value);
    Ok(if recorded.is_some() { Baseline::Known(recorded) } else { Baseline::Lost })
}
