//! Which stages have to run, and why, by comparison with the current release.

use serde_json::Value;

use super::graph::Graph;
use super::stage::Stage;
use crate::release::manifest::{Manifest, StageRecord};

/// A record for each stage of the schedule, as things stand before it runs.
pub fn plan(graph: &Graph, schedule: &[usize], current: Option<&Manifest>) -> Vec<StageRecord> {
    let before = |name: &str| current?.stages.iter().find(|record| record.name == name);
    let record = |&place: &usize| {
        let stage = &graph.stages[place];
        let inputs = stage.inputs.iter().map(|&input| &graph.stages[input]);
        let changed = inputs
            .clone()
            .find(|input| before(&input.name).is_none_or(|old| old.key != input.key()));
        let cached = stage.is_cached();
        StageRecord {
            name: stage.name.clone(),
            key: stage.key(),
            settings: stage.settings.clone(),
            inputs: inputs.map(|input| input.name.clone()).collect(),
            cached,
            reason: (!cached).then(|| reason(stage, before(&stage.name), changed)),
            seconds: 0.0,
            parallel_seconds: None,
            memory: None,
            peak_memory: None,
        }
    };
    schedule.iter().map(record).collect()
}

fn reason(stage: &Stage, before: Option<&StageRecord>, changed_input: Option<&Stage>) -> String {
    let Some(before) = before else { return "not built before".into() };
    if before.key == stage.key() {
        return "its output is missing from the cache".into();
    }
    if let Some(changes) = changes(&before.settings, &stage.settings) {
        return changes;
    }
    match (stage.sources().map(|sources| sources.pending()).as_deref(), changed_input) {
        (Some([file]), _) => format!("{} is new or has changed", file.name.display()),
        (Some([file, others @ ..]), _) => {
            format!(
                "{} and {} more files are new or have changed",
                file.name.display(),
                others.len()
            )
        }
        (_, Some(input)) => format!("its input {} has changed", input.name),
        _ if !stage.files().is_empty() => {
            "a file that it reads, this program or the processor has changed".into()
        }
        _ if before.inputs.len() != stage.inputs.len() => "it has other inputs".into(),
        _ => "its inputs, this program or the processor have changed".into(),
    }
}

fn changes(before: &Value, now: &Value) -> Option<String> {
    let describe = |(key, value): (&String, &Value)| match (&before[key], value) {
        (old, new) if old == new => None,
        (_, Value::Array(_)) => Some(format!("{key} changed")),
        (old, new) => Some(format!("{key} changed from {old} to {new}")),
    };
    let changes = Vec::from_iter(now.as_object()?.iter().filter_map(describe));
    (!changes.is_empty()).then(|| changes.join("; "))
}
