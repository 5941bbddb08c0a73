//! The `[[gate]]` tables: checks that a build must pass to be published.

use std::path::Path;

use super::config::{Field, ModelConfig, Table};
use super::metric::{Kind, Measured, Metric};
use crate::release::{self, manifest::GateRecord};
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

    /// Holds `artifact` against the limits. The one of its name in `current` is measured in the same way.
    pub fn check(
        &self,
        run: &Run,
        artifact: &Path,
        current: &Path,
    ) -> Result<(GateRecord, Option<Predictions>)> {
        let Measured { value, predictions } = self.metric.measure(run, artifact)?;
        // A damaged artifact must not keep out the one that would mend it.
        let released = current.join(format!("{}.ssm", self.metric.model));
        let before = match self.max_drop {
            Some(_) if release::verify(&released).is_ok() => {
                self.metric.measure(run, &released)?.value
            }
            _ => None,
        };
        if self.max_drop.is_some() && before.is_none() {
            let name = &self.metric.model;
            run.progress.note(&format!(
                "`max_drop` does not apply: the current release has no figure for {name}"
            ));
        }
        let after_drop = self.max_drop.zip(before).map(|(fall, before)| match fall {
            Fall::By(amount) => before - amount,
            Fall::ByShare(share) => before - share * before.abs(),
        });
        let floor = self.min.into_iter().chain(after_drop).reduce(f64::max);
        let passed = value.is_some_and(|value| floor.is_none_or(|floor| value >= floor));
        let (model, metric) = (self.metric.model.clone(), self.metric.kind.name());
        Ok((GateRecord { model, metric, value, before, floor, passed }, predictions))
    }
}
