//! The `[[gate]]` tables: checks that a build must pass to be published.

use std::path::Path;

use super::config::{Field, ModelConfig, Table};
use super::graph::Graph;
use super::metric::{Kind, Measured, Metric};
use crate::release;
use crate::release::manifest::{GateRecord, Manifest};
use crate::report::Predictions;
use crate::run::Run;
use crate::run::error::Result;

#[derive(Clone, Copy)]
enum Fall {
    By(f64),
    ByShare(f64),
}

pub struct Gate {
    pub metric: Metric,
    min: Option<f64>,
    max_drop: Option<Fall>,
}

fn fall(field: &Field, kind: Kind) -> Result<Fall> {
    let Some(percent) = field.text().ok().and_then(|text| text.trim().strip_suffix('%')) else {
        let amount = if kind == Kind::Tokens { field.float(0.0..) } else { field.float(0.0..1.0) };
        return amount
            .map(Fall::By)
            .map_err(|error| error.remedy("give an amount, or a share as in \"5%\""));
    };
    let percent = percent.trim().parse().ok().filter(|it| (0.0..=100.0).contains(it));
    let share = percent.map(|percent: f64| Fall::ByShare(percent / 100.0));
    share.ok_or_else(|| field.error("this is no share").remedy("write it as in \"5%\""))
}

impl Gate {
    pub fn read(field: &Field, models: &[ModelConfig]) -> Result<Self> {
        let mut table = Table::new("[[gate]]".into(), field.node.clone())?;
        let metric = Metric::read(&mut table, models)?;
        if metric.kind == Kind::Perplexity {
            return Err(table
                .origin
                .error("a gate sets a floor, and a low perplexity is good")
                .remedy("use `coherence`"));
        }
        let min = table.optional("min", |field| field.float(-1.0..))?;
        let (max_drop, origin) =
            (table.optional("max_drop", |field| fall(field, metric.kind))?, table.origin.clone());
        table.finish()?;
        if min.is_none() && max_drop.is_none() {
            return Err(origin.error("this gate has no limit").remedy("add `min` or `max_drop`"));
        }
        Ok(Self { metric, min, max_drop })
    }

    /// Holds the model's artifact against the limits. `twins` is how many earlier gates have its model and metric.
    pub fn check(
        &self,
        run: &Run,
        graph: &Graph,
        (current, manifest): (&Path, Option<&Manifest>),
        twins: usize,
    ) -> Result<(GateRecord, Option<Predictions>)> {
        let name = &self.metric.model;
        let Measured { value, predictions } = self.metric.measure(run, graph.artifact(name))?;
        let released = current.join(format!("{name}.ssm"));
        let recorded =
            manifest.and_then(|manifest| Some((manifest, manifest.artifacts.get(name)?)));
        let is_whole = || match (release::verify(&released), recorded) {
            (Ok(digests), Some((_, record))) => digests[0].blake3 == record.blake3,
            (verified, _) => verified.is_ok(),
        };
        let mut is_comparable = true;
        let before = match recorded {
            _ if self.max_drop.is_none() => None,
            Some((_, record)) if record.key == graph.stages[graph.place_of(name)].key() => value,
            _ if is_whole() => self.metric.measure(run, &released)?.value,
            Some((manifest, record)) => {
                let own = manifest
                    .gates
                    .iter()
                    .filter(|it| it.model == *name && it.metric == self.metric.kind.name());
                let before = self.metric.recorded(record).or_else(|| own.clone().nth(twins)?.value);
                is_comparable = before.is_some();
                run.progress.warn(&format!(
                    "{} is damaged, so `max_drop` needs its manifest's figure",
                    released.display()
                ));
                before
            }
            None => None,
        };
        if self.max_drop.is_some() && before.is_none() && is_comparable {
            run.progress.note(&format!(
                "`max_drop` does not apply: the current release has no figure for {name}"
            ));
        }
        let after_drop = self.max_drop.zip(before).map(|(fall, before)| match fall {
            Fall::By(amount) => before - amount,
            Fall::ByShare(share) => before - share * before.abs(),
        });
        let floor = self.min.into_iter().chain(after_drop).reduce(f64::max);
        let passed =
            is_comparable && value.is_some_and(|value| floor.is_none_or(|floor| value >= floor));
        let (model, metric) = (self.metric.model.clone(), self.metric.kind.name());
        Ok((GateRecord { model, metric, value, before, floor, passed }, predictions))
    }
}
